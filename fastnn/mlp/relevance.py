"""A quick test, on a sample, of whether some columns say more about the targets than others do."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# These keep the test to a few milliseconds, however wide the data is.
_MOST_TESTED, _MOST_FITTED, _MOST_PARTNERS, _MOST_TARGETS = 64, 64, 16, 16
_FALSE_ALARMS = 0.01
# A column with less than this of its deviation left unexplained is explained.
_EXPLAINED = 0.1


def adds_to(candidates: Floats, others: NDArray[Any], y: NDArray[Any]) -> bool:
    """Whether a candidate correlates with what a linear fit on the `others` leaves of `y`.

    Each counts as a few waves over its range, and as its products with the others. A vector `y`
    holds the numbers of classes.
    """
    y = y[:, None] == np.unique(y)[:_MOST_TARGETS] if y.ndim == 1 else y[:, :_MOST_TARGETS]
    known = _standardized(_some(others, min(_MOST_FITTED, math.ceil(len(y) / 4))))
    errors = _unexplained(_standardized(y), known)
    tested = _standardized(_some(candidates, _MOST_TESTED))
    tested = tested[:, _unexplained(tested, known).any(axis=0)]
    if not (tested.size and errors.any()):
        return False
    angles = np.pi * (tested - tested.min(axis=0)) / np.ptp(tested, axis=0)
    waves = [np.cos(k * angles) for k in range(1, 7)]
    products = [tested * partner[:, None] for partner in _some(known, _MOST_PARTNERS).T]
    features = _unexplained(_standardized(np.hstack([tested, *waves, *products])), known)
    # Each sum is measured against its own terms, so that a few large errors prove nothing.
    scores = (features.T @ errors) ** 2 / ((features**2).T @ errors**2).clip(1e-300)
    return bool(scores.max() > 2 * math.log(scores.size / _FALSE_ALARMS))


def _some(columns: NDArray[Any], most: int) -> NDArray[Any]:
    return columns[:, :: max(math.ceil(columns.shape[1] / most), 1)]


def _standardized(columns: NDArray[Any]) -> Floats:
    centred = columns - columns.mean(axis=0, dtype=np.float64)
    centred /= np.abs(centred).max(axis=0).clip(1e-300)  # so that the squares stay in range
    return np.asarray(centred / centred.std(axis=0).clip(1e-9))


def _unexplained(columns: Floats, known: Floats) -> Floats:
    """What least squares leaves of standardised columns, or zeros if that is next to nothing."""
    rest = columns - known @ (np.linalg.pinv(known, 1e-6) @ columns)
    return np.asarray(rest * (rest.std(axis=0) > _EXPLAINED))
