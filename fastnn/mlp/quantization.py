"""A layer's weights in the precision in which they are frozen and stored."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.core.frozen import MOST_INT8_INPUTS

Floats = NDArray[np.float32]

# Below these sizes, quantising a layer's inputs takes longer than the integer product saves.
_LEAST_INPUTS, _LEAST_OUTPUTS = 48, 32
# With fewer non-zero inputs than this, skipping the zeros in float32 is as fast, or faster on AVX2.
_LEAST_DENSITY = 0.25


class FrozenLayer(NamedTuple):
    """The layer computes ``(x * input_factors) @ (weights * scales) + biases``.

    `weights` is float32; or the upper halves of float32, which is bfloat16, as uint16; or int8.
    Only int8 has `scales`. It has `input_factors` if its inputs are quantised too.
    """

    weights: NDArray[Any]
    biases: Floats
    scales: Floats | None = None
    input_factors: Floats | None = None

    def real_weights(self) -> Floats:
        """The float32 matrix by which x is multiplied."""
        if self.weights.dtype == np.uint16:
            return (self.weights.astype(np.uint32) << 16).view(np.float32)
        weights: Floats = self.weights if self.scales is None else self.weights * self.scales
        return weights if self.input_factors is None else weights * self.input_factors[:, None]


def in_float32(weights: NDArray[Any], biases: NDArray[Any]) -> FrozenLayer:
    return FrozenLayer(np.array(weights, np.float32, order="C"), np.array(biases, np.float32))


def in_bfloat16(weights: NDArray[Any], biases: NDArray[Any]) -> FrozenLayer:
    return FrozenLayer(_upper_halves(weights), np.array(biases, np.float32))


def in_int8(weights: NDArray[Any], biases: NDArray[Any], inputs: Floats | None) -> FrozenLayer:
    """`inputs` are typical rows of the layer's inputs, or None if they are sparse."""
    fan_in, fan_out = weights.shape
    factors = None
    if (
        inputs is not None
        and _LEAST_INPUTS <= fan_in <= MOST_INT8_INPUTS
        and fan_out >= _LEAST_OUTPUTS
        and np.count_nonzero(inputs) >= _LEAST_DENSITY * inputs.size
    ):
        factors = _input_factors(weights, inputs)
    balanced = weights if factors is None else weights / factors[:, None]
    scales = np.maximum(np.abs(balanced).max(axis=0) / 127, 1e-30).astype(np.float32)
    integers = np.rint(balanced / scales).astype(np.int8)
    layer = FrozenLayer(integers, np.array(biases, np.float32), scales, factors)
    if inputs is None:
        return layer
    # Rounding the weights shifts each sum by a little on average, which its bias can take back.
    shift = inputs.mean(axis=0, dtype=np.float64) @ (weights - layer.real_weights())
    return layer._replace(biases=(biases + shift).astype(np.float32))


def _upper_halves(values: NDArray[Any]) -> NDArray[np.uint16]:
    """Rounded to the nearest, and ties to even."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16)


def _input_factors(weights: NDArray[Any], inputs: Floats) -> Floats:
    """A row's inputs share one range, and so do an output's weights. These factors leave half of
    the unevenness on either side (as in SmoothQuant, by Xiao and others, 2023)."""
    sizes = np.abs(inputs).max(axis=0), np.abs(weights).max(axis=1)
    # An input that was silent in calibration may speak later, and must not drown the others then.
    floors = [np.median(size[size > 0]) / 4 if size.any() else 1 for size in sizes]
    input_sizes, weight_sizes = map(np.maximum, sizes, floors)
    return np.asarray(np.sqrt(weight_sizes / input_sizes.astype(np.float64)), np.float32)
