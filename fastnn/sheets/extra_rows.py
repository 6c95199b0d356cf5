"""Rows that describe a table, and would pass for examples: its units and its totals."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fastnn._utils.errors import DataError
from fastnn._utils.text import fold
from fastnn.sheets.layout import is_value
from fastnn.sheets.sheet import HEAD_ROWS, MISSING, Sheet

_DASHES = {"-", "--", "–", "—"}
_SUM = re.compile(r"((grand|sub) ?)?totals?|sum|summe|gesamt\w*|somme|total général", re.IGNORECASE)
_MEAN = re.compile(r"average|avg|mean|mittelwert|durchschnitt|moyenne", re.IGNORECASE)
# Totals may have an average and a note or two under them.
_LAST_ROWS = 5
# Fewer cells than these can add up to the next by chance.
_FEWEST_SUMMED, _FEWEST_SUMMED_ALONE = 5, 20


def refuse_extra_rows(sheet: Sheet, used: Sequence[pl.Series], known: Collection[str] = ()) -> None:
    """`used` are the typed columns that a model takes or learns, and `known` its categories."""
    if sheet.has_header and sheet.row_name == "row" and _starts_with_units(sheet, used):
        raise DataError(
            f"row {sheet.rows[0]} holds units, not values; delete it, or empty its cells if it is "
            "an example"
        )
    numbers = [values for values in used if values.dtype == pl.Float64]
    for row in range(max(1, len(sheet.rows) - _LAST_ROWS), len(sheet.rows)):
        if summary := _summary_in(sheet, numbers, row, known):
            raise DataError(
                f"row {sheet.rows[row]} holds the {summary} of the rows above it; delete it"
            )


def may_start_with_units(sheet: Sheet) -> bool:
    """Whether a file's first row under its header is without any number or date."""
    is_headed_file = sheet.has_header and sheet.row_name == "row"
    firsts = (cells[0] for cells in sheet.columns)
    return is_headed_file and not any(cell is not None and is_value(str(cell)) for cell in firsts)


def _starts_with_units(sheet: Sheet, used: Sequence[pl.Series]) -> bool:
    """Most units are stray cells. This finds dashes, and units above columns that are not used."""
    if any(values[0] is not None and values[0] not in _DASHES for values in used):
        return False
    heads = [cells.head(HEAD_ROWS).cast(pl.String).fill_null("") for cells in sheet.columns]
    columns = [cells.str.strip_chars().to_list() for cells in heads]
    filled = [(first, below) for first, *below in columns if first]
    if any(
        is_value(first) or first in below or first in MISSING - _DASHES for first, below in filled
    ):
        return False
    are_above_values = [
        2 * sum(map(is_value, below)) > sum(map(bool, below)) for _, below in filled
    ]
    return any(are_above_values) and all(
        is_above or first in _DASHES or first.lower() in ("unit", "units")
        for (first, _), is_above in zip(filled, are_above_values, strict=True)
    )


def _summary_in(
    sheet: Sheet, numbers: list[pl.Series], row: int, known: Collection[str]
) -> str | None:
    """A row that calls itself a total or an average needs less arithmetic to prove it."""
    if _is_labelled(sheet, row, _SUM, known):
        return "totals" if _is_labelled_total(sheet, numbers, row) else None
    if _is_labelled(sheet, row, _MEAN, known):
        return "averages" if _is_labelled_average(numbers, row) else None
    is_last = row == len(sheet.rows) - 1
    return "totals" if is_last and _is_unlabelled_total(sheet, numbers, row) else None


def _is_labelled(sheet: Sheet, row: int, label: re.Pattern[str], known: Collection[str]) -> bool:
    """A word that recurs in its column, or that the model knows, is a category."""
    return any(
        isinstance(cell := cells[row], str)
        and label.fullmatch(cell.strip(" :."))
        and (cells == cell).sum() == 1
        and fold(cell) not in map(fold, known)
        for cells in sheet.columns
        if not cells.dtype.is_numeric()
    )


def _is_labelled_total(sheet: Sheet, numbers: list[pl.Series], row: int) -> bool:
    """Some of its numbers are sums of enough cells, or it has none and is mostly empty."""
    pairs = [(above, value) for above, value in _pairs(numbers, row) if value]
    if not pairs:
        return 2 * _count_filled(sheet, row) <= len(sheet.columns)
    # Subtotals among the rows above make their sum twice the total.
    multiples = (1, 2) if row > 2 else (1,)
    summed = sum(
        _count_terms(above)
        for above, value in pairs
        if any(_is_sum(above, n * value) for n in multiples)
    )
    return row > 1 and summed >= _FEWEST_SUMMED


def _is_labelled_average(numbers: list[pl.Series], row: int) -> bool:
    """All of its numbers are means. That of a constant column, or of a few rows, proves nothing."""
    pairs = _pairs(numbers, row)
    return all(_is_mean(above, value) for above, value in pairs) and any(
        above.count() >= _FEWEST_SUMMED and above.min() != above.max() for above, _ in pairs
    )


def _is_unlabelled_total(sheet: Sheet, numbers: list[pl.Series], row: int) -> bool:
    """Its numbers are sums, perhaps beside means. A lone sum needs a long column or a bare row."""
    pairs = [(above, value) for above, value in _pairs(numbers, row) if value]
    sums = [pair for pair in pairs if _is_sum(*pair)]
    is_bare = _count_filled(sheet, row) == 1 < len(sheet.columns)
    fewest = _FEWEST_SUMMED if len(sums) > 1 or is_bare else _FEWEST_SUMMED_ALONE
    return all(_is_sum(*pair) or _is_mean(*pair) for pair in pairs) and any(
        _is_unusual(above, value) and _count_terms(above) >= fewest for above, value in sums
    )


def _pairs(numbers: list[pl.Series], row: int) -> list[tuple[pl.Series, float]]:
    """Each number in the row, after the cells above it."""
    return [(values.head(row), values[row]) for values in numbers if values[row] is not None]


def _count_filled(sheet: Sheet, row: int) -> int:
    return sum(cells[row] is not None and str(cells[row]) != "" for cells in sheet.columns)


def _count_terms(above: pl.Series) -> int:
    return int((above != 0).sum())


def _is_sum(above: pl.Series, value: float) -> bool:
    return abs(float(above.sum()) - value) <= 1e-4 * abs(value)


def _is_mean(above: pl.Series, value: float) -> bool:
    """To half a unit of the last digit, or to 0.1% since the cells above may be rounded too."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    tolerance = max(0.5 * 10.0**-decimals, 1e-3 * abs(value))
    mean = above.mean()
    # A mean that ends in 5 lies on the limit, where binary fractions may tip it over.
    return isinstance(mean, float) and abs(mean - value) <= tolerance * (1 + 1e-9)


def _is_unusual(above: pl.Series, value: float) -> bool:
    """Small whole numbers of either sign can add up to the next by chance."""
    return value % 1 != 0 or bool((above.abs() < abs(value)).all())
