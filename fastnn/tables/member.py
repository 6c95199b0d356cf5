"""One member of an ensemble while it trains: its network, its embedding and its own rows."""

import math
from threading import Event

import numpy as np
from numpy.typing import NDArray

from fastnn.core.trainer_state import RandomStream
from fastnn.mlp import MLP
from fastnn.tables._embedding_trainer import EmbeddingTrainer
from fastnn.tables._predict import Ensemble
from fastnn.tables._train import MemberTrainer
from fastnn.tables.embedding import EmbeddingPrior
from fastnn.tables.encoding import Encoding
from fastnn.tables.settings import Settings, T
from fastnn.tables.targets import Target

# Multiply-adds of the forward pass between two looks at the request to stop: some 50 ms.
_UNINTERRUPTED_WORK = 5 * 10**8


class Member:
    """Trains on `rows` and is validated on `held_out`.

    `network` and `embedding` are a moving average of the weights, which predicts better than they
    do while the rate is high.
    """

    def __init__(
        self,
        encoding: Encoding,
        prior: EmbeddingPrior,
        positions: NDArray[np.float32],
        target: Target,
        settings: Settings,
        rows: NDArray[np.int64],
        held_out: NDArray[np.int64],
        random: np.random.Generator,
    ) -> None:
        layout, head = encoding.layout, target.head
        sizes = [layout.width, *settings.hidden, head.width]
        seed, shuffle_key, dropout_key = random.integers(2**63, size=3).tolist()
        activations = ["identity", *[T["act"]] * len(settings.hidden)]
        self._live = MLP([1, *sizes], activations, head.loss, seed=seed, n_threads=1)
        first = self._live.weights[1]
        first[:] = random.standard_normal(first.shape) * T["init"] / math.sqrt(layout.count)
        self._live.weights[-1] *= T["last"]
        self._live_embedding, self._scales = prior.draw(random), np.ones(layout.count, np.float32)
        self._trainer = MemberTrainer(
            EmbeddingTrainer(
                layout, self._live_embedding, self._scales, prior.row_rates, positions, T["sl"]
            ),
            self._live._network,
            target.for_engine(),
            settings.batch_size,
            settings.dropout,
            settings.weight_decay,
            dropout_key,
        )
        self.network, self.embedding = MLP(sizes, T["act"], head.loss), layout.zeros()
        self._predictor = Ensemble(layout, [self.network._network], [self.embedding])
        self._predictor.threads.limit = 1
        self._prior, self._settings, self._held_out = prior, settings, positions[held_out]
        self._rows, self._order, self._shuffler = rows, rows[:0], RandomStream(shuffle_key)
        self._steps = self._averaged = 0
        self._best = self._copies()

    def train_round(self, stop: Event) -> tuple[float, NDArray[np.float32]]:
        """Returns the mean training loss, and the held-out rows' logits afterwards."""
        settings, losses = self._settings, []
        end = self._steps + settings.round_steps
        step_work = settings.batch_size * self.network._network.parameters.size
        stretch = math.ceil(settings.round_steps / T["sub"])
        while self._steps < end and not stop.is_set():
            stretch_end = min(self._steps + stretch, end)
            while self._steps < stretch_end and not stop.is_set():
                steps = min(stretch_end - self._steps, 1 + _UNINTERRUPTED_WORK // step_work)
                rates = settings.rates(self._steps, self._steps + steps)
                losses.append(steps * self._trainer.run(self._next_rows(steps), rates))
                self._steps += steps
            self._average()
        return sum(losses) / settings.round_steps, self._predictor.run(self._held_out)

    def _next_rows(self, steps: int) -> NDArray[np.int64]:
        """Epochs follow each other without a break, so every batch is whole."""
        wanted, parts = steps * self._settings.batch_size, [self._order]
        for _ in range(math.ceil((wanted - len(self._order)) / len(self._rows))):
            parts.append(self._rows[self._shuffler.permutation(len(self._rows))])
        order = np.concatenate(parts) if len(parts) > 1 else self._order
        self._order = order[wanted:]
        return order[:wanted]

    def _average(self) -> None:
        self._averaged += 1
        weight = np.float32(max(T["ema"], 1 / self._averaged))
        size = self.network._network.parameters.size
        live = self._live._network.parameters[-size:]
        latest = live, self._prior.scaled(self._live_embedding, self._scales)
        for average, values in zip(self._arrays(), latest, strict=True):
            average += weight * (values - average)

    def _arrays(self) -> tuple[NDArray[np.float32], ...]:
        return self.network._network.parameters, self.embedding

    def _copies(self) -> list[NDArray[np.float32]]:
        return [array.copy() for array in self._arrays()]

    def keep_as_best(self) -> None:
        self._best = self._copies()

    def finish(self, sharpness: float) -> None:
        """Go back to the best weights, with logits that are `sharpness` times theirs."""
        for array, best in zip(self._arrays(), self._best, strict=True):
            array[...] = best
        self.network.weights[-1] *= sharpness
        self.network.biases[-1] *= sharpness
        self._prior.fill_unseen(self.embedding)
