"""`step`, `input_gradients` and `jacobian`, against finite differences."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastnn
from fastnn import SGD, Adam, Scaling
from tests.helpers import assert_close
from tests.mlp.models import VALUES, X, Y, flat, gradient_by_differences, small, whole_state

ROWS, D_OUTPUTS = X[:7] * 3 + 1, VALUES[:7]
HEADS = {
    "softmax": {},
    "sigmoid": {"loss": "binary_cross_entropy"},
    "exp": {"loss": "poisson"},
    "identity": {"loss": "squared_error"},
    "softplus": {"loss": "squared_error", "output": "softplus"},
}


@pytest.fixture(params=HEADS)
def model(request):
    model = small([4, 7, 5, 3], ["gelu", "tanh"], **HEADS[request.param])
    model.input_scaling = Scaling([1, 0, 2, -1], [2, 1, 4, 3])
    if request.param in ("exp", "identity"):
        model.target_scaling = Scaling([5, 0, -1], [2, 30, 0.5])
    return model


def function_of(model, of):
    return model.forward if of == "outputs" else model.logits


each_end = pytest.mark.parametrize("of", ["outputs", "logits"])


@each_end
def test_a_step_descends_the_users_total_loss(model, of):
    function = function_of(model, of)
    gradient = gradient_by_differences(model, lambda: (function(ROWS) * D_OUTPUTS).sum())
    before = flat(model)
    model.step(ROWS, D_OUTPUTS, SGD(0.01), of=of)
    assert_close((before - flat(model)) / 0.01, gradient, 1e-7)


@each_end
def test_input_gradients_and_the_jacobian(model, of):
    function = function_of(model, of)
    slopes = [(function(ROWS + d) - function(ROWS - d)) / 2e-6 for d in 1e-6 * np.eye(4)]
    expected = np.stack(slopes, axis=2)
    assert_close(model.jacobian(ROWS, of=of), expected, 1e-7)
    assert_close(model.jacobian(ROWS[2], of=of), expected[2], 1e-7)
    gradients = np.einsum("ro,roi->ri", D_OUTPUTS, expected)
    for form in np.asarray, sparse.csr_array:
        assert_close(model.input_gradients(form(ROWS), D_OUTPUTS, of=of), gradients, 1e-7)
    assert_close(model.input_gradients(ROWS[2], D_OUTPUTS[2], of=of), gradients[2], 1e-7)
    single = model.astype("float32").jacobian(ROWS, of=of)
    assert single.dtype == np.float32
    assert_close(single, expected, 1e-5)


def test_many_rows_go_in_chunks(model):
    rows = np.tile(ROWS, (700, 1))
    assert_close(model.jacobian(rows), np.tile(model.jacobian(ROWS), (700, 1, 1)), 1e-12)
    assert model.jacobian(ROWS[:0]).shape == (0, 3, 4)


def test_gradients_follow_the_order_of_a_frames_own_columns():
    model, frame = small(), pd.DataFrame(X, columns=list("abcd"))
    model.fit(frame, Y, 1)
    shuffled, order = frame[list("cadb")].assign(note="text"), [2, 0, 3, 1]
    expected = np.dstack([model.jacobian(X)[..., order], np.zeros((90, 3))])
    np.testing.assert_array_equal(model.jacobian(shuffled), expected)
    assert_close(
        model.input_gradients(shuffled, VALUES), np.einsum("ro,roi->ri", VALUES, expected), 1e-12
    )


def test_steps_on_a_built_in_loss_are_a_fit():
    stepped, fitted = small(loss="squared_error"), small(loss="squared_error")
    for _ in range(3):
        stepped.step(X, 2 * (stepped.forward(X) - VALUES) / len(X), Adam(0.01))
    fitted.fit(X, VALUES, 3, len(X), Adam(0.01))
    assert_close(flat(stepped), flat(fitted), 1e-12)
    assert stepped.training_state.steps == 3


def test_a_single_output_takes_a_vector():
    model = small([4, 1], loss="squared_error")
    assert_close(model.input_gradients(X, Y), np.outer(Y, model.weights[0]), 1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, VALUES[:, :2]), r"shape \(90, 3\)"),
        ((X, VALUES.T), r"shape \(90, 3\)"),
        (
            (X, np.where(Y == 1, np.nan, 1)[:, None] * VALUES),
            f"row {np.argmax(Y == 1)} of d_outputs",
        ),
        ((X * np.inf, VALUES), "row 0 of the input"),
    ],
)
def test_bad_input_changes_nothing(arguments, message):
    model = small()
    before = whole_state(model)
    for call in model.step, model.input_gradients:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    with pytest.raises(ValueError, match="outputs, logits"):
        model.jacobian(X, of="hidden")
    assert whole_state(model) == before


def test_a_step_that_diverges_is_undone():
    model = small(dtype="float32")
    before = flat(model)
    with pytest.raises(fastnn.DivergenceError):
        model.step(X, VALUES * 1e30, SGD(1e30))
    np.testing.assert_array_equal(flat(model), before)


def test_astype_keeps_everything_but_the_dtype():
    model = small(dtype="float32")
    model.input_scaling, model.notes = Scaling(1, 2), {"list": [1]}
    model.fit(X, np.array(["a", "b", "c"])[Y], 2)
    double, before = model.astype("float64"), whole_state(copy.deepcopy(model))
    assert double.forward(X).dtype == np.float64
    assert_close(double.forward(X), model.forward(X), 1e-6)
    assert whole_state(copy.deepcopy(double.astype("float32"))) == before
    double.notes["list"].append(2)
    assert model.notes == {"list": [1]}
    double.weights[0][0, 0] = 1e300
    with pytest.raises(ValueError, match="too large for float32"):
        double.astype("float32")
