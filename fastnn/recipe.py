"""From three sets of examples to a trained model that takes raw data."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastnn import MLP, SGD, Adam, Distortion, DivergenceError, EarlyStopping, History, Scaling
from fastnn.data import DataError, Dataset, Splits
from fastnn.data.outliers import without_wild_rows
from fastnn.data.pictures import typical_fill
from fastnn.mlp.api import batch_and_epochs

OPTIMIZERS = ("adam", "sgd")


@dataclass(frozen=True)
class Recipe:
    """How to build and train a network. Whatever is `None` is chosen from the training set.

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
    """

    hidden: tuple[int, ...] | None = None
    activation: str = "relu"
    learning_rate: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    optimizer: str = "adam"
    dropout: float = 0.0
    weight_decay: float | None = None
    label_smoothing: float | None = None
    seed: int = 0
    distort: bool = False
    precision: str = "float32"

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS:
            raise ValueError(f"optimizer must be one of {OPTIMIZERS}, got {self.optimizer!r}")
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(np.atleast_1d(self.hidden).tolist()))

    def completed(self, train: Dataset) -> Self:
        """Return the recipe with every open choice made for the training set `train`."""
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
        defaults = {"weight_decay": 0.0, "label_smoothing": 0.0} | defaults
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})

    def _defaults_with_distortion(self, train: Dataset) -> dict[str, Any]:
        """Warped images are harder to overfit, so a deeper network pays."""
        if train.image_shape is None:
            raise ValueError("only images can be distorted, and these examples are not images")
        batch_size = self.batch_size or min(max(len(train) // 50, 16), 256)
        epochs = math.ceil(2500 / math.ceil(len(train) / batch_size))
        return {
            "hidden": (256, 256),
            "batch_size": batch_size,
            "epochs": min(max(epochs, 12), 1000),
            "learning_rate": 0.003,
            "weight_decay": 0.02,
            "label_smoothing": 0.0 if train.is_regression else 0.05,
        }


class Trained(NamedTuple):
    """A model at its best epoch, and its loss and score (accuracy or R²) on the validation set."""

    model: MLP
    history: History
    recipe: Recipe
    loss: float
    score: float

    def __repr__(self) -> str:
        return f"<Trained: {self.model!r}, validation score {self.score:.4f}, loss {self.loss:.4g}>"


def train(
    splits: Splits,
    recipe: Recipe | None = None,
    *,
    n_threads: int | None = None,
    callback: Callable[[History], bool | None] | None = None,
) -> Trained:
    """Train on `splits.train`, and keep the epoch with the lowest loss on `splits.validation`.

    The test set is not read. The model carries its labels, its column names and a scaling taken
    from the training set alone, so it predicts from raw data.

    Parameters
    ----------
    callback : callable, optional
        Called with the history after each epoch; returning `True` stops training.

    Raises
    ------
    fastnn.DivergenceError
        If the weights stop being finite, or the validation loss never is.
    """
    if not isinstance(splits, Splits):
        raise TypeError(f"train takes what data.split returns, not a {type(splits).__name__}")
    examples, held_back = without_wild_rows(
        _prepared(splits.train, splits.train), _prepared(splits.validation, splits.train)
    )
    validation = held_back.X, held_back.y
    recipe = (recipe or Recipe()).completed(examples)
    assert recipe.learning_rate is not None
    rate = recipe.learning_rate
    model = _build(examples, recipe, n_threads)
    history = model.fit(
        examples.X,
        examples.y,
        recipe.epochs,
        recipe.batch_size,
        Adam(rate) if recipe.optimizer == "adam" else SGD(rate, momentum=0.9),
        validation=validation,
        schedule="cosine",
        dropout=recipe.dropout,
        weight_decay=recipe.weight_decay or 0.0,
        label_smoothing=recipe.label_smoothing or 0.0,
        distortion=Distortion() if recipe.distort else None,
        precision=recipe.precision,
        early_stopping=EarlyStopping(patience=None),
        callback=callback,
    )
    model.weights[0][list(examples.unused)] = 0
    best = (history.best_epoch or 0) - 1
    loss, score = history.validation_loss[best], history.validation_score[best]
    if not math.isfinite(loss):
        raise DivergenceError(
            f"training diverged at a learning rate of {rate:g}: the validation loss is not finite"
        )
    model.notes = _notes(splits, recipe, history)
    return Trained(model, history, recipe, loss, score)


def _prepared(dataset: Dataset, train: Dataset) -> Dataset:
    """The examples with zeros for the unused columns, so that arrays keep their width."""
    dataset = dataset.with_columns(train.columns)
    if not train.unused:
        return dataset
    X = dataset.X.copy()
    X[:, train.unused] = 0
    return replace(dataset, X=X)


def _build(train: Dataset, recipe: Recipe, n_threads: int | None) -> MLP:
    labels = None if train.is_regression else np.unique(train.y)
    if labels is not None and len(labels) < 2:
        raise DataError(f"every example has the label {labels[0].item()!r}: nothing can be learnt")
    sizes = [train.X.shape[1], *(recipe.hidden or ()), 1 if labels is None else len(labels)]
    loss = "squared_error" if labels is None else "cross_entropy"
    model = MLP(sizes, recipe.activation, loss, seed=recipe.seed, n_threads=n_threads)
    model.labels, model.columns = labels, train.columns
    model.target_name, model.image_shape = train.target_name, train.image_shape
    if train.image_shape:
        # Centring would destroy the zeros, which the engine skips.
        model.input_scaling = Scaling(0, _white_level(train))
    else:
        model.input_scaling = Scaling.standardize(train.X)
    if labels is None:
        model.target_scaling = Scaling.standardize(train.y[:, None])
    return model


def _white_level(train: Dataset) -> float:
    """255 for bytes, 16 for scikit-learn's digits, 1 for images that are already scaled."""
    return max(float(train.X.max()), -float(train.X.min())) or 1.0


def _notes(splits: Splits, recipe: Recipe, history: History) -> dict[str, Any]:
    curves = {name: getattr(history, name) for name in ("loss", "validation_loss", "best_epoch")}
    notes: dict[str, Any] = {"recipe": asdict(recipe), "history": curves}
    notes["held_out"] = splits.held_out
    if shape := splits.train.image_shape:
        notes["white_level"] = _white_level(splits.train)
        notes["picture_fill"] = typical_fill(splits.train.X[:51].reshape(-1, *shape))
    return notes
