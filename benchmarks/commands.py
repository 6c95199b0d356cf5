"""Time the `fastnn` commands from start to exit.

    python benchmarks/commands.py MNIST_FOLDER [train] [sweep] [others] [--rounds N]

`train` races a scikit-learn script that does the same, `sweep` compares one core with two, and
`others` runs every command on small and large files.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fastnn import data

FASTNN = [sys.executable, "-m", "fastnn"]
SCIKIT_LEARN = """
import gzip, json, pickle, sys, warnings
import numpy as np
from sklearn.neural_network import MLPClassifier

def read(name, offset):
    content = gzip.open(f"{sys.argv[1]}/{name}-ubyte.gz").read()
    return np.frombuffer(content, np.uint8, offset=offset)

def images(part):
    return read(f"{part}-images-idx3", 16).reshape(-1, 784) / np.float32(255)

warnings.simplefilter("ignore")
recipe = json.loads(sys.argv[2])
model = MLPClassifier(
    recipe["hidden"], batch_size=recipe["batch_size"], max_iter=recipe["epochs"], alpha=0,
    early_stopping=True, validation_fraction=1 / 12, n_iter_no_change=1000, random_state=0,
).fit(images("train"), read("train-labels-idx1", 8))
pickle.dump(model, open("model.pickle", "wb"))
print(model.score(images("t10k"), read("t10k-labels-idx1", 8)))
"""


def run(command):
    """Return the seconds that a command takes, and what it prints."""
    start = time.perf_counter()
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, output


def race(commands, rounds):
    """Run the commands in alternating rounds, print their times and return the medians."""
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name].append(run(command)[0])
    for name, seconds in times.items():
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"{name:58}{statistics.median(seconds):6.2f} s  ({spread})", flush=True)
    return [statistics.median(seconds) for seconds in times.values()]


def train(mnist, rounds):
    ours = [*FASTNN, "train", mnist, "-o", "model", "--json"]
    result = json.loads(run(ours)[1])
    theirs = [sys.executable, "-c", SCIKIT_LEARN, mnist, json.dumps(result["recipe"])]
    print(f"accuracy: fastnn {result['test']['accuracy']}, scikit-learn {float(run(theirs)[1])}")
    fast, slow = race({"fastnn train": ours, "scikit-learn script": theirs}, rounds)
    print(f"fastnn is {slow / fast:.1f}× as fast\n")


def sweep(mnist, rounds):
    grid = ["--hidden=128", "--hidden=128,64", "--learning-rate=0.002", "--learning-rate=0.005"]
    command = [*FASTNN, "sweep", mnist, *grid, "--restarts=2", "-o", "model"]
    one, two = race(
        {f"8 trials, --threads {n}": [*command, "--threads", n] for n in (1, 2)}, rounds
    )
    print(f"two cores give {one / two:.2f}× one\n")


def others(mnist, rounds):
    write_files(mnist)
    commands = ["info", "demo"]
    for source in "150-rows.csv", "500000-rows.csv", "kaggle.csv", "mnist":
        commands += [
            f"train {source} -o model",
            f"test model {source}",
            f"test model {source} --report report.html",
            f"predict model {source}",
            f"show {source}",
        ]
    commands += ["predict model photo.jpg", "show model", "export model model.onnx"]
    race({command: [*FASTNN, *command.split()] for command in commands}, rounds)


def write_files(mnist):
    from PIL import Image

    os.symlink(mnist, "mnist")
    for rows in 150, 500_000:
        X = np.random.default_rng(0).normal(size=(rows, 20))
        header = ",".join([*(f"x{i}" for i in range(20)), "label"])
        save_csv(f"{rows}-rows.csv", np.c_[X, X[:, 0] * X[:, 1] > 0], header, "%.6g")
    digits = data.load(mnist).train
    header = ",".join(["label", *(f"pixel{i}" for i in range(784))])
    save_csv("kaggle.csv", np.c_[digits.y, digits.X][:42_000], header, "%d")
    Image.fromarray(255 - digits.X[0].reshape(28, 28)).resize((4000, 3000)).save("photo.jpg")


def save_csv(name, table, header, number_format):
    np.savetxt(name, table, number_format, delimiter=",", header=header, comments="")


def main():
    parts = {part.__name__: part for part in (train, sweep, others)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mnist", type=Path, help="a folder of MNIST's four gzipped files")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    mnist = arguments.mnist.resolve()
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would handicap scikit-learn.
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in arguments.parts or parts:
            parts[name](mnist, arguments.rounds)


if __name__ == "__main__":
    main()
