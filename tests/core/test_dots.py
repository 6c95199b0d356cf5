"""Products by dots: a layer's last few columns, and the backward product of few rows."""

import numpy as np
import pytest

import fastnn
from tests.core.test_kernels import OPTIMIZERS, check_gradients, check_training
from tests.core.test_zero_skip import chosen_kernels
from tests.core.textbook import examples

pytestmark = [
    pytest.mark.usefixtures("instruction_set", "nan_filled_memory"),
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
]


def regressor(sizes, dtype):
    return fastnn.MLP(sizes, "tanh", "squared_error", dtype=dtype)


def test_they_are_chosen_for_one_output_and_for_few_rows(dtype):
    if fastnn.build_info()["instruction_set"] not in ("avx2", "avx512"):
        pytest.skip("vectors this short have few lanes to waste")
    assert chosen_kernels(regressor([20, 600, 1], dtype), 40, 1.0)[1]["last_by_dots"]
    assert chosen_kernels(regressor([20, 600, 600], dtype), 4, 1.0)[1]["backward_by_dots"]


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 17, 18, 19, 20, 33, 65, 68])
def test_the_last_columns_around_every_edge(dtype, width):
    for rows in [*range(2, 20), 31, 32, 33]:
        check_gradients(regressor([300 + rows, width, 130 + rows, width], dtype), rows)


@pytest.mark.parametrize("depth", [63, 64, 65, 500])
def test_the_backward_product_around_every_edge(dtype, depth):
    for rows in range(1, 20):
        check_gradients(regressor([3, 1 + 2 * rows, 64 - rows, depth], dtype), rows)


def test_in_both_slices_of_a_first_layer(dtype):
    check_training(regressor([701, 18, 3], dtype), 90, 45, OPTIMIZERS[-1])


def test_a_rows_outputs_do_not_depend_on_its_position(dtype):
    model = regressor([333, 3, 200, 1], dtype)
    X, _, _ = examples(model, 37)
    np.testing.assert_array_equal(model.forward(X[::-1].copy())[::-1], model.forward(X))
