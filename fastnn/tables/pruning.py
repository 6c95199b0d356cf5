"""Shrinks a trained ensemble as far as its predictions hardly change.

A network needs more units to find a function than to hold it, above all on a noisy table.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.core.predict import NonFiniteOutputs
from fastnn.mlp import MLP
from fastnn.mlp.api import from_parameters
from fastnn.tables._embedding import MAX_WIDTH
from fastnn.tables._predict import Ensemble
from fastnn.tables.encoding import Encoding
from fastnn.tables.pruning_budget import Budget
from fastnn.tables.ranking import Moments, RankedDirections, RankedUnits, moments_of
from fastnn.tables.targets import Target

_Array = NDArray[Any]

# The rows from which parts are ranked, unless their inputs would be more numbers than this.
_SAMPLE_ROWS, _SAMPLE_NUMBERS = 2048, 2**23
# Layers keep whole vectors of units, since the rest of a vector costs nothing.
_UNIT_MULTIPLE = 8
# The estimates are a little hopeful, so each attempt aims for this fraction of what is allowed.
# The last ones serve a class or a target that has little of the total loss.
_AIMS = (0.8, 0.55, 0.3, 0.15, 0.05, 0.015, 0.005)
# With more outputs, every unit is needed, and ranking would take their number squared.
_MOST_OUTPUTS = 256


class Networks(NamedTuple):
    """An ensemble's members, with their embeddings and the encoding that they share."""

    encoding: Encoding
    members: Sequence[MLP]
    embeddings: Sequence[NDArray[np.float32]]


def prune(
    whole: Networks,
    positions: NDArray[np.float32],
    target: Target,
    held_out: Sequence[NDArray[np.int64]],
    tolerance: float,
    random: "np.random.Generator",
) -> Networks:
    """Smaller members, whose error grows by at most `tolerance` of itself; see `Budget`.

    That is measured on each member's `held_out` rows, for the estimate can miss a rare kind of row.
    """
    if target.head.width > _MOST_OUTPUTS:
        return whole
    logits = _run_held_out(whole, positions, held_out, "identity")
    outputs = _run_held_out(whole, positions, held_out, target.head.output)
    budget = Budget(target, np.concatenate(held_out), logits, outputs, tolerance)
    try:
        with np.errstate(over="raise"):
            ranking = _Ranking(whole, _sample(positions, target, whole.encoding, random), random)
    except (FloatingPointError, NonFiniteOutputs):  # the weights have all but diverged
        return whole
    for aim in _AIMS:
        pruned = ranking.cut(*ranking.cheapest_shape(aim * budget.per_row))
        if budget.allows(_run_held_out(pruned, positions, held_out, "identity")):
            return pruned
    return whole


def _run_held_out(
    networks: Networks, positions: _Array, held_out: Sequence[_Array], function: str
) -> NDArray[np.float32]:
    """`function` of each member's logits for its own held-out rows, member after member."""
    parts = []
    for member, embedding, rows in zip(
        networks.members, networks.embeddings, held_out, strict=True
    ):
        alone = Ensemble(networks.encoding.layout, [member._network], [embedding])
        alone.threads.limit = 1
        parts.append(alone.run(positions[rows], function))
    return np.concatenate(parts)


def _sample(
    positions: _Array, target: Target, encoding: Encoding, random: "np.random.Generator"
) -> _Array:
    count = min(_SAMPLE_ROWS, _SAMPLE_NUMBERS // encoding.layout.width + 2)
    chances = None if target.weights is None else target.weights / target.weights.sum()
    return positions[random.choice(len(positions), count, p=chances)]


class _Ranking:
    """All the members' parts, ranked. Members keep different parts, but equally many."""

    def __init__(self, whole: Networks, sample: _Array, random: "np.random.Generator") -> None:
        encoding, members, embeddings = self._whole = whole
        self._slots = _slots([feature.width for feature in encoding.features])
        noise = random.standard_normal((len(sample), members[0].sizes[-1]), np.float32)
        moments = [
            moments_of(member, encoding.layout.embed(embedding, sample), self._slots, noise)
            for member, embedding in zip(members, embeddings, strict=True)
        ]
        first, *later = (
            (
                Moments(*map(np.array, zip(*of_layer, strict=True))),
                np.array([member.weights[number] for member in members]),
                np.array([member.biases[number] for member in members]),
            )
            for number, of_layer in enumerate(zip(*moments, strict=True))
        )
        self._directions = RankedDirections(*first, self._slots)
        self._layers = [RankedUnits(*layer) for layer in later]

    def cheapest_shape(self, budget: float) -> tuple[_Array, tuple[int, ...]]:
        """The features' widths and the hidden layers that lose at most `budget`."""
        sizes = self._whole.members[0].sizes
        # Every feature keeps its first entry.
        features, entries = np.nonzero(self._slots[:, 1:])
        gains = self._directions.gains[features, entries + 1].clip(min=0)
        order = np.argsort(gains, kind="stable")
        input_losses = np.cumsum(gains[order])
        shapes = [sizes]
        choices = ([*range(_UNIT_MULTIPLE, size, _UNIT_MULTIPLE), size] for size in sizes[1:-1])
        for hidden in itertools.product(*choices):
            left = budget - sum(
                layer.gains[count:].sum() for layer, count in zip(self._layers, hidden, strict=True)
            )
            if left >= 0:
                shapes.append((sizes[0] - int(input_losses.searchsorted(left)), *hidden, sizes[-1]))
        shape = min(shapes, key=_work)
        dropped = np.bincount(features[order[: sizes[0] - shape[0]]], minlength=len(self._slots))
        return self._slots.sum(axis=1) - dropped, shape[1:-1]

    def cut(self, widths: _Array, hidden: Sequence[int]) -> Networks:
        (encoding, members, embeddings), directions = self._whole, self._directions
        weights, biases = [directions.weights[:, _slots(widths)]], [directions.biases]
        for layer, count in zip(self._layers, hidden, strict=True):
            kept = layer.order[:, :count]
            weights[-1] = np.take_along_axis(weights[-1], kept[:, None], axis=2)
            biases[-1] = np.take_along_axis(biases[-1], kept, axis=1)
            next_weights, next_biases = layer.refitted(count)
            weights.append(next_weights)
            biases.append(next_biases)
        loss = str(members[0].loss)
        networks = [
            from_parameters(
                [w[m] for w in weights], [b[m] for b in biases], "relu", loss, "float32"
            )
            for m in range(len(members))
        ]
        turned = [encoding.layout.zeros() for _ in members]
        for f, ((_, rows), width) in enumerate(zip(encoding.spans(), widths, strict=True)):
            for m, embedding in enumerate(embeddings):
                centred, turn = embedding[rows] - directions.mean[m, f], directions.turn[m, f]
                turned[m][rows, :width] = np.einsum("ri,ij->rj", centred, turn[:, :width])
        features = [
            replace(feature, width=int(width))
            for feature, width in zip(encoding.features, widths, strict=True)
        ]
        narrower = Encoding(encoding.names, encoding.columns, features, encoding.left_out)
        return Networks(narrower, networks, turned)


def _slots(widths: Sequence[int] | _Array) -> NDArray[np.bool_]:
    return np.arange(MAX_WIDTH) < np.array(widths)[:, None]


def _work(sizes: Sequence[int]) -> int:
    """Multiply-adds for one row. Storing a unit costs about as much as a few more inputs."""
    return sum((fan_in + 4) * max(out, _UNIT_MULTIPLE) for fan_in, out in itertools.pairwise(sizes))
