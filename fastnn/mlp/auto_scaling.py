"""The scaling that a fresh model sets itself, for data too far from unit scale to learn from.

Data that trains well as it is gets none. The limits come from default fits of small networks, whose
scores fall steeply beyond them.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.mlp.head import Head
from fastnn.mlp.losses import Huber
from fastnn.mlp.scaling import Scaling

_LARGE_INPUT, _LARGE_TARGET = 100, 50  # as a column's mean magnitude
_NARROW_INPUT, _NARROW_TARGET = 0.01, 0.2  # as a column's range
_SMALLEST_IMAGE = 64


def for_inputs(X: Any, more_to_come: bool) -> Scaling | None:
    """For a matrix, dense or CSR. Values that are not finite are left for the engine to name."""
    with np.errstate(all="ignore"):
        scaling = _for_dense_inputs(X) if isinstance(X, np.ndarray) else _for_sparse_inputs(X)
    if scaling is None or not more_to_come:
        return scaling
    # A column that is constant so far may yet vary, and must then be learnt.
    scale = np.where(np.isinf(scaling.scale), np.maximum(np.abs(scaling.offset), 1), scaling.scale)
    return Scaling(scaling.offset, scale)


def _for_dense_inputs(X: NDArray[Any]) -> Scaling | None:
    sample = _sample(X)
    low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
    if X.shape[1] >= _SMALLEST_IMAGE and low.min() == 0 and 0.5 < high.max() <= 255:
        return None  # pixels train well, even as bytes
    spread = (high - low)[high > low]
    mostly_narrow = 2 * np.count_nonzero(spread < _NARROW_INPUT) >= max(len(spread), 1)
    if mostly_narrow or _is_far(sample, low, high, _LARGE_INPUT):
        return _standardized(X)
    return None


def for_targets(head: Head, y: NDArray[Any]) -> Head:
    """A regression's head, with a scaling if this matrix of finite targets needs one."""
    if head.loss == "poisson":  # The outputs are exponentials, which can be scaled but not shifted.
        mean = y.mean(axis=0, dtype=np.float64)
        is_far = ((mean > 2 * _LARGE_TARGET) | ((mean > 0) & (mean < 0.05))).any()
        return head.with_scaling(Scaling(0, np.where(mean > 0, mean, 1))) if is_far else head
    if head.loss != "squared_error":  # The other losses resist outliers, and so must their scaling.
        y = _without_outliers(y)
    low, high = y.min(axis=0).astype(np.float64), y.max(axis=0).astype(np.float64)
    is_narrow = ((high > low) & (high - low < _NARROW_TARGET)).any()
    scaling = (
        _standardized(y) if is_narrow or _is_far(_sample(y), low, high, _LARGE_TARGET) else None
    )
    if scaling is not None and isinstance(head.loss, Huber):  # Its delta was meant in y's units.
        scale = max(scaling.scale[np.isfinite(scaling.scale)], default=1.0)
        head, scaling = (
            replace(head, loss=Huber(head.loss.delta / scale)),
            Scaling(scaling.offset, scale),
        )
    return head.with_scaling(scaling)


def _without_outliers(y: NDArray[Any]) -> NDArray[np.float64]:
    """A sample of the rows, with each value held within Tukey's fences."""
    sample = _sample(y, 4096).astype(np.float64)
    low, high = np.quantile(sample, [0.25, 0.75], axis=0)
    reach = np.where(high > low, 1.5 * (high - low), np.inf)
    return np.clip(sample, low - reach, high + reach)


def _for_sparse_inputs(X: Any) -> Scaling | None:
    """Centring would fill the matrix, so each column is only divided by its mean stored value."""
    values, columns = X.data[: X.nnz], X.indices[: X.nnz]
    if not X.nnz or np.abs(_sample(values, 4096), dtype=np.float64).mean() <= 255:
        return None
    totals = np.bincount(columns, np.abs(values, dtype=np.float64), X.shape[1])
    scale = np.where(totals > 0, totals / np.bincount(columns, minlength=X.shape[1]), np.inf)
    return Scaling(0, scale) if np.isfinite(totals).all() else None


def _sample(values: NDArray[Any], rows: int = 64) -> NDArray[Any]:
    return values[:: math.ceil(len(values) / rows)]


def _is_far(sample: NDArray[Any], low: NDArray[Any], high: NDArray[Any], large: float) -> bool:
    """Whether a column is large, or varies so little about its level that the level drowns it."""
    if max(high.max(), -low.min()) <= 2:
        return False
    size = np.abs(sample, dtype=np.float64).mean(axis=0)
    drowned = (size > 2) & (high > low) & (sample.std(axis=0, dtype=np.float64) < size / 15)
    return bool(((size > large) | drowned).any())


def _standardized(values: NDArray[Any]) -> Scaling | None:
    """None for so few rows that their spread says nothing of the rows to come."""
    if len(values) < 8 or not np.isfinite([values.min(), values.max()]).all():
        return None
    return Scaling.standardize(values)
