"""The cells of a table as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import DataError

# Joins the cells of a row into a line. No number holds it.
SEPARATOR = "\x1f"

_NUMBER = re.compile(r"\s*[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")


def is_number(cell: str) -> bool:
    # The length keeps the pattern's backtracking short.
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.strip().replace(",", "."))


class NumberParser:
    """Converts the blocks of one file, and holds that file to one decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self._first_use: dict[str, str] = {}
        # Spreadsheets choose the semicolon because the comma is their decimal mark.
        self._decimal_marks = {"," if delimiter == ";" else "."}

    def parse(
        self, lines: Sequence[str], rows: Sequence[int], names: Sequence[str]
    ) -> NDArray[np.float64]:
        """Return `lines` as a matrix, or name the row and column of a cell that is no number."""
        text = SEPARATOR.join(lines)
        with suppress(ValueError):
            if all(lines):
                pointed = [line.replace(",", ".") for line in lines] if "," in text else lines
                values = np.loadtxt(pointed, delimiter=SEPARATOR, comments=None, ndmin=2)
                if values.shape == (len(rows), len(names)) and np.isfinite(values).all():
                    self._note_marks(text, rows, names)
                    return values
        # NumPy's message counts rows its own way, so find the cell here.
        for row, line in zip(rows, lines, strict=True):
            for name, cell in zip(names, line.split(SEPARATOR, len(names) - 1), strict=True):
                _check_cell(cell, f"row {row}, column {name!r}")
        raise DataError(
            f"rows {rows[0]} to {rows[-1]} hold a line break or control code in a number"
        )

    def check_marks(self) -> None:
        """Refuse, once all is read, marks that may separate thousands."""
        point, comma = self._first_use.get("."), self._first_use.get(",")
        if point and comma:
            raise DataError(
                f"{point} has a point and {comma} has a comma; "
                "use one decimal mark, and no thousands separators"
            )
        for mark, name, other in (",", "comma", "point"), (".", "point", "comma"):
            if mark in self._first_use and mark not in self._decimal_marks:
                raise DataError(
                    f"the {name} in {self._first_use[mark]} may mark thousands or decimals; "
                    f"remove it, or write a decimal {other}"
                )

    def _note_marks(self, text: str, rows: Sequence[int], names: Sequence[str]) -> None:
        for mark in ".,":
            if mark not in self._first_use and mark in text:
                place = text.count(SEPARATOR, 0, text.index(mark))
                row, column = divmod(place, len(names))
                cell = text.split(SEPARATOR)[place]
                self._first_use[mark] = f"{cell!r} (row {rows[row]}, column {names[column]!r})"
            if mark not in self._decimal_marks and mark in text:
                cells = text.split(SEPARATOR)
                if any(mark in cell and not _THOUSANDS.fullmatch(cell) for cell in cells):
                    self._decimal_marks.add(mark)


def _check_cell(cell: str, where: str) -> None:
    if is_number(cell) and math.isfinite(to_number(cell)):
        return
    if not cell.strip():
        raise DataError(f"{where} is empty; fill it in or delete the row")
    if not is_number(cell) and is_number(re.sub(r"[\s.,']", "", cell)):
        raise DataError(f"{where}: {cell[:40]!r} is not a plain number; remove its separators")
    raise DataError(f"{where}: {cell[:40]!r} is not a number")
