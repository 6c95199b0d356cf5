"""MLP as a whole: that it learns, predicts, and refuses bad input without harm."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

import fastnn
import fastnn.data
from fastnn import MLP, Adam, Scaling
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, small, whole_state


def test_the_defaults_do_well_on_150_rows():
    inputs, labels = load_iris(return_X_y=True)
    model = MLP([4, 16, 3])
    model.input_scaling = Scaling.standardize(inputs)
    model.fit(inputs[::2], labels[::2])
    assert model.evaluate(inputs[1::2], labels[1::2])[1] > 0.93
    model.fit(inputs, labels)
    assert model.evaluate(inputs, labels)[1] >= 0.98


def test_the_defaults_do_well_on_a_small_regression():
    x = np.linspace(-2, 2, 150)
    y = 1000 + 50 * np.sin(2 * x)
    model = MLP([1, 32, 32, 1], loss="squared_error")
    model.target_scaling = Scaling.standardize(y)
    model.fit(x, y)
    assert np.abs(model.predict(x) - y).max() < 5


@pytest.fixture(scope="module")
def mnist(data_dir):
    return fastnn.data.load(data_dir / "mnist")


def mnist_accuracy(mnist, sizes, *arguments, **options):
    model = MLP(sizes)
    model.input_scaling = Scaling(scale=255)
    model.fit(mnist.train.X, mnist.train.y, *arguments, **options)
    return np.mean(model.predict(mnist.test.X) == mnist.test.y)


def test_the_defaults_do_well_on_mnist(mnist):
    assert mnist_accuracy(mnist, [784, 100, 10]) > 0.975


def test_five_epochs_pass_98_percent_on_mnist(mnist):
    assert mnist_accuracy(mnist, [784, 256, 10], 5, 200, Adam(0.005), schedule="cosine") > 0.98


def test_hidden_logits_and_forward_are_the_layers_in_turn():
    model = small([4, 7, 5, 3], ["tanh", "relu"])
    (w0, w1, w2), (b0, b1, b2) = model.weights, model.biases
    first, second = model.hidden(X)
    assert_close(first, np.tanh(X @ w0 + b0), 1e-12)
    assert_close(second, np.maximum(first @ w1 + b1, 0), 1e-12)
    assert_close(model.logits(X), second @ w2 + b2, 1e-12)
    powers = np.exp(model.logits(X))
    assert_close(model.forward(X), powers / powers.sum(axis=1, keepdims=True), 1e-12)


@pytest.mark.parametrize("method", ["forward", "logits", "predict"])
@pytest.mark.parametrize(
    ("width", "loss"), [(3, "cross_entropy"), (1, "binary_cross_entropy"), (1, "poisson")]
)
def test_one_row_in_one_row_out(method, width, loss):
    call = getattr(small([4, 7, width], loss=loss), method)
    for row in (X[5], X[5].tolist()):
        assert_close(call(row), call(X)[5], 1e-12)
    assert_close(call(X[5:6]), call(X)[5:6], 1e-12)
    assert call(X[:0]).shape == call(X)[:0].shape


def changed(array, index, value):
    array = array.astype(np.result_type(array, value))
    array[index] = value
    return array


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": X[:, :3]}, "3 columns, but the network takes 4"),
        ({"X": X.reshape(90, 2, 2)}, "flatten images"),
        ({"X": X[:0], "y": Y[:0]}, "no rows"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": changed(X, (61, 2), np.nan)}, "row 61 .* NaN"),
        ({"X": changed(X, (7, 0), np.float64(1e300))}, "row 7 .* too large for float32"),
        ({"X": [[1, 2, 3, 4], [1, 2]], "y": [0, 1]}, "rows of one length"),
        ({"X": X.astype(str)}, "real numbers"),
        ({"X": X.astype(complex)}, "real numbers"),
        ({"y": Y[:-1]}, "90 rows, but y has 89"),
        ({"y": None}, "y must be a vector or a matrix"),
        ({"y": changed(Y, 8, 3)}, "out of range"),
        ({"y": changed(Y, 8, -1)}, "out of range"),
        ({"y": changed(Y, 8, np.nan)}, "row 8 of y holds NaN"),
        ({"y": np.eye(4)[Y]}, "4 columns, but the network has 3 outputs"),
        ({"y": VALUES}, "not a probability"),
        ({"batch_size": 0}, "batch_size"),
        ({"epochs": 2.5}, "epochs"),
        ({"optimizer": "rmsprop"}, "optimizer"),
        ({"schedule": "linear"}, "schedule"),
        ({"schedule": lambda progress: -1}, "schedule"),
        ({"dropout": 1}, "dropout"),
        ({"dropout": [0.1, 0.1]}, "dropout"),
        ({"l2": -1}, "l2"),
        ({"weight_decay": np.nan}, "weight_decay"),
        ({"label_smoothing": 1}, "label_smoothing"),
        ({"sample_weight": WEIGHTS[1:]}, "sample_weight"),
        ({"sample_weight": changed(WEIGHTS, 3, -1)}, "row 3 of sample_weight"),
        ({"sample_weight": 0 * WEIGHTS}, "all zero"),
        ({"class_weight": {7: 1}}, "class_weight .*7"),
        ({"class_weight": np.ones(3)}, "class_weight"),
        ({"validation": X}, "validation"),
        ({"validation": (X[:, :2], Y)}, "validation data, X has 2 columns"),
        ({"validation": (X, Y + 1)}, "validation data, the label 3"),
        ({"early_stopping": fastnn.EarlyStopping()}, "needs validation"),
        ({"early_stopping": 5, "validation": (X, Y)}, "EarlyStopping"),
        ({"callback": 3}, "callback"),
    ],
)
def test_bad_input_names_the_cause_and_leaves_the_model_as_it_was(arguments, cause, used):
    model = small(dtype="float32")
    if used:
        model.fit(X, Y, 1)
    before = whole_state(model)
    with pytest.raises((ValueError, TypeError), match=cause):
        model.fit(**{"X": X, "y": Y, "optimizer": fastnn.SGD()} | arguments)
    assert whole_state(model) == before


@pytest.mark.parametrize("method", ["forward", "logits", "predict", "hidden"])
@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (X[0, :3], "3 columns"),
        (changed(X[0], 1, np.inf), "row 0"),
        (changed(X, 9, np.nan), "row 9"),
    ],
)
def test_prediction_refuses_bad_input(method, inputs, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(small(), method)(inputs)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MLP([4]), "at least two sizes"),
        (lambda: MLP([4, 0, 3]), "size"),
        (lambda: MLP([10**6, 10**6]), "limit"),
        (lambda: MLP([4, 1]), "binary_cross_entropy"),
        (lambda: MLP([4, 5, 3], "swish"), "activation"),
        (lambda: MLP([4, 5, 3], ["relu", "relu"]), "1 hidden layers"),
        (lambda: MLP([4, 3], loss="hinge"), "loss"),
        (lambda: MLP([4, 3], output="tanh"), "output"),
        (lambda: MLP([4, 3], dtype="float16"), "dtype"),
        (lambda: MLP([4, 3], seed=-1), "seed"),
        (lambda: MLP([4, 3], n_threads=0), "n_threads"),
        (lambda: fastnn.SGD(momentum=1.5), "momentum"),
        (lambda: Adam(learning_rate=-1), "learning_rate"),
        (lambda: Adam(epsilon=0), "epsilon"),
        (lambda: fastnn.EarlyStopping("accuracy"), "monitor"),
        (lambda: fastnn.StepDecay(stages=0), "stages"),
        (lambda: Scaling(scale=0), "scale"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_what_would_have_no_effect_is_refused():
    model = MLP([X.shape[1], 3])
    with pytest.raises(ValueError, match="hidden layers"):
        model.fit(X, np.arange(len(X)) % 3, dropout=0.5)
    with pytest.raises(ValueError, match="masked"):
        model.forward(np.ma.masked_greater(X, X.mean()))
    with pytest.raises(AttributeError):
        model.activation = "tanh"
