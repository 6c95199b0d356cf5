"""Feeds the article's examples and rounds to the engine's training loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core.inputs import Inputs, Reader, is_readable
from fastnn.core.targets import Targets
from fastnn.core.train import Trainer
from fastnn.formats.article_text import ENGINE_ACTIVATIONS
from fastnn.neuralnet._sequences import (
    ByteRow,
    find_byte_rows,
    read_examples,
    read_labels,
    read_values,
)
from fastnn.neuralnet.activation import identify
from fastnn.neuralnet.drawing import Drawer
from fastnn.neuralnet.state import State

Indices = NDArray[np.int64]

# Enough indices at a time to hide the cost of a call, and few enough to stay in the cache.
_DRAWN_AT_ONCE = 2**15
_CONVERTED_BYTES = 2**19
# A round that fits this much memory once converted is one step; a larger one is summed in parts.
_ROUND_BYTES = 2**26
# Lists that will each be drawn several times are converted only once, up to this size in all.
_KEPT_BYTES = 2**30
_DRAWS_TO_KEEP = 3


class Feeder:
    """Trains a network that has a built-in activation, reading only the examples drawn.

    The engine reads an array's rows, or those of one file's images, where they lie. Anything else
    is converted to rows of float64: for the whole call if that pays, otherwise a few at a time.
    """

    def __init__(
        self, state: State, samples: int, rate: float, examples: Any, labels: Any, drawer: Drawer
    ) -> None:
        self._state, self._samples, self._rate = state, samples, rate
        self._examples, self._labels, self._drawer = examples, labels, drawer
        self._network = state.learner.network
        self._width = state.sizes[0]
        self._activation = ENGINE_ACTIVATIONS[identify(state.activation)[1]]
        self._network.set_hidden_activation(self._activation)
        self._converted = np.empty((0, self._width))
        # Which examples `_converted` has, if it keeps them.
        self._kept: NDArray[np.bool_] | None = None
        self._last_trainer: tuple[NDArray[Any], int, Trainer, NDArray[np.int32]] | None = None
        self._last_drawn = np.empty(0, np.int64)

    def run(self, rounds: int) -> int:
        """Train until done or a weight is not finite, and return the number of rounds run."""
        fits = self._samples <= min(_DRAWN_AT_ONCE, _ROUND_BYTES // (8 * self._width))
        if self._worth_keeping(rounds * self._samples):
            self._converted = np.zeros((len(self._examples), self._width))
            self._kept = np.zeros(len(self._examples), bool)
        done = 0
        while done < rounds:
            if fits and not self._state.has_sums:
                count = min(rounds - done, _DRAWN_AT_ONCE // self._samples)
                self._feed(count * self._samples, self._samples)
                done += count
            else:
                self._sum_round()
                done += 1
            if not self._network.is_finite():
                self._blame_examples()
                break
        return done

    def _worth_keeping(self, draws: int) -> bool:
        size = len(self._examples)
        if draws < _DRAWS_TO_KEEP * size or 8 * size * self._width > _KEPT_BYTES:
            return False
        # Rows of float64 are no larger than lists of floats, and far larger than bytes.
        first = self._examples[0]
        return (
            first._table is None if isinstance(first, ByteRow) else isinstance(first, list | tuple)
        )

    def _sum_round(self) -> None:
        """Add a round to the sums already there, a part at a time, and apply them."""
        sums = self._state.sums()
        try:
            for start in range(0, self._samples, _DRAWN_AT_ONCE):
                self._feed(min(_DRAWN_AT_ONCE, self._samples - start), 0)
                if not np.isfinite(sums[0].changes).all():
                    break
        except BaseException:
            self._state.drop_round()
            raise
        for layer in sums:
            layer.counts[:] += self._samples
        self._state.end_round()

    def _feed(self, count: int, batch: int) -> None:
        """Draw examples, and step after every `batch` of them or, if that is 0, add to the sums."""
        indices = self._last_drawn = self._drawer.draw(count)
        labels = read_labels(self._labels, indices, self._state.sizes[-1])
        if found := self._find_table(indices):
            table, rows = found
            trainer, table_labels = self._trainer(table, batch)
            table_labels[rows] = labels
            # One image may stand in a list twice, under different labels.
            if (table_labels[rows] == labels).all():
                trainer.run(rows, self._rate)
                return
        self._feed_in_parts(indices, labels, batch)

    def _feed_in_parts(self, indices: Indices, labels: NDArray[np.int32], batch: int) -> None:
        """Convert a few whole batches at a time into one small table, and train on each."""
        unit = batch or 1
        size = min(len(indices), unit * max(1, _CONVERTED_BYTES // (8 * self._width * unit)))
        if len(self._converted) < size:
            self._converted = np.zeros((size, self._width))
        trainer, table_labels = self._trainer(self._converted, batch)
        for start in range(0, len(indices), size):
            rows = np.arange(min(size, len(indices) - start), dtype=np.int64)
            read_examples(self._examples, indices[start:], self._converted, rows)
            table_labels[: len(rows)] = labels[start : start + size]
            trainer.run(rows, self._rate)

    def _find_table(self, indices: Indices) -> tuple[NDArray[Any], Indices] | None:
        """A table that the engine can read and that holds these examples, and their rows in it."""
        examples = self._examples
        if self._kept is not None:
            new = np.unique(indices[~self._kept[indices]])
            read_examples(examples, new, self._converted, new)
            self._kept[new] = True
            return self._converted, indices
        if isinstance(examples, np.ndarray):
            found = (examples, indices) if is_readable(examples) else None
        else:
            found = find_byte_rows(examples, indices)
        return found if found and found[0].shape[1:] == (self._width,) else None

    def _trainer(self, table: NDArray[Any], batch: int) -> tuple[Trainer, NDArray[np.int32]]:
        """A trainer on the table's rows, and the vector from which it reads their labels."""
        if (
            self._last_trainer is None
            or self._last_trainer[0] is not table
            or self._last_trainer[1] != batch
        ):
            labels = np.zeros(len(table), np.int32)
            trainer = Trainer(
                self._network,
                self._inputs(table),
                Targets(
                    self._state.sizes[-1], np.float64, "squared_error", self._activation, labels
                ),
                batch or min(self._samples, len(table), _DRAWN_AT_ONCE),
                "sgd",
                averaged=bool(batch and self._state.averaged),
                layer_scales=_step_scales(self._state.sizes),
                destination=None if batch else self._state.learner.changes(),
            )
            self._last_trainer = table, batch, trainer, labels
        return self._last_trainer[2:]

    def _inputs(self, table: NDArray[Any]) -> Inputs:
        holds_bytes_of_images = table is not self._examples and table is not self._converted
        return Inputs(
            Reader(self._width, np.float64, 0, 255 if holds_bytes_of_images else 1), table
        )

    def _blame_examples(self) -> None:
        """Raise if an example was at fault. One that is not finite spoils a weight unless it turns
        off a whole layer, so checking the weights spares a second pass over the examples."""
        for index in np.unique(self._last_drawn).tolist():
            read_values(self._examples[index], self._width, f"example {index}")


def _step_scales(sizes: tuple[int, ...]) -> list[float]:
    """Each layer takes the true gradient times a further 2 / (the size of the layer above)."""
    scales = [1.0]
    for size in reversed(sizes[2:]):
        scales.insert(0, scales[0] * 2 / size)
    return scales
