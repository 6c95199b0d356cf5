import json
import random
import statistics

import numpy as np
import pytest

from fastnn import mnist, neuralnet


def read(data_dir, part):
    return (
        mnist.read_images(data_dir / "mnist" / f"{part}-images-idx3-ubyte.gz"),
        mnist.read_labels(data_dir / "mnist" / f"{part}-labels-idx1-ubyte.gz"),
    )


@pytest.fixture(scope="module")
def training_set(data_dir):
    return read(data_dir, "train")


@pytest.fixture(scope="module")
def testing_set(data_dir):
    return read(data_dir, "t10k")


def confusion(net, images, labels):
    counts = np.zeros((10, 10), int)
    np.add.at(counts, ([net.predict(image) for image in images], labels), 1)
    return counts


@pytest.mark.parametrize(
    "name", ["sigmoid-20-10.txt", "sigmoid-20-20-10.txt", "short-header-30-10.txt"]
)
def test_the_authors_networks_give_his_results(data_dir, testing_set, name):
    expected = json.loads((data_dir / "article" / "expected.json").read_text())[name]
    net = neuralnet.NeuralNet(0, [], neuralnet.ReLu())
    net.load(data_dir / "article" / name)
    counts = confusion(net, *testing_set)
    assert (counts.trace(), counts.tolist()) == (expected["correct"], expected["confusion"])


@pytest.mark.parametrize(("hidden", "least"), [(20, 9400), (30, 9500)])
def test_the_articles_recipe(training_set, testing_set, hidden, least):
    correct = []
    for seed in range(3):
        random.seed(seed)
        net = neuralnet.NeuralNet(784, [hidden, 10], neuralnet.Sigmoid())
        net.train(1_000_000, 1, 0.2, *training_set)
        correct.append(confusion(net, *testing_set).trace())
    assert statistics.median(correct) > least
