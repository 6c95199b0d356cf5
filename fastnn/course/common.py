"""What the perceptron and the graph share: reading examples, and surviving divergence."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.core.network import Network
from fastnn.inputs import numeric_array
from fastnn.training import DivergenceError


def new_reader(n_inputs: int) -> Network:
    """A network whose weights are never used. It lends its way of reading X, lock and generator."""
    return Network([n_inputs, 1], ["identity"], np.float64)


def finite_number(name: str, value: object) -> float:
    if not isinstance(value, float | Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def read_targets(y: ArrayLike, rows: int, width: int) -> NDArray[np.float64]:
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


def guarded_epoch(
    epoch: Callable[[], float], state: NDArray[Any], number: int, rate: float
) -> float:
    """Run an epoch that changes `state`, and undo it unless that and its result are finite."""
    last_finite, result = state.copy(), 0.0
    try:
        result = epoch()
    finally:  # after Ctrl-C too, the model must be usable
        diverged = not (math.isfinite(result) and np.isfinite(state).all())
        if diverged:
            np.copyto(state, last_finite)
    if diverged:
        raise DivergenceError.in_epoch(number, rate)
    return result
