"""Lone wild values, such as -999999 for "unknown": one would flatten its column's scaling."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import Dataset

# A value is wild if the gap before it is this many times the range of all that lie nearer.
_GAP = 30
# More than one value in this many is a rare event, which there is to learn, and no slip.
_ROWS_PER_SLIP = 500
_FEWEST_ROWS = 20
_SAMPLED_ROWS = 200


def wild_rows(*parts: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows of these matrices, one below the other, hold a lone wild value."""
    is_wild = np.zeros(sum(map(len, parts)), bool)
    if len(is_wild) < _FEWEST_ROWS or parts[0].dtype.itemsize == 1:
        return is_wild
    extremes = [
        extreme(part, axis=0) for part in parts if len(part) for extreme in (np.min, np.max)
    ]
    sample = parts[0][:: math.ceil(len(parts[0]) / _SAMPLED_ROWS)].astype(np.float64)
    middle = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    for column in np.flatnonzero(np.ptp(np.array(extremes, np.float64), axis=0) > _GAP * middle):
        values = np.concatenate([part[:, column] for part in parts], dtype=np.float64)
        ascending = np.sort(values)
        is_wild |= (values > _last_tame(ascending)) | (-values > _last_tame(-ascending[::-1]))
    return is_wild


def _last_tame(ascending: NDArray[np.float64]) -> float:
    n_tail = max(1, len(ascending) // _ROWS_PER_SLIP)
    tail = ascending[-n_tail - 1 :]
    ranges = tail[:-1] - ascending[n_tail]
    gaps = np.flatnonzero((ranges > 0) & (np.diff(tail) > _GAP * ranges))
    return float(tail[gaps[0]]) if len(gaps) else math.inf


def without_wild_rows(train: Dataset, validation: Dataset) -> tuple[Dataset, Dataset]:
    """Leave out, with a warning, the rows that hold a lone wild input or target."""
    y = np.concatenate([train.y, validation.y])
    is_wild = np.zeros(len(y), bool) if train.image_shape else wild_rows(train.X, validation.X)
    if train.is_regression:
        is_wild |= wild_rows(y[:, None])
    else:  # Such a value may be what marks a rare class.
        for label in set(y[is_wild].tolist()):
            if 2 * is_wild[y == label].sum() >= (y == label).sum():
                is_wild[y == label] = False
    in_train, in_validation = np.split(is_wild, [len(train)])
    if not is_wild.any() or in_validation.all():
        return train, validation
    rows = np.sort(np.concatenate([train.rows, validation.rows])[is_wild])
    shown = ", ".join(map(str, rows[:10])) + ", ..." * (len(rows) > 10)
    warnings.warn(
        "examples with a lone value far beyond the rest of its column are left out of training "
        f"and validation: {train.row_name} {shown}",
        stacklevel=4,
    )
    return train.take(np.flatnonzero(~in_train)), validation.take(np.flatnonzero(~in_validation))
