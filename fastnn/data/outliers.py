"""Leaves out the examples that hold a wild value, and says so."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import Dataset
from fastnn.mlp.wild import search


def without_wild_rows(train: Dataset, validation: Dataset) -> tuple[Dataset, Dataset]:
    """Leave out, with a warning, the rows that hold a wild input or target."""
    y = np.concatenate([train.y, validation.y])
    is_wild = np.zeros(len(y), bool)
    if not train.image_shape:
        is_wild, doubts, _ = search(train.X, validation.X)
        for i, value in doubts.items():
            _warn_of(value, f"column {train.columns[i]!r}" if train.columns else f"column {i + 1}")
    if train.is_regression:
        is_wild |= _wild_targets(y, train.target_names, lone=True)
    else:  # Such a value may be what marks a rare class.
        for label in set(y[is_wild].tolist()):
            if 2 * is_wild[y == label].sum() >= (y == label).sum():
                is_wild[y == label] = False
    in_train, in_validation = np.split(is_wild, [len(train)])
    if not is_wild.any() or in_validation.all():
        return train, validation
    _warn_left_out(np.concatenate([train.rows, validation.rows])[is_wild], train.row_name)
    return train.take(np.flatnonzero(~in_train)), validation.take(np.flatnonzero(~in_validation))


def without_coded_targets(train: Dataset) -> Dataset:
    """Leave out, with a warning, the rows whose target is a recurring code for "unknown"."""
    if not train.is_regression:
        return train
    is_wild = _wild_targets(train.y, train.target_names, lone=False)
    if not is_wild.any():
        return train
    _warn_left_out(train.rows[is_wild], train.row_name)
    return train.take(np.flatnonzero(~is_wild))


def _wild_targets(y: NDArray[Any], names: tuple[str, ...], lone: bool) -> NDArray[np.bool_]:
    is_wild, doubts, _ = search(y.reshape(len(y), -1), lone=lone)
    for i, value in doubts.items():
        _warn_of(value, f"the target {names[i]!r}" if names else "the target")
    return is_wild


def _warn_of(value: float, place: str) -> None:
    warnings.warn(
        f"{place} often holds {value:.15g}, far beyond its other values, which it may drown out; "
        'it is taken as real, so remove it if it stands for "unknown"',
        stacklevel=5,
    )


def _warn_left_out(rows: NDArray[np.intp], row_name: str) -> None:
    shown = ", ".join(map(str, np.sort(rows)[:10])) + ", ..." * (len(rows) > 10)
    warnings.warn(
        "examples with a value far beyond the rest of its column are left out of training "
        f"and validation: {row_name} {shown}",
        stacklevel=5,
    )
