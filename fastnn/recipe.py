"""From three sets of examples to a trained model that takes raw data."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastnn import (
    MLP,
    SGD,
    Adam,
    Distortion,
    DivergenceError,
    EarlyStopping,
    History,
    Scaling,
    TableModel,
    tables,
)
from fastnn.data import DataError, Dataset, Splits
from fastnn.data.outliers import tamed
from fastnn.data.pictures import typical_fill
from fastnn.data.targets import encode
from fastnn.evaluation import Classification, evaluate
from fastnn.mlp.api import batch_and_epochs
from fastnn.mlp.head import ClassWeight
from fastnn.notes import Curves

OPTIMIZERS = ("adam", "sgd")
DEFAULT_EFFORT = 3

# Encoding each of more columns than this, as of spectra or embeddings, costs more than it gives.
_MOST_ENCODED_COLUMNS = 2000
# The settings that a table's model takes too, and those that only one MLP has.
_SHARED = ("hidden", "learning_rate", "batch_size", "epochs", "dropout", "weight_decay")
_NETWORK_ONLY = ("activation", "optimizer", "label_smoothing")


@dataclass(frozen=True)
class Recipe:
    """How to build and train a model. Whatever is `None` is chosen from the training set.

    A table gets a `TableModel`. Images get one `MLP`, and so does a table of plain numbers if
    `hidden`, `activation`, `optimizer` or `label_smoothing` is given.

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
    effort: int | None = None
    class_weight: ClassWeight = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.optimizer not in (None, *OPTIMIZERS):
            raise ValueError(f"optimizer must be one of {OPTIMIZERS}, got {self.optimizer!r}")
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(np.atleast_1d(self.hidden).tolist()))

    def is_one_network(self, train: Dataset) -> bool:
        """Whether the training set `train` gets one `MLP`, and not a `TableModel`."""
        if name := next(iter(self._given(_NETWORK_ONLY)), self.distort and "distort"):
            if self.effort is not None:
                raise ValueError(f"{name} is a setting of one MLP, and effort of a table's model")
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

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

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

    model: Any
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
    progress: Callable[[float], object] | None = None,
) -> Trained:
    """Train a model that predicts from raw data on `splits.train`. The test set is not read.

    An `MLP` keeps the epoch with the lowest loss on `splits.validation`. A `TableModel` holds out
    folds of its own, and is scored on those if the validation set is empty.

    Parameters
    ----------
    callback : callable, optional
        For an `MLP`: called with the history after each epoch; returning `True` stops training.
    progress : callable, optional
        Called now and then with the fraction that is done.

    Raises
    ------
    fastnn.DivergenceError
        If the weights stop being finite, or the validation loss never is.
    """
    if not isinstance(splits, Splits):
        raise TypeError(f"train takes what data.split returns, not a {type(splits).__name__}")
    examples = splits.train
    recipe = (recipe or Recipe()).completed(examples)
    if not examples.is_regression and (examples.y == examples.y[0]).all():
        raise DataError(
            f"every example has the label {examples.y[:1].item()!r}: nothing can be learnt"
        )
    if recipe.effort is None:
        trained = _train_network(splits, recipe, n_threads, callback, progress)
    elif callback is not None:
        raise ValueError("a callback follows one MLP's epochs: give hidden layers, or use progress")
    else:
        trained = _train_table_model(splits, recipe, n_threads, progress)
    if not math.isfinite(trained.loss):
        raise DivergenceError(
            "training diverged: the validation loss is not finite; lower the learning rate"
        )
    trained.model.notes = _notes(splits, trained)
    return trained


def _train_table_model(
    splits: Splits,
    recipe: Recipe,
    n_threads: int | None,
    progress: Callable[[float], object] | None,
) -> Trained:
    examples = _without_unused(splits.train, splits.train)
    model = tables.fit(
        examples.table,
        examples.y,
        examples.task,
        keep=[examples.columns[i] if examples.columns else f"x{i}" for i in examples.kept],
        left_out=examples.reasons,
        n_threads=n_threads,
        progress=progress,
        **recipe._given((*_SHARED, "effort", "class_weight", "seed")),
    )
    model.target_names = examples.target_names or model.target_names
    assert model.history is not None
    loss, score = _at_best_epoch(model.history)
    if len(splits.validation):
        result = evaluate(model, _tamed_targets(splits.validation))
        loss = result.error[1]
        score = result.accuracy if isinstance(result, Classification) else result.r2
    return Trained(model, model.history, recipe, loss, score)


def _train_network(
    splits: Splits,
    recipe: Recipe,
    n_threads: int | None,
    callback: Callable[[History], bool | None] | None,
    progress: Callable[[float], object] | None,
) -> Trained:
    if not len(splits.validation):
        raise ValueError(
            "the validation share must be above 0: the best epoch is chosen on that set"
        )
    if splits.train.y.ndim > 1:
        raise DataError("only a table's model takes several targets here; MLP.fit takes them too")
    examples, validation = (
        _prepared(part, splits.train) for part in (splits.train, splits.validation)
    )
    rate, epochs = recipe.learning_rate, recipe.epochs
    assert rate is not None
    assert epochs is not None

    def on_epoch(history: History) -> bool | None:
        if progress:
            progress(len(history.loss) / epochs)
        return callback(history) if callback else None

    labels, settings = (
        None,
        recipe._given(("dropout", "weight_decay", "label_smoothing", "class_weight")),
    )
    if examples.y.dtype == object:  # In `fit`, each row would take the room of the longest label.
        labels, codes = encode(np.concatenate([examples.y, validation.y]))
        examples, validation = (
            replace(examples, y=codes[: len(examples)]),
            replace(validation, y=codes[len(examples) :]),
        )
        if isinstance(weights := recipe.class_weight, Mapping):
            places = {label: place for place, label in enumerate(labels)}
            settings["class_weight"] = {places.get(k, k): weight for k, weight in weights.items()}
    model = _build(examples, recipe, n_threads)
    history = model.fit(
        examples.X,
        examples.y,
        epochs,
        recipe.batch_size,
        Adam(rate) if recipe.optimizer == "adam" else SGD(rate, momentum=0.9),
        validation=(validation.X, validation.y),
        schedule="cosine",
        distortion=Distortion() if recipe.distort else None,
        early_stopping=EarlyStopping(patience=None),
        callback=on_epoch,
        **settings,
    )
    if labels is not None:
        model.labels = labels.astype(str)
    model.weights[0][list(examples.unused)] = 0
    return Trained(model, history, recipe, *_at_best_epoch(history))


def _at_best_epoch(history: History) -> tuple[float, float]:
    best = (history.best_epoch or 0) - 1
    return history.validation_loss[best], history.validation_score[best]


def _prepared(dataset: Dataset, train: Dataset) -> Dataset:
    """The examples as numbers, with wild values drawn in."""
    dataset = _without_unused(dataset.with_columns(train.columns).as_numbers(), train)
    return _tamed_targets(dataset if train.image_shape else replace(dataset, X=tamed(dataset.X)))


def _tamed_targets(dataset: Dataset) -> Dataset:
    if not dataset.is_regression:
        return dataset
    return replace(dataset, y=tamed(dataset.y.reshape(len(dataset), -1)).reshape(dataset.y.shape))


def _without_unused(dataset: Dataset, train: Dataset) -> Dataset:
    """Zeros take the place of the unused columns, so that arrays keep their width."""
    if not train.unused:
        return dataset
    X = dataset.X.copy()
    X[:, train.unused] = 0
    return replace(dataset, X=X)


def _build(train: Dataset, recipe: Recipe, n_threads: int | None) -> MLP:
    labels = None if train.is_regression else np.unique(train.y)
    sizes = [train.X.shape[1], *(recipe.hidden or ()), 1 if labels is None else len(labels)]
    loss = "squared_error" if labels is None else "cross_entropy"
    model = MLP(sizes, recipe.activation or "relu", loss, seed=recipe.seed, n_threads=n_threads)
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


def _notes(splits: Splits, trained: Trained) -> dict[str, Any]:
    """What `fastnn.notes` reads."""
    model, examples = trained.model, splits.train
    curves = {name: getattr(trained.history, name) for name in Curves._fields}
    notes: dict[str, Any] = {"recipe": trained.recipe.record(), "history": curves}
    notes["held_out"] = splits.held_out_for(model.columns)
    if examples.day_first is not None:
        notes["day_first"] = examples.day_first
    if identifiers := [name for name, why in examples.reasons.items() if why == "identifier"]:
        notes["identifiers"] = identifiers
    if examples.columns is None and isinstance(model, TableModel):
        notes["n_unnamed_inputs"] = examples.X.shape[1]
    if examples.is_regression:
        notes["target_spreads"] = np.atleast_1d(_tamed_targets(examples).y.std(axis=0)).tolist()
    if shape := splits.train.image_shape:
        notes["white_level"] = _white_level(splits.train)
        notes["picture_fill"] = typical_fill(splits.train.X[:51].reshape(-1, *shape))
    return notes
