"""Scores that both training and evaluation report."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def r_squared(
    true: NDArray[Any], predicted: NDArray[Any], weights: NDArray[Any] | None = None
) -> float:
    """The fraction of the variance explained, averaged over the columns if there are several.

    A constant column scores 1 if it is predicted exactly, and otherwise 0.
    """
    # The order of the sums, and so the last bit, would otherwise depend on the layout.
    true = np.ascontiguousarray(true, np.float64).reshape(len(true), -1)
    with np.errstate(over="ignore", invalid="ignore"):
        missed = np.average((true - predicted.reshape(true.shape)) ** 2, 0, weights)
    variance = np.average((true - np.average(true, 0, weights)) ** 2, 0, weights)
    unexplained = np.divide(missed, variance, out=(missed > 0) * 1.0, where=variance > 0)
    return float(1 - unexplained.mean())
