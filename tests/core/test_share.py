"""One seed gives the same bits on any number of threads, however the plan divides the work."""

import numpy as np
import pytest
import scipy.sparse

import fastnn
from tests.core.textbook import examples, flat

CASES = {
    "by rows": ([20, 30, 17, 3], 150, 37, 1.0),
    "by columns": ([130, 200, 150, 5], 100, 50, 1.0),
    "few rows": ([130, 200, 150, 5], 8, 3, 1.0),
    "one row": ([130, 200, 150, 5], 4, 1, 0.3),
    "zeros skipped": ([400, 100, 4], 120, 50, 0.02),
    "zeros skipped, in strips": ([400, 300, 4], 120, 50, 0.02),
    "in halves": ([333, 100, 4], 120, 50, 1.0),
    "tiles skip": ([150, 140, 4], 120, 50, 0.2),
    "tiles skip, in halves": ([333, 40, 4], 120, 50, 0.2),
    "in parts": ([4, 20, 9, 3], 3100, 3000, 1.0),
    "in chunks": ([300, 400, 3], 1300, 1200, 1.0),
    "large weights": ([600, 530, 70, 3], 130, 60, 1.0),
}


def results(case, n_threads, optimizer, as_input=np.asarray, **settings):
    sizes, rows, batch, density = CASES[case]
    model = fastnn.MLP(sizes, "relu", n_threads=n_threads, seed=3)
    model._network.always_threaded = True
    X, y, _ = examples(model, rows, density)
    X = as_input(X)
    history = model.fit(X, y, 2, batch, optimizer, **settings)
    loss, *gradients = model.gradients(X, y)
    outputs = [model.forward(X), model.forward(X[:5]), np.array([*history.loss, loss])]
    return flat(model.weights, model.biases, *gradients, outputs)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": fastnn.SGD(0.01)},
        {"optimizer": fastnn.Adam(), "l2": 0.1, "dropout": 0.2, "label_smoothing": 0.1},
    ],
    ids=["sgd", "adam"],
)
def test_same_bits_on_any_number_of_threads(case, settings):
    alone = results(case, 1, **settings)
    for n_threads in (2, 3, 8):
        np.testing.assert_array_equal(results(case, n_threads, **settings), alone)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("optimizer", [fastnn.SGD(0.01), fastnn.Adam()], ids=["sgd", "adam"])
def test_same_bits_on_scipy_input(optimizer):
    alone = results("zeros skipped", 1, optimizer, scipy.sparse.csr_array)
    for n_threads in (2, 3, 8):
        together = results("zeros skipped", n_threads, optimizer, scipy.sparse.csr_array)
        np.testing.assert_array_equal(together, alone)
