"""Checks arrays and frames of numbers, and wraps them as a dataset."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.errors import DataError
from fastnn._utils.frames import as_array, as_frame
from fastnn._utils.text import text_array
from fastnn.data.dataset import Dataset, OneHot, are_finite
from fastnn.data.images import image_shape
from fastnn.mlp.labels import labels_named


def wrap(X: ArrayLike, y: ArrayLike | None, gaps: bool = False) -> Dataset:
    """Check arrays or data frames, and wrap them as they are. With `gaps`, NaN is allowed."""
    frame, target_name = as_frame(X), getattr(y, "name", None)
    X = unmasked(frame.numbers() if frame else X, "X")
    one_hot = None
    if decoded := decode_one_hot(y):
        y, one_hot = decoded
        target_name = None
    elif target := as_frame(y, "y"):
        is_single = len(target.names) == 1
        y, target_name = (
            (target.column(0), target.names[0]) if is_single else (target.numbers(), None)
        )
    if X.dtype.kind not in "buif":
        raise DataError(
            f"an array of inputs must hold numbers, not {X.dtype}; give other columns as a frame"
        )
    if X.ndim == 0 or X.size == 0:
        raise DataError(f"there are no examples: the inputs have shape {X.shape}")
    flat = X.reshape(len(X), -1)
    columns = frame.names if frame else None
    if not gaps:
        _check_finite(flat, "inputs", columns)
    answers = np.empty(0) if y is None else _target_vector(unmasked(y, "y"), len(X))
    names = () if target_name in (None, "") else (str(target_name),)
    rows = np.arange(len(X))
    return Dataset(flat, answers, rows, columns, names, image_shape(X), one_hot=one_hot)


def unmasked(values: ArrayLike, name: str) -> NDArray[Any]:
    refuse_masked(name, values)
    if hasattr(values, "tocsr"):
        raise DataError(f"{name} is sparse: pass {name}.toarray(), or use fastnn.MLP.fit")
    array = as_array(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple) and (array == "nan").any():
        return np.asarray(values, object)  # NumPy has turned any NaN into text.
    return array


def decode_one_hot(y: Any) -> tuple[NDArray[Any], OneHot] | None:
    """Each row's label, if `y` is a one-hot matrix or frame."""
    if frame := as_frame(y, "y"):
        if len(frame.names) < 2:
            return None
        try:
            y = frame.numbers()
        except ValueError:  # Text, which is for a table's reader to judge.
            return None
    elif np.ndim(y[:1] if isinstance(y, list | tuple) else y) != 2:
        return None
    flags = unmasked(y, "y")
    if flags.shape[1] < 2 or not (np.isin(flags, (0, 1)).all() and (flags.sum(axis=1) == 1).all()):
        return None
    labels = labels_named(frame.names if frame else range(flags.shape[1]))
    array = text_array(labels) if isinstance(labels[0], str) else np.array(labels)
    return array[flags.argmax(axis=1)], OneHot(tuple(labels), frame is not None)


def _target_vector(y: NDArray[Any], n_examples: int) -> NDArray[Any]:
    if y.shape[:1] != (n_examples,):
        raise DataError(f"there are {n_examples:,} examples, but the targets have shape {y.shape}")
    if y.dtype.kind == "O":
        for place, value in enumerate(y.flat):
            if not isinstance(value, str | bytes | Real | np.bool_) or value != value:
                example = place * n_examples // y.size
                raise DataError(f"the target of example {example} is {value!r}")
        y = np.array(y.tolist())
    if y.dtype.kind == "c":
        raise DataError("the targets are complex numbers; make each part a target")
    if y.dtype.kind in "mM" and (gaps := np.isnat(y).ravel()).any():
        raise DataError(f"the target of example {gaps.argmax() * n_examples // y.size} is NaT")
    if y.dtype.kind not in "uif":
        y = y.astype(np.int64 if y.dtype.kind == "b" else str)
    _check_finite(y, "targets")
    if y.size == n_examples:
        return y.reshape(-1)
    raise DataError(
        f"the targets have shape {y.shape}, not one value per example; "
        "fastnn.MLP.fit takes several targets"
    )


def _check_finite(values: NDArray[Any], name: str, columns: Sequence[str] | None = None) -> None:
    if not are_finite(values):
        example, column = divmod(int(np.argmin(np.isfinite(values))), values[0].size)
        where = f", in column {columns[column]!r}" if columns else ""
        raise DataError(f"the {name} of example {example} hold NaN or infinity{where}")
