"""Estimators for tables as they are: text, dates and gaps need no pipeline before them."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastnn._utils.checks import refuse_masked
from fastnn._utils.frames import as_frame
from fastnn._utils.identifiers import warn_of_counted
from fastnn._utils.pickling import public
from fastnn._utils.text import label_key
from fastnn.mlp.head import ClassWeight
from fastnn.sklearn.arrays import read_targets, refuse_gaps
from fastnn.tables import fit
from fastnn.tables.cells import Cells, Coded, as_cells, as_table
from fastnn.tables.columns import kind_of
from fastnn.tables.settings import DEFAULT_EFFORT
from fastnn.tables.text import with_text_read


@dataclass(eq=False, repr=False)
class _TableEstimator(BaseEstimator):  # type: ignore[misc]
    effort: int = DEFAULT_EFFORT
    keep: Collection[str] = ()
    random_state: int | np.random.RandomState | None = 0
    n_threads: int | None = None

    def _fit(self, X: Any, y: Any, task: str, class_weight: ClassWeight = None) -> None:
        X = _checked(X, least_rows=2)
        table, day_first, decimal_mark = with_text_read(as_table(X))
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        model = fit(
            table,
            y,
            task,
            self.effort,
            class_weight=class_weight,
            keep=self.keep,
            seed=int(seed),
            n_threads=self.n_threads,
        )
        ids = [name for name, reason in model.left_out.items() if reason == "identifier"]
        counters = [name for name in ids if _holds_numbers(table.cells(table.names.index(name)))]
        warn_of_counted(counters, stacklevel=3)
        model.notes |= {"day_first": day_first, "decimal_mark": decimal_mark}
        validate_data(self, X, skip_check_array=True)
        self.model_, self.left_out_ = model, model.left_out

    def _inputs(self, X: Any) -> Any:
        check_is_fitted(self)
        self.model_.n_threads = self.n_threads
        if isinstance(X, Mapping):
            return X
        X = _checked(X, least_rows=1)
        validate_data(self, X, reset=False, skip_check_array=True)
        # Without names on both sides, scikit-learn matches columns by position.
        is_named = hasattr(self, "feature_names_in_") or not as_frame(X)
        return X if is_named else replace(as_table(X), is_named=False)

    def _require_targets(self, y: Any) -> None:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _holds_numbers(cells: Cells) -> bool:
    return not isinstance(cells, Coded) and any(kind_of(cell) == "number" for cell in cells)


def _warn_of_slips(labels: NDArray[Any]) -> None:
    """`fastnn.train` refuses these, but scikit-learn's classes are whatever y holds."""
    seen: dict[str, str] = {}
    for label in labels.tolist():
        if isinstance(label, str) and (other := seen.setdefault(label_key(label), label)) != label:
            message = f"{other[:40]!r} and {label[:40]!r} look like one class, but are kept apart"
            warnings.warn(message, stacklevel=3)
            return


def _checked(X: Any, least_rows: int) -> Any:
    """A frame as it is, and anything else as a matrix of cells."""
    if as_frame(X) is not None:
        return X
    refuse_masked("X", X)
    X = as_cells(X) if isinstance(X, list | tuple) else X
    return check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows)


@public("fastnn.sklearn")
@dataclass(eq=False, repr=False)
class TableClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    """An ensemble of networks that tells classes apart, from a table's columns as they come.

    Parameters
    ----------
    effort : int
        From 1, the fastest, to 5, the most accurate.
    keep : collection of str
        Columns to use even if they look like identifiers or free text.
    random_state : int, RandomState or None
    n_threads : int, optional
        The most threads to use. Results do not depend on it.
    class_weight : "balanced" or mapping from label to weight, optional

    Attributes
    ----------
    model_ : fastnn.TableModel
        What to save or export.
    left_out_ : dict
        The columns that were not used, each with the reason.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    class_weight: ClassWeight = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on a data frame or a matrix, with a label for each row."""
        self._require_targets(y)
        refuse_gaps(y)
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self._fit(X, y if hasattr(y, "name") else labels, "classification", self.class_weight)
        self.classes_ = np.asarray(self.model_.labels, labels.dtype).copy()
        _warn_of_slips(self.classes_)
        return self

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        refuse_gaps(y)
        return float(super().score(X, y, sample_weight))

    def predict(self, X: Any) -> Any:
        """The likeliest of `classes_` for each row."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=-1)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row, the probability of each of `classes_`."""
        inputs = self._inputs(X)
        probabilities = self.model_.predict_proba(inputs).astype(np.float64)
        return np.asarray(probabilities / probabilities.sum(axis=-1, keepdims=True))


@public("fastnn.sklearn")
@dataclass(eq=False, repr=False)
class TableRegressor(RegressorMixin, _TableEstimator):  # type: ignore[misc]
    """An ensemble of networks that estimates values, from a table's columns as they come.

    It has the parameters and attributes of `TableClassifier`, but for those about classes.
    """

    _target_columns = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on a data frame or a matrix, with one value for each row, or a row of several."""
        self._require_targets(y)
        self._fit(X, read_targets(self, y, reset=True), "regression")
        return self

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`."""
        check_is_fitted(self)
        return float(super().score(X, read_targets(self, y), sample_weight))

    def predict(self, X: Any) -> Any:
        """The estimates, of shape (n_samples,) or, for several targets, (n_samples, n_targets)."""
        inputs = self._inputs(X)
        return self.model_.predict(inputs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
