"""Checks of settings and of rows, with messages that name them."""

import math
import sys
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fastnn.limits import MAX_THREADS

# Built once, with the plain types first: an abstract class is slow to ask.
_WHOLE, _REAL = (int, Integral), (float, int, Real)


def whole_number(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    if not isinstance(value, _WHOLE) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")
    return int(value)


def thread_limit(n_threads: object) -> int | None:
    return None if n_threads is None else whole_number("n_threads", n_threads, most=MAX_THREADS)


def non_negative(name: str, value: object, below: float = math.inf) -> float:
    if not isinstance(value, _REAL) or not 0 <= float(value) < below:
        bound = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be a number, at least 0 and {bound}, not {value!r}")
    return float(value)


def dropout_rates(dropout: object, layers: int) -> list[float] | None:
    """One rate per hidden layer, or None if nothing is dropped."""
    if isinstance(dropout, str) or not isinstance(dropout, Iterable):
        if non_negative("dropout", dropout, below=1) and not layers:
            raise ValueError("dropout acts on hidden layers, and this network has none")
        rates = [non_negative("dropout", dropout, below=1)] * layers
    else:
        rates = [non_negative("dropout", rate, below=1) for rate in dropout]
    if len(rates) != layers:
        raise ValueError(f"dropout must be one rate, or one for each of {layers} hidden layers")
    return rates if any(rates) else None


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def refuse_rows(
    name: str, good: NDArray[np.bool_], complaint: str, columns: Sequence[str] | None = None
) -> None:
    """Name the first row that is not all `good` and, given their names, its column."""
    if not good.all():
        row, *column = np.unravel_index(good.argmin(), good.shape)
        where = f", in the column {columns[int(column[0])]!r}" if columns and column else ""
        raise ValueError(f"row {row} of {name} {complaint}{where}")


def refuse_masked(name: str, values: object) -> None:
    """NumPy's conversions drop a mask, and expose whatever lies under it."""
    if type(values) is np.ndarray:
        return
    # No masked array exists until this has been imported, which another thread may be doing now.
    masked: Any = sys.modules.get("numpy.ma")
    if not hasattr(masked, "is_masked"):
        return
    is_list = isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray)
    for part in cast(Iterable[object], values) if is_list else [values]:
        if isinstance(part, masked.MaskedArray) and masked.is_masked(part):
            raise ValueError(f"{name} has masked values: fill them in, or leave their rows out")


def are_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where an array of floats or objects holds None, NaN, NaT or pandas' NA."""
    if values.dtype.kind == "f":
        return np.asarray(np.isnan(values))
    cells = [
        _is_null(cell) or (isinstance(cell, (float, np.generic)) and cell != cell)
        for cell in values.flat
    ]
    return np.array(cells, bool).reshape(values.shape)


def _is_null(value: object) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def refuse_non_labels(values: Iterable[object]) -> None:
    """Name the first row of y that is missing, or is some object such as an interval."""
    for row, value in enumerate(values):
        if isinstance(value, (str, np.bool_, *_REAL)):
            continue
        if _is_null(value):
            raise ValueError(f"row {row} of y is missing")
        raise ValueError(
            f"row {row} of y holds {value!r:.60}, but labels must be numbers, booleans or text: "
            "convert them, as with y.astype(str)"
        )
