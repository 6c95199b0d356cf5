"""What prediction and evaluation refuse, and what they cost."""

import tracemalloc

import numpy as np
import pytest

import fastnn
from fastnn import neuralnet
from fastnn.mlp import predictor
from fastnn.sklearn import MLPClassifier, MLPRegressor
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, small

pytestmark = pytest.mark.filterwarnings("ignore:.*Maximum iterations")


def masked(values):
    values = np.ma.array(values)
    values[3] = np.ma.masked
    return values


@pytest.mark.parametrize(
    "call",
    [
        lambda: small().fit(X, masked(Y)),
        lambda: small().predict(list(masked(X))),
        lambda: small(loss="squared_error").evaluate(X, masked(VALUES)),
        lambda: small().fit(X, Y, sample_weight=masked(WEIGHTS)),
        lambda: fastnn.Scaling(masked(X[0])),
        lambda: fastnn.Perceptron(4).fit(X, masked(np.ones(90))),
        lambda: MLPClassifier().fit(X, masked(Y)),
        lambda: MLPRegressor().fit(masked(X), Y),
        lambda: MLPRegressor(max_iter=1).fit(X, Y).score(X, masked(Y)),
        lambda: neuralnet.NeuralNet(4, [3], neuralnet.TanH()).train(9, 9, 0.1, masked(X), Y),
        lambda: neuralnet.NeuralNet(4, [3], neuralnet.TanH()).train(9, 9, 0.1, X, masked(Y)),
        lambda: neuralnet.NeuralNet(4, [3], neuralnet.TanH()).evaluate(masked(X[0])),
    ],
)
def test_masked_values_are_refused(call):
    with pytest.raises(ValueError, match="masked values"):
        call()


def test_a_mask_that_hides_nothing_is_no_obstacle():
    assert small().evaluate(np.ma.array(X), np.ma.array(Y)) == small().evaluate(X, Y)


@pytest.mark.parametrize("y", [Y + 1, np.array(["a", "b", "c"])[Y]])
def test_labels_are_not_numbered_anew_by_each_call(y):
    model = small()
    model.fit(X, np.eye(3)[Y], 1)
    for call in model.evaluate, model.gradients, model.log_likelihood:
        with pytest.raises(ValueError, match="they are 0 to 2"):
            call(X, y)
    with pytest.raises(ValueError, match="validation"):
        model.fit(X, np.eye(3)[Y], 1, validation=(X, y))


@pytest.mark.parametrize("rows", [X, X[:1], X[0]])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_a_nan_weight_is_an_error(rows, activation, tmp_path):
    model = small(activation=activation)
    model.weights[0][1, 2] = np.nan
    for call in model.predict, model.forward, model.logits, model.hidden:
        with pytest.raises(ValueError, match="NaN or infinite: so is one of its weights"):
            call(rows)
    with pytest.raises(ValueError, match="NaN"):
        model.evaluate(X, Y)
    with pytest.raises(ValueError, match="NaN"):
        model.save(tmp_path / "model")
    estimator = MLPClassifier(max_iter=1).fit(X, Y)
    estimator.intercepts_[1][0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        estimator.predict(np.atleast_2d(rows))


def test_outputs_that_overflow_are_an_error():
    model = fastnn.MLP([4, 3])
    model.weights[0][...] = 1
    with pytest.raises(ValueError, match="an input is too large"):
        model.predict(np.full(4, 3e38))


@pytest.mark.parametrize(
    ("loss", "y"),
    [("cross_entropy", Y), ("binary_cross_entropy", VALUES > 0), ("squared_error", VALUES)],
)
def test_blocks_of_rows_give_what_all_at_once_do(loss, y, monkeypatch):
    model = small(loss=loss)
    predicted, figures = model.predict(X), model.evaluate(X, y, WEIGHTS)
    monkeypatch.setattr(predictor, "_BLOCK_OUTPUTS", 1)
    assert_close(model.predict(X), predicted, 1e-12)
    assert_close(model.evaluate(X, y, WEIGHTS), figures, 1e-12)


@pytest.mark.filterwarnings("ignore:The number of unique classes")  # scikit-learn 1.7
def test_many_classes_do_not_hold_every_logit():
    classes, inputs = 4000, np.tile(X, (100, 1)).astype(np.float32)
    y = np.arange(len(inputs)) % classes
    model = fastnn.MLP([4, classes])
    estimator = MLPClassifier(()).partial_fit(inputs[:9], y[:9], classes=range(classes))
    tracemalloc.start()
    model.predict(inputs), model.evaluate(inputs, y), estimator.predict(inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(inputs) * classes * 4 / 3
