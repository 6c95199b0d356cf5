"""A CSV file as a header and numbered rows of text. CleverCSV finds the separator."""

import csv
import gzip
import statistics
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TextIO

from fastnn.data.dataset import DataError
from fastnn.data.numbers import is_number, to_number

MAX_COLUMNS = 1_000_000
TARGET_NAMES = ("label", "labels", "target", "class", "outcome")
MISSING = {"na", "n/a", "#n/a", "nan", "null", "?"}

_DELIMITERS = [",", ";", "\t", "|", " "]
_SNIFFED_CHARACTERS = 20_000
_SAMPLED_RECORDS = 50


# A row's number as a spreadsheet shows it, counting titles and empty rows from 1, and its cells.
Record = tuple[int, list[str]]


@dataclass
class Records:
    """An open table. Without a header, its columns are named "1", "2" and so on."""

    names: list[str]
    has_header: bool
    delimiter: str
    sample: list[Record]
    body: Iterator[Record]

    def holds_text(self, column: int) -> bool:
        """Whether most of the column's first cells are words rather than numbers."""
        cells = _column(self.sample, column)
        return 2 * sum(map(is_number, cells)) < len(cells)

    def repeats(self, column: int) -> bool:
        """Whether the column's first cells recur, as labels do and names or dates do not."""
        cells = _column(self.sample, column)
        return len(set(cells)) < len(cells)


@contextmanager
def open_records(path: Path, expected: Sequence[str] = ()) -> Iterator[Records]:
    """Open a table, skipping any title above its header and all empty rows.

    A first row that holds all the `expected` names is the header, even if they are numbers.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield _start(file, expected)
    except UnicodeDecodeError:
        raise DataError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"its gzip data is damaged ({error})") from None


def clean(text: str) -> str:
    """Drop the differences that nobody can see: outer spaces, and how accents are stored."""
    return unicodedata.normalize("NFC", text.strip())


def _start(file: TextIO, expected: Sequence[str]) -> Records:
    head = file.readlines(_SNIFFED_CHARACTERS)
    head += islice(file, max(0, 6 - len(head)))
    delimiter = _sniff("".join(head)[: 10 * _SNIFFED_CHARACTERS])
    records = _read(chain(head, file), delimiter)
    sample = list(islice(records, _SAMPLED_RECORDS))
    if not sample:
        raise DataError("it is empty")
    start = _find_start(sample)
    titles, (_, first), rest = sample[:start], sample[start], sample[start + 1 :]
    width = _extent(first)
    is_expected = bool(expected) and set(expected) <= set(map(clean, first))
    has_header = is_expected or _is_header(first, rest)
    if has_header:
        names, sample = [clean(cell) for cell in first[:width]], rest
    else:
        # Without a header, only a lone cell is surely a title, and not a damaged row.
        sample = [*((row, cells) for row, cells in titles if _extent(cells) > 1), *sample[start:]]
        names = [str(number + 1) for number in range(width)]
    if not sample:
        raise DataError("it has a header but no rows of data")
    sample = list(_of_width(iter(sample), width))
    return Records(names, has_header, delimiter, sample, chain(sample, _of_width(records, width)))


def _sniff(text: str) -> str:
    import clevercsv

    if "\0" in text:
        raise DataError("it holds NUL characters, so it is not plain text; save it as 'CSV UTF-8'")
    if text.lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
        raise DataError("it is a web page, not a table; its download probably failed")
    dialect = clevercsv.Sniffer().sniff(text, _DELIMITERS)
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _read(lines: Iterator[str], delimiter: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row = 0
    try:
        for row, cells in enumerate(reader, 1):
            if len(cells) > MAX_COLUMNS:
                raise DataError(f"row {row} has more than {MAX_COLUMNS:,} cells, the limit")
            if cells and (cells[0].strip() or _extent(cells)):
                yield row, cells
    except csv.Error as error:
        raise DataError(f"row {row + 1} has a stray quote or a huge cell ({error})") from None


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def _find_start(sample: list[Record]) -> int:
    """The first record as wide as the table."""
    width = statistics.median_high(_extent(cells) for _, cells in sample)
    return next(i for i, (_, cells) in enumerate(sample) if _extent(cells) >= width)


def _is_header(cells: list[str], below: list[Record]) -> bool:
    numbers = [to_number(cell) for cell in cells if is_number(cell)]
    if not numbers or (len(numbers) > 2 and numbers == list(range(len(cells)))):
        return True
    # Years and wavelengths name columns too: they ascend, beside a word that is no datum.
    if len(cells) < 3 or any(left >= right for left, right in pairwise(numbers)):
        return False
    return any(
        _is_heading(cell.strip(), below, column)
        for column, cell in enumerate(cells)
        if cell.strip() and not is_number(cell)
    )


def _is_heading(word: str, below: list[Record], column: int) -> bool:
    cells = _column(below, column)
    if word in cells or word.lower() in MISSING:
        return False
    return word.lower() in TARGET_NAMES or (bool(cells) and all(map(is_number, cells)))


def _column(records: list[Record], column: int) -> list[str]:
    found = (cells[column].strip() for _, cells in records if column < len(cells))
    return [cell for cell in found if cell and cell.lower() not in MISSING]


def _of_width(records: Iterator[Record], width: int) -> Iterator[Record]:
    for row, cells in records:
        if len(cells) != width and not _extent(cells) <= width < len(cells):
            count = _extent(cells)
            raise DataError(
                f"row {row} has {count} cell{'s' * (count > 1)} where the table has "
                f"{width}; it starts with {cells[0][:40]!r}"
            )
        yield row, cells
