"""A CSV file as a dataset: which columns are inputs, which is the target, and their values."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import DataError, Dataset, from_arrays, square_shape
from fastnn.data.numbers import SEPARATOR, NumberParser, is_number, to_number
from fastnn.data.records import MISSING, TARGET_NAMES, Records, clean, open_records
from fastnn.data.targets import Task, fold

# Every label takes the room of the longest.
MAX_LABEL_LENGTH = 200

_BLOCK_CELLS = 50_000
# Row numbers say nothing about new data, and give the label away in a file sorted by it.
_ROW_NUMBER_NAMES = {"", "id", "index", "rownames", "unnamed: 0"}
_PIXEL_NAME = re.compile(r"pixel[\d_]+|\d+x\d+", re.IGNORECASE)
_PADDED_CODE = re.compile(r"0[0-9]+")


def read_table(
    path: Path, target: str | None, task: Task | None, ignore: Sequence[str], labelled: bool
) -> Dataset:
    """Read a table to learn from: every column but the target and the ignored is an input."""
    with open_records(path) as records:
        columns = _Columns(records)
        left_out = {columns.find(name) for name in ignore}
        left_out |= {i for i, name in enumerate(records.names) if _key(name) in _ROW_NUMBER_NAMES}
        kept = [i for i in range(len(records.names)) if i not in left_out]
        answer = _guess_target(records, kept) if target is None else columns.find(target)
        if answer is None and labelled:
            raise _no_target(records, kept)
        inputs = [i for i in kept if i != answer]
        _check_inputs(records, columns, inputs)
        as_text = answer is not None and _is_text(records, answer, task)
        dataset = _read(records, inputs, answer, as_text)
    ignored = tuple(records.names[i] or f"column {i + 1}" for i in sorted(left_out - {answer}))
    y = _settle_labels(dataset, task) if as_text else dataset.y
    return replace(dataset, y=y, ignored=ignored)


def read_table_like(
    path: Path,
    n_inputs: int,
    columns: Sequence[str] | None,
    target: str | None,
    *,
    labelled: bool,
    text_labels: bool,
) -> Dataset:
    """Read the columns that a model knows: by name where both have names, else by position."""
    with open_records(path) as records:
        finder, everything = _Columns(records), list(range(len(records.names)))
        by_name = columns is not None and records.has_header
        answer = None
        if labelled or (not by_name and len(everything) == n_inputs + 1):
            named = target is not None and (records.has_header or target.isdigit())
            answer = finder.find(target) if target and named else _guess_target(records, everything)
            if answer is None:
                raise _no_target(records, everything)
        if columns is not None and by_name:
            inputs = [finder.find(name) for name in columns]
        else:
            inputs = [i for i in everything if i != answer]
        if len(inputs) != n_inputs:
            raise DataError(f"it has {len(inputs)} input columns, and the model takes {n_inputs}")
        return _read(records, inputs, answer if labelled else None, text_labels)


def _key(name: str) -> str:
    return " ".join(fold(clean(name)).split())


class _Columns:
    """Finds a column by its exact name, or else by its name in any letter case."""

    def __init__(self, records: Records) -> None:
        self._names = records.names
        self._places = defaultdict(list)
        for column, name in enumerate(records.names):
            self._places[_key(name)].append(column)

    def find(self, name: str) -> int:
        alike = self._places.get(_key(name), [])
        places = [i for i in alike if self._names[i] == name] or alike
        if len(places) > 1:
            raise DataError(f"{len(places)} columns are named {name!r}; rename all but one")
        if not places:
            shown = ", ".join(map(repr, self._names[:12])) + ", ..." * (len(self._names) > 12)
            raise DataError(f"it has no column {name!r}; its columns are {shown}")
        return places[0]


def _guess_target(records: Records, columns: list[int]) -> int | None:
    """The column that is plainly the target. Being last does not make it so."""
    named = {_key(records.names[i]): i for i in columns}
    for name in TARGET_NAMES:
        if name in named:
            return named[name]
    worded = [i for i in columns if records.holds_text(i) and records.repeats(i)]
    if len(worded) == 1:
        return worded[0]
    return None if "x" in named else named.get("y")


def _no_target(records: Records, columns: list[int]) -> DataError:
    if len(columns) < 2:
        return DataError("it needs at least two columns: an input and the target")
    if not records.has_header:
        return DataError("it has no header, so pass the target column's number, as in --target 1")
    likely = ([i for i in columns if records.holds_text(i)] or columns)[-1]
    return DataError(f"say which column to predict, as in --target {records.names[likely]!r}")


def _check_inputs(records: Records, columns: _Columns, inputs: list[int]) -> None:
    if not inputs:
        raise DataError("no input columns are left")
    for column in inputs:
        name = records.names[column]
        columns.find(name)  # A name used twice could not be matched when predicting.
        if records.holds_text(column):
            row, cell = next((r, c[column]) for r, c in records.sample if not is_number(c[column]))
            raise DataError(
                f"row {row}, column {name!r}: {cell[:40]!r} is not a number; inputs "
                f"must be numbers, so leave the column out with --ignore {name!r}"
            )


def _is_text(records: Records, column: int, task: Task | None) -> bool:
    if task is not None:
        return task == "classification"
    padded = any(_PADDED_CODE.fullmatch(cells[column]) for _, cells in records.sample)
    return padded or records.holds_text(column)


def _settle_labels(dataset: Dataset, task: Task | None) -> NDArray[Any]:
    """Labels that were read as text: integers if all are, and never a mark for a missing value."""
    labels, places = np.unique(dataset.y, return_inverse=True)
    if all(map(_is_integer, labels.tolist())):
        return np.array([int(to_number(label)) for label in labels.tolist()])[places]
    for place, label in enumerate(labels.tolist()):
        if task is None and label.lower() in MISSING:
            raise DataError(
                f"row {dataset.rows[np.argmax(places == place)]}, column {dataset.target_name!r}: "
                f"{label!r} looks like a missing label; to keep it, pass --task classification"
            )
    return dataset.y


def _is_integer(cell: str) -> bool:
    if not is_number(cell) or _PADDED_CODE.fullmatch(cell):
        return False
    return to_number(cell).is_integer() and abs(to_number(cell)) < 2**53


def _read(records: Records, inputs: list[int], answer: int | None, as_text: bool) -> Dataset:
    parser = NumberParser(records.delimiter)
    X, rows, answers = _read_rows(records, inputs, answer, parser)
    name = None if answer is None else records.names[answer]
    y: NDArray[Any] | None = None
    if name is not None:
        y = _labels(answers, rows, name) if as_text else parser.parse(answers, rows, [name])
    parser.check_marks()
    dataset = replace(from_arrays(X, y), rows=np.array(rows), row_name="row", target_name=name)
    if not records.has_header:
        return dataset
    names = tuple(records.names[i] for i in inputs)
    shape = square_shape(len(names)) if all(map(_PIXEL_NAME.fullmatch, names)) else None
    return replace(dataset, columns=names, image_shape=shape)


def _read_rows(
    records: Records, inputs: list[int], answer: int | None, parser: NumberParser
) -> tuple[NDArray[Any], list[int], list[str]]:
    """The inputs, converted a block at a time; the row numbers; and the target's cells."""
    names = [records.names[i] for i in inputs]
    # With one index, itemgetter would return a cell and not a sequence of cells.
    pick = itemgetter(*inputs) if len(inputs) > 1 else itemgetter(slice(inputs[0], inputs[0] + 1))
    block_rows = max(1, _BLOCK_CELLS // len(records.names))
    blocks: list[NDArray[Any]] = []
    rows: list[int] = []
    answers: list[str] = []
    while True:
        # Each row's cells are let go at once: a block of lists keeps the garbage collector busy.
        lines = []
        for row, cells in islice(records.body, block_rows):
            lines.append(SEPARATOR.join(pick(cells)))
            rows.append(row)
            if answer is not None:
                answers.append(sys.intern(cells[answer]))
        if not lines:
            return np.concatenate(blocks), rows, answers
        blocks.append(_compact(parser.parse(lines, rows[-len(lines) :], names)))


def _labels(cells: list[str], rows: list[int], name: str) -> NDArray[np.str_]:
    spelling = {cell: clean(cell) for cell in dict.fromkeys(cells)}
    for cell, label in spelling.items():
        if not 0 < len(label) <= MAX_LABEL_LENGTH:
            fault = f"is longer than {MAX_LABEL_LENGTH} characters" if label else "is empty"
            raise DataError(f"the label in row {rows[cells.index(cell)]}, column {name!r} {fault}")
    return np.array([spelling[cell] for cell in cells])


def _compact(values: NDArray[np.float64]) -> NDArray[Any]:
    """Keep pixels as bytes, in an eighth of the memory."""
    if values.min() >= 0 and values.max() <= 255:
        as_bytes = values.astype(np.uint8)
        if (as_bytes == values).all():
            return as_bytes
    return values
