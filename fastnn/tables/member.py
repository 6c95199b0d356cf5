"""One member of an ensemble while it trains: its network, its embedding and its own rows."""

import math
from threading import Event

import numpy as np
from numpy.typing import NDArray

from fastnn.core.train import Trainer
from fastnn.mlp import MLP
from fastnn.mlp.optimizers import Adam
from fastnn.tables._learning import EmbeddedInputs
from fastnn.tables._predict import Ensemble
from fastnn.tables.embedding import EmbeddingPrior
from fastnn.tables.encoding import Encoding
from fastnn.tables.settings import Settings
from fastnn.tables.targets import Target

_ADAM = Adam(beta_2=0.95)
# Scales that start small grow fastest where a feature is of use, so the others add less noise.
_FIRST_SCALE = 0.4
# The moving average takes in the weights this many times in a round.
_SAMPLES_PER_ROUND = 4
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
        random: "np.random.Generator",
    ) -> None:
        layout, head = encoding.layout, target.head
        sizes = [layout.width, *settings.hidden, head.width]
        seed = int(random.integers(2**63))
        self._live = MLP(sizes, "relu", head.loss, seed=seed, n_threads=1)
        first = self._live.weights[0]
        first[:] = random.standard_normal(first.shape) * 0.5 / math.sqrt(layout.count)
        self._live_embedding = prior.draw(random)
        self._scales = np.full(layout.count, _FIRST_SCALE, np.float32)
        self._row_rates = prior.row_rates.copy()
        inputs = EmbeddedInputs(
            layout,
            self._live_embedding,
            self._scales,
            self._row_rates,
            positions,
            settings.batch_size,
        )
        state = self._live._trainer_state
        state.restart(self._live._network, _ADAM.n_moments)
        self._trainer = Trainer(
            self._live._network,
            inputs,
            target.for_engine(),
            settings.batch_size,
            state=state,
            # A narrow later layer has no units to spare.
            dropout=[settings.dropout * (layer == 0) for layer in range(len(settings.hidden))],
            weight_decay=settings.weight_decay,
            **_ADAM._trainer_settings(),
        )
        self.network, self.embedding = MLP(sizes, "relu", head.loss, n_threads=1), layout.zeros()
        self._predictor = Ensemble(layout, [self.network._network], [self.embedding])
        self._predictor.threads.limit = 1
        self._prior, self._settings, self._held_out = prior, settings, positions[held_out]
        self._rows, self._order, self._shuffler = rows, rows[:0], state.random
        self._steps = self._averaged = 0
        self._best = self._copies()

    def train_until(self, end: int, stop: Event) -> tuple[float, NDArray[np.float32]]:
        """Train up to step `end`. Returns the mean loss, and then the held-out rows' logits."""
        start, loss = self._steps, 0.0
        step_work = self._settings.batch_size * self.network._network.parameters.size
        for sample in range(1, _SAMPLES_PER_ROUND + 1):
            sampled_at = start + math.ceil((end - start) * sample / _SAMPLES_PER_ROUND)
            while self._steps < sampled_at and not stop.is_set():
                steps = min(sampled_at - self._steps, 1 + _UNINTERRUPTED_WORK // step_work)
                rates = self._settings.rates(self._steps, self._steps + steps)
                loss += steps * self._trainer.run(self._next_rows(steps), rates)[0]
                self._steps += steps
            self._average()
        self._row_rates[:] = self._prior.sharpened(self._live_embedding)
        return loss / (end - start), self._predictor.run(self._held_out)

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
        weight = np.float32(max(self._settings.averaging, 1 / self._averaged))
        embedding = self._prior.scaled(self._live_embedding, self._scales)
        latest = self._live._network.parameters, embedding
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
