"""Trains briefly on a problem that needs a hidden layer, and fails unless it is learnt."""

import random

import numpy as np

import fastnn
from fastnn import neuralnet

X = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
y = (X[:, 0] * X[:, 1] > 0).astype(int)
scores = []
for dtype in ("float32", "float64"):
    model = fastnn.MLP([2, 32, 32, 2], "tanh", dtype=dtype)
    model.fit(X, y, 10, 50, fastnn.Adam(0.03))
    scores.append(model.evaluate(X, y)[1])

random.seed(0)
net = neuralnet.NeuralNet(2, [8, 2], neuralnet.TanH())
net.train(20_000, 1, 0.05, X, y)
scores.append(np.mean([net.predict(row) for row in X] == y))

print(fastnn.build_info(), *scores)
assert min(scores) > 0.9
