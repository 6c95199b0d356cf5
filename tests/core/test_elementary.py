"""The stated error bounds of the vector functions."""

import numpy as np
import pytest

import fastnn
from fastnn.core.kernels import FUNCTIONS, apply
from tests.core import textbook

pytestmark = [
    pytest.mark.usefixtures("instruction_set"),
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]


def largest_error_in_ulp(function, x):
    if np.finfo(np.longdouble).eps >= np.finfo(x.dtype).eps:
        pytest.skip("this platform has no wider type to compare with")
    exact = getattr(np, function)(x.astype(np.longdouble))
    return np.max(np.abs(apply(function, x) - exact) / np.spacing(np.abs(exact).astype(x.dtype)))


def spread(low, high, dtype):
    return np.random.default_rng(0).uniform(low, high, 30_000).astype(dtype)


def test_exp(dtype):
    low, high = np.log(np.finfo(dtype).tiny) + 1, np.log(np.finfo(dtype).max * 0.7)
    x = np.concatenate([spread(low, high, dtype), spread(-2, 2, dtype)])
    assert largest_error_in_ulp("exp", x) <= 2


def test_log(dtype):
    low, high = np.log(np.finfo(dtype).tiny) + 1, np.log(np.finfo(dtype).max / 4)
    x = np.concatenate([np.exp(spread(low, high, dtype)), spread(0.5, 2, dtype)])
    assert largest_error_in_ulp("log", x) <= 3


def test_tanh(dtype):
    x = np.concatenate([spread(-25, 25, dtype), spread(-1, 1, dtype), spread(-1, 1, dtype) ** 9])
    assert largest_error_in_ulp("tanh", x[np.abs(x) > 1e-30]) <= 4


@pytest.mark.parametrize("name", ["gelu", "silu", "softplus"])
def test_smooth_activations_and_their_slopes(dtype, name):
    x = np.concatenate(
        [spread(-40, 40, dtype), spread(-4, 4, dtype), np.array([0, 1e30, -1e30], dtype)]
    )
    exact, exact_slope = textbook.FUNCTIONS[name]
    z, eps = x.astype(np.float64), np.finfo(dtype).eps
    model = fastnn.MLP([1, 1], loss="squared_error", output=name, dtype=dtype)
    model.weights, model.biases = [[[1]]], [[0]]
    assert (np.abs(model.predict(x) - exact(z)) <= 3 * eps * np.maximum(np.abs(z), 1)).all()
    assert np.abs(model.jacobian(x).ravel() - exact_slope(z, None)).max() <= 4 * eps


def test_extremes_saturate(dtype):
    x = np.array([-np.inf, -1e9, 0, 1e9, np.inf], dtype)
    assert apply("exp", x).tolist() == [0, 0, 1, np.inf, np.inf]
    assert apply("sigmoid", x).tolist() == [0, 0, 0.5, 1, 1]
    assert apply("tanh", x).tolist() == [-1, -1, 0, 1, 1]
    assert apply("softmax", x[1:4]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("function", [name for name in FUNCTIONS if name != "log"])
def test_nan_comes_through(dtype, function):
    assert np.isnan(apply(function, np.array([np.nan, 1], dtype))[0])
