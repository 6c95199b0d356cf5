"""Keeps an MLP in step with an estimator's `coefs_` and `intercepts_`, which users may replace.

After a fit those lists hold views of the model, so edits in place need no help. Any other array in
them is copied into a new model, never into the old one: its views may still be in someone's hands.
"""

import operator
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn.mlp.api import MLP, from_parameters
from fastnn.mlp.parameters import glorot_bound
from fastnn.sklearn.settings import engine_activation


class WeightSync:
    """A model, the views of its weights and then its biases, and the settings it was made for."""

    def __init__(self, model: MLP, settings: tuple[Any, ...]) -> None:
        self.model, self.settings = model, settings
        self.views = [*model.weights, *model.biases]

    def shares(self, arrays: Sequence[Any]) -> bool:
        return len(arrays) == len(self.views) and all(map(operator.is_, arrays, self.views))

    def equals(self, arrays: Sequence[Any]) -> bool:
        return len(arrays) == len(self.views) and all(
            np.array_equal(np.asarray(array, view.dtype), view)
            for array, view in zip(arrays, self.views, strict=True)
        )


def draw_parameters(
    sizes: Sequence[int], activation: str, generator: np.random.RandomState, dtype: DTypeLike
) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    """Initial weights and biases, from the same draws in the same order as scikit-learn's."""
    weights, biases = [], []
    for fan_in, fan_out in pairwise(sizes):
        bound = glorot_bound(fan_in, fan_out, engine_activation(activation))
        block = generator.uniform(-bound, bound, (fan_in + 1, fan_out)).astype(dtype, copy=False)
        weights.append(block[:-1])
        biases.append(block[-1])
    return weights, biases


def model_from(
    coefs: Sequence[Any],
    intercepts: Sequence[Any],
    activation: str,
    loss: str,
    dtype: DTypeLike | None,
    predecessor: MLP | None,
) -> MLP:
    """A model with copies of these parameters, which takes over its predecessor's training."""
    weights, biases = [np.asarray(w) for w in coefs], [np.asarray(b) for b in intercepts]
    if not weights or any(matrix.ndim != 2 for matrix in weights):
        raise ValueError("coefs_ must hold one (fan_in, fan_out) matrix per layer")
    if dtype is None:
        dtype = np.float32 if np.result_type(*weights, *biases) == np.float32 else np.float64
    model = from_parameters(weights, biases, engine_activation(activation), loss, dtype)
    if predecessor is not None and predecessor.sizes == model.sizes:
        model.training_state = predecessor.training_state
    else:
        # Dropout's seed comes from the biases: a draw from random_state would shift the shuffles.
        seed = zlib.crc32(biases[-1].tobytes())
        model.training_state = replace(model.training_state, random_state=seed)
    return model
