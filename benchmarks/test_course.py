"""The neuron graph and the perceptron beside their references: `pytest benchmarks/test_course.py`.

A ladder has 2**rungs paths. Its times must grow only with its edges, four to a rung, so each case
of `test_time_is_linear_in_the_edges` does the same total work and should take about as long.
"""

import numpy as np
import pytest

import fastnn
from fastnn import reference
from tests.course.graphs import examples_for, ladder, naive

TOTAL_RUNGS = 1_000_000
each_activation = pytest.mark.parametrize("activation", ["tanh", "relu"])
each_version = pytest.mark.parametrize("version", ["kernel", "reference"])


@pytest.mark.benchmark(group="descent: rungs × examples = 1,000,000")
@pytest.mark.parametrize("rungs", [100, 1_000, 10_000, 100_000])
def test_time_is_linear_in_the_edges(benchmark, rungs):
    graph = ladder(rungs)
    X, y = examples_for(graph, TOTAL_RUNGS // rungs)
    history = benchmark(graph.fit, X, y, epochs=1, optimizer=fastnn.SGD(1e-9))
    assert history.loss[0] > 0


@pytest.mark.benchmark(group="building: rungs × graphs = 100,000")
@pytest.mark.parametrize("rungs", [100, 1_000, 10_000, 100_000])
def test_building_is_linear_too(benchmark, rungs):
    graphs = benchmark.pedantic(lambda: [ladder(rungs) for _ in range(100_000 // rungs)], rounds=2)
    assert sum(len(graph.weights) for graph in graphs) == 400_000


@each_version
@each_activation
@pytest.mark.parametrize("rows", [1, 200])
def test_gradient_of_100_rungs(benchmark, rows, activation, version):
    benchmark.group = f"gradient: 100 {activation} rungs, {rows} examples"
    graph = ladder(100, activation)
    oracle, (X, y) = naive(graph), examples_for(graph, rows)
    examples = list(zip(X.tolist(), y.tolist(), strict=True))
    if version == "kernel":
        loss = benchmark(graph.gradients, X, y)[0]
    else:
        loss = benchmark(lambda: sum(oracle.gradients(*pair)[0] for pair in examples) / rows)
    assert loss == pytest.approx(((graph.forward(X) - y) ** 2).sum() / rows)


@each_version
@each_activation
def test_descent_on_100_rungs(benchmark, activation, version):
    benchmark.group = f"descent: 100 {activation} rungs, 200 steps of one example"
    graph = ladder(100, activation)
    oracle, (X, y) = naive(graph), examples_for(graph, 200)
    examples = list(zip(X.tolist(), y.tolist(), strict=True))
    if version == "kernel":
        loss = benchmark(graph.fit, X, y, 1, optimizer=fastnn.SGD(1e-5), shuffle=False).loss[0]
    else:
        loss = benchmark(lambda: sum(oracle.learn(*pair, 1e-5) for pair in examples))
    assert loss > 0


@pytest.mark.parametrize("version", ["kernel", "reference", "scikit-learn"])
@pytest.mark.parametrize("width", [2, 54, 784])
def test_perceptron(benchmark, width, version):
    benchmark.group = f"perceptron: 5 epochs of 2,000 rows of {width}"
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, width))
    y = np.sign(X[:, 0] + rng.normal(0, 0.5, 2000))

    def fit(kind, X, y):
        neuron = kind(width)
        neuron.fit(X, y, 5)
        return neuron.weights

    if version == "kernel":
        weights = benchmark(fit, fastnn.Perceptron, X, y)
    elif version == "reference":
        weights = benchmark(fit, reference.Perceptron, X.tolist(), y.tolist())
    else:
        linear_model = pytest.importorskip("sklearn.linear_model")
        peer = linear_model.Perceptron(max_iter=5, tol=None, shuffle=False)
        weights = benchmark(peer.fit, X, y).coef_[0]
    assert weights == pytest.approx(fit(fastnn.Perceptron, X, y))
