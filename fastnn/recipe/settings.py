"""The settings of training, and their defaults."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fastnn._utils.pickling import public
from fastnn.data import Dataset
from fastnn.mlp.api import batch_and_epochs
from fastnn.mlp.head import ClassWeight
from fastnn.tables.settings import DEFAULT_EFFORT

OPTIMIZERS = ("adam", "sgd")

# Encoding each of more columns than this, as of spectra or embeddings, costs more than it gives.
_MOST_ENCODED_COLUMNS = 2000
# The settings that a table's model takes, and those that only one MLP has.
TABLE_SETTINGS = (
    "hidden",
    "learning_rate",
    "batch_size",
    "epochs",
    "dropout",
    "weight_decay",
    "effort",
    "class_weight",
    "seed",
)
_NETWORK_ONLY = ("activation", "optimizer", "label_smoothing")


@public("fastnn.recipe")
@dataclass(frozen=True)
class Recipe:
    """How to build and train a model. Whatever is `None` is chosen from the training set.

    A table gets a `TableModel`. Images get one `MLP`, and so does a table of plain numbers if
    `hidden`, `activation`, `optimizer`, `label_smoothing` or a lower `precision` is given.
    Several targets need a `TableModel`.

    Attributes
    ----------
    hidden : tuple of int
        The sizes of the hidden layers; empty for a linear model.
    activation : str
    learning_rate : float
        The first step's rate. It falls to zero along a cosine.
    batch_size, epochs : int
    optimizer : {"adam", "sgd"}
        SGD has a momentum of 0.9.
    dropout, weight_decay, label_smoothing : float
        As in `MLP.fit`.
    seed : int
        Decides the initial weights, the order of the examples and the dropout.
    distort : bool
        For images: warp each anew whenever it is drawn, with `fastnn.Distortion()`.
    precision : {"float32", "bfloat16"}
        As in `MLP.fit`.
    effort : int
        For a `TableModel`: from 1, the fastest, to 5, the most accurate.
    class_weight : "balanced" or mapping from label to weight
    """

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    optimizer: str | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    label_smoothing: float | None = None
    seed: int = 0
    distort: bool = False
    precision: str = "float32"
    effort: int | None = None
    class_weight: ClassWeight = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.optimizer not in (None, *OPTIMIZERS):
            raise ValueError(f"optimizer must be one of {OPTIMIZERS}, got {self.optimizer!r}")
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(np.atleast_1d(self.hidden).tolist()))

    def is_one_network(self, train: Dataset) -> bool:
        """Whether the training set `train` gets one `MLP`, and not a `TableModel`."""
        asked = {"distort": self.distort, "precision": self.precision != "float32"}
        if names := [*self.given(_NETWORK_ONLY), *(name for name in asked if asked[name])]:
            if self.effort is not None:
                raise ValueError(
                    f"{names[0]} is a setting of one MLP, and effort of a table's model"
                )
            return True
        if self.effort is not None or train.y.ndim > 1:
            return False
        is_wide = train.X.shape[1] > _MOST_ENCODED_COLUMNS
        return (
            bool(self.hidden is not None or train.image_shape or is_wide) and not train.obstacles()
        )

    def completed(self, train: Dataset) -> Self:
        """Return the recipe with its open choices made, but for those that a `TableModel` makes."""
        if not self.is_one_network(train):
            return replace(self, effort=DEFAULT_EFFORT if self.effort is None else self.effort)
        batch_size, epochs = batch_and_epochs(len(train), self.batch_size, self.epochs)
        defaults: dict[str, Any] = {"batch_size": batch_size, "epochs": epochs}
        if self.distort:
            defaults = self._defaults_with_distortion(train)
        elif train.image_shape:
            smoothing = 0.0 if train.is_regression else 0.02
            defaults |= {"hidden": (256,), "learning_rate": 0.005, "label_smoothing": smoothing}
        else:
            # Small tables overfit. The decay adds up over the steps, so a long run gets less.
            steps = epochs * math.ceil(len(train) / batch_size)
            decay = round(min(0.5, 1500 / steps), 4)
            defaults |= {"hidden": (64, 64), "learning_rate": 0.003, "weight_decay": decay}
        if self.optimizer == "sgd":
            defaults |= {"learning_rate": 0.01, "weight_decay": 0.0}
        plain: dict[str, Any] = {"activation": "relu", "optimizer": "adam", "dropout": 0.0}
        defaults = plain | {"weight_decay": 0.0, "label_smoothing": 0.0} | defaults
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def record(self) -> dict[str, Any]:
        """The settings as plain values for JSON."""
        weights = self.class_weight
        if isinstance(weights, Mapping):
            weights = {str(label): float(weight) for label, weight in weights.items()}
        return vars(self) | {"class_weight": weights}

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these settings that are not left open."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _defaults_with_distortion(self, train: Dataset) -> dict[str, Any]:
        """Warped images are harder to overfit, so a deeper network pays."""
        if train.image_shape is None:
            raise ValueError("only images can be distorted, and these examples are not images")
        batch_size, epochs = batch_and_epochs(
            len(train),
            self.batch_size,
            self.epochs,
            largest_batch=256,
            steps=2500,
            fewest_epochs=12,
        )
        return {
            "hidden": (256, 256),
            "batch_size": batch_size,
            "epochs": epochs,
            "learning_rate": 0.003,
            "weight_decay": 0.02,
            "label_smoothing": 0.0 if train.is_regression else 0.05,
        }
