"""What each column holds: numbers, booleans, dates, times, durations or categories."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import polars as pl

from fastnn._utils.errors import DataError
from fastnn._utils.text import ANSWERS, TRUTHS
from fastnn.sheets.dates import DAY_FIRST, MONTH_FIRST, read_dates, read_durations, read_times
from fastnn.sheets.extra_rows import may_start_with_units
from fastnn.sheets.numbers import read_numbers
from fastnn.sheets.sheet import HEAD_ROWS, MISSING, Sheet, categories, filled, sample, unread

_TRUTHS = {
    spelling: value
    for word, value in TRUTHS.items()
    for spelling in (word, word.upper(), word.title())
}
_NOUNS = {
    "number": "a number",
    "boolean": "true or false",
    "datetime": "a date",
    "time": "a time",
    "duration": "a duration",
}
_KINDS = {
    (pl.Boolean,): "boolean",
    (pl.Date, pl.Datetime): "datetime",
    (pl.Time,): "time",
    (pl.Duration,): "duration",
}
_MARKS = {".", ","}
_CONFLICTS = {
    ".": ", as training had decimal commas but this file has commas between its cells",
    ",": ", as training had decimal points but this file has semicolons between its cells",
}
_FEW_LEVELS = 30
_MANY_ROWS = 50_000

# A column's values under each convention that fits it: a decimal mark, or an order of day and
# month. The key is empty if none is needed.
_Readings = dict[str, pl.Series]


class Typed(NamedTuple):
    """Columns by their place, and the order of day and month and the decimal mark, if shown."""

    columns: dict[int, pl.Series]
    day_first: bool | None
    decimal_mark: str | None


class _Stray(NamedTuple):
    places: pl.Series
    kind: str


def kind_of(dtype: pl.DataType) -> str:
    """The name that `TableModel.kinds` has for a type."""
    if dtype.is_numeric():
        return "number"
    for types, name in _KINDS.items():
        if dtype in types:
            return name
    return "category"


def typed(
    sheet: Sheet,
    kinds: Mapping[int, str | None],
    day_first: bool | None = None,
    decimal_mark: str | None = None,
) -> Typed:
    """Read each of these columns as its kind or, where that is None, as what it holds.

    A column that fits two conventions follows the other columns, or else `day_first` and
    `decimal_mark` or the file's separator, unless those two disagree. One error lists every column
    that cannot be read.
    """
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        # Polars works on one series with one thread, and lets go of the GIL meanwhile.
        each = pool.map if len(sheet.rows) > _MANY_ROWS else map
        read = partial(_read, float_mark=sheet.float_mark)
        results = each(read, [sheet.columns[column] for column in kinds], kinds.values())
        found = dict(zip(kinds, results, strict=True))
    certain = {key for r in found.values() if isinstance(r, dict) and len(r) == 1 for key in r}
    if not certain & {DAY_FIRST, MONTH_FIRST} and day_first is not None:
        certain.add(DAY_FIRST if day_first else MONTH_FIRST)
    # A frame's floats were never written with a mark, so they count for less than a known one.
    written = [i for i in found if sheet.row_name == "row" or not sheet.columns[i].dtype.is_float()]
    shown = [r for i in written if isinstance(r := found[i], dict) and len(r) == 1]
    marks_conflict = sheet.tells_mark and decimal_mark not in (None, sheet.decimal_mark)
    if decimal_mark is not None:
        marks = {key for readings in shown for key in readings} & _MARKS
        certain = certain - _MARKS | (marks if marks or marks_conflict else {decimal_mark})
    usual_mark = None if marks_conflict else sheet.decimal_mark
    columns, faults, advice, chosen = {}, [], {}, {}
    for column, readings in found.items():
        if isinstance(readings, _Stray):
            more = f" (and {len(readings.places) - 1:,} more)" * (len(readings.places) > 1)
            faults.append(
                f"{_cell(sheet, readings.places[0], column)} is not {_NOUNS[readings.kind]}{more}"
            )
            advice[_remedy(sheet, readings, is_inferred=not kinds[column])] = True
        elif (key := _choose(readings, certain, usual_mark)) is not None:
            columns[column], chosen[column] = _plain(readings[key]), key
        else:
            first, second = readings.values()
            cell = _cell(sheet, (first != second).arg_true()[0], column)
            if DAY_FIRST in readings:
                faults.append(f"{cell} could have the day or the month first")
                advice["Pass --day-first or --month-first, or write dates as 2024-12-31"] = True
            else:
                why = _CONFLICTS[sheet.decimal_mark] * marks_conflict
                faults.append(f"{cell} may mark thousands or decimals{why}")
                advice["Remove thousands separators, or write more or fewer decimals"] = True
    if faults:
        raise DataError(". ".join(["; ".join(faults), *advice]))
    orders = certain & {DAY_FIRST, MONTH_FIRST}
    marks = {chosen[i] for i in written} & _MARKS
    return Typed(
        columns,
        DAY_FIRST in orders if len(orders) == 1 else None,
        marks.pop() if len(marks) == 1 else None,
    )


def _remedy(sheet: Sheet, stray: _Stray, is_inferred: bool) -> str:
    if len(stray.places) == 1 and stray.places[0] == 0 and may_start_with_units(sheet):
        return (
            f"If row {sheet.rows[0]} holds units, delete it; otherwise correct or empty its cells"
        )
    options = ", or pass --ignore COLUMN or --categorical COLUMN" * is_inferred
    return f"Correct or empty such cells{options}"


def _cell(sheet: Sheet, row: int, column: int) -> str:
    return f"{sheet.place(row, column)}: {str(sheet.columns[column][row]).strip()[:40]!r}"


def _choose(readings: _Readings, certain: set[str], usual_mark: str | None) -> str | None:
    keys = [key for key in readings if key in certain] or list(readings)
    if len(keys) == 1:
        return keys[0]
    # The usual mark is believed where it makes decimals, and not where it makes thousands.
    usual = readings.get(usual_mark or "")
    is_smallest = usual is not None and all(
        (usual.abs() <= other.abs()).all() for other in readings.values()
    )
    return usual_mark if is_smallest else None


def _plain(values: pl.Series) -> pl.Series:
    """Numbers as float64, with null for all that is not finite."""
    if not values.dtype.is_numeric():
        return values
    values = values.cast(pl.Float64)
    return values if math.isfinite(values.sum()) else values.set(~values.is_finite(), None)


def _read(column: pl.Series, kind: str | None, float_mark: str) -> _Readings | _Stray:
    if column.dtype in (pl.Categorical, pl.Enum):
        column, kind = column.cast(pl.String), kind or "category"
    if column.dtype != pl.String:
        if kind == "category" and kind_of(column.dtype) != "category":
            return {"": spelled(column)}
        has_fractions = column.dtype.is_float() and any(
            value and value % 1 > 0 for value in column.head(HEAD_ROWS).to_list()
        )
        return {float_mark * has_fractions: column}
    if kind is None and _is_plainly_text(column):
        kind = "category"
    if kind != "category":
        if _seems_tidy(column) and isinstance(tidy := _read_cells(column, kind), dict):
            return tidy
        cells = _without_gaps(column)
        if not cells.count() and (kind or column.drop_nulls().n_unique() <= 1):
            return {"": cells.cast(pl.Float64 if kind == "number" else pl.Null)}
        if kind == "boolean":
            answers = cells.str.to_lowercase().replace_strict(ANSWERS, default=None)
            cells = answers.cast(pl.String).fill_null(cells)
        if (readings := _read_cells(cells, kind)) is not None:
            return readings
    return {"": categories(column)}


def _without_gaps(column: pl.Series) -> pl.Series:
    text = filled(column)
    is_gap = text.is_in(MISSING)
    return text.set(is_gap, None) if is_gap.any() else text


def _seems_tidy(column: pl.Series) -> bool:
    """Long columns of dates or booleans can mostly be read without first looking for gaps.

    Numbers cannot, since the gap "nan" would pass for one.
    """
    if len(column) <= _MANY_ROWS:
        return False
    some = sample(column)
    return len(some) > 0 and _without_gaps(some).equals(some) and not read_numbers(some)


def _is_plainly_text(column: pl.Series) -> bool:
    """Spares most columns of words a pass over all their cells."""
    some = _without_gaps(sample(column))
    return some.count() >= _FEW_LEVELS and not any(reader(some) for reader in _READERS.values())


def spelled(column: pl.Series) -> pl.Series:
    """Any column as the text that a file would hold: 3.0 is "3"."""
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _read_cells(cells: pl.Series, kind: str | None) -> _Readings | _Stray | None:
    """None if they are categories."""
    # Numbers and booleans may stand in for each other.
    alike = ("boolean", "number") if kind in ("boolean", "number") else (kind,)
    for name, reader in _READERS.items():
        readings = _best(reader(cells)) if kind is None or name in alike else {}
        if not readings:
            continue
        values = next(iter(readings.values()))
        strays = unread(cells, values)
        if kind is None and _are_categories(cells, values, cells.gather(strays)):
            continue
        return _Stray(strays, name) if len(strays) else readings
    return _Stray(cells.is_not_null().arg_true(), kind) if kind in _NOUNS and kind else None


def _read_booleans(cells: pl.Series) -> _Readings:
    if not sample(cells).is_in(_TRUTHS.keys()).any():
        return {}
    return {"": cells.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)}


_READERS = {
    "boolean": _read_booleans,
    "number": read_numbers,
    "datetime": read_dates,
    "time": read_times,
    "duration": read_durations,
}


def _best(readings: _Readings) -> _Readings:
    """Those that read the most cells, and only one if they agree."""
    most = max((values.count() for values in readings.values()), default=0)
    best = {key: values for key, values in readings.items() if values.count() == most > 0}
    found = list(best.values())
    return {"": found[0]} if len(found) == 2 and found[0].equals(found[1]) else best


def _are_categories(cells: pl.Series, values: pl.Series, strays: pl.Series) -> bool:
    """Whether the cells that gave no value, or the way the others are written, make it text."""
    if sample(cells).str.starts_with("(").all():  # (1), (2) or (3,4), and no negative amounts
        return True
    n_values, n_strays = values.count(), len(strays)
    are_whole = values.dtype == pl.Float64 and (values % 1 == 0).all()
    if are_whole and not n_strays:
        is_long = (values.abs() >= 2**53).any() and 2 * cells.n_unique() <= n_values
        return is_long or cells.str.contains(r"^0[0-9]+$").any()
    if not n_strays:
        return False
    levels, stray_levels = values.drop_nulls().n_unique(), strays.n_unique()
    if n_strays >= n_values:
        return levels <= max(_FEW_LEVELS, 3 * stray_levels)
    if values.dtype in (pl.Boolean, pl.Time, pl.Duration):  # True and maybe; 9:00 and closed.
        return n_strays > max(1, n_values / 100)
    do_recur = n_strays >= max(3 * stray_levels, min(n_values / 100, 10))
    is_scale = levels <= _FEW_LEVELS and do_recur  # 1, 2, 3+
    are_codes = stray_levels >= 10 and n_strays >= n_values / 10  # 17599, PC 17758
    return are_whole and (is_scale or are_codes)
