"""Continuing, copying, editing and converting estimators, and the faults that they do not have."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, neural_network
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastnn
from fastnn.sklearn import MLPClassifier, MLPRegressor
from tests.helpers import assert_close, run_python
from tests.sklearn.problems import TARGETS, X, fit_both, fitted, flat, make, outputs

Y = TARGETS["multiclass"]


def test_pipeline_with_its_own_validation_data():
    with config_context(enable_metadata_routing=True):
        network = make("multiclass", early_stopping=True).set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(StandardScaler(), network, transform_input=["X_val"])
        pipeline.fit(100 * X[:100], Y[:100], X_val=100 * X[100:], y_val=Y[100:])
    assert pipeline.score(100 * X[100:], Y[100:]) == pytest.approx(network.best_validation_score_)


def test_calibration_gives_what_it_gives_for_scikit_learns():
    ours, theirs = (
        CalibratedClassifierCV(make("multiclass", module), cv=2).fit(X, Y).predict_proba(X)
        for module in (fastnn.sklearn, neural_network)
    )
    assert_close(ours, theirs, 1e-6)


def test_parallel_grid_search_on_data_that_joblib_maps_read_only():
    inputs = np.random.default_rng(0).normal(size=(4000, 40))
    assert inputs.nbytes > 2**20
    network = MLPClassifier(8, tol=1, n_iter_no_change=2, random_state=0)
    grid = {"learning_rate_init": [1e-6, 0.03], "dropout": [0.0, 0.1]}
    serial, parallel = (
        GridSearchCV(network, grid, cv=2, n_jobs=jobs, error_score="raise").fit(
            inputs, inputs[:, 0] > 0
        )
        for jobs in (1, 2)
    )
    assert parallel.best_score_ > 0.9
    scores = [search.cv_results_["mean_test_score"].tolist() for search in (serial, parallel)]
    assert scores[0] == scores[1]


def test_clone_keeps_the_added_parameters_and_forgets_the_fit():
    twin = clone(fitted("binary", dropout=(0.1, 0.2), class_weight={0: 2}, dtype="float32"))
    assert (twin.dropout, twin.class_weight, twin.dtype) == ((0.1, 0.2), {0: 2}, "float32")
    with pytest.raises(NotFittedError):
        twin.predict(X)
    assert not hasattr(twin, "mlp_")


def test_a_fresh_fit_forgets_the_last_but_not_a_subclasses_attributes():
    estimator = fitted("binary", early_stopping=True)
    estimator.mine_ = 1
    estimator.set_params(solver="lbfgs").fit(X, Y)
    fresh = fitted("multiclass", solver="lbfgs")
    assert vars(estimator).keys() - vars(fresh).keys() == {"mine_"}
    np.testing.assert_array_equal(flat(estimator), flat(fresh))


def through_joblib(estimator, path):
    joblib.dump(estimator, path / "estimator")
    return joblib.load(path / "estimator", mmap_mode="r")


@pytest.mark.parametrize(
    "copied",
    [lambda e, _: pickle.loads(pickle.dumps(e)), lambda e, _: copy.deepcopy(e), through_joblib],
)
@pytest.mark.parametrize(
    "parameters", [{"dropout": 0.2}, {"solver": "sgd", "learning_rate": "invscaling"}]
)
def test_copy_and_continue_equals_an_unbroken_run(copied, parameters, tmp_path):
    unbroken = fitted("strings", max_iter=7, **parameters)
    first = fitted("strings", max_iter=3, warm_start=True, **parameters)
    before = flat(first)
    resumed = copied(first, tmp_path).fit(X, TARGETS["strings"]).partial_fit(X, TARGETS["strings"])
    np.testing.assert_array_equal(flat(resumed), flat(unbroken))
    assert resumed.loss_curve_ == unbroken.loss_curve_
    np.testing.assert_array_equal(flat(first), before)


def test_partial_fit_shuffles_anew_as_fit_does():
    estimator = make("regression")
    for _ in range(10):
        estimator.partial_fit(X, TARGETS["regression"])
    np.testing.assert_array_equal(flat(estimator), flat(fitted("regression")))


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_partial_fit_obeys_a_changed_learning_rate(solver):
    estimator = fitted("multiclass", solver=solver, momentum=0)
    before = flat(estimator)
    estimator.set_params(learning_rate_init=1e-12).partial_fit(X, Y)
    assert 0 < np.abs(flat(estimator) - before).max() < 1e-10


def test_a_warm_start_on_harder_data_is_not_held_to_the_old_best_loss():
    estimator = fitted("regression", warm_start=True, max_iter=30, n_iter_no_change=2)
    best = estimator.best_loss_
    estimator.fit(X, TARGETS["regression"] + 50)
    assert estimator.n_iter_ == 30
    assert estimator.best_loss_ > best


def test_a_warm_start_validates_on_the_same_rows_and_never_ends_worse():
    estimator = fitted("regression", warm_start=True, early_stopping=True)
    score, before = estimator.best_validation_score_, flat(estimator)
    estimator.set_params(learning_rate_init=50, max_iter=2).fit(X, TARGETS["regression"])
    assert estimator.best_validation_score_ == score
    np.testing.assert_array_equal(flat(estimator), before)


def test_divergence_under_early_stopping_stops_and_warns():
    with pytest.warns(ConvergenceWarning, match=r"diverged in epoch \d+, at a learning rate of 9"):
        estimator = fitted(
            "regression",
            solver="sgd",
            learning_rate_init=9,
            early_stopping=True,
            activation="identity",
        )
    assert estimator.n_iter_ < 10
    assert np.isfinite(flat(estimator)).all()


def test_a_batch_without_weight_is_harmless():
    weights = np.arange(150) >= 64
    estimator = make("multiclass", shuffle=False, solver="sgd", momentum=0).fit(X, Y, weights)
    without = make("multiclass", shuffle=False, solver="sgd", momentum=0).fit(X[64:], Y[64:])
    assert_close(flat(estimator), flat(without), 1e-12)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_log_probabilities_stay_finite(kind, dtype):
    estimator = fitted(kind, dtype=dtype)
    logs, logits = estimator.predict_log_proba(1e5 * X), estimator.logits(1e5 * X)
    if kind == "multiclass":
        expected = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    else:
        expected = -np.logaddexp(0, np.hstack([logits, -logits]) if kind == "binary" else -logits)
    assert logs.min() < -1000
    assert_close(logs, expected, 1e-6)


def test_ctrl_c_is_passed_on_and_leaves_a_usable_estimator(monkeypatch):
    def interrupt(message):
        if "Iteration 3" in message:
            raise KeyboardInterrupt

    estimator = make("multiclass", verbose=True)
    with monkeypatch.context() as patch:
        patch.setattr("builtins.print", interrupt)
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(X, Y)
    np.testing.assert_array_equal(outputs(estimator), outputs(fitted("multiclass", max_iter=3)))


def test_a_fit_during_a_fit_is_refused(monkeypatch):
    estimator = make("multiclass", verbose=True)
    with monkeypatch.context() as patch:
        patch.setattr("builtins.print", lambda _: estimator.fit(X, Y))
        with pytest.raises(RuntimeError, match="already being trained"):
            estimator.fit(X, Y)
    assert estimator.fit(X, Y).n_iter_ == 10


def edit_in_place(estimator):
    estimator.coefs_[0][2] = 0
    estimator.intercepts_[1] += 1


def replace_one(estimator):
    estimator.coefs_[1] = estimator.coefs_[1] * 2


def replace_all(estimator):
    estimator.coefs_ = [-matrix for matrix in estimator.coefs_]


def edit_after_assigning(estimator):
    estimator.coefs_[1] = mine = np.ones((9, 5))
    estimator.predict(X)
    mine[:, 1] = -1


def put_back(estimator):
    kept, estimator.coefs_[0] = estimator.coefs_[0], np.zeros((6, 9))
    estimator.predict(X)
    estimator.coefs_[0] = kept


def prune(estimator):
    estimator.coefs_[:2] = estimator.coefs_[0][:, :4], estimator.coefs_[1][:4]
    estimator.intercepts_[0] = estimator.intercepts_[0][:4]


def change_functions(estimator):
    estimator.set_params(activation="tanh").out_activation_ = "identity"


@pytest.mark.parametrize(
    "edit",
    [
        edit_in_place,
        replace_one,
        replace_all,
        edit_after_assigning,
        put_back,
        prune,
        change_functions,
    ],
)
@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_edits_take_effect_as_in_scikit_learn(edit, pickled, kind):
    ours, theirs = fit_both(kind)
    if pickled:
        ours = pickle.loads(pickle.dumps(ours))
    edit(ours)
    edit(theirs)
    assert_close(outputs(pickle.loads(pickle.dumps(ours))), outputs(theirs), 1e-9)
    assert_close(outputs(ours), outputs(theirs), 1e-9)


def test_training_continues_from_assigned_weights_with_its_moments():
    estimator, untouched = fitted("multiclass"), fitted("multiclass")
    estimator.coefs_ = mine = [matrix.copy() for matrix in estimator.coefs_]
    estimator.partial_fit(X, Y)
    np.testing.assert_array_equal(mine[0], untouched.coefs_[0])
    np.testing.assert_array_equal(flat(estimator), flat(untouched.partial_fit(X, Y)))


def test_weights_that_do_not_fit_together_are_refused():
    estimator = fitted("multiclass")
    estimator.coefs_[1] = np.ones((8, 5))
    with pytest.raises(ValueError, match=r"shapes .*\(9, 5\).* not .*\(8, 5\)"):
        estimator.predict(X)


@pytest.mark.parametrize("kind", TARGETS)
def test_the_underlying_mlp_is_live_and_can_be_saved(kind, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    estimator = make(kind).fit(frame, TARGETS[kind])
    estimator.mlp_.weights[0][1] = 0
    assert not estimator.coefs_[0][1].any()
    estimator.mlp_.save(tmp_path / "model.safetensors")
    loaded = fastnn.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.predict(frame[list("fedcba")]), estimator.predict(frame))


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_conversion_both_ways(kind, solver):
    ours, theirs = fit_both(kind, solver=solver, activation="logistic")
    for source, result, wanted in (
        (ours, ours.to_sklearn(), theirs),
        (theirs, type(ours).from_sklearn(theirs), ours),
    ):
        assert type(result) is type(wanted)
        assert result.get_params() == wanted.get_params()
        assert_close(outputs(result), outputs(source), 1e-12)
        assert result.score(X, TARGETS[kind]) == pytest.approx(source.score(X, TARGETS[kind]))
        before = flat(source)
        result.set_params(solver="adam").partial_fit(X, TARGETS[kind])
        assert (flat(result) != before).any()
        np.testing.assert_array_equal(flat(source), before)


def test_a_converted_estimator_needs_no_fastnn():
    assert b"fastnn" not in pickle.dumps(fitted("strings", dropout=0.1).to_sklearn())


def test_conversions_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="leaky_relu"):
        fitted("binary", activation="leaky_relu").to_sklearn()
    with pytest.raises(TypeError, match="MLPRegressor"):
        MLPRegressor.from_sklearn(fit_both("binary")[1])
    with pytest.raises(NotFittedError):
        MLPRegressor.from_sklearn(neural_network.MLPRegressor())


def test_without_scikit_learn_the_import_says_what_to_install():
    message = run_python("""
        import sys
        sys.modules["sklearn"] = None
        try:
            import fastnn.sklearn
        except ModuleNotFoundError as error:
            print(error)
    """)
    assert "pip install scikit-learn" in message
