"""Rows that describe a table, and would pass for examples: its units and its totals."""

import re
from collections.abc import Sequence

import polars as pl

from fastnn._utils.errors import DataError
from fastnn.sheets.layout import is_value
from fastnn.sheets.sheet import HEAD_ROWS, MISSING, Sheet

_DASHES = {"-", "--", "–", "—"}
_SUM = re.compile(r"((grand|sub) ?)?totals?|sum|summe|gesamt\w*|somme|total général", re.IGNORECASE)
_MEAN = re.compile(r"average|avg|mean|mittelwert|durchschnitt|moyenne", re.IGNORECASE)
# Totals may have an average and a note or two under them.
_LAST_ROWS = 5
_FEWEST_SUMMED = 5


def refuse_extra_rows(sheet: Sheet, used: Sequence[pl.Series]) -> None:
    """`used` are the typed columns that a model takes or learns."""
    if sheet.has_header and sheet.row_name == "row" and _starts_with_units(sheet, used):
        raise DataError(
            f"row {sheet.rows[0]} holds units, not values; delete it, or empty its cells if it is "
            "an example"
        )
    numbers = [values for values in used if values.dtype == pl.Float64]
    for row in range(max(1, len(sheet.rows) - _LAST_ROWS), len(sheet.rows)):
        if summary := _summary_in(sheet, numbers, row):
            raise DataError(
                f"row {sheet.rows[row]} holds the {summary} of the rows above it; delete it"
            )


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


def _summary_in(sheet: Sheet, numbers: list[pl.Series], row: int) -> str | None:
    """A row that calls itself a total needs less arithmetic to prove it."""
    says_sum, says_mean = _is_labelled(sheet, row, _SUM), _is_labelled(sheet, row, _MEAN)
    if not (says_sum or says_mean or row == len(sheet.rows) - 1):
        return None
    pairs = [(values.head(row), value) for values in numbers if (value := values[row])]
    if says_sum:
        # Subtotals among the rows above make their sum twice the total.
        is_sum = (_is_near(above.sum(), n * value) for above, value in pairs for n in (1, 2))
        is_bare = not pairs and 2 * _count_filled(sheet, row) <= len(sheet.columns)
        return "totals" if is_bare or (row > 1 and any(is_sum)) else None
    if says_mean:
        are_near = all(_is_near(above.mean(), value, 1e-3) for above, value in pairs)
    else:
        are_near = all(_is_near(above.sum(), value) for above, value in pairs)
    if are_near and any(_is_no_chance(*pair) for pair in pairs):
        return "averages" if says_mean else "totals"
    return None


def _is_labelled(sheet: Sheet, row: int, label: re.Pattern[str]) -> bool:
    """A word that recurs in its column is a category."""
    return any(
        isinstance(cell := cells[row], str)
        and label.fullmatch(cell.strip(" :."))
        and (cells == cell).sum() == 1
        for cells in sheet.columns
        if not cells.dtype.is_numeric()
    )


def _count_filled(sheet: Sheet, row: int) -> int:
    return sum(cells[row] is not None and str(cells[row]) != "" for cells in sheet.columns)


def _is_near(exact: object, value: float, tolerance: float = 1e-4) -> bool:
    return isinstance(exact, float) and abs(exact - value) <= tolerance * abs(value)


def _is_no_chance(above: pl.Series, value: float) -> bool:
    """A few rows, or small whole numbers of either sign, can add up to the next by chance."""
    is_unusual = value % 1 != 0 or bool((above.abs() < abs(value)).all())
    return is_unusual and (above != 0).sum() >= _FEWEST_SUMMED
