"""A CSV file. Polars reads the regular ones, and Python's `csv` the rest and their faults."""

import _csv
import codecs
import csv
import gzip
import io
import re
import statistics
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from fastnn._utils.errors import DataError
from fastnn.sheets.layout import Layout, Record, extent, find_layout, from_records, is_empty_row
from fastnn.sheets.sheet import Sheet

_Source = Path | bytes

# In a tie the first wins: a file with semicolons may have a decimal comma in every cell.
_SEPARATORS = "\t;|, "
_CHECKED_BYTES = 2**18
_HEAD_ROWS = 200
_HEAD_CELLS = 200_000
_SNIFFED_ROWS = 30
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")
_COMMA_NUMBER = re.compile(r"[0-9],[0-9]")
_OTHER_FORMATS = {
    rb"\0": "it holds NUL characters, so it is not UTF-8 text; save it as 'CSV UTF-8'",
    rb"(?i)\A\s*<(!doctype|html|\?xml)": (
        "it is a web page, not a table; its download probably failed"
    ),
    rb"(?im)^@(relation|attribute)\s": "it is an ARFF file; scipy.io.arff.loadarff reads it",
    rb"\A[-+\d.,]+( qid:\d+)?( +\d+:[-+\d.eE]+)+ *\r?\n[-+\d.,]+ .*:": (
        "it is in libsvm's format; sklearn.datasets.load_svmlight_file reads it"
    ),
    rb'\A\s*(\[\s*)?\{\s*"': "it is JSON; polars.read_json or pandas.read_json reads it",
}


def read_text_file(
    path: Path,
    header: bool | None,
    expected: Collection[str],
    as_text: Callable[[str], bool],
    keep_empty: bool,
) -> Sheet:
    """Columns of plain numbers arrive as numbers, unless `as_text` says otherwise of their name."""
    source = _source(path)
    with _open(source) as file:
        start = file.read(_CHECKED_BYTES).removeprefix(codecs.BOM_UTF8)
    for pattern, complaint in _OTHER_FORMATS.items():
        if re.search(pattern, start):
            raise DataError(complaint)
    csv.field_size_limit(2**31 - 1)  # It is the whole process's, so it cannot be put back safely.
    try:
        separator = _separator(source)
        head, lines_before = _head(source, separator)
        layout = find_layout(head, header, expected)
        body = [cells for row, cells in head if row >= layout.first_row and extent(cells)]
        sheet = None
        if _is_regular(start, separator):
            numeric = _plain_columns(body, layout, separator, as_text)
            skipped = lines_before[layout.first_row - 1]
            sheet = _read_regular(source, separator, skipped, len(body[0]), numeric, layout)
        keep_empty &= separator != " "  # A line of spaces is blank.
        if sheet and keep_empty and _lacks_empty_rows(sheet, layout, _reader(source, separator)):
            sheet = None
        sheet = sheet or from_records(_records(_reader(source, separator)), layout, keep_empty)
    except UnicodeDecodeError:
        raise DataError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    # Spreadsheets choose the semicolon because the comma is their decimal mark.
    tells_mark = separator in (",", ";") and len(sheet.names) > 1
    return replace(sheet, decimal_mark="," if separator == ";" else ".", tells_mark=tells_mark)


def _source(path: Path) -> _Source:
    """The file, or its content if that must be unpacked or can be read only once."""
    if path.suffix.lower() != ".gz":
        return path.resolve() if path.is_file() else path.read_bytes()
    try:
        return gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"its gzip data is damaged ({error})") from None


def _open(source: _Source) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def _reader(source: _Source, separator: str, strict: bool = True) -> "_csv.Reader":
    def lines() -> Iterator[str]:
        with io.TextIOWrapper(_open(source), "utf-8-sig", newline="") as file:
            yield from file

    return csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)


def _records(reader: Iterator[list[str]]) -> Iterator[Record]:
    row = 0
    try:
        for row, cells in enumerate(reader, 1):
            yield row, cells
    except csv.Error as error:
        raise DataError(f"row {row + 1} has a stray quote ({error})") from None


def _separator(source: _Source) -> str:
    """The one that gives the most rows the same number of cells."""

    def evenness(separator: str) -> float:
        rows = (cells for cells in _reader(source, separator, strict=False) if extent(cells))
        widths = [len(cells) for cells in islice(rows, _SNIFFED_ROWS)]
        usual = max(statistics.multimode(widths), default=0)
        # A header that lacks only R's row names counts in full.
        count = widths.count(usual) + (usual > 2 and widths[0] == usual - 1)
        return count / len(widths) if usual > 1 else 0

    scores = {separator: evenness(separator) for separator in _SEPARATORS}
    if scores[" "] < 1 and max(scores[mark] for mark in _SEPARATORS[:-1]) >= 0.5:
        del scores[" "]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 0.5 else ","


def _head(source: _Source, separator: str) -> tuple[list[Record], list[int]]:
    """The first records, and how many lines stand before each."""
    reader = _reader(source, separator)
    head, lines_before, n_rows, n_cells = [], [0], 0, 0
    for row, cells in _records(reader):
        head.append((row, cells))
        lines_before.append(reader.line_num)
        n_rows, n_cells = n_rows + bool(extent(cells)), n_cells + len(cells)
        if n_rows >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and n_rows >= 10):
            break
    return head, lines_before


def _is_regular(start: bytes, separator: str) -> bool:
    """Polars knows no runs of spaces, and no carriage returns alone."""
    return separator != " " and re.search(rb"\r[^\n]", start) is None


def _plain_columns(
    body: list[list[str]], layout: Layout, separator: str, as_text: Callable[[str], bool]
) -> set[int]:
    """The columns that start with numbers which can mean only one thing."""
    columns = list(zip(*body, strict=False))
    plain = {i for i, cells in enumerate(columns) if all(map(_PLAIN_NUMBER.fullmatch, cells))}
    others = (cells for i, cells in enumerate(columns) if i not in plain)
    if separator == ";" or any(_COMMA_NUMBER.search(" ".join(cells)) for cells in others):
        return set()
    names = enumerate(layout.names)
    return {i for i, name in names if i in plain and any(columns[i]) and not as_text(name)}


def _read_regular(
    source: _Source, separator: str, skipped: int, width: int, numeric: set[int], layout: Layout
) -> Sheet | None:
    """None if Polars cannot read the file, or may have misread a damaged row."""
    frame = None
    for numbers in [numeric, set()] if numeric else [numeric]:
        schema = {str(i): pl.Float64 if i in numbers else pl.String for i in range(width)}
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                source,
                glob=False,
                has_header=False,
                separator=separator,
                skip_lines=skipped,
                schema=schema,
            )
            break
    if frame is None or width < len(layout.names):
        return None
    columns = frame.get_columns()
    if _has_odd_quotes(source, frame):
        return None
    is_blank = _blank_rows(columns)
    if columns[-1].has_nulls() and _has_short_rows(source, separator, skipped, columns, is_blank):
        return None
    if any(column.count() for column in columns[len(layout.names) :]):
        return None
    rows = np.arange(layout.first_row, layout.first_row + len(frame))
    if is_blank.any():
        columns, rows = frame.filter(~is_blank).get_columns(), rows[~is_blank.to_numpy()]
    return Sheet(layout.names, columns[: len(layout.names)], rows, has_header=layout.has_header)


def _lacks_empty_rows(sheet: Sheet, layout: Layout, reader: Iterator[list[str]]) -> bool:
    """Polars cannot tell a blank line from a row of empty cells, so both were dropped."""
    above = np.arange(layout.first_row if layout.has_header else 1, sheet.rows[-1])
    if len(above) < len(sheet.rows):
        return False
    last = int(np.setdiff1d(above, sheet.rows)[-1])
    return any(is_empty_row(*record, layout) for record in islice(_records(reader), last))


def _has_odd_quotes(source: _Source, frame: pl.DataFrame) -> bool:
    """Polars closes a stray quote at the next one, and takes a quote after a space for text."""
    with _open(source) as file:
        if not any(b'"' in block for block in iter(lambda: file.read(_CHECKED_BYTES), b"")):
            return False
    cells = pl.col(pl.String)
    is_odd = (
        cells.str.contains("\n", literal=True)
        | cells.str.starts_with(' "')
        | cells.str.starts_with("  ")
    )
    return bool(frame.select(is_odd.any()).to_numpy().any())


def _blank_rows(columns: list[pl.Series]) -> pl.Series:
    is_blank = pl.repeat(True, len(columns[0]), eager=True)
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):
        is_empty = column.str.strip_chars() == "" if column.dtype == pl.String else False
        is_blank &= column.is_null() | is_empty
        if not is_blank.any():
            break
    return is_blank


def _has_short_rows(
    source: _Source, separator: str, skipped: int, columns: list[pl.Series], is_blank: pl.Series
) -> bool:
    """Polars fills a short row with nulls, so only the count of separators shows one."""
    mark, count, has_blanks = separator.encode(), 0, is_blank.any()
    blank_row = re.compile(rb"\n[ \r%b]+(?![^\n])" % re.escape(mark))
    with _open(source) as file:
        for _ in range(skipped):
            file.readline()
        while block := file.read(_CHECKED_BYTES) + file.readline():
            block = blank_row.sub(b"", b"\n" + block) if has_blanks else block
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == mark[0]))
    text = (column for column in columns if column.dtype == pl.String)
    count -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in text)
    return bool(count != (~is_blank).sum() * (len(columns) - 1))
