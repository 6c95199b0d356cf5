"""The three interfaces behind the same few calls, so that each test is written once."""

import random
import warnings

import numpy as np
import pytest

import fastnn
from fastnn import neuralnet

SMALL = (13, 9, 3)
# Enough work for a team of threads.
LARGE, LARGE_ROWS = (200, 300, 3), 512


def examples(sizes, rows=70):
    """Small whole numbers, which every dtype holds exactly, and labels of every class."""
    X = np.random.default_rng(0).integers(0, 3, (rows, sizes[0])).astype(np.float64)
    return X, np.arange(rows) % sizes[-1]


class Handle:
    def __init__(self, sizes):
        self.model = fastnn.MLP(sizes)

    def fit(self, X, y, epochs=1, rate=0.001, batch=64):
        self.model.fit(X, y, epochs, batch, fastnn.SGD(rate))
        return self

    def outputs(self, X):
        return self.model.forward(X)

    def parameters(self):
        return flat(self.model.weights + self.model.biases)


class Article:
    def __init__(self, sizes):
        random.seed(0)
        self.model = neuralnet.NeuralNet(sizes[0], sizes[1:], neuralnet.LeakyReLu(), True, "scaled")

    def fit(self, X, y, epochs=1, rate=0.001, batch=64):
        self.model.train(epochs * -(-len(y) // batch), batch, rate, X, y, order="sequential")
        return self

    def outputs(self, X):
        return np.array([self.model.evaluate(row) for row in np.asarray(X)])

    def parameters(self):
        return flat(self.model._state.parameters)


class Estimator:
    def __init__(self, sizes):
        from fastnn.sklearn import MLPClassifier

        self.model = MLPClassifier(
            sizes[1:-1], solver="sgd", random_state=0, warm_start=True, n_iter_no_change=np.inf
        )

    def fit(self, X, y, epochs=1, rate=0.001, batch=64):
        self.model.set_params(max_iter=epochs, learning_rate_init=rate, batch_size=batch)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Maximum iterations")
            self.model.fit(X, y)
        return self

    def outputs(self, X):
        return self.model.predict_proba(X)

    def parameters(self):
        return flat([*self.model.coefs_, *self.model.intercepts_])


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def trained(interface, sizes=SMALL, rows=70):
    return interface(sizes).fit(*examples(sizes, rows))


INTERFACES = {"MLP": Handle, "neuralnet": Article, "sklearn": Estimator}
# The article's interface has no sparse input.
on_matrices = pytest.mark.parametrize("interface", ["MLP", "sklearn"], indirect=True)
