"""A CSV file as a dataset: the values of its inputs and of its target."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data import columns
from fastnn.data.dataset import DataError, Dataset, counts_rows, wrap
from fastnn.data.images import square_shape
from fastnn.data.numbers import SEPARATOR, NumberParser, is_number, to_number
from fastnn.data.records import MISSING, Records, clean, open_records
from fastnn.data.targets import MANY_CODES, Task

# Every label takes the room of the longest.
MAX_LABEL_LENGTH = 200

_BLOCK_CELLS = 50_000
# A row can be the sum of fewer rows than this by chance.
_FEWEST_SUMMED = 5
_PIXEL_NAME = re.compile(r"pixel[\d_]+|\d+x\d+", re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})([.,]0*)?")
_PADDED_CODE = re.compile(r"0[0-9]+")
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?[-+]?[0-9][0-9.,'\s]*[%$€£¥]?")


def read_table(
    path: Path,
    target: str | None,
    task: Task | None,
    ignore: Sequence[str],
    keep: Sequence[str],
    labelled: bool,
) -> Dataset:
    """Read a table to learn from."""
    with open_records(path) as records:
        roles = columns.choose(records, target, ignore, keep, labelled)
        dataset = _read(records, roles, None if task is None else task == "classification")
    counters = [
        column
        for column, values in zip(roles.inputs, dataset.X.T, strict=True)
        if not dataset.image_shape and column not in roles.kept and counts_rows(values)
    ]
    if 0 < len(counters) < len(roles.inputs):
        is_input = ~np.isin(roles.inputs, counters)
        inputs = list(compress(roles.inputs, is_input))
        roles = roles._replace(inputs=inputs, ignored=sorted([*roles.ignored, *counters]))
        X = _compact(np.ascontiguousarray(dataset.X[:, is_input]))
        dataset = replace(dataset, X=X, columns=columns.input_names(records, roles))
    ignored = tuple(records.names[i] or f"column {i + 1}" for i in roles.ignored)
    y = _settle_labels(dataset, task) if dataset.y.dtype.kind == "U" else dataset.y
    return replace(dataset, y=y, ignored=ignored)


def read_table_like(
    path: Path,
    n_inputs: int,
    names: Sequence[str] | None,
    target: str | None,
    *,
    labelled: bool,
    labels: NDArray[Any] | None,
) -> Dataset:
    """Read the columns that a model knows."""
    with open_records(path, names or ()) as records:
        roles = columns.match(records, n_inputs, names, target, labelled)
        dataset = _read(records, roles, labels is not None and labels.dtype.kind != "f")
    are_integers = labels is not None and labels.dtype.kind in "ui"
    return replace(dataset, y=_as_integers(dataset.y)) if are_integers else dataset


def _as_integers(y: NDArray[Any]) -> NDArray[Any]:
    """Labels as integers, if all are written as such. `007`, `1e3` and `1.10` are codes."""
    labels, places = np.unique(y, return_inverse=True)
    if y.dtype.kind != "U" or not all(map(_INTEGER.fullmatch, labels.tolist())):
        return y
    return np.array([int(re.split("[.,]", label)[0]) for label in labels.tolist()])[places]


def _are_codes(cells: set[str], n_rows: int, name: str) -> bool:
    """Whether reading the target as numbers would lose a difference that may be meant."""
    if any(map(_PADDED_CODE.fullmatch, cells)):
        return True
    if len(cells) > min(MANY_CODES, n_rows / 2) or not all(map(is_number, cells)):
        return False
    if any(cell.isdecimal() and int(cell) >= 2**53 for cell in cells):
        return True
    if all(map(_INTEGER.fullmatch, cells)):
        return False
    seen: dict[float, str] = {}
    for cell in sorted(cells):
        other = seen.setdefault(to_number(cell), cell)
        if other != cell:
            raise DataError(
                f"column {name!r} holds both {other!r} and {cell!r}, which could be two classes "
                "or one quantity; pass --task classification or --task regression"
            )
    return False


def _settle_labels(dataset: Dataset, task: Task | None) -> NDArray[Any]:
    """Labels that were read as text: integers if all are, and never a mark for a missing value."""
    labels, places = np.unique(dataset.y, return_inverse=True)
    y = _as_integers(dataset.y)
    if task is not None or y.dtype.kind != "U":
        return y
    are_amounts = all(map(_AMOUNT.fullmatch, labels.tolist()))
    for place, label in enumerate(labels.tolist()):
        if label.lower() in MISSING:
            fault = "looks like a missing label; to keep it"
        elif are_amounts and not is_number(label):
            fault = "looks like a quantity; remove its separators or unit, or for classes"
        else:
            continue
        raise DataError(
            f"row {dataset.rows[np.argmax(places == place)]}, column {dataset.target_name!r}: "
            f"{label!r} {fault}, pass --task classification"
        )
    return dataset.y


def _read(records: Records, roles: columns.Roles, as_text: bool | None) -> Dataset:
    """With `as_text` None, the target's cells decide whether they are read as text."""
    parser = NumberParser(records.delimiter)
    X, rows, answers = _read_rows(records, roles.inputs, roles.target, parser)
    name, y = None, None
    if roles.target is not None:
        name = records.names[roles.target]
        if as_text is None:
            cells = {cell.strip() for cell in set(answers)}
            as_text = records.holds_text(roles.target) or _are_codes(cells, len(rows), name)
        y = _labels(answers, rows, name) if as_text else parser.parse(answers, rows, [name])
        _refuse_totals(X, rows[-1])
    parser.check_marks()
    dataset = replace(wrap(X, y), rows=np.array(rows), row_name="row", target_name=name)
    names = columns.input_names(records, roles)
    if names is None or not records.has_header:
        return replace(dataset, columns=names)
    shape = square_shape(len(names)) if all(map(_PIXEL_NAME.fullmatch, names)) else None
    return replace(dataset, columns=names, image_shape=shape)


def _refuse_totals(X: NDArray[Any], last_row: int) -> None:
    """A spreadsheet's row of sums would pass for one huge example."""
    above, last = X[:-1], X[-1]
    if np.allclose(above.sum(axis=0), last, rtol=1e-4, atol=0):
        terms = np.count_nonzero(above, axis=0).max()
        if terms >= _FEWEST_SUMMED:
            raise DataError(f"row {last_row} holds the totals of the rows above it; delete it")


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
