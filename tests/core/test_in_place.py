"""Prediction reads plain rows where they lie, and learns from its sums whether they are finite."""

import numpy as np
import pytest

import fastnn
from tests.core.textbook import examples

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory", "bfloat16_anywhere")

FULL_NAN = np.uint32(0xFFFFFFFF).view(np.float32)  # which rounding by a carry turns into zero


@pytest.mark.parametrize("precision", [None, "float32", "bfloat16", "int8"])
@pytest.mark.parametrize(("width", "density"), [(2, 1.0), (18, 1.0), (150, 1.0), (150, 0.2)])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_no_activation_hides_a_row_that_is_not_finite(precision, width, density, activation):
    model = fastnn.MLP([301, width, 2], activation, n_threads=1)
    model.weights[0][-1] = 0
    model.weights[0][0] = -1
    X, _, _ = examples(model, 27, density)
    model = model.freeze(precision, X) if precision else model
    for row in range(len(X)):
        for column, value in [(0, np.inf), (-1, -np.inf), (row, FULL_NAN)]:
            flawed = X.copy()
            flawed[row, column] = value
            with pytest.raises(ValueError, match=rf"row {row}\b"):
                model.forward(flawed)


def test_sums_that_overflow_are_not_taken_for_bad_rows():
    model = fastnn.MLP([40, 30, 2], "tanh")
    model.weights[0][...] = 1
    X = np.full((20, 40), 3e38, np.float32)
    np.testing.assert_array_equal(model.forward(X), model.forward(np.full_like(X, 100)))


@pytest.mark.parametrize("precision", [None, "bfloat16", "int8"])
@pytest.mark.parametrize("width", [2, 150])
def test_nothing_beside_the_rows_is_read(precision, width):
    model = fastnn.MLP([301, width, 2], "tanh")
    X, _, _ = examples(model, 27)
    model = model.freeze(precision, X) if precision else model
    among_nan = np.pad(X, 20, constant_values=np.nan)[20:-20, 20:-20]
    np.testing.assert_array_equal(model.forward(among_nan), model.forward(X))
