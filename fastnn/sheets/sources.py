"""One way in for every kind of table: CSV, Parquet, workbooks and data frames."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fastnn._utils.columns import columns_of_rows
from fastnn._utils.errors import DataError, naming
from fastnn._utils.frames import as_frame
from fastnn.sheets.extra_rows import refuse_extra_rows
from fastnn.sheets.kinds import spelled, typed
from fastnn.sheets.places import input_places
from fastnn.sheets.sheet import Sheet, name_key
from fastnn.sheets.text_file import read_text_file
from fastnn.sheets.workbook import read_workbook, spell

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}


def open_sheet(
    source: Any,
    *,
    header: bool | None = None,
    sheet: str | None = None,
    expected: Collection[str] = (),
    as_text: Callable[[str], bool] = lambda name: True,
    keep_empty: bool = False,
) -> Sheet:
    """Read a file, or wrap a data frame, a dict of columns or a list of dicts.

    Parameters
    ----------
    header : bool, optional
        Whether the first row names the columns. By default, its cells decide.
    sheet : str, optional
        Which of a workbook's sheets to read.
    expected : collection of str
        Names that make the first row a header, whatever they look like.
    as_text : function
        Says which columns' spelling matters. The others are quicker to read.
    keep_empty : bool
        Keep a file's rows of empty cells, but for those at its end. Blank lines are never rows.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() in _WORKBOOKS:
        return read_workbook(path, header, sheet, expected, keep_empty)
    if sheet is not None:
        raise DataError("it is no workbook, so --sheet does not apply")
    if path and path.suffix.lower() not in _PARQUET:
        return read_text_file(path, header, expected, as_text, keep_empty)
    if header is False:
        raise DataError("its columns always have names, so --no-header does not apply")
    names, columns = _columns(_read_parquet(path) if path else source)
    if not columns or not len(columns[0]):
        raise DataError("it is empty")
    if len(set(map(len, columns))) > 1:
        raise DataError("its columns have different lengths")
    columns = [column.alias("") for column in columns]  # Polars takes some names for patterns.
    return Sheet(names, columns, np.arange(len(columns[0])), "index")


def read_like(
    source: Any,
    kinds: Mapping[str, str],
    day_first: bool | None = None,
    decimal_mark: str | None = None,
    *,
    targets: Sequence[str] = (),
    unnamed: Sequence[str] = (),
    known: Collection[str] = (),
) -> pl.DataFrame:
    """Read the columns that `kinds` names, each as its kind, for prediction.

    Without names on one side, columns go by position, skipping the `targets` if they are there.
    `unnamed` is what a model that was trained without names calls each of its inputs, and `known`
    holds its categories, which never label a row of totals.
    """
    with naming(source):
        as_text = unless_numbers(kinds, decimal_mark)
        sheet = open_sheet(source, expected=kinds.keys(), as_text=as_text, keep_empty=True)
        n_inputs = len(unnamed or kinds)
        has_targets = len(sheet.names) == n_inputs + len(targets)
        skipped = [i for i, name in enumerate(sheet.names) if has_targets and name in targets]
        if unnamed and not kinds.keys() & set(sheet.names):
            by_name = dict(zip(unnamed, input_places(sheet, None, n_inputs, skipped), strict=True))
            places = [by_name[name] for name in kinds]
        else:
            places = input_places(sheet, list(kinds), len(kinds), skipped)
        wanted = dict(zip(places, kinds.values(), strict=True))
        found = typed(sheet, wanted, day_first, decimal_mark).columns
        if isinstance(source, str | os.PathLike):
            refuse_extra_rows(sheet, list(found.values()), known)
        return pl.DataFrame(dict(zip(kinds, map(found.get, places), strict=True)))


def unless_numbers(kinds: Mapping[str, str], decimal_mark: str | None) -> Callable[[str], bool]:
    """Where the comma is the decimal mark, even the spelling of 1.200 matters."""
    numbers = {name_key(name) for name, kind in kinds.items() if kind == "number"}
    return lambda name: decimal_mark == "," or name_key(name) not in numbers


def _read_parquet(path: Path) -> pl.DataFrame:
    with path.open("rb") as file:
        try:
            frame = pl.read_parquet(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise DataError(f"it is not a whole Parquet file ({str(error)[:200]})") from None
    return frame.drop("__index_level_0__", strict=False)  # pandas saves its index there.


def _columns(table: Any) -> tuple[list[str], list[pl.Series]]:
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        table = columns_of_rows(table)
    if isinstance(table, Mapping):
        return list(map(str, table)), [to_series(values) for values in table.values()]
    frame = as_frame(table, "the table")
    if frame is None:
        raise TypeError(f"a table must be a path or a data frame, not a {type(table).__name__}")
    if hasattr(frame.native, "iloc"):
        return list(frame.names), [to_series(values) for _, values in frame.native.items()]
    return list(frame.names), frame.narwhals.to_polars().get_columns()


def to_series(values: Any) -> pl.Series:
    """One column of any library. Python objects of mixed types become text."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        array = np.asarray(values)
        return pl.Series(array.astype(f"{dtype.kind}8[us]") if dtype.kind in "mM" else array)
    if str(dtype) == "category":
        return spelled(to_series(values.astype(object))).cast(pl.Categorical)
    if hasattr(values, "iloc"):
        if getattr(dtype, "storage", None) == "pyarrow":
            return pl.Series(values)
        values = values.astype(object).where(values.notna(), None).tolist()
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        series = pl.Series(values)
        if series.dtype != pl.Object:
            return series
    cells = [None if cell is None or cell != cell else spell(cell) for cell in values]
    return pl.Series(cells, dtype=pl.String)
