"""The shift and scale that a model applies to its inputs or targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_masked, refuse_rows
from fastnn._utils.columns import ColumnFinder
from fastnn._utils.frames import as_frame
from fastnn._utils.pickling import public
from fastnn.mlp.inputs import by_name, numeric_array

_BLOCK_CELLS = 2**17
# An offset this many times its scale takes 10 of float32's 24 bits from the values around it.
_LARGE_OFFSET = 2**10


@public("fastnn")
@dataclass(frozen=True, eq=False, init=False)
class Scaling:
    """``scaled = (x - offset) / scale``, with one number for all columns or one for each.

    A column with an infinite scale is always 0, so a model ignores it. With `columns`, the numbers
    belong to these names, in whatever order a model or a data frame has them.
    """

    offset: NDArray[np.float64]
    scale: NDArray[np.float64]
    columns: tuple[str, ...] | None

    def __init__(
        self, offset: ArrayLike = 0.0, scale: ArrayLike = 1.0, columns: Iterable[str] | None = None
    ) -> None:
        names = None if columns is None else tuple(map(str, columns))
        for name, value in (("offset", offset), ("scale", scale)):
            refuse_masked(name, value)
            array = np.array(value, np.float64)
            allowed = np.isfinite(array) | ((array == np.inf) & (name == "scale"))
            if array.ndim > 1 or not allowed.all():
                raise ValueError(f"a scaling's {name} must be a finite number, or one per column")
            if array.ndim and (labelled := _names_of(value)):
                names = names or labelled
                array = array[ColumnFinder(labelled).find_all(names, f"{name} lacks the columns")]
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        object.__setattr__(self, "columns", names)
        if (np.abs(self.scale) < np.finfo(np.float64).tiny).any():
            raise ValueError("a scaling's scale must not be zero")
        if names and not (self._has_width(len(names)) and len(set(names)) == len(names)):
            raise ValueError("a scaling's columns must be one distinct name for each number")

    @classmethod
    def standardize(cls, X: Any) -> Self:
        """The scaling that gives each column of `X` mean 0 and deviation 1.

        A column that is constant, or constant but for rounding, gets an infinite scale: nothing can
        be learnt about it, so no later value of it should move a prediction.
        """
        if hasattr(X, "tocsr"):
            raise TypeError("centring would fill a sparse matrix: use Scaling(0, scale) instead")
        frame = as_frame(X)
        X = numeric_array("X", X) if frame is None else frame.numbers()
        names = None if frame is None else frame.names
        if X.ndim not in (1, 2) or len(X) == 0:
            raise ValueError(f"X must have one row per example, but its shape is {X.shape}")
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        if not (np.isfinite(low) & np.isfinite(high)).all():
            refuse_rows("X", np.isfinite(X), "holds NaN or infinity", names)
        mean, constant = X.mean(axis=0, dtype=np.float64), _is_constant(low, high)
        deviation = _deviation(X, mean, np.where(constant, 1, high - low))
        return cls(mean, np.where(constant, np.inf, deviation), names)

    @property
    def needs_float64(self) -> bool:
        """Whether float32 would blur or overflow the unscaled values."""
        offset, scale = np.broadcast_arrays(np.abs(self.offset), np.abs(self.scale))
        in_range = np.isinf(scale) | ((scale > 1e-30) & (scale < 1e30))
        return bool(((offset / _LARGE_OFFSET > scale) | (offset > 1e30) | ~in_range).any())

    @property
    def spread(self) -> NDArray[np.float64]:
        """What `undo` multiplies by: the scale, or 0 for a constant column."""
        return np.where(np.isinf(self.scale), 0, self.scale)

    def apply(self, x: Any) -> NDArray[np.float64]:
        return (self._read(x) - self.offset) / self.scale

    def undo(self, scaled: Any) -> NDArray[np.float64]:
        return self._read(scaled, is_result=True) * self.spread + self.offset

    def _read(self, x: Any, is_result: bool = False) -> NDArray[np.float64]:
        """A single column of results may have any name, such as "prediction"."""
        if type(x) is not np.ndarray:
            if (frame := as_frame(x)) is not None:
                is_counted = frame.names == tuple(map(str, range(len(frame.names))))
                is_unnamed = is_counted and set(frame.names).isdisjoint(self.columns or ())
                is_single = is_result and len(frame.names) == len(self.columns or ()) == 1
                x = frame.numbers(None if is_unnamed or is_single else self.columns)
            elif self.columns:
                x = by_name(x, self.columns, "x")
        return np.asarray(numeric_array("x", x), np.float64)

    def _for_columns(self, columns: Sequence[str] | None) -> Self:
        """The same scaling for its columns in another order."""
        if self.columns is None or columns is None or self.columns == tuple(columns):
            return self
        places = ColumnFinder(self.columns).find_all(columns, "the scaling lacks the columns")
        offset, scale = (part[places] if part.ndim else part for part in (self.offset, self.scale))
        return type(self)(offset, scale, columns)

    def _has_width(self, width: int) -> bool:
        return all(part.ndim == 0 or len(part) == width for part in (self.offset, self.scale))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Scaling)
            and np.array_equal(self.offset, other.offset)
            and np.array_equal(self.scale, other.scale)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.offset, self.scale, self.columns)


def fitted_to(
    name: str, scaling: object, width: int, columns: Sequence[str] | None
) -> Scaling | None:
    """`scaling` checked against a model's width, and in the order of its `columns`."""
    if scaling is None:
        return None
    if not isinstance(scaling, Scaling):
        raise TypeError(f"{name} must be a fastnn.Scaling or None")
    ordered = scaling._for_columns(columns)
    if not ordered._has_width(width) or len(ordered.columns or range(width)) != width:
        raise ValueError(f"{name} must have one number, or {width}: one per column")
    return ordered


def _names_of(values: Any) -> tuple[str, ...] | None:
    """The names of a pandas Series such as `frame.mean()`, unless it merely counts its entries."""
    names = list(values.keys()) if hasattr(values, "keys") else []
    return None if names == list(range(len(names))) else tuple(map(str, names))


def _is_constant(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether the columns with these extremes differ by no more than arithmetic's rounding."""
    size, spread = np.maximum(np.abs(low), np.abs(high)), high - low

    def have_bits(bits: int) -> NDArray[np.bool_]:
        mantissas = np.ldexp(np.frexp([low, high])[0], bits)
        return np.asarray((mantissas == np.round(mantissas)).all(axis=0))

    in_float64 = spread <= 2.0**-44 * size
    in_float32 = have_bits(24) & (spread < 1) & (spread <= 2.0**-21 * size)
    # A difference that should be 0 leaves a few multiples of its terms' last bit.
    around_zero = have_bits(8) & (size < 1e-6)
    return np.asarray(in_float64 | in_float32 | around_zero)


def _deviation(X: NDArray[Any], mean: NDArray[Any], unit: NDArray[Any]) -> NDArray[np.float64]:
    """A block of rows at a time, and in a `unit` in which the squares cannot overflow."""
    squares, rows = np.zeros(X.shape[1:]), max(_BLOCK_CELLS // max(X[0].size, 1), 1)
    for start in range(0, len(X), rows):
        block = (X[start : start + rows] - np.asarray([mean], np.float64)) / unit
        squares += np.einsum("i...,i...->...", block, block)
    return np.asarray(np.sqrt(squares / len(X)) * unit)
