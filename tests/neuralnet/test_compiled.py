"""What only the compiled network has to get right."""

import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastnn import DivergenceError, mnist, neuralnet
from tests.formats.idx_files import idx_bytes
from tests.helpers import assert_close, needs_posix, run_python
from tests.neuralnet.support import EXAMPLES, LABELS, NAMES, Sine, learn, parameters, small_net


def trained_on(examples, labels=LABELS):
    random.seed(3)
    net = small_net(neuralnet)
    net.train(50, 2, 0.5, examples, labels)
    return parameters(net)


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


FORMS = {
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: np.array(rows[::-1])[::-1],
    "float32": lambda rows: np.array(rows, "f4"),
    "float16": lambda rows: np.array(rows, "f2"),
    "big-endian": lambda rows: np.array(rows, ">f8"),
    "objects": lambda rows: np.array(rows, object),
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "arrays in a list": lambda rows: list(np.array(rows, "f4")),
    "numpy numbers": lambda rows: [list(row) for row in np.array(rows, "f4")],
    "images": lambda rows: [mnist.Img(3, 1, row) for row in rows],
    "data frame": lambda rows: pd.DataFrame(rows, index=[3, 2, 1, 0]),
}


@pytest.mark.parametrize("form", FORMS)
def test_examples_in_any_form(form):
    examples = FORMS[form](EXAMPLES)
    assert_close(trained_on(examples), trained_on(EXAMPLES), 1e-12)
    net, first = small_net(neuralnet), getattr(examples, "iloc", examples)[0]
    assert net.evaluate(first) == net.evaluate(EXAMPLES[0])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(LABELS, "u1"),
        np.array(LABELS, float),
        list(np.array(LABELS)),
        [bool(label) for label in LABELS],
        bytes(LABELS),
        pd.Series(LABELS, index=[3, 0, 2, 1]),
    ],
)
def test_labels_in_any_form(labels):
    assert trained_on(EXAMPLES, labels) == trained_on(EXAMPLES)


def test_images_train_as_their_pixels_do(tmp_path):
    (tmp_path / "images").write_bytes(idx_bytes(np.arange(12).reshape(4, 1, 3) * 20))
    images, others, edited = (mnist.read_images(tmp_path / "images") for _ in range(3))
    edited[2].pixels[0] = 0.9
    one_with_two_labels = [images[0], images[0], *images[2:]]
    for examples in (images, images[::-1], images[:2] + others[2:], edited, one_with_two_labels):
        assert_close(trained_on(examples), trained_on([list(image) for image in examples]), 1e-12)
    net = small_net(neuralnet)
    net.train(50, 1, 0.1, images, LABELS)
    assert net.evaluate(images[1]) == net.evaluate(others[1].pixels)
    assert_close(
        net.evaluate(images[1]),
        [
            neuron.output([hidden.output(images[1]) for hidden in net.layers[0]])
            for neuron in net.layers[1]
        ],
        1e-12,
    )
    with pytest.raises(ValueError, match="expected 2 values, got 3"):
        neuralnet.NeuralNet(2, [2], neuralnet.ReLu()).train(50, 1, 0.1, images, LABELS)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("samples", [1, 50])
def test_a_bad_row_of_an_array_is_found_even_if_no_neuron_responds_to_it(name, bad, samples):
    net = neuralnet.NeuralNet(40, [4, 2], neuralnet.activations[name])
    for neuron in net.layers[0]:
        neuron.bias = -1000
    examples, before = np.zeros((4, 40)), parameters(net)
    examples[2, 39] = bad
    with pytest.raises(ValueError, match="example 2: a value is not finite"):
        net.train(50, samples, 0.1, examples, LABELS)
    assert parameters(net) == before


@pytest.mark.parametrize("activation", [neuralnet.Sigmoid(), Sine()])
def test_a_bad_example_met_late_undoes_the_call(activation):
    net = small_net(neuralnet, activation)
    count = 50 if isinstance(activation, Sine) else 50_000
    before = parameters(net)
    with pytest.raises(TypeError, match="real number"):
        net.train(
            count + 1, 1, 0.1, [[1, 2, 3]] * count + [[1, 2, "3"]], [0] * (count + 1), "sequential"
        )
    assert parameters(net) == before


@pytest.mark.parametrize(
    ("examples", "cause"),
    [(np.zeros((4, 2)), "expected 3 values, got 2"), (np.zeros((4, 3, 1)), "flat row")],
)
def test_an_array_of_the_wrong_shape(examples, cause):
    with pytest.raises(ValueError, match=cause):
        trained_on(examples)


def test_a_list_that_shrinks_while_it_is_read():
    class Shrinking:
        def __float__(self):
            values.clear()
            return 1.0

    values = [Shrinking(), 1.0, 2.0]
    with pytest.raises(ValueError, match="got 0"):
        small_net(neuralnet).evaluate(values)


def test_divergence_raises_and_is_undone():
    net = small_net(neuralnet, neuralnet.LeakyReLu())
    before = parameters(net)
    with pytest.raises(DivergenceError, match=r"by round [\d,]+ at learning rate 1000"):
        net.train(10**12, 1, 1000, EXAMPLES, LABELS)
    assert parameters(net) == before
    with pytest.raises(DivergenceError, match="lower the learning rate"):  # noqa: PT012
        for _ in range(1000):
            learn(net, EXAMPLES[0], 1000)
            net.per_round_backprop()


def test_changes_that_cannot_take_effect_raise():
    net = small_net(neuralnet)
    neuron = net.layers[0][0]
    with pytest.raises(TypeError):
        net.layers[0][0] = neuralnet.Neuron(3, neuralnet.ReLu())
    for target, name in [
        (net, "layers"),
        (neuron, "activation"),
        (neuron, "average_gradient"),
        (neuron, "nb_inputs"),
        (neuron, "output"),
        (neuralnet.Neuron, "output"),
    ]:
        with pytest.raises(AttributeError):
            setattr(target, name, neuralnet.ReLu())
    with pytest.raises(AttributeError):
        neuron.weights.append(1)
    with pytest.raises(ValueError, match="weights: expected 3"):
        neuron.weights = [1, 2]
    with pytest.raises(ValueError, match="not finite"):
        neuron.weights[0] = math.nan


def test_a_neuron_alone_may_change_its_activation():
    neuron = neuralnet.Neuron(1, neuralnet.Sigmoid())
    neuron.weights, neuron.bias, neuron.activation = [2], 1, neuralnet.ReLu()
    assert neuron.output([3]) == 7


@pytest.mark.parametrize(
    ("activation", "cause"), [(neuralnet.ReLu, r"ReLu\(\)"), ("relu", "value")]
)
def test_what_is_not_an_activation(activation, cause):
    with pytest.raises(TypeError, match=cause):
        small_net(neuralnet, activation)


def test_a_network_beyond_the_limits_is_refused_at_once():
    with pytest.raises(ValueError, match="limit"):
        neuralnet.NeuralNet(10**6, [10**6], neuralnet.ReLu())


def test_threads_that_meet_in_mid_evaluation_do_not_mix():
    meeting = threading.Barrier(4, timeout=30)

    class Meeting(Sine):
        def value(self, x):
            meeting.wait()
            return super().value(x)

    net = small_net(neuralnet, Sine())
    expected = [net.evaluate(example) for example in EXAMPLES]
    net.activation = Meeting()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(net.evaluate, EXAMPLES)) == expected


def test_an_evaluation_that_overtakes_backpropagation_raises():
    class Overtaking(Sine):
        def derivative(self, x):
            net.evaluate(EXAMPLES[1], for_training=True)
            return 1

    net = small_net(neuralnet, Overtaking())
    with pytest.raises(RuntimeError, match="during backpropagation"):
        learn(net, EXAMPLES[0])


def test_a_second_simultaneous_train_raises():
    class Examples(list):
        def __getitem__(self, index):
            with ThreadPoolExecutor(1) as pool:
                errors.append(pool.submit(net.train, 1, 1, 0.1, EXAMPLES, LABELS).exception())
            return super().__getitem__(index)

    net, errors = small_net(neuralnet), []
    net.train(20, 1, 0.1, Examples(EXAMPLES), LABELS)
    assert {str(error) for error in errors} == {
        "this model is already being trained by another call"
    }


@pytest.mark.parametrize(("form", "samples"), [("list", 1), ("np.array", 1), ("np.array", 10**12)])
def test_ctrl_c_leaves_a_usable_network(form, samples):
    printed = run_python(f"""
        import signal
        import numpy as np
        from fastnn import neuralnet

        net = neuralnet.NeuralNet(3, [40, 2], neuralnet.Sigmoid())
        examples = {form}({EXAMPLES})
        before = net.evaluate(examples[0])
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        try:
            net.train(10**12, {samples}, 0.1, examples, {LABELS})
        except KeyboardInterrupt:
            net.per_round_backprop()
            print(net.evaluate(examples[0]) != before)
        net.train(100, 1, 0.1, examples, {LABELS})
    """)
    assert printed == str(samples == 1)


@needs_posix
def test_a_forked_child_trains():
    printed = run_python(
        """
        import os
        import numpy as np
        from fastnn import neuralnet

        net = neuralnet.NeuralNet(300, [300, 2], neuralnet.Sigmoid())
        train = lambda: net.train(5, 200, 0.001, np.ones((2, 300)), [0, 1])
        train()
        if os.fork() == 0:
            train()
            os._exit(0)
        print(os.wait()[1])
        """,
        OMP_NUM_THREADS="2",
    )
    assert printed == "0"
