"""Trains on MNIST on one system, and verifies on another: train|verify MNIST_FOLDER FOLDER."""

import sys
from pathlib import Path

import numpy as np

import fastnn
from fastnn import data

step, mnist, folder = sys.argv[1], data.load(sys.argv[2]), Path(sys.argv[3])
path, X = folder / "modèle 数字.safetensors", mnist.test.X


def trained(n_threads):
    model = fastnn.MLP([784, 100, 10], n_threads=n_threads)
    model.input_scaling = fastnn.Scaling(scale=255)
    model._network.threads.always = True  # or a busy machine would train on one
    model.fit(mnist.train.X, mnist.train.y, 2)
    return model


if step == "train":
    assert fastnn.build_info()["instruction_set"] != "scalar"
    model = trained(2)
    np.testing.assert_array_equal(model.forward(X), trained(1).forward(X))
    model.save(path)
    np.save(folder / "outputs.npy", model.forward(X))
else:
    model = fastnn.load(path)
    np.testing.assert_allclose(model.forward(X), np.load(folder / "outputs.npy"), atol=1e-5)

accuracy = np.mean(model.predict(X) == mnist.test.y)
print(sys.platform, fastnn.build_info(), f"{accuracy:.2%}")
assert accuracy > 0.95
