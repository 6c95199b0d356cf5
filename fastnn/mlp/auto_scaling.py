"""The scaling that a fresh model sets itself, for data too far from unit scale to learn from.

Data that trains well as it is gets none. The limits come from default fits of small networks, whose
scores fall steeply beyond them. They apply to a sample of the rows, and disregard outliers.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.counters import are_whole
from fastnn.core.kernels import all_finite
from fastnn.mlp import wild
from fastnn.mlp.head import Head
from fastnn.mlp.losses import name_of
from fastnn.mlp.relevance import adds_to
from fastnn.mlp.scaling import Scaling

Floats = NDArray[np.float64]

_LARGE_INPUT, _LARGE_TARGET = 100, 40  # as the typical magnitude of a column's non-zero values
_NARROW_INPUT, _NARROW_TARGET = 0.01, 0.2  # as a column's range
_NARROW_COLUMN = 0.03  # the same beside wider ones, which leave it less of a chance
_DROWNED = 25  # a level this many times the deviation drowns it
_HIGH_LEVEL = 16  # an input that keeps to a level above this swamps the biases
_SMALLEST_IMAGE = 64
_BOUNDED_OUTPUTS = {"sigmoid": (0, 1), "tanh": (-1, 1)}
_WIDEST_CENTRED = 4096  # any offset makes the engine fill a sparse row
_FEW_ROWS = 1000  # one pass over fewer says little of the spread to come
_RARE_PEAKS = 1000  # as their height, times how far they stand above the root mean square
# The share of the rows, at each end, that does not decide a scale; and under a loss for outliers.
_TAIL, _ROBUST_TAIL = 0.01, 0.2


def for_inputs(X: Any, y: NDArray[Any], one_pass: bool) -> tuple[Scaling, NDArray[np.bool_]] | None:
    """A scaling for a matrix, dense or CSR, and the columns that are constant; or None.

    `y` is as `Head.encode` gives it. `one_pass` may be the start of a stream. If it is brief, a
    narrow range proves nothing. Values that are not finite are left for the engine to name.
    """
    if not isinstance(X, np.ndarray):
        return _for_sparse_inputs(X, y, one_pass)
    sample, brief = _sample(X, 64), one_pass and len(X) < _FEW_ROWS
    low, high = sample.min(axis=0), sample.max(axis=0)
    if not -math.inf < low.min() <= high.max() < math.inf:
        return None
    if _are_pixels(sample, low, high):
        return None  # they train well as they are
    is_narrow = not brief and 0 < (high.astype(np.float64) - low).max() < _NARROW_INPUT
    is_far = is_narrow or _is_far(X, low, high, _LARGE_INPUT, brief, _HIGH_LEVEL)
    if not (is_far or _hides_signal(X, y, low, high, brief)):
        return None
    if not np.isfinite([X.min(), X.max()]).all():
        return None
    return _standardize(X, _without_tails(_without_far_values(X), _TAIL), one_pass)


def for_targets(head: Head, y: NDArray[Any], one_pass: bool) -> Scaling | None:
    """For a matrix of a regression's finite targets."""
    if head.output in _BOUNDED_OUTPUTS:
        return _into_range(y, *_BOUNDED_OUTPUTS[head.output])
    sample, brief = _sample(y, 64), one_pass and len(y) < _FEW_ROWS
    low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
    is_narrow = not brief and ((high > low) & (high - low < _NARROW_TARGET)).any()
    if head.loss == "squared_error" and head.output == "identity" and _has_rare_peaks(y):
        return _standardize(y, y[~wild.wild_rows(y)], one_pass)[0]
    if not (is_narrow or _is_far(y, low, high, _LARGE_TARGET, brief)):
        return None
    if head.output == "identity":
        tail = _ROBUST_TAIL if name_of(head.loss) in ("huber", "quantile") else _TAIL
        return _standardize(y, _without_tails(y, tail), one_pass)[0]
    mean = np.abs(y, dtype=np.float64).mean(axis=0)  # a shift would move the outputs' floor
    return Scaling(0, np.where(mean > 0, mean, 1))


def _into_range(y: NDArray[Any], bottom: float, top: float) -> Scaling | None:
    """Brings targets that the outputs cannot get near into the middle of their range."""
    if y.min() >= bottom - 1 and y.max() <= top + 1:
        return None
    if not (is_wild := wild.wild_rows(y)).all():
        y = y[~is_wild]
    # Noise strays a little beyond the range. Other units go far, if only in a few of the rows.
    sample = _sample(y, 1024).astype(np.float64)
    if np.abs(sample - sample.clip(bottom, top)).mean(axis=0).max() <= 0.5:
        return None
    low, high = y.min(axis=0).astype(np.float64), y.max(axis=0).astype(np.float64)
    scale = np.where(high > low, high - low, 1) / (0.8 * (top - bottom))
    return Scaling((low + high) / 2 - scale * (bottom + top) / 2, scale)


def _sample(values: NDArray[Any], rows: int) -> NDArray[Any]:
    return values[:: math.ceil(len(values) / rows)]


def _are_pixels(sample: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> bool:
    """Whether these are many whole numbers up to 255, most of which vary and come near black."""
    if len(low) < _SMALLEST_IMAGE or low.min() < 0 or not 8 < (white := high.max()) <= 255:
        return False
    uses_range = (high - low > 8) & (low <= white / 4)
    return bool(2 * uses_range.sum() > np.count_nonzero(high > low)) and are_whole(sample)


def _is_far(
    values: NDArray[Any],
    low: NDArray[Any],
    high: NDArray[Any],
    large: float,
    brief: bool,
    high_level: float = math.inf,
) -> bool:
    """Whether a column is large, keeps to a high level, or is drowned by a level above 1."""
    # Most data is cleared by its extremes, which saves a small fit a good part of its time.
    suspects = (high > large) | (low < -large) | (low > 1) | (high < -1)
    if not suspects.any():
        return False
    sample = _sample(values, 256)[:, suspects].astype(np.float64)
    if not all_finite(sample):
        return False
    sizes = np.abs(sample)
    logs = np.log(sizes, out=np.zeros_like(sizes), where=sizes > 0)
    counts = np.count_nonzero(sizes, axis=0)
    is_large = (logs.sum(axis=0) > counts * math.log(large)) & (counts >= min(len(sizes), 3))
    is_high = np.abs((sample / len(sample)).sum(axis=0)) > high_level
    is_high = is_high.any() and (_variation(sample[:, is_high]) < 1 / 2).any()
    return bool(is_large.any() or is_high or _are_drowned(sample, brief).any())


def _variation(sample: NDArray[Any]) -> Floats:
    """Each column's deviation as a share of its level, or infinity if the rows are too few."""
    if len(sample) < 16:
        return np.full(sample.shape[1], np.inf)
    values = sample / np.abs(sample, dtype=np.float64).max(axis=0).clip(1e-300)
    return np.asarray(values.std(axis=0) / np.abs(values.mean(axis=0)).clip(1e-300))


def _are_drowned(sample: NDArray[Any], brief: bool) -> NDArray[np.bool_]:
    """The columns that vary little about their level. One that drifts may yet vary more."""
    variation = _variation(sample)
    drowned = (variation > 1e-12) & (variation < 1 / _DROWNED)
    return drowned & ~_drifts(sample.astype(np.float64)) if brief and drowned.any() else drowned


def _hides_signal(
    X: NDArray[Any], y: NDArray[Any], low: NDArray[Any], high: NDArray[Any], brief: bool
) -> bool:
    """Whether narrow or drowned columns say something about y that the others do not."""
    narrowest, spread = 0 if brief else _NARROW_COLUMN, high.astype(np.float64) - low
    # A drowned column spans less than half of its level.
    if not ((spread > 0) & (spread < np.maximum(narrowest, np.abs(low / 2)))).any():
        return False
    sample = _sample(X, 512)
    spans = sample.max(axis=0).astype(np.float64) - sample.min(axis=0)
    if not np.isfinite(spans).all():
        return False
    is_narrow = (spans > 0) & ((spans < narrowest) | _are_drowned(sample, brief))
    if not is_narrow.any():
        return False
    narrow = sample[:, is_narrow].astype(np.float64)
    # Not the edge of an image or the foot of a peak, which barely ever leave their baseline.
    is_lively = np.ptp(np.quantile(narrow, [0.05, 0.95], axis=0), axis=0) > spans[is_narrow] / 10
    is_lively &= np.isfinite(Scaling.standardize(narrow).scale)
    others = sample[:, (spans > 0) & ~is_narrow]
    return bool(is_lively.any()) and adds_to(narrow[:, is_lively], others, _sample(y, 512))


def _has_rare_peaks(y: NDArray[Any]) -> bool:
    """Whether a few large values, which a sample would miss, hold most of the squared error."""
    if max(float(y.max()), -float(y.min())) <= _LARGE_TARGET:
        return False
    return bool(_are_peaked(y).any() and _are_peaked(y[~wild.wild_rows(y)]).any())


def _are_peaked(y: NDArray[Any]) -> NDArray[np.bool_]:
    sizes = np.abs(y, dtype=np.float64)
    unit = sizes.max(axis=0).clip(1)  # in which the powers cannot overflow
    squares = np.square(sizes / unit)
    mean_square = squares.mean(axis=0).clip(1e-300)
    height = np.sqrt(np.square(squares).mean(axis=0) / mean_square)
    rarity = height / np.sqrt(mean_square)
    return np.asarray(
        (height * unit > _LARGE_TARGET) & (rarity > 3) & (height * rarity > _RARE_PEAKS / unit)
    )


def _without_far_values(X: NDArray[Any]) -> Floats:
    """A sample of the rows. A network copes with a large code, but not with a flattened column."""
    sample = _sample(X, 1024).astype(np.float64)
    for column, (low, high) in wild.search(sample).usual.items():
        values = sample[:, column]
        is_usual = (low <= values) & (values <= high)
        values[~is_usual] = values[is_usual].mean()
    return sample


def _without_tails(values: NDArray[Any], share: float) -> Floats:
    sample = _sample(values, 1024).astype(np.float64)
    ordered, tail = np.sort(sample, axis=0), math.ceil(share * len(sample)) * (len(sample) >= 16)
    return np.asarray(np.clip(sample, ordered[tail], ordered[-1 - tail]))


def _standardize(
    values: NDArray[Any], usual: NDArray[Any], one_pass: bool
) -> tuple[Scaling, NDArray[np.bool_]]:
    """By all the values or, in a column that outliers would flatten, by the `usual` rows.

    Unlike `Scaling.standardize`, it leaves a constant column a scale for later fits to use.
    """
    whole, tamed = Scaling.standardize(values), Scaling.standardize(usual)
    constant = np.isinf(whole.scale)
    # Rare peaks of ordinary size over a quiet baseline are no outliers, and must not be magnified.
    tamed_scale = np.maximum(tamed.scale, 1)
    has_outliers = ~constant & (whole.scale > 3 * tamed_scale)
    offset = np.where(has_outliers, tamed.offset, whole.offset)
    scale = np.where(has_outliers, tamed_scale, whole.scale)
    if one_pass:
        drifts = _drifts(_sample(values, 1024).astype(np.float64))
        scale = np.where(drifts, np.maximum(scale, np.abs(offset) / _DROWNED), scale)
    return Scaling(offset, np.where(constant, np.abs(offset).clip(1), scale)), constant


def _drifts(rows: Floats) -> NDArray[np.bool_]:
    """The columns in which each row is near the last, so that a stream will leave their range."""
    span = np.ptp(rows, axis=0)
    steps = np.abs(np.diff(rows, axis=0)).sum(axis=0)
    spreads = np.abs(rows - np.median(rows, axis=0)).sum(axis=0)
    drifts: NDArray[np.bool_] = (steps <= span) | (steps < spreads)
    return drifts


def _for_sparse_inputs(
    X: Any, y: NDArray[Any], one_pass: bool
) -> tuple[Scaling, NDArray[np.bool_]] | None:
    """Centring costs the speed of sparse rows, so columns are divided by their typical value."""
    values, columns = X.data[: X.nnz], X.indices[: X.nnz]
    rows, width = X.shape
    brief = one_pass and rows < _FEW_ROWS
    largest = max(float(values.max()), -float(values.min())) if X.nnz else 0
    if not largest < math.inf:
        return None
    is_tiny = not brief and 0 < largest < _NARROW_INPUT
    levelled = _levelled_columns(X, y, brief) if width <= _WIDEST_CENTRED else []
    if not (is_tiny or levelled or largest > 255):
        return None
    columns, sizes = columns[values != 0], np.abs(values[values != 0], dtype=np.float64)
    counts = np.bincount(columns, minlength=width)
    typical = np.exp(np.bincount(columns, np.log(sizes), width) / counts.clip(1))
    if not (is_tiny or levelled or ((typical > 255) & (counts >= 3)).any()):
        return None
    usual = np.median(typical[counts > 0])
    # A column that is empty so far is likely to be like the others.
    scale = np.where(counts > 0, typical, usual).clip(usual if is_tiny else 1)
    offset = np.zeros(width)
    # Dividing leaves nothing of a column such as years, whose level drowns it.
    if levelled:
        dense = X[:, levelled].toarray()
        own = _standardize(dense, dense, one_pass)[0]
        # A constant is only divided, which keeps the rows sparse.
        is_centred = np.abs(own.offset) > 2 * own.scale
        places = np.array(levelled)[is_centred]
        offset[places], scale[places] = own.offset[is_centred], own.scale[is_centred]
    return Scaling(offset if offset.any() else 0, scale), counts == 0


def _levelled_columns(X: Any, y: NDArray[Any], brief: bool) -> list[int]:
    """The full columns that keep to a level, if that would get a dense matrix scaled."""
    if np.diff(X.indptr).min() == 0:
        return []
    sample = X[:: math.ceil(X.shape[0] / 512)]
    full = np.flatnonzero(np.bincount(sample.indices) >= sample.shape[0])
    if not len(full):
        return []
    dense = sample[:, full].toarray()
    low, high = dense.min(axis=0), dense.max(axis=0)
    # The count of a common word is high but not level, and is no reason to fill the rows.
    is_level = _variation(dense) < 1 / 5
    is_far = _is_far(dense[:, is_level], low[is_level], high[is_level], 255, brief, _HIGH_LEVEL)
    if is_far or (is_level.any() and _hides_signal(dense, _sample(y, 512), low, high, brief)):
        return list(full[is_level])
    return []
