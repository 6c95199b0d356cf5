"""What a network's inputs mean: their names, and the scaling that every call applies."""

from collections.abc import Iterable
from typing import Self

from numpy.typing import DTypeLike

from fastnn.core.inputs import Reader
from fastnn.mlp.scaling import Scaling, fitted_to


class Features:
    """It never changes. The scaling is always in the order of `columns`.

    Until `fixed_columns` are set, by the user or by a fit, a scaling's own names stand in for them.
    """

    def __init__(
        self,
        width: int,
        dtype: DTypeLike,
        fixed_columns: tuple[str, ...] | None = None,
        scaling: Scaling | None = None,
    ) -> None:
        self.fixed_columns = fixed_columns
        self.scaling = scaling = fitted_to("input_scaling", scaling, width, fixed_columns)
        self.columns = fixed_columns or (None if scaling is None else scaling.columns)
        numbers = () if scaling is None else (scaling.offset, scaling.scale)
        self.reader = Reader(width, dtype, *numbers)

    def with_scaling(self, scaling: Scaling | None) -> Self:
        if scaling is self.scaling:
            return self
        return type(self)(self.reader.width, self.reader.dtype, self.fixed_columns, scaling)

    def with_columns(self, columns: tuple[str, ...] | None) -> Self:
        if columns == self.fixed_columns:
            return self
        return type(self)(self.reader.width, self.reader.dtype, columns, self.scaling)

    def renamed(self, columns: tuple[str, ...] | None) -> Self:
        """With other names for the same inputs. Only a scaling that has yet to meet a model's
        names follows its own, if they are these in another order."""
        scaling = self.scaling
        if scaling and (self.fixed_columns or set(scaling.columns or ()) != set(columns or ())):
            scaling = Scaling(scaling.offset, scaling.scale)
        return type(self)(self.reader.width, self.reader.dtype, columns, scaling)


def distinct_names(what: str, names: Iterable[str] | None, count: int) -> tuple[str, ...] | None:
    columns = None if names is None else tuple(names)
    if columns is not None and not (
        all(isinstance(name, str) for name in columns)
        and len(columns) == len(set(columns)) == count
    ):
        raise ValueError(f"{what} must be {count} distinct strings")
    return columns
