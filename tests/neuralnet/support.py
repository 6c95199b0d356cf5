"""Small networks, and ways to see all that is in one."""

import math
import random

import numpy as np

from fastnn import neuralnet, reference
from tests.helpers import assert_close

NAMES = ["Sigmoid", "TanH", "ReLu", "LeakyReLu"]
EXAMPLES = [[0.5, 0.0, 1.0], [0.25, 0.75, 0.0], [0.0, 0.0, 0.125], [1.0, 0.5, 0.25]]
LABELS = [0, 1, 1, 0]


class Sine:
    """An activation whose slope cannot be found from its output."""

    def value(self, x):
        return math.sin(x)

    def derivative(self, x):
        return math.cos(x)


def small_net(module, activation=None, **options):
    return module.NeuralNet(3, [4, 2], activation or module.Sigmoid(), **options)


def neurons(net):
    return [neuron for layer in net.layers for neuron in layer]


def parameters(net):
    return [value for neuron in neurons(net) for value in (*neuron.weights, neuron.bias)]


def sums(net):
    return [
        np.concatenate([np.atleast_1d(getattr(neuron, name)) for neuron in neurons(net)]).tolist()
        for name in ("dw", "db", "da", "nb_evals")
    ]


def learn(net, example, rate=0.1):
    """One example of a hand-written loop, towards outputs of 0.3."""
    outputs = net.evaluate(example, for_training=True)
    net.per_eval_backprop([0.3 - output for output in outputs], rate)
    return outputs


def assert_both_agree(program, seed=0):
    """Run `program(module)`, which yields lists of numbers, on both implementations."""
    results = []
    for module in (neuralnet, reference):
        random.seed(seed)
        results.append(([list(values) for values in program(module)], random.getstate()))
    (compiled, compiled_generator), (naive, naive_generator) = results
    assert naive
    for actual, expected in zip(compiled, naive, strict=True):
        assert_close(actual, expected, 1e-10)
    assert compiled_generator == naive_generator
