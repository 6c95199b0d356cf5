"""A workbook's table. calamine reads the cells, and of a formula the result that was saved."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from fastnn._utils.errors import DataError
from fastnn._utils.extras import require
from fastnn.sheets.layout import Record, find_layout, from_records
from fastnn.sheets.sheet import HEAD_ROWS, Sheet, name_key

_Grid = list[list[Any]]


def read_workbook(
    path: Path, header: bool | None, sheet: str | None, expected: Collection[str], keep_empty: bool
) -> Sheet:
    calamine = require("python_calamine", "python-calamine", "Reading a workbook")
    merges = path.suffix.lower() != ".ods"  # calamine cannot list them there.
    with path.open("rb") as file:
        try:
            book = calamine.CalamineWorkbook.from_filelike(file)
            names = [
                page.name
                for page in book.sheets_metadata
                if page.visible == calamine.SheetVisibleEnum.Visible
            ]
            if sheet is not None:
                names = [name for name in book.sheet_names if name.lower() == sheet.lower()]
            pages = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
        except calamine.CalamineError as error:
            raise DataError(f"it is not a whole workbook ({error})") from None
    if not pages:
        raise DataError(f"it has no sheet {sheet!r}; its sheets are {book.sheet_names}")
    page = _page_with_table(pages, expected)
    grid, (top, left) = page.to_python(preserve_errors=True), page.start
    if merges:
        _fill_down(grid, page.merged_cell_ranges, top, left)
    records = [
        (row, [cell.value if type(cell) is calamine.CellError else spell(cell) for cell in cells])
        for row, cells in enumerate(grid, top + 1)
    ]
    layout = find_layout(records[:HEAD_ROWS], header, expected)
    found = from_records(_without_margin(records, len(layout.names)), layout, keep_empty)
    body = [grid[row - top - 1] for row in found.rows.tolist()]
    return replace(found, columns=list(map(_typed, found.columns, zip(*body, strict=True))))


def spell(cell: object) -> str:
    """A cell as a CSV file would hold it, so that a column of mixed types is judged alike."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" * (text[-4:-3] == ".")  # 1.065 could pass for a thousand.
    return cell.isoformat() if isinstance(cell, date | datetime | time) else str(cell)


def _page_with_table(pages: list[Any], expected: Collection[str]) -> Any:
    pages = [page for page in pages if page.height]
    if not pages:
        raise DataError("it is empty")
    pages = [page for page in pages if len(pages) > 1 and _has_names(page, expected)] or pages
    # A sheet of notes is much smaller than the table that it is about.
    largest = max(page.height * page.width for page in pages)
    tables = [page for page in pages if 10 * page.height * page.width >= largest]
    if len(tables) > 1:
        raise DataError(f"choose one of its sheets with --sheet: {[page.name for page in pages]}")
    return tables[0]


def _has_names(page: Any, names: Collection[str]) -> bool:
    keys = set(map(name_key, names))
    rows = page.to_python(nrows=HEAD_ROWS)
    return any(keys <= {name_key(spell(cell)) for cell in cells} for cells in rows)


def _fill_down(grid: _Grid, merged: Any, top: int, left: int) -> None:
    """A cell that spans several rows holds for each. One that spans columns is a title."""
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(grid) and 0 <= column - left < len(grid[0]):
            for cells in grid[first - top + 1 : last - top + 1]:
                cells[column - left] = grid[first - top][column - left]


def _without_margin(records: list[Record], width: int) -> list[Record]:
    """What an empty column parts from the table is a remark, and no sign of a damaged row."""
    return [
        (row, cells[:width] if cells[width : width + 1] == [""] else cells)
        for row, cells in records
    ]


def _typed(text: pl.Series, cells: tuple[Any, ...]) -> pl.Series:
    """Durations and fractions keep their type, since their text would be read as something else."""
    types = {type(cell) for cell in cells if cell != ""}
    if types == {timedelta} or (types == {float} and text.str.contains(".", literal=True).any()):
        return pl.Series([None if cell == "" else cell for cell in cells])
    return text
