"""The runs that are timed to an accuracy on MNIST. Those past 99% are the example's own."""

from dataclasses import replace

from benchmarks.workloads import WORKLOADS
from examples.mnist_distortion import RECIPES as EXAMPLES

PLAIN = {"sizes": (784, 256, 10), "learning_rate": 0.005, "schedule": "cosine", "epochs": 5}
RECIPES = {
    name: replace(WORKLOADS["mnist"], name=name, least_accuracy=accuracy, **settings)
    for name, accuracy, settings in [
        ("plain", 0.98, PLAIN),
        ("quick", 0.99, EXAMPLES["quick"]),
        ("accurate", 0.994, EXAMPLES["accurate"]),
    ]
}
