"""Lazy Adam against the textbook's, with the rows of silent inputs put back after each step."""

import numpy as np
import pytest
from scipy import sparse

import fastnn
from tests.core.textbook import TOLERANCE, Textbook, examples, flat
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory")
LAZY = fastnn.Adam(0.01, epsilon=1e-3, lazy=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("sizes", "batch", "density"),
    [
        ([300, 150, 3], 20, 0.02),
        ([300, 7], 1, 0.1),
        ([40, 65, 3], 13, 1.0),
        ([40, 9, 3], 5, 0.0),
        ([3000, 17, 3], 1100, 0.0005),
    ],
)
def test_only_the_weights_of_non_zero_inputs_move(dtype, form, sizes, batch, density):
    model = fastnn.MLP(sizes, "tanh", dtype=dtype)
    X, y, targets = examples(model, 3 * batch + 1, density)
    textbook = Textbook(model)
    for first in range(0, len(X), batch):
        rows = slice(first, first + batch)
        arrays = textbook.weights[0], *(moments[0] for moments in textbook.moments)
        silent = ~X[rows].any(axis=0)
        before = [array[silent] for array in arrays]
        textbook.epoch(X[rows], targets[rows], batch, LAZY, l2=0.3, weight_decay=0.2)
        for array, kept in zip(arrays, before, strict=True):
            array[silent] = kept
    model.fit(form(X), y, 1, batch, LAZY, shuffle=False, l2=0.3, weight_decay=0.2)
    expected = flat(textbook.weights, textbook.biases)
    assert_close(flat(model.weights, model.biases), expected, TOLERANCE[dtype])


def test_the_bits_do_not_depend_on_the_threads(tmp_path):
    results = []
    for n_threads in 1, 2, 7:
        model = fastnn.MLP([500, 140, 3], n_threads=n_threads)
        model._network.threads.always = True
        X, y, _ = examples(model, 200, 0.02)
        loss = model.fit(sparse.csr_array(X), y, 2, 30, LAZY, l2=0.1).loss
        results.append(flat(model.weights, [np.array(loss)]))
    np.testing.assert_array_equal(results[1], results[0])
    np.testing.assert_array_equal(results[2], results[0])
    model.save(tmp_path / "model", training_state=True)
    assert fastnn.load(tmp_path / "model").training_state.optimizer == LAZY
