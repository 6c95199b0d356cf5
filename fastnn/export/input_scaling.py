"""A model's input scaling as constants that keep its precision without float64."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn.mlp.scaling import Scaling


class ScalingTerms(NamedTuple):
    """``scaled = (x - offset - remainder) * factor``. An ignored column has only zeros."""

    offset: NDArray[Any]
    remainder: NDArray[Any]  # what rounding took from the offset, which matters for a year, say
    factor: NDArray[Any]


def scaling_terms(scaling: Scaling, dtype: DTypeLike) -> ScalingTerms:
    offset, factor = np.broadcast_arrays(scaling.offset, 1 / scaling.scale)
    offset = np.where(factor == 0, 0, offset)
    rounded = offset.astype(dtype)
    return ScalingTerms(rounded, np.asarray(offset - rounded, dtype), factor.astype(dtype))
