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
from fastnn.formats.detect import model_format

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
divide_option = click.option(
    "--divide-by",
    type=click.FloatRange(0, min_open=True),
    help="For a model saved without a scaling: what its inputs were divided by, such as 255 or 1.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


def check_output(output: Path | None, *others: str | Path | None, for_model: bool = False) -> None:
    """Refuse, before any work is done, an output that is unwritable or looks like a slip.

    It must be none of the `others`. A model replaces only a model, and nothing else replaces one.
    """
    if output is None:
        return
    if not output.exists() and not os.access(output.parent, os.W_OK):
        raise click.UsageError(f"cannot write {output}: its folder is missing or read-only")
    if any(other and os.path.realpath(other) == os.path.realpath(output) for other in others):
        raise click.UsageError(f"writing {output} would overwrite a file that this command uses")
    if output.is_file() and output.stat().st_size and is_model(output) != for_model:
        kind = "is not a model" if for_model else "is a model"
        raise click.UsageError(f"{output} {kind}; choose another name, or delete it first")


def unused_path(like: str | Path, suffix: str) -> Path:
    """A name in the current folder, made from that of `like`, that overwrites nothing."""
    stem = Path(os.path.abspath(like)).name.split(".")[0] or "model"
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(stem + number + suffix) for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def image_shape(model: fastnn.MLP) -> tuple[int, int] | None:
    """The shape of a model's images. The article's files do not record theirs."""
    return model.image_shape or (None if model.columns else flat_image_shape(model.sizes[0]))


def is_model(path: Path) -> bool:
    """By its content or, so that a damaged one is still taken for a model, by its suffix."""
    return bool(model_format(path)) or (path.is_file() and path.suffix == MODEL_SUFFIX)


def load_model(path: Path, divide_by: float | None) -> fastnn.MLP:
    model = fastnn.load(path)
    if divide_by is not None:
        if model.input_scaling is not None:
            raise click.UsageError(f"{path} scales its own inputs, so --divide-by does not apply")
        model.input_scaling = fastnn.Scaling(0, divide_by)
    return model


def expect_bytes(model: fastnn.MLP, path: Path) -> None:
    """Make sure that the model knows what to do with pixels from 0 to 255."""
    if model.input_scaling is not None:
        return
    if model_format(path) != "article":
        raise ValueError(
            f"{path} has no input scaling; pass --divide-by 255 if it learnt from pixels "
            "between 0 and 1, or --divide-by 1 if from bytes"
        )
    model.input_scaling = fastnn.Scaling(0, 255)


def match_images(model: fastnn.MLP, path: Path, dataset: Dataset) -> None:
    """Refuse images of another shape or range than the model's, which it would silently misread."""
    if dataset.image_shape is None:
        return
    if model.image_shape not in (None, dataset.image_shape):
        raise ValueError(f"the images are {dataset.image_shape}, the model's {model.image_shape}")
    model.image_shape = dataset.image_shape
    if dataset.X.dtype == "uint8":
        expect_bytes(model, path)
    white, brightest = model.notes.get("white_level"), float(abs(dataset.X).max())
    if white and brightest and not 1 / 8 < brightest / white < 8:
        raise ValueError(
            f"these pixels reach {brightest:g}, but those of training reached {white:g}"
        )
