"""What a network and its live neurons share: parameters, the round's sums, the last evaluation."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.neuralnet._online import OnlineLearner
from fastnn.neuralnet.activation import Activation, check_activation
from fastnn.neuralnet.live_list import LiveList

Floats = NDArray[np.float64]
Position = tuple[int, int]  # of a neuron: its layer, and its place in it


class Sums(NamedTuple):
    """One layer's sums for the round, with a column for each neuron."""

    changes: Floats  # (1 + fan_in, fan_out): db, and then dw
    passed: Floats  # (fan_in, fan_out): da
    counts: NDArray[np.int64]  # nb_evals


class State:
    """The layers of the given sizes, the input's first, with all parameters zero.

    The learner keeps only what ending a round needs. Each neuron's own sums are worked out from
    that when first looked at, so a loop that never looks does not pay for them.
    """

    def __init__(self, sizes: Sequence[int], activation: Activation, averaged: bool) -> None:
        check_activation(activation)
        self.sizes, self.activation, self.averaged = tuple(sizes), activation, averaged
        # The inputs and the sum of each neuron that was evaluated for training by itself.
        self.memories: dict[Position, tuple[Floats, float]] = {}
        self._sums: list[Sums] | None = None
        self._lists: dict[str, dict[Position, LiveList]] = {"weights": {}, "dw": {}, "da": {}}

    @cached_property
    def learner(self) -> OnlineLearner:
        if len(self.sizes) < 2:
            raise ValueError("the network has no layers: give it some, or load a file")
        return OnlineLearner(self.sizes)

    @cached_property
    def parameters(self) -> list[Floats]:
        """Each layer's (1 + fan_in, fan_out) parameters, the biases first."""
        if len(self.sizes) < 2:
            return []
        return self.learner.network.blocks(self.learner.network.parameters)

    def randomize(self, scaled: bool = False) -> None:
        """Draw what `random.uniform(-1, 1)` would, for each neuron's weights and then its bias."""
        for block in self.parameters:
            drawn = np.fromiter(iter(random.random, None), np.float64, block.size) * 2 - 1
            neurons = drawn.reshape(block.T.shape)
            block[0], block[1:] = neurons[:, -1], neurons[:, :-1].T
            if scaled:
                block[1:] /= np.sqrt(len(block) - 1)

    @property
    def has_sums(self) -> bool:
        return self._sums is not None or self.learner.count > 0

    def sums(self) -> list[Sums]:
        """Each layer's sums, up to date until the next example."""
        if self._sums is None:
            changes = self.learner.network.blocks(self.learner.changes())
            self._sums = [
                Sums(block, np.zeros((fan_in, fan_out)), np.zeros(fan_out, np.int64))
                for block, (fan_in, fan_out) in zip(changes, pairwise(self.sizes), strict=True)
            ]
        if self.learner.count:
            self.learner.changes()
            layers = zip(self._sums, self.parameters, self.learner.deltas, strict=True)
            for sums, block, deltas in layers:
                sums.passed[:] += block[1:] * deltas
                sums.counts[:] += self.learner.count
            self.learner.restart_count()
        return self._sums

    def settle(self) -> None:
        """Bring any sums up to date. They depend on the weights, so this precedes changing one."""
        if self.learner.count:
            self.sums()

    def column(self, name: str, position: Position) -> Floats:
        """A view of one neuron's `weights`, `dw` or `da`."""
        layer, place = position
        if name == "weights":
            return self.parameters[layer][1:, place]
        sums = self.sums()[layer]
        return sums.changes[1:, place] if name == "dw" else sums.passed[:, place]

    def live_list(self, name: str, position: Position) -> LiveList:
        lists = self._lists[name]
        if position not in lists:
            lists[position] = LiveList(name, self.column(name, position), self.settle)
        return lists[position]

    def detach(self, name: str, position: Position) -> None:
        """Let a list that was handed out keep its values, before its column is overwritten."""
        if position in self._lists[name]:
            self._lists[name].pop(position).detach()

    def recall(self, position: Position) -> tuple[Floats, float]:
        """A neuron's inputs and weighted sum in its last evaluation for training."""
        if position in self.memories:
            return self.memories[position]
        if self.learner.last is None:
            raise RuntimeError("nothing to learn from: first evaluate with for_training=True")
        layer, place = position
        return self.learner.last.inputs_of(layer), float(self.learner.last.sums[layer][place])

    def end_round(self) -> None:
        if self._sums is None:
            self.learner.end_round(1 / (self.learner.count or 1) if self.averaged else 1)
            return
        self._detach_sums()
        if self.averaged:
            for sums in self.sums():
                sums.changes[:] /= np.maximum(sums.counts, 1)
        self.learner.end_round(1)
        self._sums = None

    def drop_round(self) -> None:
        self._detach_sums()
        self.learner.drop_round()
        self._sums = None

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undo all changes, and those to the random generator, on bad input or divergence."""
        network = self.learner.network
        parameters, sums, generator = (
            network.parameters.copy(),
            self._copy_sums(),
            random.getstate(),
        )
        last, self.learner.last = self.learner.last, None
        memories, self.memories = self.memories, {}
        try:
            yield
        except BaseException as error:
            if (
                isinstance(error, ValueError | TypeError | ArithmeticError)
                or not network.is_finite()
            ):
                network.parameters[:] = parameters
                self._restore_sums(sums)
                random.setstate(generator)
                self.learner.last, self.memories = last, memories
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain dictionary for `restored`, which a network and its neurons share."""
        saved: dict[str, Any] = {"settings": (self.sizes, self.activation, self.averaged)}
        if self.parameters:
            saved["parameters"] = [block.copy() for block in self.parameters]
            saved["sums"], saved["memories"] = self._copy_sums(), self._all_memories()
        return dict, (), None, None, iter(saved.items())

    def __setstate__(self, saved: dict[str, Any]) -> None:
        State.__init__(self, *saved["settings"])
        if self.parameters:
            for block, values in zip(self.parameters, saved["parameters"], strict=True):
                block[:] = values
            self._restore_sums(saved["sums"])
            self.memories = saved["memories"]

    def _all_memories(self) -> dict[Position, tuple[Floats, float]]:
        memories: dict[Position, tuple[Floats, float]] = {}
        if (last := self.learner.last) is not None:
            for layer, sums in enumerate(last.sums):
                inputs = last.inputs_of(layer)
                memories |= {(layer, j): (inputs, total) for j, total in enumerate(sums.tolist())}
        return memories | self.memories

    def _copy_sums(self) -> list[list[NDArray[Any]]]:
        return [[array.copy() for array in sums] for sums in self.sums()] if self.has_sums else []

    def _restore_sums(self, copies: list[list[NDArray[Any]]]) -> None:
        self.drop_round()
        for layer, arrays in enumerate(copies):
            for array, values in zip(self.sums()[layer], arrays, strict=True):
                array[:] = values

    def _detach_sums(self) -> None:
        for name in ("dw", "da"):
            while self._lists[name]:
                self._lists[name].popitem()[1].detach()


def restored(saved: State | dict[str, Any]) -> State:
    """The one `State` for a pickled one, however many of its holders ask."""
    if isinstance(saved, State):  # from a shallow copy, or a pickle of version 1
        return saved
    if "restored" not in saved:
        saved["restored"] = State.__new__(State)
        saved["restored"].__setstate__(saved)
    state: State = saved["restored"]
    return state
