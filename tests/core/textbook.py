"""Backpropagation in plain NumPy and double precision, to compare the kernels with."""

import numpy as np
from scipy.special import expit, ndtr

import fastnn

TOLERANCE = {"float32": 2e-5, "float64": 1e-12}
TAU = 2 * np.pi

FUNCTIONS = {
    "identity": (lambda z: z, lambda z, a: np.ones_like(z)),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda z, a: a * (1 - a)),
    "tanh": (np.tanh, lambda z, a: 1 - a**2),
    "relu": (lambda z: np.maximum(z, 0), lambda z, a: z > 0),
    "leaky_relu": (lambda z: np.where(z > 0, z, z / 100), lambda z, a: np.where(z > 0, 1, 0.01)),
    "gelu": (lambda z: z * ndtr(z), lambda z, a: ndtr(z) + z * np.exp(-z * z / 2) / TAU**0.5),
    "silu": (lambda z: z * expit(z), lambda z, a: expit(z) * (1 + z * expit(-z))),
    "softplus": (
        lambda z: np.where(z > 20, z, np.logaddexp(0, z)),
        lambda z, a: np.where(z > 20, 1, expit(z)),
    ),
    "exp": (np.exp, None),
    "softmax": (lambda z: np.exp(z) / np.exp(z).sum(axis=1, keepdims=True), None),
}


class Textbook:
    def __init__(self, model):
        self.weights = [w.astype(float) for w in model.weights]
        self.biases = [b.astype(float) for b in model.biases]
        self.functions, self.loss = [*model.activations, model.output], model.loss
        self.moments = [[np.zeros_like(p) for p in self.weights + self.biases] for _ in range(2)]
        self.steps = 0

    def layers(self, X):
        sums, outputs = [], [np.asarray(X, float)]
        for w, b, name in zip(self.weights, self.biases, self.functions, strict=True):
            sums.append(outputs[-1] @ w + b)
            outputs.append(FUNCTIONS[name][0](sums[-1]))
        return sums, outputs

    def forward(self, X):
        return self.layers(X)[1][-1]

    def loss_and_gradient(self, z, a, t):
        """Each output's loss, and the gradient at the logits."""
        if self.loss == "cross_entropy":
            return -t * np.log(a), a * t.sum(axis=1, keepdims=True) - t
        if self.loss == "binary_cross_entropy":
            return np.logaddexp(0, z) - t * z, a - t
        if self.loss == "poisson":
            return t * np.log(np.where(t > 0, t, 1) / a) - t + a, a - t
        slope = FUNCTIONS[self.functions[-1]][1](z, a)
        if self.loss == "squared_error":
            return (a - t) ** 2, 2 * (a - t) * slope
        if self.loss == "huber":
            near = abs(a - t) <= 1
            return np.where(near, (a - t) ** 2 / 2, abs(a - t) - 0.5), np.clip(a - t, -1, 1) * slope
        return abs(a - t), np.sign(a - t) * slope

    def gradients(self, X, targets, row_weights=None, l2=0.0):
        """The rows' weights have a mean of 1 over all the data."""
        row_weights = np.ones(len(X)) if row_weights is None else row_weights
        sums, outputs = self.layers(X)
        losses, d = self.loss_and_gradient(sums[-1], outputs[-1], targets)
        total = len(X)
        loss = row_weights @ losses.sum(axis=1) + l2 / 2 * sum((w**2).sum() for w in self.weights)
        d, d_weights, d_biases = d * row_weights[:, None] / total, [], []
        for layer in reversed(range(len(self.weights))):
            d_weights.insert(0, outputs[layer].T @ d + l2 * self.weights[layer] / total)
            d_biases.insert(0, d.sum(axis=0))
            if layer:
                slope = FUNCTIONS[self.functions[layer - 1]][1](sums[layer - 1], outputs[layer])
                d = d @ self.weights[layer].T * slope
        return loss / total, d_weights, d_biases

    def step(self, gradients, optimizer, rate, weight_decay):
        self.steps += 1
        for w in self.weights:
            w *= 1 - rate * weight_decay
        for p, g, m, v in zip(self.weights + self.biases, gradients, *self.moments, strict=True):
            if isinstance(optimizer, fastnn.Adam):
                m += (1 - optimizer.beta_1) * (g - m)
                v += (1 - optimizer.beta_2) * (g**2 - v)
                first, second = (1 - b**self.steps for b in (optimizer.beta_1, optimizer.beta_2))
                p -= rate * np.sqrt(second) / first * m / (np.sqrt(v) + optimizer.epsilon)
            else:
                m[...] = optimizer.momentum * m - rate * g
                p += optimizer.momentum * m - rate * g if optimizer.nesterov else m

    def epoch(self, X, targets, batch, optimizer, row_weights=None, l2=0.0, weight_decay=0.0):
        """Takes the rows in order, and returns the mean loss."""
        total = 0.0
        for first in range(0, len(X), batch):
            rows = slice(first, first + batch)
            weights = None if row_weights is None else row_weights[rows]
            loss, d_weights, d_biases = self.gradients(X[rows], targets[rows], weights, l2)
            self.step(d_weights + d_biases, optimizer, optimizer.learning_rate, weight_decay)
            total += loss * len(X[rows])
        return total / len(X)


def examples(model, rows, density=1.0, seed=0):
    """Random inputs, y as `fit` takes it, and y as a matrix."""
    rng, (width, *_, outputs) = np.random.default_rng(seed), model.sizes
    X = rng.normal(size=(rows, width)) * (rng.random((rows, width)) < density)
    if model.loss == "cross_entropy":
        labels = rng.integers(outputs, size=rows)
        return X.astype(model.dtype), labels, np.eye(outputs)[labels]
    targets = (rng.random((rows, outputs)) * (rng.random((rows, outputs)) < 0.8)).astype(
        model.dtype
    )
    return X.astype(model.dtype), targets, targets.astype(float)


def flat(*groups):
    return np.concatenate([array.ravel() for group in groups for array in group])
