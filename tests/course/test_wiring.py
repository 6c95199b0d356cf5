import itertools
import re

import pytest

from fastnn import NeuronGraph

VALID = {
    "inputs": ["x"],
    "neurons": {"a": "relu", "b": "tanh", "c": "sigmoid"},
    "edges": [("x", "a"), ("a", "b"), ("b", "c")],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [*VALID["edges"], ("b", "a")]}, "cycle: 'a' -> 'b' -> 'a'"),
        ({"edges": [*VALID["edges"], ("c", "a")]}, "cycle: 'a' -> 'b' -> 'c' -> 'a'"),
        ({"edges": [("b", "b")]}, "cycle: 'b' -> 'b'"),
        ({"edges": [("x", "A"), ("z", "b")]}, "'A', 'z', but these edges use them: ('x', 'A'), "),
        ({"edges": [("a", "x")]}, "cannot end at an input: ('a', 'x')"),
        ({"edges": [("x", "a"), ["x", "a"]]}, "edges are given more than once: ('x', 'a')"),
        ({"edges": ["xa"]}, "must be a pair (from, to), not 'xa'"),
        ({"edges": [("x", "a", 0.5)]}, "pass the edges as {(from, to): weight}"),
        ({"edges": {("x", "a"): float("nan")}}, "('x', 'a') must be a finite number"),
        ({"inputs": ["x", "x"]}, "inputs are given more than once: 'x'"),
        ({"inputs": ["x", "b"]}, "both an input and a neuron: 'b'"),
        ({"inputs": []}, "inputs must hold at least one name"),
        ({"inputs": {"x", "w"}}, "inputs must be a list of names, in order, not set"),
        ({"inputs": 2}, "inputs must be a list of names, in order, not int"),
        ({"outputs": ["c", "x", "d"]}, "outputs are not neurons: 'x', 'd'"),
        ({"neurons": ["a", "b", "c"]}, "neurons must map at least one name to an activation"),
        ({"neurons": {"a": "softmax"}}, "the activation of 'a' must be one of identity, sigmoid"),
        ({"biases": {"x": 1}}, "no such parameter for 'x'"),
        ({"biases": [1, 2, 3]}, "expected a mapping from name to number"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_a_wrong_description_names_what_is_wrong(change, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        NeuronGraph(**VALID | change)


def test_a_long_cycle_is_found_without_recursion_and_named_briefly():
    edges = [*itertools.pairwise(range(5000)), (4999, 0)]
    with pytest.raises(ValueError, match=r"cycle: 0 -> 1 -> .* -> 19 and 4,981 more$"):
        NeuronGraph(["x"], dict.fromkeys(range(5000), "relu"), edges)


def test_a_graph_needs_no_edges_and_a_string_is_one_name():
    graph = NeuronGraph("input", {"one": "identity"}, [], outputs="one", biases={"one": 1})
    assert (graph.inputs, graph.outputs) == (("input",), ("one",))
    assert graph.predict([5, 6]).tolist() == [1, 1]


def test_parameters_are_assigned_by_name_all_or_none():
    graph = NeuronGraph(["x"], {"y": "identity", "z": "identity"}, [("x", "z"), ("x", "y")])
    graph.weights = {("x", "y"): 1, ("x", "z"): 5}
    graph.weights["x", "y"] += 1
    graph.biases["z"] = -1
    with pytest.raises(ValueError, match=r"no such parameter for \('y', 'z'\)"):
        graph.weights = {("x", "y"): 0, ("y", "z"): 0}
    assert repr(graph.weights) == "{('x', 'z'): 5.0, ('x', 'y'): 2.0}"
    assert graph.forward([3]).tolist() == [6, 14]
