"""The cells of a table as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import DataError

_NUMBER = re.compile(r"\s*[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2},[0-9]{3}\s*")
_SEPARATOR = "\x1f"


def is_number(cell: str) -> bool:
    # The length keeps the pattern's backtracking short.
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.replace(",", "."))


class NumberParser:
    """Converts the blocks of one file, and holds that file to one decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self._first_use: dict[str, str] = {}
        # Spreadsheets choose the semicolon because the comma is their decimal mark.
        self._comma_is_decimal = delimiter == ";"

    def parse(
        self, block: Sequence[Sequence[str]], rows: Sequence[int], names: Sequence[str]
    ) -> NDArray[np.float64]:
        """Return `block` as a matrix, or name the row and column of a cell that is no number."""
        lines = [_SEPARATOR.join(cells) for cells in block]
        for row, cells, line in zip(rows, block, lines, strict=True):
            self._note_marks(row, cells, line, names)
        with suppress(ValueError):
            if all(lines):
                pointed = [line.replace(",", ".") for line in lines]
                values = np.loadtxt(pointed, delimiter=_SEPARATOR, comments=None, ndmin=2)
                if values.shape == (len(rows), len(names)) and np.isfinite(values).all():
                    return values
        # NumPy does not say which cell it refused, so go through them.
        return np.array(
            [
                [_parse_cell(cell, row, name) for cell, name in zip(cells, names, strict=True)]
                for row, cells in zip(rows, block, strict=True)
            ]
        )

    def check_marks(self) -> None:
        """Refuse, once all is read, commas that may separate thousands."""
        point, comma = self._first_use.get("."), self._first_use.get(",")
        if point and comma:
            raise DataError(
                f"{point} has a point and {comma} has a comma; "
                "use one decimal mark, and no thousands separators"
            )
        if comma and not self._comma_is_decimal:
            raise DataError(
                f"the comma in {comma} may mark thousands or decimals; "
                "remove it, or write a decimal point"
            )

    def _note_marks(self, row: int, cells: Sequence[str], line: str, names: Sequence[str]) -> None:
        for mark in ".,":
            if mark not in self._first_use and mark in line:
                column = next(i for i, cell in enumerate(cells) if mark in cell)
                self._first_use[mark] = f"{cells[column]!r} (row {row}, column {names[column]!r})"
        if not self._comma_is_decimal and "," in line:
            self._comma_is_decimal = any(
                "," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells
            )


def _parse_cell(cell: str, row: int, name: str) -> float:
    if is_number(cell) and math.isfinite(value := to_number(cell)):
        return value
    where = f"row {row}, column {name!r}"
    if not cell.strip():
        raise DataError(f"{where} is empty; fill it in or delete the row")
    if is_number(re.sub(r"[\s.,']", "", cell)):
        raise DataError(f"{where}: {cell[:40]!r} is not a plain number; remove its separators")
    raise DataError(f"{where}: {cell[:40]!r} is not a number")
