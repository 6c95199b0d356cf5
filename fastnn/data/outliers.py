"""Wild values, such as -999999 for "unknown": one of them would flatten its column's scaling."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A value is wild if the gap before it is this many times the range of all that lie nearer.
_GAP = 30
# At most this share of a column is wild, at either end.
_TAIL = 0.05
_FEWEST_ROWS = 10
_SAMPLED_ROWS = 200


def tamed(X: NDArray[Any]) -> NDArray[Any]:
    """`X` with each wild value moved to just beyond the rest of its column; `X` itself if none."""
    if len(X) < _FEWEST_ROWS or X.dtype.itemsize == 1:
        return X
    low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    sample = X[:: math.ceil(len(X) / _SAMPLED_ROWS)].astype(np.float64)
    middle = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    result = X
    for column in np.flatnonzero(high - low > _GAP * middle):
        values = np.sort(X[:, column]).astype(np.float64)
        floor, ceiling = -_fence(-values[::-1]), _fence(values)
        if floor > low[column] or ceiling < high[column]:
            result = X.astype(np.result_type(X, np.float32)) if result is X else result
            result[:, column] = X[:, column].astype(np.float64).clip(floor, ceiling)
    return result


def _fence(ascending: NDArray[np.float64]) -> float:
    """Where the wild values at the upper end are moved to, or infinity if there are none."""
    n_tail = max(1, int(_TAIL * len(ascending)))
    tail = ascending[-n_tail - 1 :]
    ranges = tail[:-1] - ascending[n_tail]
    gaps = np.flatnonzero((ranges > 0) & (np.diff(tail) > _GAP * ranges))
    return float(tail[gaps[0]] + ranges[gaps[0]] / 2) if len(gaps) else math.inf
