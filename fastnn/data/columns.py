"""What a table's columns are for: inputs, the target, or nothing."""

import re

import polars as pl

from fastnn._utils.errors import DataError
from fastnn.data.counters import COUNTER_NAME, counts_rows
from fastnn.sheets import Sheet
from fastnn.sheets.dates import read_dates
from fastnn.sheets.layout import TARGET_NAMES
from fastnn.sheets.numbers import read_numbers
from fastnn.sheets.sheet import MISSING, filled, name_key, sample

_ROW_NAMES = {"", "id", "rownames", "unnamed: 0"}
_ID_NAME = re.compile(r"(?i:.*[\W_]id|index)|.*[a-z]I[dD]")
_LONGEST_NAME = 40


def name_of(sheet: Sheet, column: int) -> str:
    """The name by which `places` finds a column again."""
    return (sheet.has_header and sheet.names[column]) or f"column {column + 1}"


def is_named_as_identifier(sheet: Sheet, column: int) -> bool:
    """Identifiers say nothing about new data, and give the label away in a file sorted by it."""
    name, cells = sheet.names[column], sheet.columns[column]
    if name_key(name) in _ROW_NAMES:
        return True
    is_id = _ID_NAME.fullmatch(name)
    if cells.dtype.is_nested() or not (is_id or COUNTER_NAME.fullmatch(name)):
        return False
    numbers = cells.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    if is_id:
        return not (numbers % 1 != 0).any() and 2 * cells.n_unique() > len(cells)
    counts_up = not numbers.has_nulls() and (numbers.diff() == 1).all()
    return counts_up or counts_rows(numbers.to_numpy(), name)


def why_useless(values: pl.Series) -> str | None:
    """Why a typed column cannot tell anything about new rows, if so."""
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return "unsupported type"
    if not values.count():
        return "empty"
    if values.dtype == pl.Float64:
        return "identifier" if counts_rows(values.to_numpy()) else None
    if values.dtype != pl.String or (some := sample(values)).n_unique() < 0.95 * len(some):
        return None
    if values.drop_nulls().n_unique() < max(0.95 * values.count(), 3):
        return None
    return "free text" if some.str.len_chars().sum() > _LONGEST_NAME * len(some) else "identifier"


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
