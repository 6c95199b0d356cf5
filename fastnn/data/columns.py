"""What a table's columns are for: inputs, the target, or nothing."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from fastnn._utils.columns import ColumnFinder
from fastnn.data.dataset import DataError
from fastnn.data.numbers import is_number
from fastnn.data.records import TARGET_NAMES, Records, clean
from fastnn.data.targets import fold

_ROW_NAMES = {"", "id", "rownames", "unnamed: 0"}
_ID_NAME = re.compile(r"(?i:.*[\W_]id|index)|.*[a-z]I[dD]")
_COUNTER_NAME = re.compile(r"(.*[\W_])?(no|nr|num|number|row|index|idx|#)\.?", re.IGNORECASE)
_PLACE_NAME = re.compile(r"column ([1-9][0-9]*)")


class Roles(NamedTuple):
    """Columns by their place, from 0."""

    inputs: list[int]
    target: int | None
    ignored: Sequence[int] = ()
    kept: Collection[int] = ()


def choose(
    records: Records, target: str | None, ignore: Sequence[str], keep: Sequence[str], labelled: bool
) -> Roles:
    """The roles for learning: every column but the target and the ignored is an input."""
    finder, everything = _finder(records), range(len(records.names))
    left_out = {finder.find(name) for name in ignore}
    wanted = {finder.find(name) for name in keep}
    if both := wanted & left_out:
        raise DataError(f"column {records.names[min(both)]!r} cannot be both kept and ignored")
    identifiers = {i for i in everything if _names_rows(records, i)} - wanted - left_out
    left_out |= identifiers
    kept = [i for i in everything if i not in left_out]
    answer = _guess_target(records, kept) if target is None else finder.find(target)
    if answer is None and labelled:
        raise _no_target(records, kept)
    inputs = [i for i in kept if i != answer]
    if not inputs and len(identifiers - {answer}) == 1:
        inputs = list(identifiers - {answer})
        left_out -= identifiers
    _check_inputs(records, finder, inputs)
    return Roles(inputs, answer, sorted(i for i in left_out if i != answer), wanted)


def match(
    records: Records,
    n_inputs: int,
    columns: Sequence[str] | None,
    target: str | None,
    labelled: bool,
) -> Roles:
    """The columns that a model knows: by name where both have names, else by position."""
    finder, everything = _finder(records), list(range(len(records.names)))
    inputs = None
    if columns is not None and records.has_header:
        inputs = [finder.find(name) for name in columns]
    elif columns is not None and len(everything) > n_inputs:
        inputs = _places(columns, target, len(everything))
    answer = None
    if labelled or (inputs is None and len(everything) == n_inputs + 1):
        named = target is not None and (records.has_header or target.isdigit())
        answer = finder.find(target) if target and named else _guess_target(records, everything)
        if answer is None:
            raise _no_target(records, everything)
    inputs = inputs or [i for i in everything if i != answer]
    if len(inputs) != n_inputs:
        raise DataError(f"it has {len(inputs)} input columns, and the model takes {n_inputs}")
    return Roles(inputs, answer if labelled else None)


def input_names(records: Records, roles: Roles) -> tuple[str, ...] | None:
    """The names by which `match` finds the inputs again, or None if their order is enough."""
    if records.has_header:
        return tuple(records.names[i] for i in roles.inputs)
    return tuple(f"column {i + 1}" for i in roles.inputs) if roles.ignored else None


def _places(columns: Sequence[str], target: str | None, width: int) -> list[int] | None:
    """Where the inputs stood in a table without a header, if that is what `columns` records."""
    places = [int(found[1]) - 1 for name in columns if (found := _PLACE_NAME.fullmatch(name))]
    if len(places) < len(columns) or not (target and target.isdecimal()):
        return None
    if width < max(max(places) + 1, int(target)):
        raise DataError("without a header, it needs all the training file's columns or only inputs")
    return places


def _key(name: str) -> str:
    return " ".join(fold(clean(name)).split())


def _finder(records: Records) -> ColumnFinder:
    """Finds a column by its exact name, or else by its name in any letter case."""
    return ColumnFinder(records.names, _key, DataError)


def _names_rows(records: Records, column: int) -> bool:
    """Identifiers say nothing about new data, and give the label away in a file sorted by it."""
    name = records.names[column]
    if _key(name) in _ROW_NAMES:
        return True
    cells = (row[column].strip() for _, row in records.sample)
    if _ID_NAME.fullmatch(name):
        is_measured = any(is_number(cell) and not cell.isdecimal() for cell in cells)
        return not is_measured and not records.repeats(column)
    return bool(_COUNTER_NAME.fullmatch(name)) and all(
        above.isdecimal() and is_number(above) and below == str(int(above) + 1)
        for above, below in pairwise(cells)
    )


def _guess_target(records: Records, columns: list[int]) -> int | None:
    """The one column that is plainly the target. Being last does not make it so."""
    keys = {i: _key(records.names[i]) for i in columns}
    found = [i for i in columns if keys[i] in TARGET_NAMES]
    if not found:
        is_plane = "x" in keys.values()
        found = [
            i
            for i in columns
            if (keys[i] == "y" and not is_plane) or (records.holds_text(i) and records.repeats(i))
        ]
    return found[0] if len(found) == 1 else None


def _no_target(records: Records, columns: list[int]) -> DataError:
    if len(columns) < 2:
        return DataError("it needs at least two columns: an input and the target")
    if not records.has_header:
        return DataError("it has no header, so pass the target column's number, as in --target 1")
    named = [i for i in columns if _key(records.names[i]) in (*TARGET_NAMES, "y")]
    likely = (named or [i for i in columns if records.holds_text(i)] or columns)[-1]
    return DataError(f"say which column to predict, as in --target {records.names[likely]!r}")


def _check_inputs(records: Records, finder: ColumnFinder, inputs: list[int]) -> None:
    if not inputs:
        raise DataError("no input columns are left")
    for column in inputs:
        name = records.names[column]
        finder.find(name)  # A name used twice could not be matched when predicting.
        if records.holds_text(column):
            row, cell = next((r, c[column]) for r, c in records.sample if not is_number(c[column]))
            raise DataError(
                f"row {row}, column {name!r}: {cell[:40]!r} is not a plain number, as "
                f"inputs must be; change the column, or leave it out with --ignore {name!r}"
            )
