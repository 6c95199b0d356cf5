"""Trains the kind of model that a recipe asks for, and notes what the tools will need."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn import (
    DivergenceError,
    History,
    TableModel,
    tables,
)
from fastnn._utils.pickling import public
from fastnn.data import DataError, Splits
from fastnn.data.outliers import without_coded_targets
from fastnn.data.pictures import typical_fill
from fastnn.evaluation import Classification, evaluate
from fastnn.mlp.wild import wild_rows
from fastnn.notes import Curves
from fastnn.recipe.network import train_network, white_level, without_unused
from fastnn.recipe.settings import TABLE_SETTINGS, Recipe
from fastnn.tables.cells import names_by_place


@public("fastnn.recipe")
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
        model, history = train_network(splits, recipe, n_threads, callback, progress)
        trained = Trained(model, history, recipe, *_at_best_epoch(history))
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
    examples = without_coded_targets(without_unused(splits.train, splits.train))
    names = examples.columns or names_by_place(examples.X.shape[1])
    model = tables.fit(
        examples.table,
        examples.y,
        examples.task,
        keep=[names[i] for i in examples.kept],
        left_out={**examples.reasons, **{names[i]: "identifier" for i in examples.unused}},
        n_threads=n_threads,
        progress=progress,
        **recipe.given(TABLE_SETTINGS),
    )
    model.target_names = examples.target_names or model.target_names
    assert model.history is not None
    loss, score = _at_best_epoch(model.history)
    if len(splits.validation):
        is_wild = _wild_targets(splits)[len(splits.train) :]
        result = evaluate(model, splits.validation.take(np.flatnonzero(~is_wild)))
        loss = result.error[1]
        score = result.accuracy if isinstance(result, Classification) else result.r2
    return Trained(model, model.history, recipe, loss, score)


def _wild_targets(splits: Splits) -> NDArray[np.bool_]:
    """Which training and validation rows have a wild target that would swamp any average."""
    y = np.concatenate([splits.train.y, splits.validation.y])
    return (
        wild_rows(y.reshape(len(y), -1)) if splits.train.is_regression else np.zeros(len(y), bool)
    )


def _at_best_epoch(history: History) -> tuple[float, float]:
    best = (history.best_epoch or 0) - 1
    return history.validation_loss[best], history.validation_score[best]


def _notes(splits: Splits, trained: Trained) -> dict[str, Any]:
    """What `fastnn.notes` reads."""
    model, examples = trained.model, splits.train
    curves = {name: getattr(trained.history, name) for name in Curves._fields}
    notes: dict[str, Any] = {"recipe": trained.recipe.record(), "history": curves}
    notes["held_out"] = splits.held_out_for(model.columns)
    if examples.day_first is not None:
        notes["day_first"] = examples.day_first
    if examples.decimal_mark is not None:
        notes["decimal_mark"] = examples.decimal_mark
    if identifiers := [name for name, why in examples.reasons.items() if why == "identifier"]:
        notes["identifiers"] = identifiers
    if examples.columns is None and isinstance(model, TableModel):
        notes["n_unnamed_inputs"] = examples.X.shape[1]
    if examples.is_regression:
        usual = examples.y[~_wild_targets(splits)[: len(examples)]]
        notes["target_spreads"] = np.atleast_1d(usual.std(axis=0)).tolist()
    if shape := splits.train.image_shape:
        notes["white_level"] = white_level(splits.train)
        notes["picture_fill"] = typical_fill(splits.train.X[:51].reshape(-1, *shape))
    return notes
