"""A fresh model scales inputs whose level is in the way, and leaves ordinary data as it is."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris

from fastnn import MLP, Scaling

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(2000, 64))
PLACES = Z[:, :2] * 0.1 + [40.7, -74]
RATIO = np.c_[0.95 + 0.01 * Z[:, 0], Z[:, 1]]
FLAGS = Z[:, 2:30] > 1
SUM, PRODUCT = Z[:, 0] + Z[:, 1], Z[:, 0] * Z[:, 1] + Z[:, 2]
INK = RANDOM.integers(1, 256, (2000, 100)) * (RANDOM.random((2000, 100)) < np.linspace(0, 0.6, 100))


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (70 + 2.5 * Z, SUM),
        (np.round(200 + 5 * Z).astype(np.uint8), SUM),
        (RATIO, SUM),
        (-RATIO, SUM),
        (sparse.csr_array(np.c_[FLAGS, RATIO]), SUM),
        (sparse.csr_array(np.c_[FLAGS, PLACES]), SUM),
        (np.c_[Z[:, :4], np.full(2000, 95)], PRODUCT),
        (sparse.csr_array(np.c_[Z[:, :4], np.full(2000, 95)]), PRODUCT),
        (Z[:, :4] * [10, 10, 15, 12] + [75, 80, 60, 90], PRODUCT),
        (Z[:, :3] * 10 + 50, PRODUCT),
    ],
)
def test_inputs_about_a_level_are_learnt(X, y):
    model = MLP([X.shape[1], 32, 1], loss="squared_error")
    model.fit(X[:1500], y[:1500])
    assert model.evaluate(X[1500:], y[1500:])[1] > 0.95


@pytest.mark.parametrize("X", [PLACES, PLACES / 10, RATIO, sparse.csr_array(np.c_[FLAGS, PLACES])])
def test_one_epoch_at_a_time_learns_a_drowned_column(X):
    model, X, y = MLP([X.shape[1], 16, 2]), X[:800], SUM[:800] > 0
    for _ in range(60):
        model.fit(X, y, epochs=1)
    assert model.evaluate(X, y)[1] > 0.95


def test_the_start_of_a_slow_drift_is_not_magnified():
    model = MLP([1, 4, 2])
    model.partial_fit(np.linspace(5, 5.01, 32)[:, None], SUM[:32] > 0)
    assert model.input_scaling is None


@pytest.mark.parametrize("epochs", [1, 2])
@pytest.mark.parametrize(
    "X",
    [
        Z,
        RANDOM.random((2000, 70)),
        np.c_[Z[:, :4], np.ones(2000)],
        np.eye(9)[RANDOM.integers(0, 9, 2000)],
        load_iris().data,
        load_digits().data,
        INK,
        255 - INK,
        INK / 255,
        1 - INK / 255,
        (INK / 255 - 0.13) / 0.31,
        sparse.csr_array(INK),
        sparse.csr_array(RANDOM.poisson(0.1, (2000, 50))),
        sparse.csr_array(np.c_[FLAGS, RANDOM.integers(5, 90, 2000), np.ones(2000)]),
    ],
)
def test_ordinary_data_trains_bit_for_bit_as_without_a_scaling(X, epochs):
    X = X[:900]
    model, plain = (MLP([X.shape[1], 4, 2]) for _ in "12")
    plain.input_scaling = Scaling()
    for each in model, plain:
        each.fit(X, SUM[: X.shape[0]] > 0, epochs)
    assert model.input_scaling is None
    np.testing.assert_array_equal(model.forward(X), plain.forward(X))
