"""Reads the numbers, booleans and dates that a frame holds as text, by the rules for files."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.tables.cells import Cells, Coded, Table
from fastnn.tables.columns import is_missing, kind_of, text_of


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
    """The cells as text, or none of them if the column holds nothing to be read as text."""
    if not isinstance(cells, Coded):
        if cells.dtype.kind not in "OUT" or not any(map(_is_spelt, _one_per_type(cells))):
            return []
        return [None if is_missing(cell) else text_of(cell) for cell in cells.tolist()]
    return [cells.distinct[place] for place in cells.places.tolist()]


def _one_per_type(cells: NDArray[Any]) -> Iterable[Any]:
    return dict(zip(map(type, cells), cells, strict=True)).values()


def _is_spelt(cell: Any) -> bool:
    """Text, or a single value that only its text describes, such as a pandas `Period`."""
    return isinstance(cell, str) or not (kind_of(cell) or is_missing(cell) or np.iterable(cell))
