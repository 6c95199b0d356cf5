"""Opens a model for a command, and suits it to the images and the precision asked for."""

from pathlib import Path
from typing import Any

import click

import fastnn
from fastnn.data import Dataset
from fastnn.data.images import brightest, flat_image_shape
from fastnn.formats.detect import model_format
from fastnn.mlp.frozen import redescribed
from fastnn.notes import read_notes

Network = fastnn.MLP | fastnn.FrozenMLP
Model = Network | fastnn.TableModel


def image_shape(model: Network) -> tuple[int, int] | None:
    """The shape of a model's images. The article's files do not record theirs."""
    return model.image_shape or (None if model.columns else flat_image_shape(model.sizes[0]))


def described(model: Network, **attributes: Any) -> Network:
    """The model with what its file does not say. A frozen one cannot change, so it is copied."""
    if isinstance(model, fastnn.MLP):
        for name, value in attributes.items():
            setattr(model, name, value)
        return model
    return redescribed(model, attributes)


def in_precision(model: Model, precision: str | None, X: Any) -> Model:
    """The model frozen in `precision`, if there is one. `X` calibrates int8."""
    if precision is None or getattr(model, "precision", None) == precision:
        return model
    if isinstance(model, fastnn.FrozenMLP):
        raise click.UsageError(f"the model is frozen in {model.precision}; freeze the original")
    if isinstance(model, fastnn.TableModel):
        return model.freeze(precision)
    return model.freeze(precision, X)


def load_model(path: Path, divide_by: float | None) -> Model:
    model: Model = fastnn.load(path)
    if divide_by is not None:
        if isinstance(model, fastnn.TableModel) or model.input_scaling is not None:
            raise click.UsageError(f"{path} scales its own inputs, so --divide-by does not apply")
        model = described(model, input_scaling=fastnn.Scaling(0, divide_by))
    return model


def expect_bytes(model: Network, path: Path) -> Network:
    """Make sure that the model knows what to do with pixels from 0 to 255."""
    if model.input_scaling is not None:
        return model
    if model_format(path) != "article":
        raise ValueError(
            f"{path} has no input scaling; pass --divide-by 255 if it learnt from pixels "
            "between 0 and 1, or --divide-by 1 if from bytes"
        )
    return described(model, input_scaling=fastnn.Scaling(0, 255))


def match_images(model: Model, path: Path, dataset: Dataset) -> Model:
    """Refuse images of another shape or range than the model's, which it would silently misread."""
    if isinstance(model, fastnn.TableModel):
        return model
    shape = dataset.image_shape or model.image_shape
    if shape is None:
        return model
    if model.image_shape not in (None, shape):
        raise ValueError(f"the images are {dataset.image_shape}, the model's {model.image_shape}")
    if model.image_shape is None:
        model = described(model, image_shape=shape)
    if dataset.X.dtype == "uint8":
        model = expect_bytes(model, path)
    white, peak = read_notes(model.notes).white_level, brightest(dataset.X)
    if white and peak and not 1 / 8 < peak / white < 8:
        raise ValueError(f"these pixels reach {peak:g}, but those of training reached {white:g}")
    return model
