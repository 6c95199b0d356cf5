import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from fastnn.evaluation.probabilities import Probabilities


@pytest.mark.parametrize("n_classes", [2, 4])
def test_figures_agree_with_scikit_learn(n_classes):
    random = np.random.default_rng(0)
    values = random.dirichlet([1] * n_classes, 40).repeat(10, axis=0)  # With ties.
    true = np.array([random.choice(n_classes, p=row) for row in values])
    found = Probabilities(true, values)
    scores = values[:, 1] if n_classes == 2 else values
    assert found.log_loss == pytest.approx(metrics.log_loss(true, values))
    assert found.roc_auc == pytest.approx(metrics.roc_auc_score(true, scores, multi_class="ovr"))
    claims = (true, scores) if n_classes == 2 else (true == values.argmax(1), values.max(1))
    observed, predicted = calibration_curve(*claims, n_bins=10)
    np.testing.assert_allclose(np.array(found.calibration)[:, 1:], np.c_[predicted, observed])


def test_one_class_has_no_area_and_an_unknown_one_a_finite_loss():
    assert Probabilities(np.array([1, 1]), np.full((2, 2), 0.5)).roc_auc is None
    assert 30 < Probabilities(np.array([-1]), np.full((1, 2), 0.5)).log_loss < 40
