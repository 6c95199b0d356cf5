"""Builds and trains one `MLP`, and prepares the examples for it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn import (
    MLP,
    SGD,
    Adam,
    Distortion,
    EarlyStopping,
    History,
    Scaling,
)
from fastnn.data import DataError, Dataset, Splits
from fastnn.data.images import brightest
from fastnn.data.outliers import without_wild_rows
from fastnn.data.targets import encode
from fastnn.mlp.head import refuse_unknown_classes
from fastnn.recipe.settings import Recipe


def train_network(
    splits: Splits,
    recipe: Recipe,
    n_threads: int | None,
    callback: Callable[[History], bool | None] | None,
    progress: Callable[[float], object] | None,
) -> tuple[MLP, History]:
    """Train by a completed recipe, and keep the epoch with the lowest validation loss."""
    if not len(splits.validation):
        raise ValueError("the validation share must be above 0: it chooses the best epoch")
    if splits.train.y.ndim > 1:
        raise DataError("only a table's model takes several targets here; MLP.fit takes them too")
    examples = _prepared(splits.train, splits.train)
    validation = _prepared(splits.validation, splits.train)
    examples, validation = without_wild_rows(examples, validation)
    rate, epochs = recipe.learning_rate, recipe.epochs
    assert rate is not None
    assert epochs is not None

    def on_epoch(history: History) -> bool | None:
        if progress:
            progress(len(history.loss) / epochs)
        return callback(history) if callback else None

    labels, class_weight = None, recipe.class_weight
    # `fit` gets the outputs' numbers, because each row would take the room of the longest label.
    if not examples.is_regression:
        found, codes = encode(np.concatenate([examples.y, validation.y]))
        labels = _output_labels(found, examples)
        places = {label: place for place, label in enumerate(labels.tolist())}
        codes = np.array([places[label] for label in found.tolist()])[codes]
        examples = replace(examples, y=codes[: len(examples)])
        validation = replace(validation, y=codes[len(examples) :])
        if isinstance(class_weight, Mapping):
            refuse_unknown_classes(class_weight, labels)
            class_weight = {places[label]: weight for label, weight in class_weight.items()}
    model = _build(examples, None if labels is None else len(labels), recipe, n_threads)
    history = model.fit(
        examples.X,
        examples.y,
        epochs,
        recipe.batch_size,
        Adam(rate) if recipe.optimizer == "adam" else SGD(rate, momentum=0.9),
        validation=(validation.X, validation.y),
        schedule="cosine",
        class_weight=class_weight,
        distortion=Distortion() if recipe.distort else None,
        precision=recipe.precision,
        early_stopping=EarlyStopping(patience=None),
        callback=on_epoch,
        **recipe.given(("dropout", "weight_decay", "label_smoothing")),
    )
    if labels is not None:
        model.labels = labels.astype(str) if labels.dtype == object else labels
    model.weights[0][list(examples.unused)] = 0
    return model, history


def _output_labels(found: NDArray[Any], examples: Dataset) -> NDArray[Any]:
    """One-hot targets get an output for each column, in their order, even for an empty one."""
    columns = examples.one_hot.labels if examples.one_hot else ()
    return np.array(columns) if set(found.tolist()) <= set(columns) else found


def _prepared(dataset: Dataset, train: Dataset) -> Dataset:
    return without_unused(dataset.with_columns(train.columns).as_numbers(), train)


def without_unused(dataset: Dataset, train: Dataset) -> Dataset:
    """Zeros take the place of the unused columns, so that arrays keep their width."""
    if not train.unused:
        return dataset
    X = dataset.X.copy()
    X[:, train.unused] = 0
    return replace(dataset, X=X)


def _build(train: Dataset, n_classes: int | None, recipe: Recipe, n_threads: int | None) -> MLP:
    sizes = [train.X.shape[1], *(recipe.hidden or ()), n_classes or 1]
    loss = "cross_entropy" if n_classes else "squared_error"
    model = MLP(sizes, recipe.activation or "relu", loss, seed=recipe.seed, n_threads=n_threads)
    model.columns = train.columns
    model.target_name, model.image_shape = train.target_name, train.image_shape
    if train.image_shape:
        # Centring would destroy the zeros, which the engine skips.
        model.input_scaling = Scaling(0, white_level(train))
    else:
        model.input_scaling = Scaling.standardize(train.X)
    if n_classes is None:
        model.target_scaling = Scaling.standardize(train.y[:, None])
    return model


def white_level(train: Dataset) -> float:
    """255 for bytes, 16 for scikit-learn's digits, 1 for images that are already scaled."""
    return brightest(train.X) or 1.0
