"""A table as it was found, before its text is taken for numbers or dates."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastnn._utils.columns import ColumnFinder
from fastnn._utils.errors import DataError
from fastnn._utils.text import name_key as name_key

# What stands for a missing number or date. Among categories these are categories.
_GAPS = "na n/a #n/a #nv <na> n.a. nan nat null \\n none missing unknown ? - -- – — ."
MISSING = frozenset(f"{_GAPS} {_GAPS.upper()} {_GAPS.title()} NaN NaT".split())

# This many of a file's first rows show its layout.
HEAD_ROWS = 200
_SAMPLED_CELLS = 200


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table's names and cells, and where its rows stand in their source.

    Attributes
    ----------
    names : list of str
        They may repeat or be empty. Without a header they are "1", "2" and so on.
    columns : list of polars.Series
    rows : ndarray
        Each row's number as a spreadsheet shows it or, if `row_name` is "index", from 0.
    decimal_mark : str
        The one that the file's separator suggests.
    """

    names: list[str]
    columns: list[pl.Series]
    rows: NDArray[np.intp]
    row_name: str = "row"
    has_header: bool = True
    decimal_mark: str = "."
    tells_mark: bool = False  # its separator implies that mark, as a comma or a semicolon does
    float_mark: str = "."  # the mark in the columns that were read as numbers straight away

    @cached_property
    def finder(self) -> ColumnFinder:
        """Finds a column by its exact name, or else by its name in any letter case."""
        return ColumnFinder(self.names, name_key, DataError)

    def find_all(self, names: Sequence[str]) -> list[int]:
        if missing := [name for name in names if name not in self.finder]:
            raise self.finder.no_column(missing)
        return [self.finder.find(name) for name in names]

    def place(self, row: int, column: int) -> str:
        return f"row {self.rows[row]}, column {self.names[column]!r}"


def clean(text: str) -> str:
    """Drop the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip())


def filled(cells: pl.Series) -> pl.Series:
    """Text without outer spaces, and null where nothing is left."""
    cells = cells.str.strip_chars()
    is_empty = cells == ""
    return cells.set(is_empty, None) if is_empty.any() else cells


def categories(cells: pl.Series) -> pl.Series:
    """Text as `clean` leaves it, and null where nothing is left."""
    levels = cells.unique()
    if filled(levels).str.normalize("NFC").equals(levels):
        return cells
    return filled(cells).str.normalize("NFC")


def sample(cells: pl.Series) -> pl.Series:
    """Some filled cells from all over a column."""
    step = max(1, cells.count() // _SAMPLED_CELLS)
    some = cells.gather_every(step).drop_nulls()
    return some if len(some) >= _SAMPLED_CELLS // 2 else cells.drop_nulls().gather_every(step)


def unread(cells: pl.Series, values: pl.Series) -> pl.Series:
    """The places of the filled cells that gave no value."""
    return (values.is_null() & cells.is_not_null()).arg_true()
