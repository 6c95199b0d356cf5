"""A network's layers and activations in C. A file gets only the functions that it calls."""

import numpy as np

from fastnn.export.c_source import Source, for_each
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.quantization import FrozenLayer

# Each lets NaN through, so that a bad input cannot pass for a prediction.
_FORMULAS = {
    "sigmoid": "1 / (1 + exp${f}(-z))",
    "tanh": "tanh${f}(z)",
    "relu": "z < 0 ? 0 : z",
    "leaky_relu": "z < 0 ? 0.01${f} * z : z",
    "gelu": "0.5${f} * z * erfc${f}(-0.7071067811865476${f} * z)",
    "silu": "z / (1 + exp${f}(-z))",
    "softplus": "z > 20 ? z : log1p${f}(exp${f}(z))",
    "exp": "exp${f}(z)",
}

_ACTIVATION = """
static void ${p}%s($real *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const $real z = values[i];
        values[i] = %s;
    }
}
"""

_SOFTMAX = """
static void ${p}softmax($real *values, size_t count) {
    $real largest = values[0], sum = 0;
    for (size_t i = 1; i < count; i++) largest = values[i] > largest ? values[i] : largest;
    for (size_t i = 0; i < count; i++) sum += values[i] = exp${f}(values[i] - largest);
    for (size_t i = 0; i < count; i++) values[i] /= sum;
}
"""

_BFLOAT16 = """
/* A bfloat16 is the upper half of a float. */
static float ${p}from_bfloat16(uint16_t half) {
    union { uint32_t bits; float value; } number;
    number.bits = (uint32_t)half << 16;
    return number.value;
}
"""

# Adding whole rows needs no reordering of sums, so compilers can vectorise it.
_PRODUCT = """
/* y = x W, where W has a row for each input. */
static void ${p}product(const $real *x, size_t fan_in, const %s *weights,
        size_t fan_out, $real *y) {
    for (size_t j = 0; j < fan_out; j++) y[j] = 0;
    for (size_t i = 0; i < fan_in; i++, weights += fan_out) {
        const $real input = x[i];
        if (input == 0) continue;
        for (size_t j = 0; j < fan_out; j++) y[j] += input * %s;
    }
}
"""
_STORED_WEIGHTS = {
    "int8": ("int8_t", "(float)weights[j]"),
    "uint16": ("uint16_t", "${p}from_bfloat16(weights[j])"),
}

# The arithmetic of src_c/ops/narrow_words.h, in its order, so that inputs round to the same levels.
_INTEGER_PRODUCT = """
/* y = (x * factors) W in integers, where W has a row for each output and `totals` their sums.
 * Each input becomes low + step * level, with a level from 0 to 127. */
static void ${p}integer_product(const float *x, const float *factors, int8_t *levels,
        size_t fan_in, const int8_t *weights, const float *totals, size_t fan_out, float *y) {
    float low = 0, high = 0, flaws = 0;
    for (size_t i = 0; i < fan_in; i++) {
        const float value = x[i] * factors[i];
        low = value < low ? value : low;
        high = value > high ? value : high;
        flaws += value * 0; /* NaN, unless the value is finite */
    }
    const float step = (high - low) / 127 + flaws;
    const float gain = step > 1.17549435e-38f ? 1 / step : 0, offset = -low * gain;
    for (size_t i = 0; i < fan_in; i++) {
        const float level = x[i] * factors[i] * gain;
        levels[i] = (int8_t)lrintf(level + offset);
    }
    for (size_t j = 0; j < fan_out; j++, weights += fan_in) {
        int32_t sum = 0;
        for (size_t i = 0; i < fan_in; i++) sum += levels[i] * weights[i];
        y[j] = step * (float)sum + low * totals[j];
    }
}
"""


def add_network(source: Source, model: MLP | FrozenMLP, name: str) -> str:
    """Define a function from scaled inputs to logits, and return its full name."""
    if isinstance(model, FrozenMLP):
        layers = list(model._layers)
    else:
        layers = list(map(FrozenLayer, model.weights, model.biases))
    # The hidden layers take turns with two arrays.
    hidden, arrays = model.sizes[1:-1], ("even", "odd")
    body = [source.local(arrays[n], source.dtype, max(hidden[n::2])) for n in (0, 1)[: len(hidden)]]
    if quantized := [len(layer.weights) for layer in layers if layer.input_factors is not None]:
        body.append(source.local("levels", np.int8, max(quantized)))
    x = "inputs"
    for number, activation in enumerate([*model.activations, "identity"]):
        y = arrays[number % 2] if number < len(hidden) else "logits"
        body += _sums(source, layers[number], f"{name}_{number}", x, y)
        body += activate(source, activation, y, model.sizes[number + 1])
        x = y
    source.function(f"void ${{p}}{name}(const $real *inputs, $real *logits)", body)
    return f"${{p}}{name}"


def activate(source: Source, name: str, values: str, count: int) -> list[str]:
    """The statements that apply an activation or an output function in place."""
    if name == "identity":
        return []
    source.define(_SOFTMAX if name == "softmax" else _ACTIVATION % (name, _FORMULAS[name]))
    return [f"${{p}}{name}({values}, {count});"]


def _sums(source: Source, layer: FrozenLayer, name: str, x: str, y: str) -> list[str]:
    """The statements that write a layer's sums to `y`."""
    product = _product if layer.input_factors is None else _integer_product
    call = product(source, layer, name, x, y)
    scale = "" if layer.scales is None else f" * {source.element(f'{name}_scales', layer.scales)}"
    bias = source.element(f"{name}_biases", layer.biases)
    return [call, for_each(len(layer.biases), f"{y}[i] = {y}[i]{scale} + {bias}")]


def _product(source: Source, layer: FrozenLayer, name: str, x: str, y: str) -> str:
    if layer.weights.dtype == np.uint16:
        source.define(_BFLOAT16)
    source.define(_PRODUCT % _STORED_WEIGHTS.get(layer.weights.dtype.name, ("$real", "weights[j]")))
    (fan_in, fan_out), weights = layer.weights.shape, source.array(f"{name}_weights", layer.weights)
    return f"${{p}}product({x}, {fan_in}, {weights}, {fan_out}, {y});"


def _integer_product(source: Source, layer: FrozenLayer, name: str, x: str, y: str) -> str:
    assert layer.input_factors is not None
    source.define(_INTEGER_PRODUCT)
    fan_in, fan_out = layer.weights.shape
    factors = source.array(f"{name}_factors", layer.input_factors)
    weights = source.array(f"{name}_weights", layer.weights.T)
    totals = source.array(f"{name}_totals", layer.weights.sum(axis=0).astype(np.float32))
    arguments = f"{x}, {factors}, levels, {fan_in},\n        {weights}, {totals}, {fan_out}, {y}"
    return f"${{p}}integer_product({arguments});"
