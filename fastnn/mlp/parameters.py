"""A network's weights and biases as users see them, and their starting values."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_masked
from fastnn.core.network import Network


def copy_arrays(name: str, values: Iterable[ArrayLike], views: Sequence[NDArray[Any]]) -> None:
    """Copy each value into its view, or none of them if a shape is wrong."""
    # Copies, in case the values are these same views in another order.
    values = list(values)
    refuse_masked(name, values)
    arrays = [np.array(value, views[0].dtype) for value in values]
    given, wanted = [array.shape for array in arrays], [view.shape for view in views]
    if given != wanted:
        raise ValueError(f"{name} must have the shapes {wanted}, not {given}")
    for view, array in zip(views, arrays, strict=True):
        view[...] = array


class LiveArrays(list[NDArray[Any]]):
    """Views of a network's parameters. Assigning to an item writes into the network."""

    def __setitem__(self, index: Any, value: Any) -> None:
        many = isinstance(index, slice)
        copy_arrays(
            "the arrays", value if many else [value], self[index] if many else [self[index]]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def weights_of(network: Network, buffer: NDArray[Any]) -> LiveArrays:
    return LiveArrays(block[1:] for block in network.blocks(buffer))


def biases_of(network: Network, buffer: NDArray[Any]) -> LiveArrays:
    return LiveArrays(block[0] for block in network.blocks(buffer))


def glorot_bound(fan_in: int, fan_out: int, activation: str) -> float:
    """The largest initial weight: Glorot's, with scikit-learn's narrower range for sigmoids."""
    return math.sqrt((2 if activation == "sigmoid" else 6) / (fan_in + fan_out))


def initialize(network: Network, hidden_activations: Sequence[str], seed: int | None) -> int:
    """Draw uniform weights and biases. Returns the state from which shuffles and dropout start."""
    generator = np.random.default_rng(seed)
    random_state = int(generator.integers(2**64, dtype=np.uint64))
    activations = [*hidden_activations, hidden_activations[-1] if hidden_activations else ""]
    for block, activation in zip(network.blocks(network.parameters), activations, strict=True):
        bound = glorot_bound(len(block) - 1, block.shape[1], activation)
        for rows in np.array_split(block, 1 + block.size // 2**20):  # bounds the temporary
            rows[...] = generator.uniform(-bound, bound, rows.shape)
    return random_state
