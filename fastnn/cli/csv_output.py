"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from fastnn._utils.atomic import atomic_path
from fastnn._utils.text import printable

# What a spreadsheet would run. A signed number and a lone sign are only data.
_FORMULA = re.compile(r"(?![-+][0-9.]*\Z)\s*[-+=@]|[\t\r]")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write CSV, with an apostrophe before any text that a spreadsheet would take for a formula."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def save_csv(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, header, rows)


def append_csv(path: str | os.PathLike[str], row: Sequence[Any]) -> None:
    with open(path, "a", encoding="utf-8", newline="") as file:
        write_csv(file, row, ())


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return "'" * bool(_FORMULA.match(cell)) + printable(cell)
