"""Graphs for the tests and the benchmarks."""

import itertools

import numpy as np

import fastnn
from fastnn import reference

ACTIVATIONS = list(reference.graph.ACTIVATIONS)


def ladder(rungs, activation="tanh"):
    """Rungs of two neurons, each fully connected to the next: 2**rungs paths from each input.

    Every rung rotates the one before, so that neither values nor gradients die out early.
    """
    rotation = [[0.8, 0.6], [-0.6, 0.8]]
    neurons = {(rung, side): activation for rung in range(1, rungs + 1) for side in (0, 1)}
    edges = {
        ((rung - 1, source), (rung, side)): rotation[source][side]
        for rung, side in neurons
        for source in (0, 1)
    }
    return fastnn.NeuronGraph([(0, 0), (0, 1)], neurons, edges)


def random_graph(seed):
    """Listed in no order, with skips, constant and unused neurons, and outputs that are read."""
    rng = np.random.default_rng(seed)
    inputs = [f"x{i}" for i in range(rng.integers(1, 5))]
    names = [f"n{i}" for i in range(rng.integers(2, 14))]
    edges = [
        (source, target)
        for source, target in itertools.combinations(inputs + names, 2)
        if target in names and (rng.random() < 0.45 or (source, target) == ("x0", names[-1]))
    ]
    neurons = {name: str(rng.choice(ACTIVATIONS)) for name in rng.permutation(names).tolist()}
    neurons[names[-1]] = "tanh"
    return fastnn.NeuronGraph(
        inputs,
        neurons,
        [edges[i] for i in rng.permutation(len(edges))],
        outputs=[names[-1], *rng.permutation(names[:-1]).tolist()[: rng.integers(3)]],
        biases={name: rng.normal(0, 0.5) for name in names},
        seed=seed,
    )


def examples_for(graph, rows, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, len(graph.inputs))), rng.normal(size=(rows, len(graph.outputs)))


def naive(graph):
    return reference.NeuronGraph(
        graph.inputs, graph.neurons, graph.weights, graph.outputs, graph.biases
    )


def flat(*mappings):
    return np.array([value for mapping in mappings for value in mapping.values()])
