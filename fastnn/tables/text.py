"""Reads the numbers, booleans and dates that a frame holds as text, by the rules for files."""

from dataclasses import replace

from fastnn.tables.cells import Cells, Coded, Table
from fastnn.tables.columns import is_missing, text_of


def with_text_read(table: Table) -> tuple[Table, bool | None, str | None]:
    """The table with such columns typed, whether the day comes first, and the decimal mark."""
    texts = {}
    for place, name in enumerate(table.names):
        if (cells := _texts(table.cells(place))) and not table.is_categorical(place):
            texts[name] = cells
    if not texts:
        return table, None, None
    from fastnn.sheets import open_sheet
    from fastnn.sheets.kinds import typed

    found = typed(open_sheet(texts), dict.fromkeys(range(len(texts))))
    columns = dict(zip(texts, map(found.columns.__getitem__, range(len(texts))), strict=True))

    def read(place: int) -> Cells:
        if (column := columns.get(table.names[place])) is None:
            return table.cells(place)
        return column.to_numpy()

    return replace(table, cells=read), found.day_first, found.decimal_mark


def _texts(cells: Cells) -> list[str | None]:
    """The cells as text, or none of them if the column holds no text."""
    if not isinstance(cells, Coded):
        if cells.dtype.kind not in "OUT" or not any(isinstance(cell, str) for cell in cells):
            return []
        return [None if is_missing(cell) else text_of(cell) for cell in cells.tolist()]
    return [cells.distinct[place] for place in cells.places.tolist()]
