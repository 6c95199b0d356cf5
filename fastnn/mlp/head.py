"""What a network's outputs mean: from users' y to the engine's targets, and from logits back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_masked, refuse_non_labels, refuse_rows
from fastnn._utils.frames import as_array, as_frame
from fastnn._utils.metrics import r_squared
from fastnn.core import kernels
from fastnn.mlp.inputs import by_name, numeric_array
from fastnn.mlp.labels import labels_named, output_names
from fastnn.mlp.losses import Loss, Quantile
from fastnn.mlp.scaling import Scaling, fitted_to

ClassWeight: TypeAlias = str | Mapping[Any, float] | None

# The losses that come with their own output; the others take any activation.
FIXED_OUTPUTS = {"cross_entropy": "softmax", "binary_cross_entropy": "sigmoid", "poisson": "exp"}
_NOT_ONE_HOT = 'is not one-hot; for any number of labels in a row, use loss="binary_cross_entropy"'


@dataclass(frozen=True, eq=False)
class Head:
    """The loss, the function after the last layer, and the labels or units of the outputs."""

    loss: Loss
    output: str
    width: int
    labels: NDArray[Any] | None = None
    scaling: Scaling | None = None
    columns: tuple[str, ...] | None = None  # by which a data frame of several targets is matched

    @property
    def gives_probabilities(self) -> bool:
        return self.loss in ("cross_entropy", "binary_cross_entropy")

    def require_probabilities(self) -> None:
        if not self.gives_probabilities:
            raise ValueError(f"a model with the loss {self.loss} gives no probabilities")

    @property
    def n_targets(self) -> int:
        """The columns of y. Quantiles are several outputs for one."""
        return 1 if isinstance(self.loss, Quantile) else self.width

    @cached_property
    def classifies(self) -> bool:
        return self.gives_probabilities or self.labels is not None

    @property
    def decides_by_sign(self) -> bool:
        """Whether each output is a yes or no of its own, and not one class among several."""
        return self.loss == "binary_cross_entropy" and (self.width == 1 or self.labels is None)

    @property
    def picks_a_class(self) -> bool:
        return self.classifies and not (self.decides_by_sign and self.width > 1)

    @property
    def n_classes(self) -> int:
        return 2 if self.width == 1 and self.loss == "binary_cross_entropy" else self.width

    def with_labels(self, labels: ArrayLike | None) -> Self:
        if labels is None:
            return replace(self, labels=None)
        refuse_masked("labels", labels)
        array = _label_array(np.array(labels))
        if array.shape != (self.n_classes,) or len(np.unique(array)) != self.n_classes:
            raise ValueError(f"labels must be {self.n_classes} distinct values")
        array.flags.writeable = False
        return replace(self, labels=array)

    def with_scaling(self, scaling: Scaling | None) -> Self:
        if scaling is not None and self.classifies:
            raise ValueError("target_scaling is for regression")
        scaling = fitted_to("target_scaling", scaling, self.n_targets, self.columns)
        if scaling is not None and self.n_targets < self.width:
            scaling = Scaling(scaling.offset.reshape(()), scaling.scale.reshape(()))
        if scaling is not None and np.isinf(scaling.scale).any():  # a target cannot be ignored
            scale = np.where(np.isinf(scaling.scale), 1, scaling.scale)
            scaling = Scaling(scaling.offset, scale, scaling.columns)
        return replace(self, scaling=scaling)

    def with_columns(self, columns: tuple[str, ...] | None) -> Self:
        return replace(self, columns=columns).with_scaling(self.scaling)

    def encode(self, y: Any, rows: int, may_learn: bool) -> tuple[Self, NDArray[Any]]:
        """y as a vector of output numbers, or as a matrix of targets before any scaling.

        If it `may_learn`, the head that comes back has the labels or the column names that y shows,
        unless it had some. Otherwise a head without labels takes only the numbers of its outputs.
        """
        head, array = self._read(y)
        head = head if may_learn else self
        if array.dtype.kind == "U" and isinstance(y, list | tuple):  # NumPy turns NaN into "nan"
            array = np.asarray(y, object)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        elif rows == 1 and array.ndim < 2:
            array = array.reshape(1 if array.size == 1 else (1, -1))
        if array.ndim not in (1, 2):
            raise ValueError(f"y must be a vector or a matrix, but its shape is {array.shape}")
        if len(array) != rows:
            raise ValueError(f"X has {rows} rows, but y has {len(array)}")
        if array.ndim == 2 or not self._are_labels(array):
            return head, head._values(array.reshape(rows, -1))
        array = _label_array(array)
        head = self if self.labels is not None else self._labelled_by(array, may_learn)
        numbers = head._numbers_of(array)
        return head, numbers[:, None] if self.width == 1 else numbers

    def _read(self, y: Any) -> tuple[Self, NDArray[Any]]:
        refuse_masked("y", y)
        frame = as_frame(y, "y")
        if frame is None:
            if self.columns and not self.classifies:
                y = by_name(y, self.columns, "y")
            return self, as_array(y)
        if len(frame.names) == 1:
            return self, frame.column(0)
        own = self.columns or (None if self.labels is None else self.labels.tolist())
        if own and self.classifies and self.width > 1:
            names = output_names(own, frame.names, are_columns=True)
            values = frame.numbers(names := list(map(str, names)))
            is_named = self.columns or labels_named(names) == own
            return self if is_named else self.with_columns(tuple(names)), values
        values = frame.numbers(self.columns)
        is_named = self.columns is not None or len(frame.names) != self.width
        return self if is_named else self.with_columns(frame.names), values

    def _are_labels(self, y: NDArray[Any]) -> bool:
        only_regresses = self.loss == "poisson" or self.n_targets < self.width
        if self.labels is None and (self.scaling is not None or only_regresses):
            return False  # plainly a regression
        if self.width > 1 or self.loss != "binary_cross_entropy":
            return self.width > 1
        soft = y.dtype.kind == "f" and ((y > 0) & (y < 1)).any() and ((y >= 0) & (y <= 1)).all()
        return not soft

    def _labelled_by(self, y: NDArray[Any], may_learn: bool) -> Self:
        n = self.n_classes
        if self.columns and self.width > 1:
            given = np.unique(y).tolist()
            return self.with_labels(output_names(labels_named(self.columns), given, False))
        if y.dtype.kind in "iuf" and y.min() >= 0 and y.max() < n and _are_whole(y):
            dtype = np.promote_types(y.dtype, np.min_scalar_type(n - 1))
            return self.with_labels(np.arange(n, dtype=y.dtype if n <= 128 else dtype))
        if y.dtype == bool and n == 2:
            return self.with_labels([False, True])
        labels = np.unique(y)
        if not may_learn:  # numbered anew by each call, one label would mean different outputs
            raise ValueError(
                f"y has labels from {labels[0].item()!r} to {labels[-1].item()!r}, which are out "
                f"of range: until fit or `labels` gives the model labels, they are 0 to {n - 1}"
            )
        if len(labels) != n:
            raise ValueError(
                f"y has {len(labels)} distinct labels, from {labels[0].item()!r} to "
                f"{labels[-1].item()!r}, but the network tells {n} apart: a label is out of range, "
                "or the last layer has the wrong size"
            )
        return self.with_labels(labels)

    def _numbers_of(self, y: NDArray[Any]) -> NDArray[Any]:
        labels = self.labels
        assert labels is not None
        direct = y.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))
        if direct and y.min() >= 0 and y.max() < len(labels):
            return y
        if (y.dtype.kind == "U") != (labels.dtype.kind == "U"):
            numbers, known = y, np.zeros(len(y), bool)
        else:
            order = np.argsort(labels)
            numbers = order[np.searchsorted(labels, y, sorter=order).clip(max=len(labels) - 1)]
            known = labels[numbers] == y
        if not known.all():
            row = int(known.argmin())
            raise ValueError(
                f"the label {y[row].item()!r} in row {row} of y is out of range: the model's are "
                f"{np.array2string(labels, separator=', ', threshold=12)}"
            )
        return numbers

    def _values(self, y: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.loss, Quantile) and y.shape[1] != 1:
            raise ValueError(f"y has {y.shape[1]} columns, but quantiles are of one target")
        if y.shape[1] != self.n_targets:
            raise ValueError(
                f"y has {y.shape[1]} columns, but the network has {self.width} outputs"
            )
        values = numeric_array("y", y)
        if self.gives_probabilities:
            refuse_rows("y", (values >= 0) & (values <= 1), "is not a probability, from 0 to 1")
            if self.loss == "cross_entropy" and _are_whole(values):
                refuse_rows("y", values.sum(axis=1) == 1, _NOT_ONE_HOT)
        elif values.dtype.kind == "f" and not kernels.all_finite(values):
            refuse_rows("y", np.isfinite(values), "holds NaN or infinity", self.columns)
        return values

    def for_engine(self, y: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
        """An encoded y as the loss takes it."""
        if y.ndim == 1:
            return y
        with np.errstate(over="ignore"):
            scaled = y if self.scaling is None or self.classifies else self.scaling.apply(y)
            values = np.ascontiguousarray(scaled, dtype)
        if not kernels.all_finite(values):
            refuse_rows("y", np.isfinite(values), f"is too large for {dtype}", self.columns)
        if self.loss == "poisson":
            refuse_rows("y", values >= 0, "is negative, which the Poisson loss does not allow")
        return values if self.n_targets == self.width else values.repeat(self.width, axis=1)

    @cached_property
    def _needs_float64(self) -> bool:
        return self.scaling is not None and self.scaling.needs_float64

    def unscaled(self, outputs: NDArray[Any]) -> NDArray[Any]:
        if self.scaling is None or self.classifies:
            return outputs
        values = self.scaling.undo(outputs)
        return values if self._needs_float64 else values.astype(outputs.dtype)

    def decisions(self, logits: NDArray[Any]) -> NDArray[Any]:
        """A classifier's answers as numbers: one output's per row, or 0 or 1 for each output."""
        if self.decides_by_sign:
            return (logits > 0).astype(np.int64)
        return np.asarray(logits.argmax(axis=-1))

    @property
    def answer_function(self) -> str:
        """What the engine should apply to the logits for `answers`."""
        return "identity" if self.classifies else self.output

    def answers(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """A classifier's decisions, or a regression's values in the targets' units."""
        return self.decisions(outputs) if self.classifies else self.unscaled(outputs)

    def predictions(self, answers: NDArray[Any]) -> NDArray[Any]:
        result = answers[..., 0] if self.width == 1 else answers
        return result[()] if self.labels is None else self.labels[result]

    def score(self, answers: NDArray[Any], y: NDArray[Any], weights: NDArray[Any] | None) -> float:
        """Accuracy, R² averaged over the outputs, or its like for quantiles, of an encoded y."""
        if isinstance(self.loss, Quantile):
            return self.loss.score(y, answers, weights)
        if not self.classifies:
            return r_squared(y, answers, weights)
        if answers.ndim == 2:
            right = (answers == (y > 0.5)).all(axis=1)
        else:
            right = answers == (y if y.ndim == 1 else y.argmax(axis=1))
        return float(np.average(right, weights=weights))

    def row_weights(
        self, y: NDArray[Any], sample_weight: ArrayLike | None, class_weight: ClassWeight = None
    ) -> NDArray[np.float64] | None:
        """Each row's weight, or None if all count the same."""
        weights = None if sample_weight is None else _sample_weights(sample_weight, len(y))
        if class_weight is not None:
            if self.labels is None or (y.ndim == 2 and (self.width > 1 or not _are_whole(y))):
                raise ValueError("class_weight needs one label per row")
            numbers = y.reshape(-1).astype(np.intp)
            by_class = _class_weights(class_weight, self.labels, numbers, weights)[numbers]
            weights = by_class if weights is None else weights * by_class
        if weights is not None and not weights.any():
            raise ValueError("the weights of the rows are all zero")
        return weights


def _are_whole(y: NDArray[Any]) -> bool:
    return y.dtype.kind != "f" or bool((y == np.floor(y)).all())


def _label_array(y: NDArray[Any]) -> NDArray[Any]:
    """Labels as numbers, booleans or text, which all sort and can be stored."""
    if y.dtype.kind in "OT":
        values = y.ravel().tolist()
        is_text = np.array([isinstance(value, str) for value in values])
        if is_text.any():
            refuse_rows("y", is_text, "is missing, or is not text as the other labels are")
        else:
            refuse_non_labels(values)
        y = np.array(values).reshape(y.shape)
    if y.dtype.kind not in "biufU":
        raise ValueError(f"labels must be numbers, booleans or text, none missing, not {y.dtype}")
    if y.dtype.kind == "f":
        refuse_rows("y", np.isfinite(y), "holds NaN or infinity")
    return y


def _sample_weights(sample_weight: ArrayLike, rows: int) -> NDArray[np.float64]:
    weights = numeric_array("sample_weight", sample_weight).astype(np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have {rows} entries, not the shape {weights.shape}")
    refuse_rows("sample_weight", np.isfinite(weights) & (weights >= 0), "is negative or not finite")
    return weights


def refuse_unknown_classes(class_weight: Mapping[Any, float], labels: NDArray[Any]) -> None:
    if unknown := class_weight.keys() - set(labels.tolist()):
        raise ValueError(f"class_weight names labels that the model lacks: {list(unknown)}")


def _class_weights(
    class_weight: ClassWeight, labels: NDArray[Any], y: NDArray[Any], weights: NDArray[Any] | None
) -> NDArray[np.float64]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, weights, len(labels)).astype(np.float64)
        each = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.asarray(each / np.where(totals > 0, totals, each), np.float64)
    if not isinstance(class_weight, Mapping):
        raise ValueError('class_weight must be "balanced" or a mapping from label to weight')
    refuse_unknown_classes(class_weight, labels)
    by_class = np.array([class_weight.get(label, 1) for label in labels.tolist()], np.float64)
    if not (np.isfinite(by_class) & (by_class >= 0)).all():
        raise ValueError("class weights must be finite and at least 0")
    return by_class
