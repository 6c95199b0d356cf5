import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastnn
from fastnn import SGD, NeuronGraph
from tests.course.graphs import examples_for, flat, ladder, naive, random_graph
from tests.helpers import assert_close, run_python


def parameters(graph):
    return flat(graph.weights, graph.biases)


@pytest.fixture
def small():
    edges = {("u", "a"): 2, ("v", "a"): -1, ("a", "y"): 3, ("u", "y"): 0.5}
    return NeuronGraph(["u", "v"], {"y": "identity", "a": "relu"}, edges, biases={"a": 1})


def test_a_graph_worked_by_hand(small):
    assert small.outputs == ("y",)
    assert small.values([2, 1]) == {"u": 2, "v": 1, "a": 4, "y": 13}
    assert small.values([[2, 1], [0, 5]])["a"].tolist() == [4, 0]
    assert small.forward([[2, 1], [0, 5]]).tolist() == [[13], [0]]
    assert small.predict([2, 1]) == 13
    assert small.predict(np.empty((0, 2))).shape == (0,)
    loss, d_weights, d_biases = small.gradients([2, 1], 10)
    assert loss == 9
    assert d_weights == {("u", "a"): 36, ("v", "a"): 18, ("a", "y"): 24, ("u", "y"): 12}
    assert d_biases == {"y": 6, "a": 18}


@pytest.mark.parametrize("seed", range(20))
def test_gradient_matches_finite_differences(seed):
    graph, step = random_graph(seed), 1e-6
    X, y = examples_for(graph, 3, seed)
    slopes = []
    for values in graph.weights, graph.biases:
        for name, value in values.items():
            losses = []
            for moved in value + step, value - step:
                values[name] = moved
                losses.append(((graph.forward(X) - y) ** 2).sum(axis=1).mean())
            values[name] = value
            slopes.append((losses[0] - losses[1]) / (2 * step))
    assert np.any(slopes)
    assert_close(flat(*graph.gradients(X, y)[1:]), slopes, 1e-7)


@pytest.mark.parametrize("rows", [1, 2, 31, 32, 33, 70])
def test_outputs_and_gradient_match_the_reference(rows, instruction_set):
    for graph in map(random_graph, range(10)):
        X, y = examples_for(graph, rows)
        X[np.abs(X) < 0.3] = 0
        oracle = naive(graph)
        expected = [oracle.gradients(*example) for example in zip(X, y, strict=True)]
        loss, *gradients = graph.gradients(X, y)
        assert_close(graph.forward(X), [oracle.forward(x) for x in X], 1e-13)
        assert_close(loss, np.mean([each[0] for each in expected]), 1e-13)
        assert_close(flat(*gradients), np.mean([flat(*each[1:]) for each in expected], 0), 1e-13)


def test_a_row_gives_the_same_bits_anywhere_in_a_batch():
    graph = random_graph(3)
    X, _ = examples_for(graph, 33)
    assert np.array_equal(graph.forward(X), graph.forward(X[::-1])[::-1])


@pytest.mark.parametrize("seed", range(5))
def test_descent_matches_the_reference(seed):
    graph = random_graph(seed)
    oracle, (X, y) = naive(graph), examples_for(graph, 12)
    history = graph.fit(X, y, epochs=3, optimizer=SGD(0.01), shuffle=False)
    losses = [[oracle.learn(*example, 0.01) for example in zip(X, y, strict=True)] for _ in "123"]
    assert_close(history.loss, np.mean(losses, axis=1), 1e-12)
    assert_close(parameters(graph), parameters(oracle), 1e-12)


def layered_pair():
    sizes, kinds = [3, 5, 4, 2], ["relu", "tanh", "sigmoid"]
    mlp = fastnn.MLP(sizes, kinds[:-1], "squared_error", kinds[-1], dtype="float64")
    layers = [[(depth, i) for i in range(size)] for depth, size in enumerate(sizes)]
    edges = [edge for pair in itertools.pairwise(layers) for edge in itertools.product(*pair)]
    neurons = {name: kinds[name[0] - 1] for layer in layers[1:] for name in layer}
    weights = dict(zip(edges, joined(mlp.weights), strict=True))
    biases = dict(zip(neurons, joined(mlp.biases), strict=True))
    return mlp, NeuronGraph(layers[0], neurons, weights, biases=biases)


def joined(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def test_a_layered_graph_has_the_gradient_of_an_mlp():
    mlp, graph = layered_pair()
    X, y = examples_for(graph, 50)
    (loss, d_weights, d_biases), ours = mlp.gradients(X, y), graph.gradients(X, y)
    assert_close(graph.forward(X), mlp.forward(X), 1e-13)
    assert_close(ours[0], loss, 1e-13)
    assert_close(flat(*ours[1:]), joined(d_weights + d_biases), 1e-13)


@pytest.mark.parametrize("batch_size", [1, 7, 40, 1000])
@pytest.mark.parametrize("optimizer", [SGD(0.05), SGD(0.02, 0.8), SGD(0.02, 0.8, nesterov=True)])
def test_a_layered_graph_trains_like_an_mlp(batch_size, optimizer):
    mlp, graph = layered_pair()
    X, y = examples_for(graph, 81)
    y = np.abs(np.tanh(y))  # within the sigmoid's range, or the MLP would scale them
    expected = mlp.fit(X, y, 4, batch_size, optimizer, shuffle=False).loss
    first = graph.fit(X, y, 2, batch_size, optimizer, shuffle=False).loss
    second = graph.fit(X, y, 2, batch_size, shuffle=False).loss
    assert_close(first + second, expected, 1e-11)
    assert_close(parameters(graph), joined(mlp.weights + mlp.biases), 1e-11)


def test_defaults_learn_xor_and_the_seed_decides_the_result():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    neurons = {"a": "tanh", "b": "tanh", "c": "tanh", "y": "identity"}
    edges = [*itertools.product("uv", "abcy"), *itertools.product("abc", "y")]
    graphs = [NeuronGraph(["u", "v"], neurons, edges, seed=seed) for seed in (0, 0, 1)]
    for graph in graphs:
        graph.fit(X, y)
        assert_close(graph.predict(X), y, 0.01)
    assert graphs[0].weights == graphs[1].weights != graphs[2].weights


def test_a_ladder_of_100_rungs_matches_the_reference():
    graph, x, y = ladder(100), [0.5, -0.3], [1.0, 0.0]
    expected = flat(*naive(graph).gradients(x, y)[1:])
    assert np.abs(expected).min() > 1e-8
    assert_close(flat(*graph.gradients(x, y)[1:]), expected, 1e-12)


def test_a_ladder_of_100_000_rungs_is_the_rotation_it_should_be():
    rungs, x = 100_000, np.array([0.5, -0.3])
    graph = ladder(rungs, "identity")
    rotation = np.linalg.matrix_power([[0.8, 0.6], [-0.6, 0.8]], rungs)
    assert_close(graph.forward([x, 2 * x]), [x @ rotation, 2 * x @ rotation], 1e-9)
    # Rotations keep lengths, so the loss is |x|², and each rung's deltas are twice its values.
    loss, _, d_biases = graph.gradients(x, [0, 0])
    assert_close(loss, x @ x, 1e-9)
    assert_close([d_biases[1, 0], d_biases[1, 1]], [1.16, 0.12], 1e-9)


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, scipy.sparse.csr_array, pd.DataFrame, np.uint8, np.float32]
)
def test_other_kinds_of_input(small, convert):
    X = np.array([[2, 1], [0, 5], [3, 0]])
    assert small.predict(convert(X)).tolist() == [13, 0, 22.5]


def test_data_frames_are_matched_by_name(small):
    table = pd.DataFrame({"y": [10], "v": [1], "note": ["text"], "u": [2]})
    assert small.gradients(table, table)[0] == 9
    with pytest.raises(ValueError, match=r"X lacks the columns \['u'\]"):
        small.forward(table[["y", "v"]])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [1, np.nan]], [0, 0], "row 1 of the input holds NaN"),
        ([[1, 2], [1, 2]], [0, np.inf], "row 1 of y holds NaN or infinity"),
        ([[1, 2, 3]], [0], "X has 3 columns, but the network takes 2"),
        ([[1, 2], [1, 2]], [[0, 0]], r"y must have the shape \(2,\)"),
        ([[1, 2]], ["one"], "y must hold real numbers"),
        ([], [], "X has no rows"),
    ],
)
def test_bad_examples_are_refused_before_anything_changes(small, X, y, message):
    before = parameters(small)
    for call in small.gradients, small.fit:
        with pytest.raises(ValueError, match=message):
            call(X, y)
    assert np.array_equal(parameters(small), before)


def test_bad_arguments_are_named(small):
    with pytest.raises(ValueError, match="row 1 of the input"):
        small.forward([[0, 0], [np.inf, 0]])
    with pytest.raises(TypeError, match=r"must be a fastnn\.SGD"):
        small.fit([1, 2], 0, optimizer=fastnn.Adam())
    for name in "epochs", "batch_size":
        with pytest.raises(ValueError, match=f"{name} must be a whole number"):
            small.fit([1, 2], 0, **{name: 0})


def test_divergence_leaves_the_last_finite_epoch():
    graph = NeuronGraph("x", {"y": "identity"}, [("x", "y")])
    twin = copy.deepcopy(graph)
    with pytest.raises(
        fastnn.DivergenceError, match=r"epoch \d+, at a learning rate of 50"
    ) as info:
        graph.fit([1, 2], [1, 0], 1000, optimizer=SGD(50, 0.5))
    epoch = int(str(info.value).split()[4].rstrip(","))
    twin.fit([1, 2], [1, 0], epoch - 1, optimizer=SGD(50, 0.5))
    assert np.array_equal(parameters(graph), parameters(twin))


def test_a_pickled_graph_trains_on_exactly():
    graph = random_graph(1)
    X, y = examples_for(graph, 20)
    graph.fit(X, y, 2, optimizer=SGD(0.003, 0.9))
    twin = pickle.loads(pickle.dumps(graph))
    assert graph.fit(X, y, 2) == twin.fit(X, y, 2)
    assert (twin.weights, twin.biases, twin.outputs) == (graph.weights, graph.biases, graph.outputs)


def test_ctrl_c_ends_a_long_epoch_and_leaves_a_usable_graph():
    code = """
        import signal, threading, numpy as np
        from tests.course.graphs import flat, ladder

        graph, X = ladder(5000), np.full((2_000_000, 2), 0.5)  # minutes an epoch
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            graph.fit(X, X, 1)
        except KeyboardInterrupt:
            print(np.isfinite(graph.fit(X[:2], X[:2], 1).loss[0]))
    """
    assert run_python(code, timeout=60) == "True"
