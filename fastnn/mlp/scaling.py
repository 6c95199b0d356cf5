"""The shift and scale that a model applies to its inputs or targets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_rows
from fastnn._utils.pickling import public
from fastnn.mlp.inputs import numeric_array


@public("fastnn")
@dataclass(frozen=True, eq=False, init=False)
class Scaling:
    """``scaled = (x - offset) / scale``, with one number for all columns or one for each."""

    offset: NDArray[np.float64]
    scale: NDArray[np.float64]

    def __init__(self, offset: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> None:
        for name, value in (("offset", offset), ("scale", scale)):
            array = np.array(value, np.float64)
            if array.ndim > 1 or not np.isfinite(array).all():
                raise ValueError(f"a scaling's {name} must be a finite number, or one per column")
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if (np.abs(self.scale) < np.finfo(np.float64).tiny).any():
            raise ValueError("a scaling's scale must not be zero")

    @classmethod
    def standardize(cls, X: ArrayLike) -> Self:
        """The scaling that gives each column of `X` mean 0 and, unless constant, deviation 1."""
        if hasattr(X, "tocsr"):
            raise TypeError("centring would fill a sparse matrix: use Scaling(0, scale) instead")
        X = numeric_array("X", X)
        if X.ndim not in (1, 2) or len(X) == 0:
            raise ValueError(f"X must have one row per example, but its shape is {X.shape}")
        refuse_rows("X", np.isfinite(X), "holds NaN or infinity")
        mean, deviation = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
        # Rounding leaves a constant column a tiny deviation, which must not be blown up.
        return cls(mean, np.where(X.min(axis=0) == X.max(axis=0), 1.0, deviation))

    def apply(self, x: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(x, np.float64) - self.offset) / self.scale

    def undo(self, scaled: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(scaled, np.float64) * self.scale + self.offset

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Scaling)
            and np.array_equal(self.offset, other.offset)
            and np.array_equal(self.scale, other.scale)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.offset, self.scale)


def check_scaling(name: str, scaling: object, width: int) -> Scaling | None:
    if scaling is None:
        return None
    if not isinstance(scaling, Scaling):
        raise TypeError(f"{name} must be a fastnn.Scaling or None")
    if any(part.ndim and len(part) != width for part in (scaling.offset, scaling.scale)):
        raise ValueError(f"{name} must have one number, or {width}: one per column")
    return scaling
