"""The stated error bounds of exp, log and tanh."""

import numpy as np
import pytest

from fastnn.core.kernels import apply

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


def test_extremes_saturate(dtype):
    x = np.array([-np.inf, -1e9, 0, 1e9, np.inf], dtype)
    assert apply("exp", x).tolist() == [0, 0, 1, np.inf, np.inf]
    assert apply("sigmoid", x).tolist() == [0, 0, 0.5, 1, 1]
    assert apply("tanh", x).tolist() == [-1, -1, 0, 1, 1]
    assert apply("softmax", x[1:4]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("function", ["exp", "sigmoid", "tanh", "relu", "leaky_relu", "softmax"])
def test_nan_comes_through(dtype, function):
    assert np.isnan(apply(function, np.array([np.nan, 1], dtype))[0])
