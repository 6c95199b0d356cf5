"""The same seed gives scikit-learn's model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import neural_network

import fastnn.sklearn
from tests.helpers import assert_close
from tests.sklearn.problems import TARGETS, WEIGHTS, X, fit_both, flat, make, outputs


def assert_same(ours, theirs, tolerance=1e-9):
    assert_close(flat(ours), flat(theirs), tolerance)
    public = {name for name in vars(theirs) if name.endswith("_")} - {"coefs_", "intercepts_"}
    for name in public:
        actual, expected = getattr(ours, name), getattr(theirs, name)
        if np.asarray(expected).dtype.kind == "f":
            assert_close(actual, expected, tolerance)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name, strict=True)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_ten_epochs(kind, solver, activation):
    ours, theirs = fit_both(kind, solver=solver, activation=activation, learning_rate_init=0.01)
    assert_same(ours, theirs)
    assert_close(outputs(ours), outputs(theirs), 1e-9)
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    assert ours.score(X, TARGETS[kind]) == pytest.approx(theirs.score(X, TARGETS[kind]))


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multioutput"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"alpha": 2.0, "sample_weight": WEIGHTS},
        {"sample_weight": 2.0},
        {"shuffle": False},
        {"batch_size": "auto"},
        {"batch_size": 1, "max_iter": 2},
        {"hidden_layer_sizes": ()},
        {"beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3},
        {"solver": "sgd", "momentum": 0},
        {"solver": "sgd", "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.3},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 0.1, "max_iter": 200},
        {"tol": 0.02, "n_iter_no_change": 3, "max_iter": 200},
        {"n_iter_no_change": np.inf, "tol": 1e9},
        {"inputs": sparse.csc_array(X * (X > 0.5))},
        {"inputs": pd.DataFrame(X, columns=list("abcdef"))},
        {"inputs": (X * 3).astype(np.int8)},
    ],
    ids=" ".join,
)
def test_options(kind, parameters):
    assert_same(*fit_both(kind, **parameters))


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize(("sample_weight", "tol"), [(None, 0.0), (WEIGHTS, 0.01)])
def test_early_stopping(kind, sample_weight, tol):
    if kind == "strings":  # The oracle itself fails on these before then.
        pytest.importorskip("sklearn", "1.9")
    parameters = {"max_iter": 40, "n_iter_no_change": 3, "learning_rate_init": 0.02, "tol": tol}
    assert_same(*fit_both(kind, X, sample_weight, early_stopping=True, **parameters))


@pytest.mark.parametrize("kind", TARGETS)
def test_lbfgs(kind):
    parameters = {"solver": "lbfgs", "activation": "tanh", "alpha": 0.5}
    assert_same(*fit_both(kind, sample_weight=WEIGHTS, **parameters), 1e-6)


@pytest.mark.parametrize("schedule", ["constant", "invscaling", "adaptive"])
def test_partial_fit_on_a_shared_generator(schedule):
    parameters = {"solver": "sgd", "learning_rate": schedule, "tol": 0.1, "n_iter_no_change": 2}
    pair = [
        make("strings", module, random_state=np.random.RandomState(0), batch_size=8, **parameters)
        for module in (fastnn.sklearn, neural_network)
    ]
    y = TARGETS["strings"]
    for estimator in pair:
        for start in range(0, 150, 15):
            estimator.partial_fit(X[start:][:15], y[start:][:15], classes=["pear", "fig", "apple"])
    assert_same(*pair)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("trained_on", ["float16", "float32", "float64", "uint8"])
def test_dtypes_follow_the_input(kind, solver, trained_on):
    inputs = np.abs(X * 2)
    ours, theirs = fit_both(kind, inputs.astype(trained_on), solver=solver, max_iter=2)
    assert flat(ours).dtype == flat(theirs).dtype
    for dtype in ("float32", "float64", "int64", "uint8"):
        actual, expected = (
            outputs(ours, inputs.astype(dtype)),
            outputs(theirs, inputs.astype(dtype)),
        )
        assert actual.dtype == expected.dtype
        assert_close(actual, expected, 1e-4)


@pytest.mark.parametrize("dtype", ["bool", "float32", "uint8", "str", "datetime64[D]"])
def test_labels_keep_their_type(dtype):
    y = TARGETS["multiclass"].astype(dtype)
    ours, theirs = (make("binary", module).fit(X, y) for module in (fastnn.sklearn, neural_network))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


def test_a_single_class():
    ours, theirs = (
        make("binary", module).fit(X, ["only"] * 150) for module in (fastnn.sklearn, neural_network)
    )
    assert_same(ours, theirs)
    assert ours.predict(-100 * X).tolist() == ["only"] * 150


def test_sparse_multilabel_targets_give_sparse_predictions():
    y = sparse.csr_matrix(TARGETS["multilabel"])
    ours, theirs = (
        make("multilabel", module).fit(X, y) for module in (fastnn.sklearn, neural_network)
    )
    np.testing.assert_array_equal(ours.predict(X).toarray(), theirs.predict(X).toarray())
