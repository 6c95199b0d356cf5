"""What is timed: networks, their data and their arithmetic, the same for every library."""

import functools
import itertools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fastnn import Distortion

ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu", "leaky_relu")
OPTIMIZERS = ("sgd", "momentum", "adam")
DTYPES = ("float32", "float64")
PRECISIONS = ("float32", "bfloat16", "int8")
LOSS_OF_OUTPUT = {
    "softmax": "cross_entropy",
    "sigmoid": "squared_error",
    "identity": "squared_error",
}
MOMENTUM = 0.9
LEAK = 0.01
SCORED_ROWS = 2000
CALIBRATION_ROWS = 256
NO_MNIST = "set FASTNN_TEST_DATA to a folder that holds mnist/"


@dataclass(frozen=True)
class Workload:
    """A network, and the training run that is timed on it."""

    name: str
    sizes: tuple[int, ...]
    batch_size: int
    rows: int
    activation: str = "relu"
    output: str = "softmax"
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    # "constant", "cosine", or a function from progress to a factor on the rate.
    schedule: str | Callable[[float], float] = "constant"
    epochs: int = 10
    dtype: str = "float32"
    mnist: bool = False
    # The most non-zeros in a row of sparse inputs; None for dense ones.
    non_zeros: int | None = None
    predicted_rows: int = 10_000
    # Only fastnn and JAX follow these, and the schedule.
    beta_2: float = 0.999
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    distortion: "Distortion | None" = None
    # On MNIST's test set, for a run that is timed to an accuracy.
    least_accuracy: float | None = None

    @property
    def loss(self) -> str:
        return LOSS_OF_OUTPUT[self.output]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return list(itertools.pairwise(self.sizes))

    @property
    def n_weights(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def steps_per_epoch(self) -> int:
        return self.rows // self.batch_size

    @property
    def examples(self) -> int:
        return self.rows * self.epochs

    @property
    def shuffle(self) -> bool:
        return self.batch_size < self.rows

    @property
    def forward_operations(self) -> int:
        return 2 * self.n_weights

    @property
    def training_operations(self) -> int:
        """Per example: 2 a weight forward and 4 backward, less the first layer's input gradient."""
        return 6 * self.n_weights - 2 * math.prod(self.shapes[0])

    def describe(self) -> str:
        return f"{'-'.join(map(str, self.sizes))} {self.activation} {self.output} {self.dtype}"

    def shortened(self, examples: float) -> "Workload":
        """The same run cut to about `examples`: by rows down to four batches, then by epochs."""
        if examples >= self.examples:
            return self
        steps = max(int(examples / self.epochs / self.batch_size), min(4, self.steps_per_epoch))
        rows = steps * self.batch_size
        return replace(self, rows=rows, epochs=min(self.epochs, math.ceil(examples / rows)))

    def lasting(self, seconds: float) -> "Workload":
        """The same run cut to what a good library does in about `seconds`, by a rough estimate."""
        step = 2e-5 + 1e-9 * self.n_weights + 5e-12 * self.training_operations * self.batch_size
        return self.shortened(seconds / step * self.batch_size)


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("article", (784, 20, 10), 1, 60_000, "sigmoid", "sigmoid", "sgd", 0.1, mnist=True),
        Workload("mnist", (784, 100, 10), 200, 60_000, mnist=True),
        Workload("tabular", (54, 64, 64, 7), 32, 64_000),
        Workload("tiny", (4, 32, 16, 4), 10_000, 10_000, "tanh", "identity"),
        Workload("medium", (784, 256, 128, 10), 128, 32_000),
        Workload("wide", (1024, 1024, 1024, 10), 256, 10_240),
    ]
}
# Each of these serves one comparison.
SPECIAL_WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("sparse", (50_000, 100, 20), 200, 20_000, epochs=5, non_zeros=100),
        Workload("policy", (4, 64, 64, 2), 32, 6400, output="identity"),
        Workload("digits", (784, 256, 256, 10), 256, 60_000, epochs=2, mnist=True),
        Workload("iris", (4, 100, 3), 150, 150, epochs=200, dtype="float64"),
    ]
}


def custom(sizes: tuple[int, ...], batch_size: int, seconds: float, **settings) -> Workload:
    """A workload of any shape, on as many normal rows as take about `seconds` to train on."""
    rows = batch_size * max(4, 64_000 // batch_size)
    return Workload("-".join(map(str, sizes)), sizes, batch_size, rows, **settings).lasting(seconds)


def draw_shapes(count: int, seed: int) -> list[Workload]:
    """`count` networks with log-uniform widths and batches, each in both dtypes."""
    rng = np.random.default_rng(seed)
    (rng_of_rows,) = rng.spawn(1)

    def log_uniform(low: int, high: int, rng: np.random.Generator = rng) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    drawn = []
    for index in range(count):
        workload = custom(
            tuple(log_uniform(3, 2000) for _ in range(rng.integers(3, 6))),
            log_uniform(1, 1024),
            seconds=0.03,
            # Five and three share no factor, so every 15 shapes hold every pairing.
            activation=ACTIVATIONS[index % len(ACTIVATIONS)],
            optimizer=OPTIMIZERS[index % len(OPTIMIZERS)],
            output=str(rng.choice(["softmax", "identity"])),
            # Low enough that the widest linear network does not diverge on batches of one.
            learning_rate=1e-5,
            epochs=3,
            predicted_rows=log_uniform(1, 10_000, rng_of_rows),
        )
        drawn += [replace(workload, dtype=dtype) for dtype in DTYPES]
    return drawn


def mnist_file(name: str) -> Path | None:
    """The path of one of MNIST's files, gzipped or not; None if they are not on this machine."""
    folder = os.environ.get("FASTNN_TEST_DATA")
    return min(Path(folder, "mnist").glob(f"{name}*"), default=None) if folder else None


def has_mnist() -> bool:
    return mnist_file("train-images") is not None


@functools.cache
def read_mnist(part: str) -> tuple[np.ndarray, np.ndarray]:
    """Flat uint8 images and their labels, for `part` "train" or "t10k"."""
    from fastnn.formats.idx import read_idx

    images, labels = (read_idx(mnist_file(f"{part}-{kind}")) for kind in ("images", "labels"))
    return images.reshape(len(images), -1), labels.astype(np.int64)


def load_images(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    """The workload's share of MNIST's training images, as bytes, and their labels."""
    images, labels = read_mnist("train")
    return images[: workload.rows], labels[: workload.rows]


def normal_rows(workload: Workload, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((workload.rows, workload.sizes[0]), workload.dtype)


def sparse_rows(workload: Workload, rng: np.random.Generator):
    """Ones in columns drawn uniformly, so that few rows of a batch share a weight."""
    from scipy.sparse import csr_array

    rows = np.repeat(np.arange(workload.rows), workload.non_zeros)
    columns = rng.integers(workload.sizes[0], size=len(rows))
    ones = np.ones(len(rows), workload.dtype)
    return csr_array((ones, (rows, columns)), (workload.rows, workload.sizes[0]))


def load_data(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    """Inputs, with labels for a softmax and a matrix of targets otherwise."""
    n_inputs, n_outputs, dtype = workload.sizes[0], workload.sizes[-1], np.dtype(workload.dtype)
    if workload.mnist:
        images, labels = load_images(workload)
        X = np.divide(images, 255, dtype=dtype)
        return X, labels if workload.output == "softmax" else np.eye(n_outputs, dtype=dtype)[labels]
    # A random linear teacher gives the network something to learn, so that losses can be compared.
    rng = np.random.default_rng(0)
    teacher = rng.standard_normal((n_inputs, n_outputs), dtype) / math.sqrt(n_inputs)
    X = (sparse_rows if workload.non_zeros else normal_rows)(workload, rng)
    scores = X @ teacher
    return X, scores.argmax(axis=1) if workload.output == "softmax" else np.tanh(scores)


def calibration_rows(workload: Workload) -> np.ndarray:
    return load_data(replace(workload, rows=CALIBRATION_ROWS))[0]


def initial_layers(workload: Workload) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (weights, biases) that each library starts from: Glorot's uniform distribution."""
    rng = np.random.default_rng(1)
    layers = []
    for fan_in, fan_out in workload.shapes:
        bound = math.sqrt(6 / (fan_in + fan_out))
        values = rng.uniform(-bound, bound, (1 + fan_in, fan_out)).astype(workload.dtype)
        layers.append((values[1:].copy(), values[0].copy()))
    return layers


def mean_loss(workload: Workload, outputs, y: np.ndarray) -> float:
    """The loss of `outputs` against the first rows of `y`, by one formula for all libraries."""
    outputs = np.asarray(outputs[:SCORED_ROWS], np.float64)
    y = y[: len(outputs)]
    if workload.output == "softmax":
        return float(-np.log(np.maximum(outputs[np.arange(len(y)), y], 1e-30)).mean())
    return float(np.square(outputs.reshape(y.shape) - y).sum(axis=1).mean())


def accuracy_on_test_set(forward: Callable) -> float:
    """`forward` is given the images as bytes."""
    images, labels = read_mnist("t10k")
    return float(np.mean(np.argmax(np.asarray(forward(images)), axis=1) == labels))
