"""What the estimators add to scikit-learn's, and the input that they refuse."""

import numpy as np
import pandas as pd
import pytest
from sklearn import neural_network
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.utils.class_weight import compute_sample_weight

import fastnn
from fastnn.sklearn import MLPClassifier, MLPRegressor
from tests.helpers import assert_close
from tests.sklearn.problems import TARGETS, WEIGHTS, X, fitted, flat, make, outputs

Y = TARGETS["strings"]


@pytest.mark.parametrize(
    "option", [{"dropout": (0.3, 0.1)}, {"weight_decay": 0.5}, {"label_smoothing": 0.2}]
)
def test_options_train_as_they_do_in_mlp(option):
    estimator = fitted("strings", activation="leaky_relu", shuffle=False, max_iter=1, **option)
    model = fastnn.MLP([6, 9, 5, 3], "leaky_relu", dtype="float64")
    model.weights, model.biases = estimator.coefs_, estimator.intercepts_
    model.training_state = estimator.mlp_.training_state
    history = model.fit(X, Y, 1, 32, shuffle=False, l2=estimator.alpha, **option)
    estimator.partial_fit(X, Y)
    assert estimator.loss_ == history.loss[0]
    np.testing.assert_array_equal(estimator.coefs_[0], model.weights[0])


@pytest.mark.parametrize("class_weight", ["balanced", {"fig": 5, "pear": 0.5}])
@pytest.mark.parametrize("parameters", [{}, {"early_stopping": True}, {"solver": "lbfgs"}])
def test_class_weight_is_a_sample_weight(class_weight, parameters):
    expected = make("strings", **parameters).fit(X, Y, compute_sample_weight(class_weight, Y))
    actual = fitted("strings", class_weight=class_weight, **parameters)
    assert_close(flat(actual), flat(expected), 1e-9)


@pytest.mark.parametrize("kind", ["strings", "binary", "multioutput"])
def test_own_validation_data_is_recorded_and_changes_nothing(kind):
    y = TARGETS[kind]
    held = {"X_val": X[100:], "y_val": y[100:], "sample_weight_val": WEIGHTS[100:]}
    estimator = make(kind).fit(X[:100], y[:100], **held)
    np.testing.assert_array_equal(flat(estimator), flat(make(kind).fit(X[:100], y[:100])))
    metric, factor = (mean_squared_error, 0.5) if kind == "multioutput" else (log_loss, 1)
    loss = factor * metric(y[100:], outputs(estimator, X[100:]), sample_weight=WEIGHTS[100:])
    assert len(estimator.validation_loss_curve_) == len(estimator.validation_scores_) == 10
    assert estimator.validation_loss_curve_[-1] == pytest.approx(loss)
    assert estimator.validation_scores_[-1] == pytest.approx(estimator.score(*held.values()))


@pytest.mark.parametrize("monitor", ["loss", "score"])
@pytest.mark.parametrize("restore_best", [True, False])
def test_stopping_on_own_validation_data(monitor, restore_best):
    noisy = np.where(np.arange(150) % 3, Y, Y[::-1])
    common = {"learning_rate_init": 0.03, "batch_size": 10}
    stopping = {"early_stopping": True, "monitor": monitor, "restore_best": restore_best}
    estimator = make("strings", max_iter=200, **common, **stopping)
    estimator.fit(X[:60], noisy[:60], X_val=X[60:], y_val=noisy[60:])
    by_loss = monitor == "loss"
    best = 1 + np.argmax(
        np.negative(estimator.validation_loss_curve_) if by_loss else estimator.validation_scores_
    )
    assert estimator.n_iter_ == best + 11
    epochs = best if restore_best else estimator.n_iter_
    plain = make("strings", max_iter=epochs, n_iter_no_change=np.inf, **common)
    np.testing.assert_array_equal(flat(estimator), flat(plain.fit(X[:60], noisy[:60])))


def test_absolute_error_estimates_the_median():
    y = np.where(np.arange(150) % 5, 1.0, 100.0)
    estimator = MLPRegressor("absolute_error", (), learning_rate_init=0.02, random_state=0)
    estimator.fit(0 * X, y)
    assert estimator.predict(0 * X[:1])[0] == pytest.approx(1, abs=0.1)
    assert_close(estimator.to_sklearn().predict(X), estimator.predict(X), 1e-12)


def test_hidden_and_logits():
    estimator = fitted("binary", activation="tanh")
    values = X
    layers = [*estimator.hidden(X), estimator.logits(X)]
    for layer, weights, biases in zip(layers, estimator.coefs_, estimator.intercepts_, strict=True):
        sums = values @ weights + biases
        values = np.tanh(sums)
        assert_close(layer, sums if layer is layers[-1] else values, 1e-12)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_dtype_overrides_the_inputs(solver):
    single = fitted("strings", dtype="float32", solver=solver, max_iter=3)
    assert flat(single).dtype == outputs(single).dtype == np.float32
    assert_close(outputs(single), outputs(fitted("strings", solver=solver, max_iter=3)), 1e-4)
    assert flat(make("strings", dtype=np.float64).fit(X.astype("f4"), Y)).dtype == np.float64


def test_n_threads_reaches_the_model_whenever_it_is_set():
    estimator = fitted("strings", n_threads=1)
    assert estimator.mlp_.n_threads == 1
    assert estimator.set_params(n_threads=None).mlp_.n_threads is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("hidden_layer_sizes", sizes) for sizes in (0, (5, 0), (2.5,), "10")],
        *[(name, "other") for name in ("activation", "solver", "learning_rate", "batch_size")],
        *[(name, "other") for name in ("monitor", "shuffle", "class_weight", "dropout")],
        *[(name, -1) for name in ("alpha", "tol", "power_t", "weight_decay", "momentum")],
        *[(name, 0) for name in ("max_iter", "max_fun", "batch_size", "learning_rate_init")],
        *[(name, 0) for name in ("n_iter_no_change", "epsilon", "n_threads")],
        *[(name, 1) for name in ("beta_1", "validation_fraction", "dropout", "label_smoothing")],
        ("dropout", (0.1, 0.1, 0.1)),
        ("dtype", "int32"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fitted("strings", **{name: value})


def with_nan(row):
    spoilt = X.copy()
    spoilt[row, 2] = np.nan
    return spoilt


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda e: e.fit(with_nan(70), Y), "row 70 .* NaN"),
        (lambda e: e.fit(X, Y[:-1]), "inconsistent numbers"),
        (lambda e: e.fit(X[:0], Y[:0]), "0 sample"),
        (lambda e: e.fit(X, X[:, 0]), "Unknown label type"),
        (lambda e: e.fit(X, Y, -WEIGHTS), "negative"),
        (lambda e: e.fit(X, Y, X_val=X), "both X_val and y_val"),
        (lambda e: e.fit(X, Y, X_val=X[:, :3], y_val=Y), "3 features"),
        (lambda e: e.fit(X, Y, X_val=with_nan(4), y_val=Y), "validation data, row 4"),
        (lambda e: e.partial_fit(X[:2], np.array(["fig", "plum"])), "'plum' in row 1"),
        (lambda e: e.partial_fit(X, Y, classes=["fig", "plum"]), "classes"),
        (lambda e: e.partial_fit(X, TARGETS["multilabel"]), "one label per row"),
        (lambda e: e.predict(with_nan(0)[:1]), "NaN"),
        (lambda e: e.predict(X[0]), "2D array"),
        (lambda e: e.predict_proba(X[:1, :5]), "5 features"),
    ],
)
def test_bad_input_names_the_cause_and_loses_nothing(call, cause, warm_start):
    estimator, untouched = (fitted("strings", warm_start=warm_start) for _ in range(2))
    with pytest.raises(ValueError, match=cause):
        call(estimator)
    for each in (estimator, untouched):
        each.partial_fit(X, Y)
    assert estimator.loss_curve_ == untouched.loss_curve_


@pytest.mark.parametrize("option", [{"dropout": 0.1}, {"weight_decay": 0.1}])
def test_lbfgs_refuses_what_it_would_ignore(option):
    with pytest.raises(ValueError, match="need the solver sgd or adam"):
        fitted("strings", solver="lbfgs", **option)


def test_partial_fit_refuses_to_balance_from_one_batch():
    with pytest.raises(ValueError, match="compute_class_weight"):
        make("strings", class_weight="balanced").partial_fit(X, Y, classes=np.unique(Y))


@pytest.mark.parametrize("module", [fastnn.sklearn, neural_network])
def test_feature_names_are_checked_as_in_scikit_learn(module):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    named, nameless = (make("strings", module).fit(inputs, Y) for inputs in (frame, X))
    np.testing.assert_array_equal(named.predict(frame), nameless.predict(X.tolist()))
    with pytest.raises(ValueError, match="same order"):
        named.predict(frame[list("bacdef")])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        named.predict(X)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        nameless.predict(frame)


def test_nan_in_a_list_of_text_is_no_class():
    with pytest.raises(ValueError, match="NaN"):
        MLPClassifier().fit(np.eye(3), ["a", float("nan"), "b"])
