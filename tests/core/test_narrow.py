"""bfloat16 and int8 against NumPy models of their rounding, around each tile's edges."""

import numpy as np
import pytest

import fastnn
from fastnn.core import kernels
from fastnn.core.inputs import Inputs, Reader
from fastnn.core.network import Network
from fastnn.core.targets import Targets
from fastnn.core.train import Trainer
from fastnn.mlp.quantization import FrozenLayer
from tests.core.textbook import examples, flat
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory", "bfloat16_anywhere")

# One under, at and over whole vectors, panels and words' groups.
EDGES = [16 * vectors + off for vectors in (1, 2, 3, 4, 5, 8) for off in (-1, 0, 1)]
ROWS = [*range(1, 18), 31, 32, 33, 97]


def bfloat16(x):
    """Rounded to eight significant bits, ties to even."""
    mantissa, exponent = np.frexp(np.asarray(x, np.float32).astype(np.float64))
    return np.ldexp(np.round(mantissa * 256) / 256, exponent)


def single_layer(layer):
    return fastnn.FrozenMLP([layer], [], "squared_error", "identity", {})


def int8_case(rng, fan_in, fan_out):
    weights = rng.integers(-127, 128, (fan_in, fan_out)).astype(np.int8)
    floats = (rng.uniform(0.5, 2, n).astype(np.float32) for n in (fan_out, fan_out, fan_in))
    return FrozenLayer(weights, *floats)


def int8_model(layer, X):
    """Each row goes to 128 levels between its own extremes, in float32 as the kernel does."""
    x = X * layer.input_factors
    low, high = np.minimum(x.min(1, keepdims=True), 0), np.maximum(x.max(1, keepdims=True), 0)
    step = (high - low) / np.float32(127)
    gain = np.divide(1, step, out=np.zeros_like(step), where=step > 0)
    levels = np.rint(x * gain + -low * gain).astype(np.float64)
    return (low + step * levels) @ layer.weights * layer.scales + layer.biases


def test_int8_at_every_edge():
    rng = np.random.default_rng(0)
    shapes = [(5, n, m) for n in [1, 2, 5, *EDGES] for m in (1, 7, 65)]
    shapes += [(13, 70, m) for m in [*range(1, 15), *EDGES]] + [(rows, 37, 70) for rows in ROWS]
    for rows, fan_in, fan_out in shapes:
        layer = int8_case(rng, fan_in, fan_out)
        X = rng.normal(size=(rows, fan_in)).astype(np.float32)
        X[1:2], X[2:3] = 0, np.abs(X[2:3])
        assert_close(single_layer(layer).forward(X), int8_model(layer, X), 2e-5)


@pytest.mark.parametrize("weight", [127, -127])
def test_int8_neither_saturates_nor_overflows(weight):
    ones = np.ones(2**17, np.float32)
    layer = FrozenLayer(np.full((2**17, 9), weight, np.int8), 0 * ones[:9], ones[:9], ones)
    assert_close(single_layer(layer).forward([ones] * 7), np.full((7, 9), weight * 2**17), 1e-6)


def test_frozen_bfloat16_at_every_edge():
    shapes = [(13, 200 + n, 140) for n in range(-9, 57)] + [(13, 200, 128 + m) for m in EDGES]
    for rows, fan_in, fan_out in shapes + [(rows, 200, 140) for rows in ROWS[1:]]:
        model = fastnn.MLP([fan_in, fan_out], loss="squared_error")
        X, _, _ = examples(model, rows)
        expected = bfloat16(X) @ bfloat16(model.weights[0]) + model.biases[0]
        assert_close(model.freeze("bfloat16").forward(X), expected, 2e-6)


@pytest.mark.parametrize(
    ("width", "rows"),
    [(w, 67) for w in EDGES] + [(0, rows) for rows in (48, 49, 63, 64, 65, 80, 97)],
)
def test_all_three_products_in_bfloat16(width, rows):
    """On small whole numbers every sum is exact, so only the rounding of the operands shows."""
    rng, sizes = np.random.default_rng(0), [200 + width, 256 - width, 130 + width]
    network = Network(sizes, ["relu", "identity"], np.float32)
    first, second = network.blocks(network.parameters)
    first[...], second[...] = rng.integers(-1, 2, first.shape), rng.integers(-1, 2, second.shape)
    X = (rng.integers(-300, 300, (rows, sizes[0])) * 2 + 1).astype(np.float32)
    d_outputs = rng.integers(-300, 300, (rows, sizes[2])).astype(np.float32)
    gradient, inputs = network.zeros(1), Inputs(Reader(sizes[0], np.float32), X)
    targets = Targets(sizes[2], np.float32, "linear", "identity", d_outputs)
    options = {"destination": gradient, "averaged": False, "bfloat16": True}
    trainer = Trainer(network, inputs, targets, rows, "store", **options)
    trainer.run(None, 0.0)
    assert all(layer["kernels"]["operand"] for layer in trainer.plan.describe()["layers"])

    x, d = bfloat16(np.c_[np.ones(rows), X]), bfloat16(d_outputs)
    hidden = np.maximum(x @ first, 0)
    d_hidden = bfloat16(d @ second[1:].T * (hidden > 0))
    expected = x.T @ d_hidden, bfloat16(np.c_[np.ones(rows), hidden]).T @ d
    for actual, wanted in zip(network.blocks(gradient), expected, strict=True):
        assert_close(actual, wanted, 1e-6)


@pytest.mark.parametrize(("rows", "batch"), [(150, 67), (1300, 1200)])
def test_the_bits_do_not_depend_on_the_threads(rows, batch):
    results = []
    for n_threads in 1, 2, 5:
        model = fastnn.MLP([210, 300, 140, 5], "silu", n_threads=n_threads)
        model._network.threads.always = True
        X, y, _ = examples(model, rows)
        loss = model.fit(X, y, 1, batch, l2=0.1, dropout=0.1, precision="bfloat16").loss
        outputs = [np.array(loss)]
        for precision in "float32", "bfloat16", "int8":
            frozen = model.freeze(precision, X)
            frozen._network.threads.always = True
            outputs += [frozen.forward(X[:150]), frozen.forward(X[:7])]
        results.append(flat(model.weights, outputs))
    np.testing.assert_array_equal(results[1], results[0])
    np.testing.assert_array_equal(results[2], results[0])


def test_training_in_bfloat16_stays_near_float32_and_small_layers_stay_in_it():
    def trained(sizes, precision):
        model = fastnn.MLP(sizes, "tanh")
        model.fit(*examples(model, 256)[:2], 2, 64, fastnn.SGD(0.05), precision=precision)
        return flat(model.weights)

    narrow, exact = (trained([200, 150, 4], precision) for precision in ("bfloat16", "float32"))
    assert_close(narrow, exact, 1e-3)
    assert not np.array_equal(narrow, exact)
    np.testing.assert_array_equal(trained([4, 9, 3], "bfloat16"), trained([4, 9, 3], "float32"))
    kernels.emulate_bfloat16(False)
    if "bfloat16" not in kernels.dot_products():
        np.testing.assert_array_equal(trained([200, 150, 4], "bfloat16"), exact)
