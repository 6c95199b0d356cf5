"""Plain NumPy: one product a layer, and everything else in place."""

from collections.abc import Callable

import numpy as np

from benchmarks.libraries import Job, call_job, forward_job, import_job
from benchmarks.workloads import LEAK, Workload, initial_layers, load_data


def sigmoid(z: np.ndarray) -> np.ndarray:
    np.exp(np.negative(z, out=z), out=z)
    z += 1
    return np.reciprocal(z, out=z)


def softmax(z: np.ndarray) -> np.ndarray:
    z -= np.maximum.reduce(z, -1, keepdims=True)
    np.exp(z, out=z)
    z /= np.add.reduce(z, -1, keepdims=True)
    return z


FUNCTIONS = {
    "identity": lambda z: z,
    "sigmoid": sigmoid,
    "tanh": lambda z: np.tanh(z, out=z),
    "relu": lambda z: np.maximum(z, 0, out=z),
    "leaky_relu": lambda z: np.maximum(z, LEAK * z, out=z),
    "softmax": softmax,
}


def make_forward(workload: Workload, layers: list) -> Callable[[np.ndarray], np.ndarray]:
    names = [workload.activation] * (len(layers) - 1) + [workload.output]
    steps = [(*layer, FUNCTIONS[name]) for layer, name in zip(layers, names, strict=True)]

    def forward(X: np.ndarray) -> np.ndarray:
        for weights, biases, function in steps:
            X = X.dot(weights)
            X += biases
            X = function(X)
        return X

    return forward


def forward(workload: Workload) -> Job:
    X, y = load_data(workload)
    return forward_job(workload, make_forward(workload, initial_layers(workload)), X, y)


def forward_row(workload: Workload) -> Job:
    return call_job(make_forward(workload, initial_layers(workload)), list(load_data(workload)[0]))


def start_up(_: Workload) -> Job:
    return import_job("numpy")
