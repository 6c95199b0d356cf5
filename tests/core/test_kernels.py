"""Every kernel against NumPy: on each instruction set, in both dtypes, around each tile's edges."""

import numpy as np
import pytest
import scipy.sparse

import fastnn
from tests.core.textbook import FUNCTIONS, TOLERANCE, Textbook, examples, flat
from tests.helpers import assert_close

pytestmark = [
    pytest.mark.usefixtures("instruction_set", "nan_filled_memory"),
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
]

ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu", "leaky_relu", "gelu", "silu", "softplus"]
LOSSES = [
    "cross_entropy",
    "binary_cross_entropy",
    "squared_error",
    "absolute_error",
    "poisson",
    "huber",
]
OPTIMIZERS = [
    fastnn.SGD(0.02),
    fastnn.SGD(0.02, momentum=0.8),
    fastnn.SGD(0.02, momentum=0.8, nesterov=True),
    fastnn.Adam(0.01, epsilon=1e-3),
]
# One under, at and over every number of vectors that a panel can have.
WIDTHS = sorted(
    {*range(1, 35), *(16 * v + e for v in range(3, 10) for e in (-1, 0, 1)), 40, 56, 257}
)


def check_gradients(model, rows, density=1.0, as_input=np.asarray):
    X, y, targets = examples(model, rows, density)
    textbook, tolerance = Textbook(model), TOLERANCE[model.dtype.name]
    assert_close(model.forward(as_input(X)), textbook.forward(X), tolerance)
    loss, *gradients = model.gradients(as_input(X), y)
    expected_loss, *expected = textbook.gradients(X, targets)
    assert_close(loss, expected_loss, tolerance)
    assert_close(flat(*gradients), flat(*expected), tolerance)


def check_training(model, rows, batch, optimizer, density=1.0, as_input=np.asarray, **settings):
    X, y, targets = examples(model, rows, density)
    textbook, tolerance = Textbook(model), TOLERANCE[model.dtype.name]
    weights = settings.pop("sample_weight", None)
    history = model.fit(
        as_input(X), y, 2, batch, optimizer, False, sample_weight=weights, **settings
    )
    losses = [textbook.epoch(X, targets, batch, optimizer, weights, **settings) for _ in range(2)]
    assert_close(history.loss, losses, tolerance)
    trained = flat(model.weights, model.biases)
    assert_close(trained, flat(textbook.weights, textbook.biases), tolerance)


@pytest.mark.parametrize(
    ("rows", "density"), [(1, 1.0), (3, 1.0), (15, 1.0), (15, 0.2), (15, 0.02)]
)
def test_every_width(dtype, rows, density):
    for width in WIDTHS:
        model = fastnn.MLP([width + 16, width, width, width + 1], "sigmoid", dtype=dtype)
        check_gradients(model, rows, density)


def test_every_number_of_rows(dtype):
    for rows in [*range(1, 27), 47, 48, 49, 191, 192, 193, 1031, 1032, 1033, 2500]:
        check_gradients(fastnn.MLP([rows % 29 + 1, 70, 40, 20, 3], "tanh", dtype=dtype), rows)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation(dtype, activation):
    model = fastnn.MLP([9, 100, 30, 5], activation, "squared_error", activation, dtype)
    check_gradients(model, 21)
    check_gradients(model, 1)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_around_a_vectors_edge(dtype, loss):
    for outputs in (2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33):
        check_gradients(fastnn.MLP([5, outputs], loss=loss, dtype=dtype), 35)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("regularised", [False, True])
@pytest.mark.parametrize(
    ("sizes", "rows", "batch", "density"),
    [
        ([20, 70, 19, 3], 50, 13, 1.0),
        ([200, 150, 3], 90, 40, 0.04),
        ([333, 100, 3], 130, 59, 0.18),  # zeros are skipped, in two slices
        ([60, 20, 4], 9, 1, 0.2),
        ([4, 9, 3], 2100, 1000, 1.0),  # in shards
        ([40, 9, 3], 1100, 1000, 0.03),
        ([700, 130, 3], 1100, 1050, 0.002),  # a stored gradient
    ],
)
def test_every_optimizer(dtype, optimizer, regularised, sizes, rows, batch, density):
    weights = np.linspace(0.5, 1.5, rows)
    settings = {"l2": 0.3, "weight_decay": 0.2, "sample_weight": weights} if regularised else {}
    model = fastnn.MLP(sizes, "tanh", dtype=dtype)
    check_training(model, rows, batch, optimizer, density, **settings)


@pytest.mark.parametrize("batch", [3, 60, 1100])
def test_weights_beyond_the_cache(dtype, batch):
    model = fastnn.MLP([530, 520, 140, 3], "tanh", dtype=dtype)
    check_training(model, batch + 2, batch, OPTIMIZERS[-1], l2=0.01)
    check_gradients(model, batch)


@pytest.mark.parametrize("optimizer", [OPTIMIZERS[0], OPTIMIZERS[-1]])
@pytest.mark.parametrize("density", [0.0, 0.02, 0.2, 0.9])
@pytest.mark.parametrize("batch", [1, 2, 30])
def test_scipy_input(dtype, optimizer, density, batch):
    model = fastnn.MLP([300, 140, 3], "tanh", dtype=dtype)
    check_gradients(model, batch, density, scipy.sparse.csr_array)
    check_training(model, 2 * batch + 1, batch, optimizer, density, scipy.sparse.csr_array)


@pytest.mark.parametrize("density", [1.0, 0.2, 0.02])
def test_a_rows_result_does_not_depend_on_its_position(dtype, density):
    model = fastnn.MLP([90, 70, 20, 5], "tanh", dtype=dtype)
    X, _, _ = examples(model, 229, density)
    np.testing.assert_array_equal(model.forward(X[::-1]), model.forward(X)[::-1])
    assert len(np.unique(model.forward(np.tile(X[0], (229, 1))), axis=0)) == 1


def test_narrow_inputs_to_a_wide_layer(dtype):
    for width in range(1, 10):
        check_gradients(fastnn.MLP([3, width, 150], "tanh", "squared_error", dtype=dtype), 9)


@pytest.mark.parametrize("activation", ["relu", "silu"])
@pytest.mark.parametrize(("rows", "density"), [(1, 1.0), (3, 1.0), (15, 1.0), (15, 0.02)])
def test_input_gradients_at_every_width(dtype, activation, rows, density):
    for width in WIDTHS:
        model = fastnn.MLP([width, 37, width + 1], activation, "squared_error", dtype=dtype)
        X, d_outputs, _ = examples(model, rows, density)
        textbook = Textbook(model)
        sums, outputs = textbook.layers(X)
        d_hidden = d_outputs @ textbook.weights[1].T * FUNCTIONS[activation][1](sums[0], outputs[1])
        expected = d_hidden @ textbook.weights[0].T
        assert_close(model.input_gradients(X, d_outputs), expected, TOLERANCE[dtype])
