"""What both implementations promise."""

import copy
import math
import pickle
import random
import types

import pytest

from tests.helpers import assert_close
from tests.neuralnet.support import (
    EXAMPLES,
    LABELS,
    NAMES,
    Sine,
    assert_both_agree,
    learn,
    parameters,
    small_net,
    sums,
)


@pytest.mark.parametrize(
    ("name", "values", "slopes"),
    [
        ("Sigmoid", [0, 0.5, 1], [0, 0.25, 0]),
        ("TanH", [-1, 0, 1], [0, 1, 0]),
        ("ReLu", [0, 0, 1e9], [0, 0, 1]),
        ("LeakyReLu", [-1e7, 0, 1e9], [0.01, 0.01, 1]),
    ],
)
def test_activations_at_zero_and_far_from_it(module, name, values, slopes):
    activation = module.activations[name]
    assert activation.name() == name
    assert [activation.value(x) for x in (-1e9, 0, 1e9)] == values
    assert [activation.derivative(x) for x in (-1e9, 0, 1e9)] == slopes


def test_results_are_plain_python_values(module):
    net = module.NeuralNet(1, [3], module.ReLu())
    for neuron, bias in zip(net.layers[0], [1, 2, 2], strict=True):
        neuron.weights, neuron.bias = [0], bias
    outputs = net.evaluate([5])
    assert (type(outputs), type(outputs[0]), outputs) == (list, float, [1, 2, 2])
    assert (type(net.predict([5])), net.predict([5])) == (int, 1)


def test_one_example_by_hand(module):
    net = module.NeuralNet(1, [1, 2], module.ReLu())
    (hidden,), (first, second) = net.layers
    hidden.weights, hidden.bias = [2], 1
    first.weights[0], first.bias = 3, 0
    second.weights[0], second.bias = 1, 0
    assert net.evaluate([0.5], for_training=True) == [6, 2]
    net.evaluate([100])
    net.per_eval_backprop([1, -1], 0.5)
    assert (first.dw, first.db, first.da, first.nb_evals) == ([2], 1, [6], 1)
    assert (hidden.dw, hidden.db, hidden.da) == ([1], 2, [8])
    # Had the first example's errors leaked into the second, the hidden sums would triple.
    net.per_eval_backprop([1, -1], 0.5)
    assert (hidden.dw, hidden.db, hidden.nb_evals) == ([2], 4, 2)
    net.per_round_backprop()
    net.per_round_backprop()
    assert (hidden.weights, hidden.bias, hidden.dw, hidden.nb_evals) == ([4], 5, [0], 0)


def test_weights_behave_as_lists_do(module):
    first, second = small_net(module).layers[0][:2]
    was_first, was_second = first.weights[:], copy.copy(second.weights)
    first.weights, second.weights = second.weights, first.weights
    assert (first.weights, second.weights) == (was_second, was_first)
    held = first.weights
    first.weights = held
    held[1:] = [1, 2]
    assert [0, *first.weights] == [0] + held == [0, was_second[0], 1, 2]  # noqa: RUF005
    assert str(held) == str(list(held))


def test_sums_read_before_a_round_ends_keep_their_values(module):
    net = small_net(module)
    learn(net, EXAMPLES[0])
    held = net.layers[0][0].dw
    learn(net, EXAMPLES[1])
    expected = list(net.layers[0][0].dw)
    net.per_round_backprop()
    assert held == expected != [0, 0, 0]


def _subclass(module, monkeypatch):
    class Steep(module.Sigmoid):
        def derivative(self, x):
            return super().derivative(x) + 0.1

    return Steep()


def _borrowed(module, monkeypatch):
    return type("Mixed", (module.Sigmoid,), {"value": module.TanH.value})()


def _patched_object(module, monkeypatch):
    activation = module.ReLu()
    activation.value = abs
    return activation


def _patched_class(module, monkeypatch):
    monkeypatch.setattr(module.TanH, "value", Sine.value)
    return module.TanH()


def _noisy(module, monkeypatch):
    return types.SimpleNamespace(value=lambda x: x + random.random(), derivative=lambda x: 1)


@pytest.mark.parametrize("make", [_subclass, _borrowed, _patched_object, _patched_class, _noisy])
def test_own_activations_are_used_and_cannot_be_saved(make, monkeypatch, tmp_path):
    def program(module):
        net = small_net(module, make(module, monkeypatch))
        net.train(20, 2, 0.01, EXAMPLES, LABELS)
        yield parameters(net)
        with pytest.raises(ValueError, match="activation of your own"):
            net.save(tmp_path / "net.txt")

    assert_both_agree(program)


@pytest.mark.parametrize(
    ("method", "count"), [("evaluate", 60), ("per_eval_backprop", 60), ("per_round_backprop", 30)]
)
def test_train_calls_the_methods_of_a_subclass(module, method, count):
    calls = []

    def counting(self, *arguments, **options):
        calls.append(method)
        return getattr(module.NeuralNet, method)(self, *arguments, **options)

    results = []
    for kind in (module.NeuralNet, type("Counting", (module.NeuralNet,), {method: counting})):
        random.seed(2)
        net = kind(3, [4, 2], module.Sigmoid())
        net.train(30, 2, 0.5, EXAMPLES, LABELS)
        results.append(parameters(net))
    assert len(calls) == count
    assert_close(*results, 1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_saving_and_loading(module, name, tmp_path):
    net = small_net(module, module.activations[name], average_gradient=True)
    net.save(tmp_path / "net.txt")
    loaded, generator = module.NeuralNet(0, [], module.Sigmoid()), random.getstate()
    assert not loaded.layers
    loaded.load(str(tmp_path / "net.txt"))
    assert random.getstate() == generator
    assert str(loaded) == str(net) == f"NeuralNet(3, [4, 2], {name}(), average_gradient=True)"
    assert parameters(loaded) == parameters(net)
    assert loaded.evaluate(EXAMPLES[0]) == net.evaluate(EXAMPLES[0])


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_carries_on_by_itself_even_in_mid_round(module, clone):
    net = small_net(module, Sine(), average_gradient=True)
    learn(net, EXAMPLES[0])
    net.evaluate(EXAMPLES[1], for_training=True)
    before = parameters(net)
    twin = clone(net)
    for each in (twin, net):
        assert parameters(net) == before
        each.per_eval_backprop([0.5, -0.5])
        each.train(3, 2, 0.1, EXAMPLES, LABELS, "sequential")
    assert_close(parameters(twin), parameters(net), 1e-12)
    assert not clone(module.NeuralNet(0, [], module.ReLu())).layers


def train_on(examples=EXAMPLES, labels=LABELS, rounds=100, samples=1, rate=0.1, order="random"):
    return lambda net: net.train(rounds, samples, rate, examples, labels, order)


BAD_CALLS = {
    "short input": (lambda net: net.evaluate([1, 2], True), "expected 3"),
    "long input": (lambda net: net.predict([1, 2, 3, 4]), "expected 3"),
    "nan input": (lambda net: net.evaluate([1, math.nan, 0], True), "not finite"),
    "neuron input": (lambda net: net.layers[0][0].output([math.inf, 0, 0], True), "not finite"),
    "neuron width": (lambda net: net.layers[1][0].output([1, 2, 3], True), "expected 4"),
    "short errors": (lambda net: net.per_eval_backprop([1]), "errors: expected 2"),
    "nan errors": (lambda net: net.per_eval_backprop([1, math.nan]), "errors: .*not finite"),
    "nan rate": (train_on(rate=math.nan), "learning rate"),
    "short example": (train_on([*EXAMPLES[:3], [1, 2]]), "example 3: expected 3"),
    "infinite example": (train_on([*EXAMPLES[:3], [1, 2, math.inf]]), "example 3: .*not finite"),
    "large label": (train_on(labels=[0, 1, 2, 0]), "example 2, 2, names no output"),
    "negative label": (train_on(labels=[0, -1, 1, 0]), "example 1, -1, names no output"),
    "fractional label": (train_on(labels=[0, 0.5, 1, 0]), "names no output"),
    "text label": (train_on(labels=[0, "1", 1, 0]), "names no output"),
    "few labels": (train_on(labels=[0, 1]), "4 examples and 2 labels"),
    "no examples": (train_on([], []), "0 examples"),
    "empty rounds": (train_on(samples=0), "samples_per_round"),
    "negative rounds": (train_on(rounds=-1), "training_rounds"),
    "order": (train_on(order="shuffled"), "order"),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_input_is_named_and_changes_nothing(module, case):
    call, cause = BAD_CALLS[case]
    net = small_net(module)
    learn(net, EXAMPLES[0])
    twin, generator = copy.deepcopy(net), random.getstate()
    with pytest.raises(ValueError, match=cause):
        call(net)
    assert (parameters(net), sums(net)) == (parameters(twin), sums(twin))
    assert random.getstate() == generator
    for each in (net, twin):
        each.per_eval_backprop([1, 1])
    assert_close(sums(net)[0], sums(twin)[0], 1e-12)


def test_examples_that_are_not_drawn_are_not_looked_at(module):
    net = small_net(module)
    before = parameters(net)
    net.train(2, 2, 0.1, [*EXAMPLES, None], [*LABELS, None], order="sequential")
    assert parameters(net) != before


@pytest.mark.parametrize("text", ["Swish\nFalse\n1\n1,2\n", "TanH\nFalse\n2\n1,2\n", ""])
def test_a_bad_file_leaves_the_network(module, text, tmp_path):
    (tmp_path / "net.txt").write_text(text)
    net = small_net(module)
    before = str(net), parameters(net)
    with pytest.raises(RuntimeError, match=r"net\.txt"):
        net.load(tmp_path / "net.txt")
    assert (str(net), parameters(net)) == before


def test_calls_that_come_too_early(module):
    with pytest.raises(ValueError, match="no layers"):
        module.NeuralNet(0, [], module.Sigmoid()).predict([])
    net = small_net(module)
    net.evaluate(EXAMPLES[0])
    for call in (
        lambda: net.per_eval_backprop([1, 1]),
        lambda: net.layers[0][0].per_eval_backprop(1),
    ):
        with pytest.raises(RuntimeError, match="for_training"):
            call()


@pytest.mark.parametrize(("inputs", "sizes"), [(0, [2]), (3, [2, 0]), (-1, [2])])
def test_impossible_sizes(module, inputs, sizes):
    with pytest.raises(ValueError, match=r"at least one|from 1"):
        module.NeuralNet(inputs, sizes, module.Sigmoid())
