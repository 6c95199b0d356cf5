"""From named neurons and edges to the numbered graph that the kernel runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import one_of
from fastnn.core.kernels import ACTIVATIONS, KEEP_SLOPES
from fastnn.course._graph import Graph
from fastnn.course.common import finite_number

Name: TypeAlias = Any  # whatever can be a dictionary's key
Edge: TypeAlias = tuple[Name, Name]

_MOST_NAMES_SHOWN = 20
# The graph keeps only each neuron's output for the way back.
_ACTIVATIONS = [name for name in ACTIVATIONS if name not in KEEP_SLOPES]


class Wiring:
    """A checked description of an acyclic graph, and the place of each of its parts in the kernel.

    Attributes
    ----------
    nodes : dict
        The number of each input and neuron. Every edge leads to a higher one.
    weight_slots, bias_slots : dict
        Where each edge's and each neuron's parameter lies, in the order they were given.
    """

    def __init__(
        self,
        inputs: Iterable[Name],
        neurons: Mapping[Name, str],
        edges: Iterable[Edge],
        outputs: Iterable[Name] | None,
    ) -> None:
        self.inputs, self.neurons = _columns("inputs", inputs), _activations(neurons)
        if both := [name for name in self.inputs if name in self.neurons]:
            raise ValueError(f"these names are both an input and a neuron: {_listed(both)}")
        self.edges = _distinct("edges", tuple(map(_pair, edges)))
        self._check_ends()
        order = [*self.inputs, *self._sorted_neurons()]
        self.nodes = {name: number for number, name in enumerate(order)}
        self.outputs = self._unread() if outputs is None else _columns("outputs", outputs)
        if unknown := [name for name in self.outputs if name not in self.neurons]:
            raise ValueError(f"these outputs are not neurons: {_listed(unknown)}")
        self.output_nodes = np.array([self.nodes[name] for name in self.outputs], np.intp)
        self._lay_out([ACTIVATIONS[self.neurons.get(name, "identity")] for name in order])

    def _check_ends(self) -> None:
        known = {*self.inputs, *self.neurons}
        if strays := [edge for edge in self.edges if not known.issuperset(edge)]:
            unknown = dict.fromkeys(name for edge in strays for name in edge if name not in known)
            raise ValueError(
                f"neither an input nor a neuron is named {_listed(list(unknown))}, "
                f"but these edges use them: {_listed(strays)}"
            )
        if inward := [edge for edge in self.edges if edge[1] not in self.neurons]:
            raise ValueError(f"edges are (from, to), and cannot end at an input: {_listed(inward)}")

    def _sorted_neurons(self) -> list[Name]:
        sources: dict[Name, list[Name]] = {name: [] for name in self.neurons}
        for source, target in self.edges:
            if source in sources:
                sources[target].append(source)
        try:
            return list(TopologicalSorter(sources).static_order())
        except CycleError as error:
            raise ValueError(f"the edges form a cycle: {_listed(error.args[1], ' -> ')}") from None

    def _unread(self) -> tuple[Name, ...]:
        read = {source for source, _ in self.edges}
        return tuple(name for name in self.neurons if name not in read)

    def _lay_out(self, activations: list[int]) -> None:
        n_inputs = len(self.inputs)
        sources = np.array([self.nodes[source] for source, _ in self.edges], np.intp)
        targets = np.array([self.nodes[target] for _, target in self.edges], np.intp)
        neurons = np.array([self.nodes[name] for name in self.neurons], np.intp)
        fan_ins = np.bincount(targets, minlength=len(self.nodes))
        fan_outs = np.bincount(sources, minlength=len(self.nodes))
        self.fans = fan_ins[targets] + fan_outs[sources]
        # Neuron by neuron, the bias and then the weights.
        order = np.argsort(np.concatenate([neurons, targets]), kind="stable")
        self.slots = np.empty_like(order)
        self.slots[order] = np.arange(len(order))
        slots = self.slots.tolist()
        self.bias_slots = dict(zip(self.neurons, slots[: len(neurons)], strict=True))
        self.weight_slots = dict(zip(self.edges, slots[len(neurons) :], strict=True))
        by_target = order[order >= len(neurons)] - len(neurons)
        self.graph = Graph(n_inputs, activations, fan_ins, sources[by_target])


class Named(Mapping[Name, float]):
    """Numbers by name. They lie in an array, which assigning to one changes."""

    def __init__(self, slots: Mapping[Name, int], array: NDArray[np.float64]) -> None:
        self._slots, self._array = slots, array

    def __getitem__(self, name: Name) -> float:
        return float(self._array[self._slots[name]])

    def __setitem__(self, name: Name, value: float) -> None:
        self.update({name: value})

    def update(self, values: Mapping[Name, float]) -> None:
        """Assign all these values, or none of them if one is wrong."""
        if not isinstance(values, Mapping):
            raise TypeError(f"expected a mapping from name to number, not {type(values).__name__}")
        if unknown := [name for name in values if name not in self._slots]:
            raise ValueError(f"the graph has no such parameter for {_listed(unknown)}")
        numbers = [finite_number(repr(name), value) for name, value in values.items()]
        self._array[[self._slots[name] for name in values]] = numbers

    def __iter__(self) -> Iterator[Name]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def __repr__(self) -> str:
        return repr(dict(self))


def _columns(what: str, names: Iterable[Name]) -> tuple[Name, ...]:
    """Names whose order is that of a table's columns."""
    if not isinstance(names, Iterable) or isinstance(names, set | frozenset):
        raise TypeError(f"{what} must be a list of names, in order, not {type(names).__name__}")
    columns = (names,) if isinstance(names, str) else tuple(names)
    if not columns:
        raise ValueError(f"{what} must hold at least one name")
    return _distinct(what, columns)


def _activations(neurons: Mapping[Name, str]) -> dict[Name, str]:
    if not isinstance(neurons, Mapping) or not neurons:
        raise ValueError('neurons must map at least one name to an activation, as in {"a": "relu"}')
    return {
        name: one_of(f"the activation of {name!r}", activation, _ACTIVATIONS)
        for name, activation in neurons.items()
    }


def _pair(edge: Edge) -> Edge:
    if not isinstance(edge, tuple | list) or len(edge) != 2:
        raise ValueError(
            f"an edge must be a pair (from, to), not {edge!r}; "
            "to give weights, pass the edges as {(from, to): weight}"
        )
    return edge[0], edge[1]


def _distinct(what: str, items: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(items)) < len(items):
        repeated = [item for item, count in Counter(items).items() if count > 1]
        raise ValueError(f"these {what} are given more than once: {_listed(repeated)}")
    return items


def _listed(items: Sequence[Any], separator: str = ", ") -> str:
    shown, left = (
        separator.join(map(repr, items[:_MOST_NAMES_SHOWN])),
        len(items) - _MOST_NAMES_SHOWN,
    )
    return f"{shown} and {left:,} more" if left > 0 else shown
