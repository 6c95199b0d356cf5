"""What a table's columns are for: inputs, the target, or nothing."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastnn._utils import identifiers
from fastnn._utils.counters import counts_rows, has_measured_name
from fastnn._utils.errors import DataError
from fastnn.sheets import Sheet
from fastnn.sheets.dates import read_dates
from fastnn.sheets.layout import TARGET_NAMES
from fastnn.sheets.numbers import read_numbers
from fastnn.sheets.sheet import MISSING, filled, name_key, sample


def name_of(sheet: Sheet, column: int) -> str:
    """The name by which `places` finds a column again."""
    return (sheet.has_header and sheet.names[column]) or f"column {column + 1}"


def is_named_as_identifier(sheet: Sheet, column: int) -> bool:
    cells = sheet.columns[column]
    if cells.dtype.is_nested():
        return False
    is_named = identifiers.is_named_identifier(
        sheet.names[column], lambda: _numbers(cells), cells.n_unique
    )
    # A column without a name and without cells is only a margin.
    return is_named and bool((filled(cells) if cells.dtype == pl.String else cells).count())


def holds_numbers(cells: pl.Series) -> bool:
    return not np.isnan(_numbers(cells)).all()


def _numbers(cells: pl.Series) -> NDArray[np.float64]:
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String).str.replace(",", ".")
    elif not cells.dtype.is_numeric():
        return np.full(len(cells), np.nan)
    return cells.cast(pl.Float64, strict=False).to_numpy()


def why_useless(values: pl.Series, name: str) -> str | None:
    """Why a typed column cannot tell anything about new rows, if so."""
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return "unsupported type"
    if not values.count():
        return "empty"
    if values.dtype == pl.Float64:
        is_counter = counts_rows(values.to_numpy(), is_measured=has_measured_name(name))
        return "identifier" if is_counter else None
    if values.dtype != pl.String:
        return None
    some = sample(values)  # It rules out most columns.
    length = int(some.str.len_chars().sum()) / len(some)
    return identifiers.why_text_is_useless(
        len(some), some.n_unique(), length
    ) and identifiers.why_text_is_useless(values.count(), values.drop_nulls().n_unique(), length)


def could_be_target(name: str) -> bool:
    return name_key(name) in (*TARGET_NAMES, "y")


def guess_target(sheet: Sheet, columns: list[int]) -> int | None:
    """The one column that is named as a target, or else a last one of recurring text."""
    keys = {column: name_key(sheet.names[column]) for column in columns}
    for names in TARGET_NAMES, ("y",) * ("x" not in keys.values()):
        if found := [column for column in columns if keys[column] in names]:
            return found[0] if len(found) == 1 else None
    is_last = len(columns) > 1 and columns[-1] == len(sheet.names) - 1
    return columns[-1] if is_last and _holds_labels(sheet.columns[columns[-1]]) else None


def no_target(sheet: Sheet, columns: list[int]) -> DataError:
    if len(columns) < 2:
        return DataError("it needs at least two columns: an input and the target")
    if not sheet.has_header:
        return DataError("it has no header, so pass the target column's number, as in --target 1")
    likely = ([i for i in columns if could_be_target(sheet.names[i])] or columns)[-1]
    return DataError(f"say which column to predict, as in --target {sheet.names[likely]!r}")


def _holds_labels(cells: pl.Series) -> bool:
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
        return False
    cells = filled(cells.gather_every(max(1, len(cells) // 10_000)).cast(pl.String)).drop_nulls()
    cells = cells.filter(~cells.is_in(MISSING))
    readings = [*read_numbers(cells).values(), *read_dates(cells).values()]
    is_text = all(2 * values.count() < len(cells) for values in readings)
    return is_text and 0 < cells.n_unique() <= 0.75 * len(cells)
