"""The files that commands read and write, and the options that name them."""

import itertools
import os
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

import fastnn
from fastnn.data import Dataset
from fastnn.data.dataset import flat_image_shape

MODEL_SUFFIX = ".safetensors"

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


reading_options = combine(
    click.option("--target", metavar="COLUMN", help="The column to predict."),
    click.option("--task", type=click.Choice(["classification", "regression"])),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave out; may be repeated."),
)
model_argument = click.argument(
    "model_path", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


def check_output(output: Path | None, *others: str | Path | None) -> None:
    """Refuse, before any work is done, an output that is unwritable or is one of the `others`."""
    if output is None:
        return
    if not output.exists() and not os.access(output.parent, os.W_OK):
        raise click.UsageError(f"cannot write {output}: its folder is missing or read-only")
    if any(other and os.path.realpath(other) == os.path.realpath(output) for other in others):
        raise click.UsageError(f"writing {output} would overwrite a file that this command uses")


def unused_path(like: str | Path, suffix: str) -> Path:
    """A name in the current folder, made from that of `like`, that overwrites nothing."""
    stem = Path(os.path.abspath(like)).name.split(".")[0] or "model"
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(stem + number + suffix) for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def image_shape(model: fastnn.MLP) -> tuple[int, int] | None:
    """The shape of a model's images. The article's files do not record theirs."""
    return model.image_shape or (None if model.columns else flat_image_shape(model.sizes[0]))


def adapt_to_images(model: fastnn.MLP, dataset: Dataset) -> None:
    """Give bytes as 0 to 1 to a model without a scaling of its own, such as the article's."""
    if dataset.image_shape is None:
        return
    if model.image_shape not in (None, dataset.image_shape):
        raise ValueError(f"the images are {dataset.image_shape}, the model's {model.image_shape}")
    model.image_shape = dataset.image_shape
    if model.input_scaling is None and dataset.X.dtype == "uint8":
        model.input_scaling = fastnn.Scaling(0, 255)
