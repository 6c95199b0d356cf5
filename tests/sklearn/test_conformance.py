"""scikit-learn's own checks and tests, run on our classes."""

import inspect
import re
from pathlib import Path

import pytest
from sklearn import neural_network
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastnn.sklearn import MLPClassifier, MLPRegressor
from tests.helpers import run_python

NEED_PRIVATE_NAMES = {
    "test_gradient",  # _loss_grad_lbfgs
    "test_learning_rate_warmstart",  # _optimizer
    "test_adaptive_learning_rate",  # _optimizer
    "test_n_iter_no_change",  # _no_improvement_count
    "test_n_iter_no_change_inf",  # _no_improvement_count
}


@parametrize_with_checks([MLPClassifier(max_iter=100), MLPRegressor(max_iter=100)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_tests_pass_unless_they_need_private_names(tmp_path):
    (tmp_path / "pytest.ini").touch()
    tests = Path(neural_network.__file__).parent / "tests" / "test_mlp.py"
    report = run_python(f"""
        import numpy, pytest, sklearn.neural_network as theirs
        import fastnn.sklearn as ours

        theirs.MLPClassifier, theirs.MLPRegressor = ours.MLPClassifier, ours.MLPRegressor
        numpy.random.seed(0)
        pytest.main([{str(tests)!r}, "-c", {str(tmp_path / "pytest.ini")!r}, "-q", "-rfE",
                     "--tb=line", "-p", "no:cacheprovider"])
    """)
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", report, re.M)) == NEED_PRIVATE_NAMES, (
        report
    )
    assert int(re.search(r"(\d+) passed", report)[1]) > 50


@pytest.mark.parametrize("ours", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize("method", ["__init__", "fit", "partial_fit", "predict"])
def test_signatures_start_as_scikit_learns(ours, method):
    def described(kind):
        parameters = inspect.signature(getattr(kind, method)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in parameters]

    theirs = described(getattr(neural_network, ours.__name__))
    assert described(ours)[: len(theirs)] == theirs
