"""Scores any model on a dataset: what to feed it, and how its labels meet the targets."""

from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastnn import MLP, FrozenMLP, Quantile, TableModel
from fastnn._utils.columns import ColumnFinder
from fastnn._utils.text import text_array
from fastnn.data import Dataset
from fastnn.data.dataset import require_dataset
from fastnn.data.targets import encode, unknown_labels
from fastnn.evaluation.probabilities import Probabilities
from fastnn.evaluation.scores import (
    MOST_CLASSES_SHOWN,
    Classification,
    Regression,
    Regressions,
    Result,
)
from fastnn.mlp.labels import labels_named, output_names


class Predictor(Protocol):
    def predict(self, X: Any, /) -> Any: ...


def evaluate(model: Predictor, dataset: Dataset) -> Result:
    """Compare what `model`, or anything with `predict`, says of `dataset` with its targets."""
    if not callable(getattr(model, "predict", None)):
        raise TypeError(f"the model must have a predict method; a {type(model).__name__} has none")
    require_dataset(dataset, "evaluate")
    if not len(dataset.y):
        raise ValueError("the set has no examples with targets to compare with")
    dataset = dataset.with_columns(columns_of(model))
    dataset = dataset.as_numbers() if isinstance(model, MLP | FrozenMLP) else dataset
    score = _classify if _classifies(model, dataset) else _regress
    return score(model, inputs_for(model, dataset), dataset)


def columns_of(model: Predictor) -> tuple[str, ...] | None:
    names = getattr(model, "columns", getattr(model, "feature_names_in_", None))
    return None if names is None else tuple(names)


def inputs_for(model: Predictor, dataset: Dataset) -> Any:
    if isinstance(model, TableModel):
        return dataset.table
    # An estimator that learnt from a frame expects one, and a pipeline may need it.
    if hasattr(model, "feature_names_in_") and dataset.columns and find_spec("pandas"):
        import pandas

        return pandas.DataFrame({column.name: column.to_numpy() for column in dataset.table})
    return dataset.X


def class_probabilities(model: Predictor, X: Any) -> NDArray[Any] | None:
    """A column for each of the model's labels, or None if it gives no probabilities."""
    has_some = labels_of(model) is not None and _gives_probabilities(model)
    return np.asarray(model.predict_proba(X)) if has_some else None  # type: ignore[attr-defined]


def labels_of(model: Predictor) -> NDArray[Any] | None:
    """The model's labels, in an array whose elements each take only their own room."""
    labels: NDArray[Any] | None = getattr(model, "labels", None)
    return None if labels is None else _compact(labels)


def _classifies(model: Predictor, dataset: Dataset) -> bool:
    """The model says, if it can: classes may come as floats, and prices as integers."""
    if hasattr(model, "labels"):
        return model.labels is not None or _gives_probabilities(model)
    kind = model.__sklearn_tags__().estimator_type if hasattr(model, "__sklearn_tags__") else None
    return kind == "classifier" or (kind != "regressor" and not dataset.is_regression)


def _gives_probabilities(model: Predictor) -> bool:
    if isinstance(model, TableModel):
        return model.labels is not None
    return isinstance(model, MLP | FrozenMLP) and model._head.gives_probabilities


def _regress(model: Predictor, X: Any, dataset: Dataset) -> Regression | Regressions:
    predicted = model.predict(X)
    if isinstance(loss := getattr(model, "loss", None), Quantile):
        predicted = _medians(loss, predicted)
    if dataset.y.ndim == 1:
        return Regression(dataset.y, predicted)
    names, estimates = dataset.target_names, predicted.reshape(len(predicted), -1).T
    own = getattr(model, "target_columns", None) or getattr(model, "target_names", ())
    if not set(own).isdisjoint(names):
        estimates = estimates[ColumnFinder(own).find_all(names, "the model lacks the targets")]
    pairs = zip(names, dataset.y.T, estimates, strict=True)
    return Regressions({name: Regression(true, estimate) for name, true, estimate in pairs})


def _as_model_labels(dataset: Dataset, labels: NDArray[Any], model: Predictor) -> NDArray[Any]:
    """The targets spelt as `labels`, where they or the model's own were one-hot columns."""
    one_hot, (found, codes) = dataset.one_hot, encode(dataset.y)
    names = own = labels.tolist()
    if one_hot and one_hot.is_named:
        own = getattr(model, "target_columns", None) or own
        names = output_names(own, one_hot.labels, are_columns=True)
    elif one_hot and len(one_hot.labels) == len(own):
        names = list(one_hot.labels)
    elif labels_of(model) is None:
        names = output_names(own, found.tolist(), are_columns=False)
    else:
        return dataset.y
    spelling = dict(zip(names, labels.tolist(), strict=True))
    return _compact(np.array([spelling.get(label, label) for label in found.tolist()]))[codes]


def _classify(model: Predictor, X: Any, dataset: Dataset) -> Classification:
    labels = labels_of(model)
    if labels is None and (columns := getattr(model, "target_columns", None)):
        labels = np.array(labels_named(columns))  # Such a model predicts its columns' numbers.
        return Classification(_as_model_labels(dataset, labels, model), labels[model.predict(X)])
    y = dataset.y if labels is None else _as_model_labels(dataset, labels, model)
    if labels is None and isinstance(model, MLP | FrozenMLP):
        model._head.encode(y, len(y), may_learn=False)  # It takes only the numbers of its outputs.
    elif (known := getattr(model, "classes_", labels)) is not None:
        unknown_labels(y, np.asarray(known))
    values = (
        None
        if labels is None or len(labels) > MOST_CLASSES_SHOWN
        else class_probabilities(model, X)
    )
    if labels is None or values is None:
        return Classification(y, model.predict(X))
    result = Classification(y, labels[values.argmax(axis=1)])
    places = {
        key: place for place, label in enumerate(labels.tolist()) for key in (str(label), label)
    }
    columns = np.array([places.get(label, -1) for label in result.labels.tolist()])
    result.probabilities = Probabilities(columns[result._true], values)
    return result


def _compact(labels: NDArray[Any]) -> NDArray[Any]:
    return text_array(labels.tolist()) if labels.dtype.kind in "UO" else labels


def _medians(loss: Quantile, predicted: NDArray[Any]) -> NDArray[Any]:
    if 0.5 not in loss.quantiles:
        raise ValueError(
            "of a model of quantiles only the median is scored here, and this one has none; "
            "model.evaluate(X, y) scores them all"
        )
    return predicted.reshape(len(predicted), -1)[:, loss.quantiles.index(0.5)]
