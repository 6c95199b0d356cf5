"""Where a table starts in a file's first rows, and whether it has a header."""

import re
import statistics
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from fastnn._utils.errors import DataError
from fastnn.sheets.sheet import MISSING, Sheet, clean, name_key

MAX_COLUMNS = 100_000
TARGET_NAMES = ("label", "labels", "target", "class", "outcome")

# Cells that are no names: numbers, amounts, dates and times.
_VALUE = re.compile(r"[-+−$€£¥]*[.,]?\d[-+\d.,:/' eETZ]*[%€]?|true|false", re.IGNORECASE)
_JUDGED_COLUMNS = 50
_FEWEST_COMPARED = 5

# A row's number as a spreadsheet shows it, counting titles and empty rows from 1, and its cells.
Record = tuple[int, list[str]]


class Layout(NamedTuple):
    """The columns' names, and the number of the first row of data."""

    names: list[str]
    has_header: bool
    first_row: int


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def find_layout(head: list[Record], header: bool | None, expected: Collection[str]) -> Layout:
    """Skip titles and comments. A row that holds all the `expected` names is the header."""
    head = [(row, cells) for row, cells in head if extent(cells)]
    if not head:
        raise DataError("it is empty")
    if max(len(cells) for _, cells in head) > MAX_COLUMNS:
        raise DataError(f"it has rows of more than {MAX_COLUMNS:,} cells, the limit")
    head = _without_comments(head)
    width = statistics.median_high(extent(cells) for _, cells in head)
    start = next(i for i, (_, cells) in enumerate(head) if extent(cells) >= width)
    if start and header is not False and _lacks_row_names(head[start - 1][1], head[start:]):
        return Layout(["", *map(clean, head[start - 1][1])], True, head[start][0])
    # In a narrow table, a title can be as wide as the header under it.
    while _is_title(head[start:], expected):
        start += 1
    (row, first), below = head[start], [cells for _, cells in head[start + 1 :]]
    if header is None:
        header = _holds(first, expected) or _is_header(row, [cell.strip() for cell in first], below)
    width = max(
        extent(first), width if header else min(len(first), max(map(extent, [first, *below])))
    )
    if not header:
        # Without a header, only a lone cell is surely a title, and not a damaged row.
        row = next((row for row, cells in head[:start] if extent(cells) > 1), row)
        return Layout([str(number + 1) for number in range(width)], False, row)
    if not below:
        raise DataError("it has a header but no rows of data")
    return Layout([clean(cell) for cell in first[:width]], True, row + 1)


def is_empty_row(row: int, cells: Sequence[str], layout: Layout) -> bool:
    """Whether a record is a row of the table with every cell empty, and no mere blank line."""
    is_inside = row >= layout.first_row or not layout.has_header
    return is_inside and len(cells) >= len(layout.names) and not extent(cells)


def from_records(records: Iterable[Record], layout: Layout, keep_empty: bool = False) -> Sheet:
    """Gather rows one by one, naming any that has the wrong length."""
    width = len(layout.names)
    rows: list[int] = []
    body: list[tuple[str, ...]] = []
    empty: list[int] = []  # These wait for a filled row below them.
    for row, cells in _without_footnotes(records, width):
        if not (cells and (cells[0].strip() or extent(cells))):
            if keep_empty and is_empty_row(row, cells, layout):
                empty.append(row)
            continue
        if row < layout.first_row:
            empty.clear()
            continue
        if len(cells) != width and not extent(cells) <= width < len(cells):
            count = extent(cells)
            raise DataError(
                f"row {row} has {count} cell{'s' * (count > 1)} where the table has "
                f"{width}; it starts with {cells[0][:40]!r}"
            )
        if empty:
            rows += empty
            body += [("",) * width] * len(empty)
            empty.clear()
        rows.append(row)
        body.append(tuple(cells[:width]))
    if not rows:
        raise DataError("it has a header but no rows of data")
    columns = [pl.Series(cells, dtype=pl.String) for cells in zip(*body, strict=True)]
    return Sheet(layout.names, columns, np.array(rows), has_header=layout.has_header)


def _without_footnotes(records: Iterable[Record], width: int) -> Iterator[Record]:
    """Drop the last rows if each is one cell of words, and an empty row stands above them."""
    waiting: list[Record] = []
    for record in records:
        cells = record[1]
        if not waiting and (width < 3 or extent(cells)):
            yield record
            continue
        waiting.append(record)
        filled = [cell.strip() for cell in cells if cell.strip()]
        if len(filled) > 1 or (filled and " " not in filled[0]):
            yield from waiting
            waiting.clear()


def _without_comments(head: list[Record]) -> list[Record]:
    """`numpy.savetxt` writes its header as the last of the comments above the numbers."""
    count = next((i for i, (_, cells) in enumerate(head) if not cells[0].startswith("#")), 0)
    if not count or head[count - 1][1][0][:2].strip() != "#":
        return head
    (row, last), rest = head[count - 1], head[count:]
    names = [name for name in [last[0][1:].strip()] if name] + last[1:]
    width, above_numbers = extent(rest[0][1]), all(map(is_value, rest[0][1]))
    if above_numbers and extent(names) == width:
        return [(row, names), *rest]
    is_header = extent(last) == width and any(map(is_value, rest[0][1]))  # A column named "#".
    return head[count - is_header :]


def _lacks_row_names(cells: list[str], below: list[Record]) -> bool:
    """R's `write.table` starts each row with its name, and has no heading for that column."""
    names = [row[0] for _, row in below]
    if not all(len(row) == len(cells) + 1 for _, row in below) or len(cells) < 2:
        return False
    are_names = len(set(names)) == len(names) and not any(map(is_value, cells))
    return are_names and any(map(is_value, below[0][1]))


def _is_title(head: list[Record], expected: Collection[str]) -> bool:
    """Whether the first record stands apart from a row of names above values, or groups them."""
    if len(head) < 3 or head[2][0] > head[1][0] + 1:
        return False
    (row, first), (next_row, names), (_, values) = head[:3]
    is_lesser = sum(map(bool, first)) < sum(map(bool, names)) or not _holds(first, expected)
    if next_row == row + 1 and not (is_lesser and _holds(names, expected)):
        return False
    filled = [cell for cell in names if cell]
    are_names = not any(is_value(cell) or cell in MISSING for cell in filled)
    is_whole = len(filled) == len(names) or _holds(names, expected)
    return are_names and is_whole and any(map(is_value, values))


def _holds(cells: list[str], names: Collection[str]) -> bool:
    return bool(names) and set(map(name_key, names)) <= set(map(name_key, cells))


def is_value(cell: str) -> bool:
    return len(cell) < 100 and _VALUE.fullmatch(cell.strip()) is not None


def _is_header(row: int, cells: list[str], below: list[list[str]]) -> bool:
    """Whether the cells are unlike their columns. Where they disagree, the user must say."""
    cells = cells[: extent(cells)]
    if len(cells) > 2 and cells == [str(number) for number in range(len(cells))]:
        return True
    pairs = [
        (cell, [other.strip() for other in column if other.strip() and other not in MISSING])
        for cell, column in zip(cells, zip_longest(*below, fillvalue=""), strict=False)
    ] or [(cell, []) for cell in cells]
    words = [(c, column) for c, column in pairs if c and c not in MISSING and not is_value(c)]
    values = [(cell, column) for cell, column in pairs if is_value(cell)]
    n_headings = sum(_is_heading(*pair) for pair in words[:_JUDGED_COLUMNS])
    n_recurring = sum(cell in column for cell, column in words[:_JUDGED_COLUMNS])
    if not values:
        return bool(words) and n_headings >= n_recurring
    if n_recurring >= max(n_headings, 1):
        return False
    # Years and wavelengths name columns too, and stand in order.
    steps = np.diff([_number(cell) for cell, _ in values])
    are_ordered = len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())
    judged = values[:_JUDGED_COLUMNS]
    are_unlike = 2 * sum(_is_unlike(*pair) for pair in judged) > len(judged)
    if not n_headings:
        return are_ordered and are_unlike
    are_even = are_ordered and np.allclose(steps, steps[0])
    names_target = any(cell.lower() in TARGET_NAMES for cell, _ in words)
    if are_even or are_unlike or names_target or n_headings > len(values):
        return True
    raise DataError(f"row {row} could be a header or an example; pass --header or --no-header")


def _is_heading(word: str, column: list[str]) -> bool:
    if word in column:
        return False
    are_labels = len(column) >= _FEWEST_COMPARED and 4 * len(set(column)) <= len(column)
    are_values = 2 * sum(map(is_value, column)) > len(column)
    return are_values or are_labels or word.lower() in TARGET_NAMES


def _is_unlike(cell: str, column: list[str]) -> bool:
    """Whether a number is whole among fractions, or far from all the others."""
    number, others = _number(cell), np.array([_number(other) for other in column])
    others = others[np.isfinite(others)]
    if len(others) < _FEWEST_COMPARED:
        return False
    is_far = abs(number - np.median(others)) > 2 * np.ptp(others)
    return bool(is_far or (cell.isdecimal() and np.mean(others % 1 != 0) > 0.9))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
