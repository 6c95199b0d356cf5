"""How good a model's predictions are, and where they go wrong."""

from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import are_missing, refuse_rows
from fastnn._utils.metrics import r_squared
from fastnn._utils.text import amount, text_array
from fastnn.data.arrays import unmasked
from fastnn.data.targets import encode
from fastnn.evaluation.probabilities import Probabilities

# A confusion matrix grows with the square of the classes; past this, summaries leave it out.
MOST_CLASSES_SHOWN = 100


class ClassFigures(NamedTuple):
    """One class's results. A ratio with nothing to divide by is 0."""

    label: Any
    examples: int
    precision: float
    recall: float
    f1: float


class Confusion(NamedTuple):
    """One kind of mistake, and the percentage of the true class's examples that it hit."""

    true: Any
    predicted: Any
    examples: int
    percent: float


class Classification:
    """Predicted labels beside the true ones.

    Attributes
    ----------
    true, predicted : ndarray of shape (n_examples,)
    labels : ndarray
        Every label that occurs in either, sorted: the order of the matrix's rows and columns.
    mistakes : ndarray
        The indices of the misclassified examples.
    accuracy : float
    probabilities : Probabilities or None
        Log loss, ROC AUC and calibration, if `evaluate` had a model that gives probabilities.
    """

    probabilities: Probabilities | None = None

    def __init__(self, true: ArrayLike, predicted: ArrayLike) -> None:
        true, predicted = _paired(true, predicted)
        if not {true.dtype.kind, predicted.dtype.kind} <= set("buif"):
            true, predicted = _as_text(true), _as_text(predicted)
        elif {true.dtype.kind, predicted.dtype.kind} == set("ui"):  # They would meet as floats.
            true, predicted = true.astype(object), predicted.astype(object)
        self.true, self.predicted = true, predicted
        self.labels, codes = encode(np.concatenate([true, predicted]))
        self._true, self._predicted = np.split(codes, 2)
        self.mistakes = np.flatnonzero(self._true != self._predicted)
        self.accuracy = (len(true) - len(self.mistakes)) / len(true)

    @property
    def error(self) -> tuple[str, float]:
        """The most telling measure of error, and its value."""
        if self.probabilities is None:
            return "error rate", 1 - self.accuracy
        return "log loss", self.probabilities.log_loss

    def baseline(self) -> dict[str, float]:
        """The figures of a model that knows only how frequent each class is in this set."""
        counts = self._count(self._true)
        shares = counts[counts > 0] / len(self.true)
        entropy = abs(float(shares @ np.log(shares)))
        return {"accuracy": float(shares.max()), "log_loss": entropy, "roc_auc": 0.5}

    @cached_property
    def confusion(self) -> NDArray[np.intp]:
        """Counts as `[predicted, true]`: rows are predictions. scikit-learn's is the transpose."""
        n = len(self.labels)
        return np.bincount(self._predicted * n + self._true, minlength=n * n).reshape(n, n)

    @property
    def percentages(self) -> NDArray[np.float64]:
        """The confusion matrix in percent of each true class, so that columns add up to 100."""
        return 100 * _ratio(self.confusion, self._count(self._true))

    def per_class(self) -> list[ClassFigures]:
        examples, claimed = self._count(self._true), self._count(self._predicted)
        right = examples - self._count(self._true[self.mistakes])
        f1 = _ratio(2 * right, examples + claimed)
        columns = self.labels, examples, _ratio(right, claimed), _ratio(right, examples), f1
        return [ClassFigures(*row) for row in zip(*(c.tolist() for c in columns), strict=True)]

    def confusions(self, threshold: float = 0.0) -> list[Confusion]:
        """The mistakes that hit more than `threshold` percent of a class, most frequent first."""
        n, labels, examples = len(self.labels), self.labels.tolist(), self._count(self._true)
        pairs = (self._true * n + self._predicted)[self.mistakes]
        found = []
        for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
            true, predicted = divmod(int(pair), n)
            percent = float(100 * count / examples[true])
            if percent > threshold:
                found.append(Confusion(labels[true], labels[predicted], int(count), percent))
        return sorted(found, key=lambda confusion: -confusion.examples)

    def __repr__(self) -> str:
        return f"<Classification: {self.headline()}>"

    def headline(self) -> str:
        right = len(self.true) - len(self.mistakes)
        return f"accuracy {self.accuracy:.2%} ({right:,} of {len(self.true):,})"

    def summary(self, threshold: float = 0.0) -> dict[str, Any]:
        """Everything but the examples, as plain values for JSON."""
        shown = len(self.labels) <= MOST_CLASSES_SHOWN
        return {
            "examples": len(self.true),
            "accuracy": self.accuracy,
            **(self.probabilities.summary() if self.probabilities else {}),
            "baseline": self.baseline(),
            "classes": [figures._asdict() for figures in self.per_class()],
            "confusion": self.confusion.tolist() if shown else None,
            "confusions": [confusion._asdict() for confusion in self.confusions(threshold)],
        }

    def _count(self, codes: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(codes, minlength=len(self.labels))


class Regression:
    """Estimates beside the true values.

    Attributes
    ----------
    true, predicted : ndarray of shape (n_examples,)
    mistakes : ndarray
        The indices of all examples, from the largest error to the smallest.
    rmse, mae, max_error : float
        The root mean square, mean absolute and largest error, in the target's unit.
    r2 : float
        The fraction of the variance explained. For a constant target, 1 if exact and otherwise 0.
    """

    def __init__(self, true: ArrayLike, predicted: ArrayLike) -> None:
        self.true, self.predicted = (side.astype(np.float64) for side in _paired(true, predicted))
        errors = np.abs(self.predicted - self.true)
        self.mistakes = np.argsort(-errors, kind="stable")
        self.rmse = float(np.mean(errors**2)) ** 0.5
        self.mae, self.max_error = float(errors.mean()), float(errors.max())
        self.r2 = r_squared(self.true, self.predicted)

    @property
    def error(self) -> tuple[str, float]:
        return "root mean square error", self.rmse

    def baseline(self) -> dict[str, float]:
        """The figures of a model that always answers with this set's mean."""
        return Regression(self.true, np.full_like(self.true, self.true.mean()))._figures()

    def __repr__(self) -> str:
        return f"<Regression: {self.headline()}>"

    def headline(self) -> str:
        return (
            f"R² {self.r2:.4f}, root mean square error {amount(self.rmse)} "
            f"({len(self.true):,} examples)"
        )

    def summary(self, threshold: float = 0.0) -> dict[str, Any]:
        """The error figures, as plain values for JSON. Only classes have a `threshold`."""
        return {"examples": len(self.true), **self._figures(), "baseline": self.baseline()}

    def _figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("r2", "rmse", "mae", "max_error")}


class Regressions:
    """The `Regression` of each of several targets, by name in `targets`."""

    def __init__(self, targets: dict[str, Regression]) -> None:
        self.targets = targets
        self.r2 = float(np.mean([result.r2 for result in targets.values()]))

    @property
    def error(self) -> tuple[str, float]:
        return "unexplained variance", 1 - self.r2

    def __repr__(self) -> str:
        return f"<Regressions: {self.headline()}>"

    def headline(self) -> str:
        return "; ".join(f"{name}: {result.headline()}" for name, result in self.targets.items())

    def summary(self, threshold: float = 0.0) -> dict[str, Any]:
        parts = {name: result.summary() for name, result in self.targets.items()}
        return {"examples": next(iter(parts.values()))["examples"], "r2": self.r2, "targets": parts}


Result = Classification | Regression | Regressions


def _as_text(labels: NDArray[Any]) -> NDArray[Any]:
    return text_array(list(map(str, labels))) if labels.dtype == object else labels.astype(str)


def _paired(true: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    true, predicted = _unboxed(true, "true"), _unboxed(predicted, "predicted")
    if true.ndim != 1 or true.shape != predicted.shape or not len(true):
        raise ValueError(
            "evaluation needs one target and one prediction per example, "
            f"got shapes {true.shape} and {predicted.shape}"
        )
    for name, values in ("true", true), ("predicted", predicted):
        if values.dtype.kind == "f":
            refuse_rows(name, ~np.isnan(values), "is NaN")
    return true, predicted


def _unboxed(values: ArrayLike, name: str) -> NDArray[Any]:
    """Numbers in an array of objects become numbers, so that 1 and 1.0 are one label."""
    array = unmasked(values, name)
    if array.dtype != object or array.ndim != 1:
        return array
    refuse_rows(name, ~are_missing(array), "is missing")
    cells = array.tolist()
    return np.array(cells) if all(isinstance(cell, Real | np.bool_) for cell in cells) else array


def _ratio(part: NDArray[np.intp], whole: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.asarray(part / np.maximum(whole, 1))
