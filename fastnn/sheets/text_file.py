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
from fastnn.sheets.sheet import HEAD_ROWS, Sheet

_Source = Path | bytes

# In a tie the first wins: a file with semicolons may have a decimal comma in every cell.
_SEPARATORS = "\t;|, "
_CHECKED_BYTES = 2**18
_HEAD_CELLS = 200_000
_SNIFFED_ROWS = 30
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?)?")
_COMMA_NUMBER = re.compile(r"[0-9],[0-9]")
_PLAIN_COMMA_NUMBER = re.compile(_PLAIN_NUMBER.pattern.replace(r"\.", ","))
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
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
            mark, plain = _plain_columns(body, separator)
            numeric = {i for i, name in enumerate(layout.names) if i in plain and not as_text(name)}
            skipped = lines_before[layout.first_row - 1]
            sheet = _read_regular(source, separator, skipped, len(body[0]), numeric, mark, layout)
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
        if n_rows >= HEAD_ROWS or (n_cells > _HEAD_CELLS and n_rows >= 10):
            break
    return head, lines_before


def _is_regular(start: bytes, separator: str) -> bool:
    """Polars knows no runs of spaces, and no carriage returns alone."""
    return separator != " " and re.search(rb"\r[^\n]", start) is None


def _plain_columns(body: list[list[str]], separator: str) -> tuple[str, set[int]]:
    """The columns that start with numbers which can mean only one thing, and their decimal mark."""
    columns = {i: cells for i, cells in enumerate(zip(*body, strict=False)) if any(cells)}
    plain = {i for i, cells in columns.items() if all(map(_PLAIN_NUMBER.fullmatch, cells))}
    others = {i: cells for i, cells in columns.items() if i not in plain}
    if separator != "," and (commas := {i for i in others if _shows_decimal_commas(others[i])}):
        return ",", commas | {i for i in plain if "." not in "".join(columns[i])}
    if separator == ";" or any(_COMMA_NUMBER.search(" ".join(cells)) for cells in others.values()):
        return ".", set()
    return ".", plain


def _shows_decimal_commas(cells: tuple[str, ...]) -> bool:
    return all(map(_PLAIN_COMMA_NUMBER.fullmatch, cells)) and any(
        "," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells
    )


def _read_regular(
    source: _Source,
    separator: str,
    skipped: int,
    width: int,
    numeric: set[int],
    mark: str,
    layout: Layout,
) -> Sheet | None:
    """None if Polars cannot read the file, or may have misread a damaged row."""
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
                decimal_comma=mark == ",",
            )
            # Beside decimal commas, Polars takes the point of 1.065 for a decimal mark too.
            if not (numbers and mark == "," and _count_outside_text(source, ".", skipped, frame)):
                break
    else:
        return None
    if width < len(layout.names):
        return None
    columns = frame.get_columns()
    if _has_odd_quotes(source, frame):
        return None
    is_blank = _blank_rows(columns)
    if columns[-1].has_nulls() and _has_short_rows(source, separator, skipped, frame, is_blank):
        return None
    if any(column.count() for column in columns[len(layout.names) :]):
        return None
    rows = np.arange(layout.first_row, layout.first_row + len(frame))
    if is_blank.any():
        columns, rows = frame.filter(~is_blank).get_columns(), rows[~is_blank.to_numpy()]
    columns = columns[: len(layout.names)]
    return Sheet(layout.names, columns, rows, has_header=layout.has_header, float_mark=mark)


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
    source: _Source, separator: str, skipped: int, frame: pl.DataFrame, is_blank: pl.Series
) -> bool:
    """Polars fills a short row with nulls, so only the count of separators shows one."""
    blank_row = re.compile(rb"\n[ \r%b]+(?![^\n])" % re.escape(separator.encode()))
    ignored = blank_row if is_blank.any() else None
    count = _count_outside_text(source, separator, skipped, frame, ignored)
    return bool(count != (~is_blank).sum() * (frame.width - 1))


def _count_outside_text(
    source: _Source,
    character: str,
    skipped: int,
    frame: pl.DataFrame,
    ignored: re.Pattern[bytes] | None = None,
) -> int:
    """How often a character occurs in the file's rows, other than in the frame's text cells."""
    count = 0
    with _open(source) as file:
        for _ in range(skipped):
            file.readline()
        while block := file.read(_CHECKED_BYTES) + file.readline():
            block = ignored.sub(b"", b"\n" + block) if ignored else block
            count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
    text = [cells for cells in frame.get_columns() if cells.dtype == pl.String]
    likely = {c.name for c in text if c.head(HEAD_ROWS).str.contains(character, literal=True).any()}
    # Once the likely columns account for all, as dates may for the points, the rest hold none.
    for names in likely, {cells.name for cells in text} - likely:
        if count and names:
            in_text = pl.col(names).str.count_matches(character, literal=True).sum()
            count -= int(frame.select(in_text).to_numpy().sum())
    return count
