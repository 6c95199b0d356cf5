"""What the perceptron and the graph share: reading examples and numbers."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.mlp.inputs import numeric_array


def finite_number(name: str, value: object) -> float:
    if not isinstance(value, float | Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def read_targets(y: Any, rows: int, width: int) -> NDArray[np.float64]:
    """`y` as a matrix. It may be a vector if there is one row or one column."""
    if rows == 0:
        raise ValueError("X has no rows")
    targets = np.ascontiguousarray(numeric_array("y", y), np.float64)
    if targets.shape != (rows, width) and not (
        targets.shape == (rows * width,) and 1 in (rows, width)
    ):
        raise ValueError(
            f"y must have the shape {(rows, width) if width > 1 else (rows,)}, a row for each of "
            f"X and a column for each output, not {targets.shape}"
        )
    return targets.reshape(rows, width)
