"""The article's `NeuralNet`, compiled and in pure Python, called as its readers call it."""

import random
from dataclasses import replace
from types import ModuleType

import numpy as np

from benchmarks.libraries import Job, training_job
from benchmarks.workloads import Workload, load_data, mnist_file
from fastnn import mnist, neuralnet, reference

LEARNING_RATE = 0.2


def train_by_hand(net, rounds: int, _: int, rate: float, examples, labels) -> None:
    for _ in range(rounds):
        index = random.randint(0, len(examples) - 1)
        outputs = net.evaluate(examples[index], for_training=True)
        label = labels[index]
        net.per_eval_backprop([(j == label) - output for j, output in enumerate(outputs)], rate)
        net.per_round_backprop()


def make_job(module: ModuleType, workload: Workload, form: str) -> Job:
    X, targets = load_data(replace(workload, dtype="float64"))
    examples, labels = X, targets.argmax(axis=1)
    if form == "read_images":
        examples = mnist.read_images(mnist_file("train-images"), workload.rows)
        labels = mnist.read_labels(mnist_file("train-labels"), workload.rows)
    elif form != "arrays":
        examples, labels = X.tolist(), labels.tolist()
    train = train_by_hand if form == "own loop" else module.NeuralNet.train

    def start():
        random.seed(0)
        return module.NeuralNet(workload.sizes[0], list(workload.sizes[1:]), module.Sigmoid())

    def fit(net):
        train(net, workload.examples, 1, LEARNING_RATE, examples, labels)
        return net

    def forward(net, X):
        return np.array([net.evaluate(row) for row in X.tolist()])

    return training_job(workload, X, targets, start, fit, forward)


def train(workload: Workload, form: str) -> Job:
    return make_job(neuralnet, workload, form)


def train_reference(workload: Workload) -> Job:
    return make_job(reference, workload, "lists")
