"""The scaling that a fresh model sets itself, for data too far from unit scale to learn from.

Data that trains well as it is gets none. The limits come from default fits of small networks, whose
scores fall steeply beyond them. They apply to a sample of the rows, and disregard outliers.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core.kernels import all_finite
from fastnn.mlp.head import Head
from fastnn.mlp.losses import name_of
from fastnn.mlp.scaling import Scaling

Floats = NDArray[np.float64]

_LARGE_INPUT, _LARGE_TARGET = 100, 40  # as the typical magnitude of a column's non-zero values
_NARROW_INPUT, _NARROW_TARGET = 0.01, 0.2  # as a column's range
_DROWNED = 25  # a level this many times the deviation drowns it
_SMALLEST_IMAGE = 64
_FEW_ROWS = 1000  # one pass over fewer says little of the spread to come
_WILD_SHARE = 0.01  # of the rows, at each end


def for_inputs(X: Any, one_pass: bool) -> tuple[Scaling, NDArray[np.bool_]] | None:
    """A scaling for a matrix, dense or CSR, and the columns that are constant; or None.

    `one_pass` may be the start of a stream. If it is brief, only large values count in it. Values
    that are not finite are left for the engine to name.
    """
    if not isinstance(X, np.ndarray):
        return _for_sparse_inputs(X)
    sample, brief = _sample(X, 64), one_pass and len(X) < _FEW_ROWS
    low, high = sample.min(axis=0), sample.max(axis=0)
    if not -math.inf < low.min() <= high.max() < math.inf:
        return None
    spread = (high.astype(np.float64) - low)[high > low]
    is_bytes = len(low) >= _SMALLEST_IMAGE and low.min() >= 0 and high.max() <= 255
    if is_bytes and len(spread) and 2 * np.count_nonzero(spread > 8) > len(spread):
        return None  # pixels train well as they are
    is_narrow = not brief and 0 < spread.max(initial=0) < _NARROW_INPUT
    if not (is_narrow or _is_far(X, low, high, _LARGE_INPUT, brief)):
        return None
    return _standardize(X, one_pass) if np.isfinite([X.min(), X.max()]).all() else None


def for_targets(head: Head, y: NDArray[Any], one_pass: bool) -> Scaling | None:
    """For a matrix of a regression's finite targets."""
    if head.output in ("sigmoid", "tanh"):
        return None
    sample, brief = _sample(y, 64), one_pass and len(y) < _FEW_ROWS
    low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
    is_narrow = not brief and ((high > low) & (high - low < _NARROW_TARGET)).any()
    if not (is_narrow or _is_far(y, low, high, _LARGE_TARGET, brief)):
        return None
    if head.output == "identity":
        expects_outliers = name_of(head.loss) in ("huber", "quantile")
        return _standardize(y, one_pass, 0.2 if expects_outliers else _WILD_SHARE)[0]
    mean = np.abs(y, dtype=np.float64).mean(axis=0)  # a shift would move the outputs' floor
    return Scaling(0, np.where(mean > 0, mean, 1))


def _sample(values: NDArray[Any], rows: int) -> NDArray[Any]:
    return values[:: math.ceil(len(values) / rows)]


def _is_far(
    values: NDArray[Any], low: NDArray[Any], high: NDArray[Any], large: float, brief: bool
) -> bool:
    """Whether a column is large, or varies so little about its level that the level drowns it."""
    # Most data is cleared by its extremes, which saves a small fit a good part of its time.
    suspects = (high > large) | (low < -large) | (low > 1) | (high < -1)
    if not suspects.any():
        return False
    sizes = np.abs(_sample(values, 256)[:, suspects], dtype=np.float64)
    if not all_finite(sizes):
        return False
    logs = np.log(sizes, out=np.zeros_like(sizes), where=sizes > 0)
    counts = np.count_nonzero(sizes, axis=0)
    is_large = (logs.sum(axis=0) > counts * math.log(large)) & (counts >= min(len(sizes), 3))
    deviations = (sizes / sizes.max(axis=0).clip(1)).std(axis=0)
    is_drowned = (deviations > 1e-12) & (deviations < 1 / _DROWNED) & (len(sizes) >= 16)
    return bool(is_large.any() or (not brief and is_drowned.any()))


def _standardize(
    values: NDArray[Any], one_pass: bool, wild_share: float = _WILD_SHARE
) -> tuple[Scaling, NDArray[np.bool_]]:
    """Unlike `Scaling.standardize`, it leaves a constant column a scale for later fits to use."""
    whole, sample = Scaling.standardize(values), _sample(values, 1024).astype(np.float64)
    constant, ordered = np.isinf(whole.scale), np.sort(sample, axis=0)
    wild = math.ceil(wild_share * len(sample)) if len(sample) >= 16 else 0
    tamed = Scaling.standardize(np.clip(sample, ordered[wild], ordered[-1 - wild]))
    # Rare peaks of ordinary size over a quiet baseline are no outliers, and must not be magnified.
    tamed_scale = np.maximum(tamed.scale, 1)
    has_outliers = ~constant & (whole.scale > 3 * tamed_scale)
    offset = np.where(has_outliers, tamed.offset, whole.offset)
    scale = np.where(has_outliers, tamed_scale, whole.scale)
    if one_pass:
        scale = np.where(_drifts(sample), np.maximum(scale, np.abs(offset) / _DROWNED), scale)
    return Scaling(offset, np.where(constant, np.abs(offset).clip(1), scale)), constant


def _drifts(rows: Floats) -> NDArray[np.bool_]:
    """The columns in which each row is near the last, so that a stream will leave their range."""
    span = np.ptp(rows, axis=0)
    steps = np.abs(np.diff(rows, axis=0)).sum(axis=0)
    spreads = np.abs(rows - np.median(rows, axis=0)).sum(axis=0)
    drifts: NDArray[np.bool_] = (steps <= span) | (steps < spreads)
    return drifts


def _for_sparse_inputs(X: Any) -> tuple[Scaling, NDArray[np.bool_]] | None:
    """Centring would fill the matrix, so large columns are only divided by their typical value."""
    sizes, columns = X.data[: X.nnz], X.indices[: X.nnz]
    if not X.nnz or not 255 < max(float(sizes.max()), -float(sizes.min())) < math.inf:
        return None
    columns, sizes = columns[sizes != 0], np.abs(sizes[sizes != 0], dtype=np.float64)
    counts = np.bincount(columns, minlength=X.shape[1])
    typical = np.exp(np.bincount(columns, np.log(sizes), X.shape[1]) / counts.clip(1))
    is_large = (typical > 255) & (counts >= 3)
    if not is_large.any():
        return None
    # A column that is empty so far is likely to be like the others.
    scale = np.where(counts > 0, typical.clip(1), np.median(typical[counts > 0]).clip(1))
    return Scaling(0, scale), counts == 0
