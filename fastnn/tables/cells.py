"""Reads a table of any kind as columns of NumPy's types, or of Python objects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.columns import ColumnFinder, columns_of_rows
from fastnn._utils.frames import Frame, as_array, as_frame
from fastnn._utils.text import name_key
from fastnn.tables._embedding import factorize

_LACKS = "the table lacks columns that the model was trained on:"


class Coded(NamedTuple):
    """A column as its distinct cells, and the place of each cell among them."""

    distinct: list[Any]
    places: NDArray[np.intp]


Cells: TypeAlias = NDArray[Any] | Coded


@dataclass(frozen=True)
class Table:
    """`cells` gives the column at a place, and `is_categorical` whether its type says so."""

    names: tuple[str, ...]
    rows: int
    cells: Callable[[int], Cells]
    is_categorical: Callable[[int], bool] = lambda place: False
    is_named: bool = True

    def places(self, names: Sequence[str], source_names: Sequence[str]) -> list[int]:
        """Where these columns are. Without names on one side, all `source_names` go by position."""
        finder = ColumnFinder(self.names)
        if self.is_named and (not are_places(source_names) or any(n in finder for n in names)):
            if not all(name in finder for name in names):
                # As in files, but one column cannot stand in for two that differ only in case.
                are_distinct = len(set(map(name_key, names))) == len(names)
                finder = ColumnFinder(self.names, name_key) if are_distinct else finder
            return finder.find_all(names, _LACKS)
        if len(self.names) != len(source_names):
            raise ValueError(
                f"X has {len(self.names)} columns, but the model was trained on {len(source_names)}"
            )
        return ColumnFinder(source_names).find_all(names, _LACKS)


def as_table(X: Any) -> Table:
    """A data frame, a mapping from name to column, a list of rows as mappings, or a matrix."""
    if isinstance(X, Table):
        return X
    if (frame := as_frame(X)) is not None:
        return _of_frame(frame)
    if isinstance(X, Mapping):
        return _of_columns(X)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return _of_columns(columns_of_rows(X))
    if hasattr(X, "tocsr"):
        raise TypeError("a table cannot be a sparse matrix: use X.toarray(), or fastnn.MLP")
    matrix = as_cells(X)
    if matrix.ndim != 2:
        raise ValueError(f"a table must have rows and columns, but its shape is {matrix.shape}")
    rows, width = matrix.shape
    return Table(names_by_place(width), rows, lambda place: matrix[:, place], is_named=False)


def are_places(names: Sequence[str]) -> bool:
    """Whether these are the names that the columns of a matrix get."""
    return tuple(names) == names_by_place(len(names))


def names_by_place(width: int) -> tuple[str, ...]:
    return tuple(f"x{place}" for place in range(width))


def as_cells(values: Any) -> NDArray[Any]:
    """An array. Lists keep their objects, which NumPy would turn into text of one width."""
    refuse_masked("the table", values)
    if isinstance(values, list | tuple):
        return np.array(values, object)
    return as_array(values)


def as_coded(cells: Cells) -> Coded:
    """Raises TypeError if a cell cannot be hashed."""
    if isinstance(cells, Coded):
        return cells
    if cells.dtype.kind in "mM":  # as a list, these could be bare integers
        distinct, places = np.unique(cells, return_inverse=True)
        return Coded(list(distinct), places)
    return Coded(*factorize(cells.tolist()))


def _of_frame(frame: Frame) -> Table:
    if hasattr(frame.native, "iloc"):
        return _of_pandas(frame)

    def is_categorical(place: int) -> bool:
        import narwhals.stable.v2 as nw

        return frame.narwhals[:, place].dtype in (nw.Categorical, nw.Enum)

    return Table(frame.names, frame.rows, frame.column, is_categorical)


def _of_pandas(frame: Frame) -> Table:
    """For the usual types, pandas is several times as quick when it is asked directly."""
    keys = list(frame.native.columns)

    def cells(place: int) -> Cells:
        series = frame.native[keys[place]]
        if isinstance(series.dtype, np.dtype):
            return np.asarray(series.to_numpy())
        if series.dtype.name not in ("str", "string", "category"):
            return frame.column(place)
        places, distinct = series.array.factorize()
        return Coded([None, *np.asarray(distinct, object).tolist()], places + 1)

    def is_categorical(place: int) -> bool:
        return bool(frame.native[keys[place]].dtype.name == "category")

    return Table(frame.names, frame.rows, cells, is_categorical)


def _of_columns(columns: Mapping[Any, Any]) -> Table:
    arrays = [as_cells(column) for column in columns.values()]
    lengths = {len(array) if array.ndim else None for array in arrays}
    if len(lengths) > 1 or None in lengths:
        raise ValueError("the table's columns must be sequences of one length")
    return Table(tuple(map(str, columns)), len(arrays[0]) if arrays else 0, arrays.__getitem__)
