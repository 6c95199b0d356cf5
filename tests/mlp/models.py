"""A small problem and small models for the tests of MLP."""

import pickle

import numpy as np

import fastnn

_generator = np.random.default_rng(0)
X = _generator.normal(size=(90, 4))
VALUES = X @ _generator.normal(size=(4, 3))
Y = VALUES.argmax(axis=1)
WEIGHTS = _generator.uniform(0.1, 3, 90)


def small(sizes=(4, 7, 3), activation="tanh", **settings):
    return fastnn.MLP(sizes, activation, **{"dtype": "float64"} | settings)


def flat(weights, biases=None):
    """All of a model's parameters, or these weights and biases, as one vector."""
    arrays = [*weights.weights, *weights.biases] if biases is None else [*weights, *biases]
    return np.concatenate([array.ravel() for array in arrays])


def whole_state(model):
    return pickle.dumps(model)


def gradient_by_differences(model, loss, step=1e-6):
    """The slope of `loss()` along each of the model's parameters, in the order of `flat`."""
    slopes = []
    for array in [*model.weights, *model.biases]:
        for index in np.ndindex(array.shape):
            value, sides = array[index], []
            for side in (step, -step):
                array[index] = value + side
                sides.append(loss())
            array[index] = value
            slopes.append((sides[0] - sides[1]) / (2 * step))
    return np.array(slopes)
