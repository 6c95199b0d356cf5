"""Test errors over several seeds: what lower precision costs, and what distortions gain."""

import functools
import statistics
from collections.abc import Callable

import click
import numpy as np
from sklearn.datasets import make_friedman1

import fastnn
import fastnn.data
from benchmarks.report import Table
from examples.mnist_distortion import RECIPES
from fastnn.core import kernels

REGRESSION, REGRESSION_ROWS, TEST_ROWS = "friedman", 50_000, 10_000


def images(source: str, hidden: list[int], seed: int) -> tuple[fastnn.MLP, tuple, tuple]:
    train, test = fastnn.data.load(source)
    model = fastnn.MLP([784, *hidden, 10], seed=seed)
    model.input_scaling, model.image_shape = fastnn.Scaling(scale=255), (28, 28)
    return model, (train.X, train.y), (test.X, test.y)


def regression(hidden: list[int], seed: int) -> tuple[fastnn.MLP, tuple, tuple]:
    """Friedman's first function, with no noise to hide an error, and enough inputs for int8."""
    X, y = make_friedman1(REGRESSION_ROWS + TEST_ROWS, 64, random_state=0)
    model = fastnn.MLP([64, *hidden, 1], loss="squared_error", seed=seed)
    model.input_scaling, model.target_scaling = map(fastnn.Scaling.standardize, (X, y[:, None]))
    return model, (X[TEST_ROWS:], y[TEST_ROWS:]), (X[:TEST_ROWS], y[:TEST_ROWS])


def error(model: fastnn.MLP | fastnn.FrozenMLP, X: np.ndarray, y: np.ndarray) -> float:
    """In percent: the wrong labels, or the root-mean-square error over the target's deviation."""
    missed = 1 - model.evaluate(X, y)[1]
    return 100 * (missed**0.5 if model.loss == "squared_error" else missed)


def precision_errors(source: str, seed: int) -> dict[str, float]:
    make = regression if source == REGRESSION else functools.partial(images, source)
    errors = {}
    for precision in "float32", "bfloat16":
        model, train, test = make([256, 128], seed)
        model.fit(*train, epochs=5, batch_size=128, schedule="cosine", precision=precision)
        errors[f"Trained in {precision}"] = error(model, *test)
        if precision == "float32":
            for lower in "bfloat16", "int8":
                errors[f"Frozen in {lower}"] = error(model.freeze(lower, train[0]), *test)
    return errors


def distortion_errors(source: str, seed: int) -> dict[str, float]:
    """On the optimiser's settings of the example's quick recipe."""
    quick = RECIPES["quick"]
    recipe = {name: quick[name] for name in ("schedule", "label_smoothing", "weight_decay")}
    recipe["optimizer"] = fastnn.Adam(quick["learning_rate"], beta_2=quick["beta_2"])
    errors = {}
    for name, distortion in {"Plain": None, "Distorted": fastnn.Distortion()}.items():
        model, train, test = images(source, [256, 256], seed)
        model.fit(*train, epochs=12, batch_size=256, distortion=distortion, **recipe)
        errors[name] = error(model, *test)
    return errors


STUDIES: dict[str, Callable] = {"precision": precision_errors, "distortion": distortion_errors}


@click.command()
@click.argument("study", type=click.Choice(list(STUDIES)))
@click.argument("data")
@click.option("--seed", "seeds", type=int, multiple=True, default=range(5), help="Default: 0 to 4.")
def main(study: str, data: str, seeds: tuple[int, ...]) -> None:
    """Print test errors in percent. DATA is a folder of IDX files or, for precision, friedman.

    bfloat16 is emulated where the processor lacks it.
    """
    kernels.emulate_bfloat16(True)
    runs = [STUDIES[study](data, seed) for seed in seeds]
    rows = dict(zip(map(str, seeds), runs, strict=True))
    for average in statistics.mean, statistics.median:
        rows[average.__name__] = {name: average([run[name] for run in runs]) for name in runs[0]}
    cells = [{"Seed": key} | {n: f"{e:.3f}" for n, e in row.items()} for key, row in rows.items()]
    click.echo(Table(cells).markdown())


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.errors")
