"""The compiled network against the reference."""

import inspect
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnn import neuralnet, reference
from fastnn.neuralnet import feeding
from fastnn.neuralnet.drawing import Drawer
from tests.neuralnet.support import (
    EXAMPLES,
    LABELS,
    NAMES,
    Sine,
    assert_both_agree,
    learn,
    neurons,
    parameters,
    small_net,
    sums,
)

sizes = st.integers(1, 9) | st.sampled_from([16, 17, 33, 70])
designs = st.fixed_dictionaries(
    {
        "inputs_size": sizes,
        "layers_sizes": st.lists(sizes, min_size=1, max_size=3),
        "activation": st.sampled_from([*NAMES, "Sine"]),
        "average_gradient": st.booleans(),
        "init": st.sampled_from(["uniform", "scaled"]),
    }
)
seeds = st.integers(0, 1000)


def build(module, design):
    return module.NeuralNet(
        **design | {"activation": module.activations.get(design["activation"], Sine())}
    )


def data_for(design, seed, count=7):
    rng = np.random.default_rng(seed)
    shape = count, design["inputs_size"]
    examples = rng.uniform(-1, 1, shape) * (rng.random(shape) < rng.choice([0.2, 1]))
    return examples, rng.integers(design["layers_sizes"][-1], size=count)


@given(
    designs,
    seeds,
    st.integers(0, 6),
    st.sampled_from([1, 2, 5, 13]),
    st.sampled_from(["random", "sequential"]),
    st.booleans(),
    st.booleans(),
)
def test_training(design, seed, rounds, samples, order, as_lists, pending):
    examples, labels = data_for(design, seed)
    if as_lists:
        examples, labels = examples.tolist(), labels.tolist()

    def program(module):
        net = build(module, design)
        before = parameters(net)
        yield before
        if pending:
            learn(net, examples[0], 1e-4)
        for _ in range(2):
            net.train(rounds, samples, 1e-3 / samples, examples, labels, order)
        yield parameters(net)
        yield net.evaluate(examples[-1])
        yield from sums(net)

    assert_both_agree(program, seed)


@given(
    designs,
    seeds,
    st.lists(st.sampled_from([0, 1, 2, 3, 20]), min_size=1, max_size=3),
    st.booleans(),
)
def test_hand_written_loop(design, seed, round_sizes, look):
    examples, _ = data_for(design, seed)

    def program(module):
        net = build(module, design)
        for size in round_sizes:
            for number in range(size):
                yield learn(net, examples[number % 7], 1e-4 * (1 + number))
                if look:
                    yield from sums(net)
            net.per_round_backprop()
            yield parameters(net)

    assert_both_agree(program, seed)


def _live_actions(net, neuron, x):
    inputs = [x] * neuron.nb_inputs
    return [
        lambda: net.evaluate([x, 0, 1]),
        lambda: net.evaluate([x, 1, 0], True),
        lambda: net.per_eval_backprop([x, 0.5], 0.1),
        net.per_round_backprop,
        lambda: [neuron.output(inputs)],
        lambda: [neuron.output(inputs, True)],
        lambda: neuron.per_eval_backprop(x, 0.2),
        neuron.per_round_backprop,
        neuron.prepare_backprop,
        lambda: setattr(neuron, "weights", inputs),
        lambda: setattr(neuron, "bias", x),
        lambda: setattr(neuron, "dw", inputs),
        lambda: setattr(neuron, "db", x),
        lambda: neuron.weights.__setitem__(-1, x),
        lambda: neuron.dw.__setitem__(0, x),
        lambda: setattr(net, "average_gradient", x > 0.5),
        lambda: setattr(net, "activation", Sine()),
        lambda: [*neuron.dw, *neuron.da, neuron.db, neuron.nb_evals],
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_mixture_of_calls_on_the_network_and_its_neurons(seed):
    def program(module):
        rng = random.Random(seed)
        net = small_net(module, module.TanH())
        learn(net, EXAMPLES[0])
        for _ in range(40):
            actions = _live_actions(net, rng.choice(neurons(net)), rng.random())
            yield rng.choice(actions[:4] * 3 + actions)() or []
        yield parameters(net)
        yield from sums(net)

    assert_both_agree(program, seed)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("averaged", [False, True])
def test_a_neuron_alone(name, averaged):
    def program(module):
        neuron = module.Neuron(3, module.activations[name], averaged)
        for example in EXAMPLES:
            yield [neuron.output(example, for_training=True)]
            yield neuron.per_eval_backprop(0.25)
        yield [*neuron.dw, neuron.db, *neuron.da, neuron.nb_evals]
        neuron.per_round_backprop()
        yield [*neuron.weights, neuron.bias, *neuron.dw, neuron.db, *neuron.da, neuron.nb_evals]

    assert_both_agree(program)


@pytest.mark.parametrize("form", [list, np.array, lambda rows: list(np.array(rows))])
@pytest.mark.parametrize("samples", [1, 3, 7, 25])
@pytest.mark.parametrize("averaged", [False, True])
def test_rounds_that_span_the_feeders_parts(monkeypatch, form, samples, averaged):
    monkeypatch.setattr(feeding, "_DRAWN_AT_ONCE", 20)
    monkeypatch.setattr(feeding, "_CONVERTED_BYTES", 4 * 24)
    monkeypatch.setattr(feeding, "_ROUND_BYTES", 6 * 24)

    def program(module):
        net = small_net(module, average_gradient=averaged)
        net.train(23, samples, 0.1, form(EXAMPLES), LABELS)
        yield parameters(net)

    assert_both_agree(program)


@pytest.mark.parametrize("size", [1, 2, 3, 64, 60000, 2**31, 2**32 - 1, 2**32, 2**40])
@pytest.mark.parametrize("count", [1, 17, 1000])
def test_indices_are_those_of_randint(size, count):
    expected = [random.randint(0, size - 1) for _ in range(count)], random.getstate()
    random.seed(1)
    assert (Drawer(size, "random").draw(count).tolist(), random.getstate()) == expected


def public_signatures(kind):
    return {
        name: [(p.name, p.default, p.kind) for p in inspect.signature(method).parameters.values()]
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if name == "__init__" or not name.startswith("_")
    }


@pytest.mark.parametrize("name", ["NeuralNet", "Neuron", *NAMES])
def test_signatures_match(name):
    assert neuralnet.__all__ == reference.__all__
    expected = public_signatures(getattr(reference, name))
    assert len(expected) >= 3
    assert public_signatures(getattr(neuralnet, name)) == expected
