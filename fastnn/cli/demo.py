"""`fastnn demo`: the article's network in pure Python and on the engine, side by side."""

import random
import time
from types import ModuleType
from typing import Any, NamedTuple

import click
import numpy as np

from fastnn import data, reference, summaries
from fastnn.cli import options, terminal

_LAYERS = [20, 10]
_LEARNING_RATE = 0.2


class _Run(NamedTuple):
    net: Any
    seconds: float
    accuracy: float


@click.command(
    cls=options.Command, short_help="Race pure Python against the engine; needs no network."
)
@click.option("--rounds", type=click.IntRange(min=1), default=10_000, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0)
@options.json_option
def demo(rounds: int, seed: int, as_json: bool) -> None:
    """Train one network twice from one seed, in pure Python and compiled, and compare the two."""
    from fastnn import neuralnet

    splits = data.split(data.Data(data.named.digits()), seed=seed)
    if not as_json:
        terminal.say(f"A handwritten {splits.test.y[0]}, one of scikit-learn's 8×8 digits:")
        terminal.print_image(splits.test.X[0].reshape(8, 8))
        terminal.say(f"Training a 64-20-10 network on {rounds:,} examples, one at a time, twice.")
    with terminal.progress("networks") as update:
        update(0, "pure Python")
        slow = _run(reference, splits, rounds, seed)
        fast = _run(neuralnet, splits, rounds, seed)
    difference = float(np.abs(_parameters(slow.net) - _parameters(fast.net)).max())
    runs, speed_up = {"reference": slow, "compiled": fast}, slow.seconds / fast.seconds
    if as_json:
        results = {k: {"accuracy": v.accuracy, "seconds": v.seconds} for k, v in runs.items()}
        terminal.print_json(results | {"largest_difference": difference, "speed_up": speed_up})
        return
    rows = [(name, f"{run.accuracy:.2%}", f"{run.seconds:.4f}") for name, run in runs.items()]
    terminal.print_table(summaries.Table("Results", ("network", "test accuracy", "seconds"), rows))
    terminal.say("")
    terminal.say(f"Largest difference between their weights: {difference:.1e}")
    terminal.say(f"Speed-up: {speed_up:,.0f}×")


def _run(module: ModuleType, splits: data.Splits, rounds: int, seed: int) -> _Run:
    # Each gets the form that it is fastest on.
    pixels = splits.train.X / 16
    examples = pixels.tolist() if module is reference else pixels
    labels = splits.train.y.tolist() if module is reference else splits.train.y
    random.seed(seed)
    net = module.NeuralNet(pixels.shape[1], _LAYERS, module.Sigmoid())
    start = time.perf_counter()
    net.train(rounds, 1, _LEARNING_RATE, examples, labels)
    seconds = time.perf_counter() - start
    predicted = [net.predict(example) for example in (splits.test.X / 16).tolist()]
    return _Run(net, seconds, float(np.mean(predicted == splits.test.y)))


def _parameters(net: Any) -> Any:
    neurons = (neuron for layer in net.layers for neuron in layer)
    return np.concatenate([[*neuron.weights, neuron.bias] for neuron in neurons])
