"""Reads data frames: pandas, Polars, Arrow and whatever else narwhals knows."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.columns import ColumnFinder

LACKS_COLUMNS = "lacks columns that the model was trained on:"

# Up to this many rows, converting cell by cell is quicker than asking for each column.
_FEW_ROWS = 16
# Columns are interleaved this many cells at a time, so that the rows being written stay cached.
_BLOCK_CELLS = 2**16


def as_frame(table: Any, what: str = "X") -> "Frame | None":
    """`table` if it is a data frame, or else None. Errors call it `what`."""
    kind = type(table)
    if not (hasattr(kind, "columns") or hasattr(kind, "schema")):
        return None
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_pandas_dataframe(table):  # narwhals takes longer to wrap it than to read
        return Frame(table, table.columns.tolist(), what)
    _refuse_repeats(getattr(table, "column_names", ()), what)
    wrapped = nw.from_native(table, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    elif not isinstance(wrapped, nw.DataFrame):
        if not hasattr(table, "__arrow_c_stream__"):
            return None
        wrapped = nw.from_arrow(table, backend="pyarrow")
    return Frame(wrapped.to_native(), wrapped.columns, what)


def as_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, but what is missing from a series of any library stays missing."""
    if type(values) is np.ndarray:
        return values
    if hasattr(getattr(values, "type", None), "index_type"):
        # Arrow's own conversion gives the nulls of a dictionary column one of its categories.
        values = _decoded(values)
    elif hasattr(values, "to_numpy") and not isinstance(getattr(values, "dtype", None), np.dtype):
        import narwhals.stable.v2 as nw

        series = nw.from_native(values, allow_series=True, pass_through=True)
        values = series.to_numpy() if isinstance(series, nw.Series) else values
    return np.asarray(values)


def _decoded(column: Any) -> Any:
    import pyarrow as pa

    kind = column.type.value_type
    if kind == pa.string_view():  # as Polars writes it, and Arrow cannot decode it
        kind = pa.large_string()
        column = column.cast(pa.dictionary(column.type.index_type, kind))
    return column.cast(kind)


class Frame:
    """A data frame. `names` are its columns' names as text, so 2020 and "2020" are one name."""

    def __init__(self, native: Any, names: Sequence[Any], what: str) -> None:
        self.native, self.what, self.rows = native, what, len(native)
        self.names = tuple(map(str, names))
        _refuse_repeats(self.names, what)

    @cached_property
    def narwhals(self) -> Any:
        import narwhals.stable.v2 as nw

        return nw.from_native(self.native, eager_only=True)

    def places(self, names: Sequence[str] | None, complaint: str) -> Sequence[int]:
        """Where these columns are, or all. Any that are missing are listed after `complaint`."""
        if names is None or tuple(names) == self.names:
            return range(len(self.names))
        return ColumnFinder(self.names).find_all(names, f"{self.what} {complaint}")

    def column(self, place: int) -> NDArray[Any]:
        """One column, of whatever type it has."""
        return as_array(self.narwhals.get_column(self._native_names[place]).to_native())

    def numbers(
        self,
        names: Sequence[str] | None = None,
        complaint: str = LACKS_COLUMNS,
    ) -> NDArray[Any]:
        """These columns, or all, as a matrix of the narrowest type that holds them all.

        A missing value becomes NaN. Anything else that is no number is refused by row and column.
        """
        places = self.places(names, complaint)
        matrix = self._whole_matrix(places)
        if matrix is not None:
            return matrix
        columns = [self._numeric_column(place) for place in places]
        dtype = np.result_type(np.uint8, *{column.dtype for column in columns})
        matrix = np.empty((self.rows, len(columns)), dtype)
        at_once = max(_BLOCK_CELLS // max(len(columns), 1), 512)
        for start in range(0, self.rows, at_once):
            for place, column in enumerate(columns):
                matrix[start : start + at_once, place] = column[start : start + at_once]
        return matrix

    @cached_property
    def _native_names(self) -> list[Any]:
        return list(self.narwhals.columns)

    def _whole_matrix(self, places: Sequence[int]) -> NDArray[Any] | None:
        """The library's own conversion, where that is right, and cheaper than each column's."""
        native, everything = self.native, isinstance(places, range)
        if not hasattr(native, "to_numpy"):
            return None
        is_pandas = hasattr(native, "iloc")
        if is_pandas and self.rows <= _FEW_ROWS:
            matrix: NDArray[Any] = native.to_numpy() if everything else native.to_numpy()[:, places]
            if matrix.dtype.kind in "biuf":
                return matrix
            if set(map(type, matrix.flat)) <= {bool, int, float}:
                return matrix.astype(np.float64)
        if not everything:
            native = (
                native.take(places, axis=1) if is_pandas else self.narwhals[:, places].to_native()
            )
        dtypes = set(native.dtypes)
        if is_pandas and all(isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes):
            return np.asarray(native.to_numpy(np.result_type(np.bool_, *dtypes)))
        if (
            not is_pandas
            and len(dtypes) == 1
            and (matrix := native.to_numpy()).dtype.kind in "biuf"
        ):
            return matrix
        return None

    def _numeric_column(self, place: int) -> NDArray[Any]:
        column = self.column(place)
        if column.dtype.kind in "biuf":
            return column
        missing = self.narwhals.get_column(self._native_names[place]).is_null().to_numpy()
        numbers = np.full(self.rows, np.nan)
        for row in np.flatnonzero(~missing).tolist():
            try:
                numbers[row] = float(column[row] if column.dtype == object else "")
            except (TypeError, ValueError, OverflowError):
                raise ValueError(
                    f"{self.what} must hold real numbers, but row {row} of its column "
                    f"{self.names[place]!r} holds {str(column[row])[:40]!r}"
                ) from None
        return numbers


def _refuse_repeats(names: Sequence[str], what: str) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"{count} columns of {what} are named {name!r}; rename all but one")
