"""Logistic and softmax regression: an MLP without hidden layers."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import fastnn
from tests.helpers import assert_close


def regression(width, classes, dtype="float64"):
    if classes == 2:
        return fastnn.MLP([width, 1], loss="binary_cross_entropy", dtype=dtype)
    return fastnn.MLP([width, classes], dtype=dtype)


def overlapping(classes, rows=300, width=4):
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=rows)
    return rng.normal(0, 0.6, (classes, width))[y] + rng.normal(size=(rows, width)), y


def test_the_logistic_gradient_is_the_textbooks():
    (X, y), model = overlapping(2), regression(4, 2)
    p = expit(X @ model.weights[0][:, 0] + model.biases[0])
    loss, d_weights, d_biases = model.gradients(X, y)
    assert_close(model.forward(X)[:, 0], p, 1e-14)
    assert_close(d_weights[0][:, 0], -X.T @ (y - p) / len(X), 1e-13)
    assert_close(d_biases[0], [-(y - p).mean()], 1e-13)
    assert_close(loss, log_loss(y, p), 1e-13)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_reaches_the_unpenalised_optimum_of_scikit_learn(classes):
    (X, y), model = overlapping(classes), regression(4, classes)
    best = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-12).fit(X, y)
    model.fit(X, y, epochs=600, batch_size=len(X), optimizer=fastnn.SGD(1.0, momentum=0.8))
    weights, probabilities = model.weights[0], best.predict_proba(X)
    if classes > 2:  # adding one vector to every class's weights changes nothing
        weights = weights - weights.mean(axis=1, keepdims=True)
    assert_close(weights, best.coef_.T, 1e-8)
    assert_close(model.forward(X), probabilities[:, 1:] if classes == 2 else probabilities, 1e-8)
    assert_close(model.evaluate(X, y)[0], log_loss(y, probabilities), 1e-12)
    assert_close(model.log_likelihood(X, y), np.log(probabilities[range(len(y)), y]).sum(), 1e-12)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("weights", "gap"), [([1], 10_000), ([-1, 1, 0], 20_000)])
def test_stays_finite_at_logits_of_ten_thousand(weights, gap, dtype, instruction_set):
    model = regression(1, max(len(weights), 2), dtype)
    model.weights, model.biases = [[weights]], [np.zeros(len(weights))]
    X, right, wrong = [[10_000], [-10_000]], [1, 0], [0, 1]
    assert model.forward(X).tolist() == ([[1], [0]] if gap == 10_000 else [[0, 1, 0], [1, 0, 0]])
    assert model.log_likelihood(X, right) == 0
    assert model.log_likelihood(X, wrong) == -2 * gap
    loss, d_weights, _ = model.gradients(X, wrong)
    assert loss == gap
    assert d_weights[0].tolist() == [[10_000 * weight for weight in weights]]
    assert model.fit(X, wrong, 1, optimizer=fastnn.SGD(1e-6)).loss == [gap]


def test_only_probabilities_have_a_likelihood():
    with pytest.raises(ValueError, match="squared_error gives no probabilities"):
        fastnn.MLP([1, 1], loss="squared_error").log_likelihood([[1]], [1])
