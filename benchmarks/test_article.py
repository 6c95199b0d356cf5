"""The article's network under pytest-benchmark: `pytest benchmarks/test_article.py`.

Within a group every call does the same work, so the table's ratios are speed-ups.
"""

import math
import os
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from fastnn import mnist, neuralnet, reference

RATE = 0.2
SHORT, LONG = 2_000, 300_000
FORMS = {"images": list, "array": np.array, "lists": lambda images: [list(each) for each in images]}


@pytest.fixture(scope="module")
def folder():
    if not os.environ.get("FASTNN_TEST_DATA"):
        pytest.skip("set FASTNN_TEST_DATA to a folder that holds mnist/")
    return Path(os.environ["FASTNN_TEST_DATA"], "mnist")


@pytest.fixture(scope="module")
def images(folder):
    return mnist.read_images(folder / "train-images-idx3-ubyte.gz")


@pytest.fixture(scope="module")
def labels(folder):
    return mnist.read_labels(folder / "train-labels-idx1-ubyte.gz")


@pytest.fixture
def time_training(benchmark, images, labels):
    """Time `train(net)` on new 784-20-10 networks, and check that the last one learnt."""

    def run(count, train, module=neuralnet, activation=None, rounds=5):
        nets = []

        def setup():
            random.seed(0)
            nets.append(module.NeuralNet(784, [20, 10], activation or module.Sigmoid()))
            return (nets[-1],), {}

        benchmark.group = f"training on {count:,} examples"
        benchmark.pedantic(train, setup=setup, rounds=rounds)
        correct = sum(nets[-1].predict(images[i]) == labels[i] for i in range(200))
        assert correct > 80

    return run


def test_reference(time_training, images, labels):
    examples = FORMS["lists"](images)
    time_training(
        SHORT, lambda net: net.train(SHORT, 1, RATE, examples, labels), reference, rounds=1
    )


@pytest.mark.parametrize("count", [SHORT, LONG])
@pytest.mark.parametrize("form", FORMS)
def test_train(time_training, images, labels, form, count):
    examples = FORMS[form](images)
    time_training(count, lambda net: net.train(count, 1, RATE, examples, labels))


@pytest.mark.parametrize("samples", [10, 100])
def test_larger_rounds(time_training, images, labels, samples):
    time_training(LONG, lambda net: net.train(LONG // samples, samples, 0.05, images, labels))


@pytest.mark.parametrize("each", [1, 100])
def test_many_short_calls(time_training, images, labels, each):
    def train(net):
        for _ in range(SHORT // each):
            net.train(each, 1, RATE, images, labels)

    time_training(SHORT, train)


@pytest.mark.parametrize("form", FORMS)
def test_hand_written_loop(time_training, images, labels, form):
    examples = FORMS[form](images[:SHORT])

    def train(net):
        for example, label in zip(examples, labels, strict=False):
            outputs = net.evaluate(example, for_training=True)
            net.per_eval_backprop([(j == label) - out for j, out in enumerate(outputs)], RATE)
            net.per_round_backprop()

    time_training(SHORT, train)


def test_own_activation(time_training, images, labels):
    sigmoid = SimpleNamespace(
        value=lambda x: 0.5 + 0.5 * math.tanh(x / 2),
        derivative=lambda x: 0.25 - 0.25 * math.tanh(x / 2) ** 2,
    )
    time_training(SHORT, lambda net: net.train(SHORT, 1, RATE, images, labels), activation=sigmoid)


def test_predict_on_10000_images(benchmark, images):
    net = neuralnet.NeuralNet(784, [20, 10], neuralnet.Sigmoid())
    assert len(benchmark(lambda: [net.predict(image) for image in images[:10_000]])) == 10_000


def test_read_images(benchmark, folder):
    assert len(benchmark(mnist.read_images, folder / "train-images-idx3-ubyte.gz")) == 60_000
