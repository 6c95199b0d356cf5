"""A table, from a file or a data frame, as a dataset."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.errors import DataError
from fastnn._utils.frames import as_frame
from fastnn._utils.identifiers import only_inputs
from fastnn.data import columns, frames, labels
from fastnn.data.dataset import Dataset
from fastnn.data.images import image_shape, square_shape
from fastnn.data.options import Options, Wanted
from fastnn.data.targets import Task
from fastnn.sheets import Sheet, open_sheet
from fastnn.sheets.extra_rows import refuse_extra_rows
from fastnn.sheets.kinds import spelled, typed
from fastnn.sheets.places import input_places
from fastnn.sheets.sheet import name_key
from fastnn.sheets.sources import to_series, unless_numbers

_PIXEL_NAME = re.compile(r"pixel[\d_]+|\d+x\d+", re.IGNORECASE)


def read_table(source: Any, options: Options, labelled: bool, y: Any = None) -> Dataset:
    """Read a table to learn from. Its target is one of its columns, unless `y` is given."""
    spelt = {name_key(name) for name in (*options.targets, *options.categorical)}
    sheet = open_sheet(
        source,
        header=options.header,
        sheet=options.sheet,
        expected=[name for name in options.targets if not name.isdecimal()],
        as_text=lambda name: name_key(name) in spelt or columns.could_be_target(name),
    )
    sheet, targets = (sheet, sheet.find_all(options.targets)) if y is None else _joined(sheet, y)
    roles = _roles(sheet, options, targets, labelled)
    if not labelled and roles.targets != targets:
        with suppress(DataError):
            return _read(sheet, roles, options)
        # The target was only a guess, and none is needed.
        roles = roles._replace(inputs=sorted([*roles.inputs, *roles.targets]), targets=[])
    return _read(sheet, roles, options)


def _read(sheet: Sheet, roles: "_Roles", options: Options) -> Dataset:
    kinds: dict[int, str | None] = dict.fromkeys(roles.inputs)
    kinds |= dict.fromkeys(set(sheet.find_all(options.categorical)) & set(kinds), "category")
    task = "regression" if len(roles.targets) > 1 and not options.task else options.task
    if len(roles.targets) > 1 and task != "regression":
        raise DataError("a classification has one target; train a model for each")
    if task != "classification":
        kinds |= dict.fromkeys(roles.targets, "number" if task else None)
    found, day_first, decimal_mark = typed(sheet, kinds, options.day_first)
    refuse_extra_rows(sheet, list(found.values()))
    are_pixels = all(_PIXEL_NAME.fullmatch(sheet.names[i]) for i in roles.inputs)
    inputs, reasons = (roles.inputs, roles.reasons) if are_pixels else _useful(sheet, roles, found)
    counters = _counters(sheet, reasons, found)
    if not any(found[i].n_unique() > 1 for i in inputs) and (only := only_inputs(counters)):
        return _read(sheet, roles.keeping(only), options)
    if not inputs:
        raise DataError(
            "no input columns are left; --keep COLUMN uses one that seems an identifier"
        )
    sheet.find_all([sheet.names[i] for i in inputs if sheet.names[i]])  # No name may repeat.
    answers = [_answers(sheet, i, found.get(i), task) for i in roles.targets]
    dataset = _dataset(sheet, {columns.name_of(sheet, i): found[i] for i in inputs}, answers)
    is_matrix = isinstance(dataset.X, np.ndarray)
    if not sheet.has_header and is_matrix and not reasons:
        dataset = replace(dataset, columns=None, image_shape=image_shape(dataset.X))
    elif are_pixels and is_matrix:
        dataset = replace(dataset, image_shape=square_shape(len(inputs)))
    left_out = {columns.name_of(sheet, i): reasons[i] for i in sorted(reasons)}
    if answers and answers[0].dtype != pl.Enum:
        dataset = dataset.for_task(task)
    kept = tuple(
        place for place, column in enumerate(inputs) if column in roles.kept or len(inputs) == 1
    )
    return replace(
        dataset,
        kept=kept,
        reasons=left_out,
        counters=tuple(columns.name_of(sheet, i) for i in counters if i in found),
        day_first=day_first,
        decimal_mark=decimal_mark,
    )


def read_table_like(source: Any, wanted: Wanted, options: Options, labelled: bool) -> Dataset:
    """Read the columns that a model knows."""
    names = None if wanted.kinds is None else list(wanted.kinds)
    sheet = open_sheet(
        source,
        header=options.header,
        sheet=options.sheet,
        expected=names or (),
        as_text=unless_numbers(wanted.kinds or {}, wanted.decimal_mark),
        keep_empty=wanted.takes_gaps and not labelled,
    )
    by_position = names is None or not sheet.has_header
    has_target = labelled or (by_position and len(sheet.names) == wanted.n_inputs + 1)
    targets = _known_targets(sheet, wanted.targets) if has_target else []
    inputs = input_places(sheet, names, wanted.n_inputs, targets)
    kinds: dict[int, str | None] = dict.fromkeys(inputs, "number")
    kinds |= zip(inputs, (wanted.kinds or {}).values(), strict=False)
    if labelled and wanted.labels is None:
        kinds |= dict.fromkeys(targets, "number")
    day_first = wanted.day_first if options.day_first is None else options.day_first
    found = typed(sheet, kinds, day_first, wanted.decimal_mark).columns
    answers = [
        (found[i] if i in found else labels.label_cells(sheet.columns[i])).alias(sheet.names[i])
        for i in (targets if labelled else ())
    ]
    refuse_extra_rows(sheet, list(found.values()), wanted.known)
    values = dict(zip(names or map(str, inputs), (found[i] for i in inputs), strict=True))
    integers = wanted.labels is not None and wanted.labels.dtype.kind in "uif"
    dataset = _dataset(sheet, values, answers, integers)
    if labelled:
        return dataset if names else replace(dataset, columns=None)
    used = {*inputs, *targets}
    return replace(
        dataset,
        columns=tuple(names) if names else None,
        identifiers=_identifiers(sheet, used, wanted),
    )


class _Roles(NamedTuple):
    """Columns by their place, from 0, with the reason why any is left out."""

    inputs: list[int]
    targets: list[int]
    kept: set[int]
    reasons: dict[int, str]

    def keeping(self, places: Sequence[int]) -> "_Roles":
        reasons = {i: why for i, why in self.reasons.items() if i not in places}
        return _Roles(sorted({*self.inputs, *places}), self.targets, {*self.kept, *places}, reasons)


def _joined(sheet: Sheet, y: Any) -> tuple[Sheet, list[int]]:
    """The table with `y`, a vector or a table of its own, as its last columns."""
    refuse_masked("y", y)
    if as_frame(y, "y") is not None:
        extra = open_sheet(y)
        names, added = extra.names, extra.columns
    elif len(getattr(y, "shape", ())) == 2:
        names, added = (
            [_unused_name(f"target {i + 1}", sheet) for i in range(y.shape[1])],
            list(map(to_series, y.T)),
        )
    else:
        names, added = (
            [str(getattr(y, "name", None) or _unused_name("target", sheet))],
            [to_series(y)],
        )
    if len(added[0]) != len(sheet.rows):
        raise DataError(f"there are {len(sheet.rows):,} rows, but {len(added[0]):,} targets")
    if repeated := set(names) & set(sheet.names):
        raise DataError(f"the target {min(repeated)!r} is among the inputs too; drop it there")
    joined = replace(sheet, names=[*sheet.names, *names], columns=[*sheet.columns, *added])
    return joined, list(range(len(sheet.names), len(joined.names)))


def _unused_name(name: str, sheet: Sheet) -> str:
    while name in sheet.finder:
        name += "_"
    return name


def _roles(sheet: Sheet, options: Options, targets: list[int], labelled: bool) -> _Roles:
    ignored, kept = set(sheet.find_all(options.ignore)), set(sheet.find_all(options.keep))
    if len({*targets}) < len(targets) or ignored & {*kept, *targets}:
        raise DataError("a column is named twice among --target, --ignore and --keep")
    others = [i for i in range(len(sheet.names)) if i not in ignored and i not in targets]
    named = {i for i in others if i not in kept and columns.is_named_as_identifier(sheet, i)}
    if not targets:
        guess = columns.guess_target(sheet, [i for i in others if i not in named] or others)
        if guess is None and labelled:
            raise columns.no_target(sheet, others)
        targets, others = [guess] if guess is not None else [], [i for i in others if i != guess]
    if len(others) == 1:
        named = set()
    reasons = dict.fromkeys(ignored, "ignored") | dict.fromkeys(named, "identifier")
    return _Roles([i for i in others if i not in named], targets, kept, reasons)


def _useful(
    sheet: Sheet, roles: _Roles, found: Mapping[int, pl.Series]
) -> tuple[list[int], dict[int, str]]:
    reasons = {
        i: why for i in roles.inputs if (why := columns.why_useless(found[i], sheet.names[i]))
    }
    reasons = {
        i: why for i, why in reasons.items() if i not in roles.kept or why == "unsupported type"
    }
    return [i for i in roles.inputs if i not in reasons], roles.reasons | reasons


def _counters(
    sheet: Sheet, reasons: Mapping[int, str], found: Mapping[int, pl.Series]
) -> dict[int, str]:
    """The names, by place, of the identifiers that are numbers."""

    def is_numeric(i: int) -> bool:
        if i in found:
            return found[i].dtype == pl.Float64
        return columns.holds_numbers(sheet.columns[i])

    places = (i for i in sorted(reasons) if reasons[i] == "identifier" and is_numeric(i))
    return {i: sheet.names[i] for i in places}


def _answers(sheet: Sheet, column: int, values: pl.Series | None, task: Task | None) -> pl.Series:
    """A target as numbers or as labels. `values` is the column as `typed` read it, if it did."""
    cells, name = sheet.columns[column], sheet.names[column]
    if cells.dtype.is_nested() or (values is not None and values.dtype.is_temporal()):
        raise DataError(f"column {name!r} holds neither numbers nor labels, so it is no target")
    if values is not None and (task == "regression" or values.dtype == pl.Float64):
        if task is None:
            labels.refuse_merged_codes(sheet, column, values)
        is_exact = task is None and cells.dtype.is_integer()
        return (cells if is_exact else values.cast(pl.Float64)).alias(name)
    cells = labels.label_cells(cells)
    labels.refuse_slips(sheet, column, cells, are_meant=task is not None)
    return cells.alias(name)


def _dataset(
    sheet: Sheet, inputs: dict[str, pl.Series], answers: list[pl.Series], integers: bool = True
) -> Dataset:
    """The rows that have their targets."""
    rows = sheet.rows
    if any(answer.has_nulls() for answer in answers):
        is_known = pl.Series(np.all([answer.is_not_null() for answer in answers], axis=0))
        if not is_known.any():
            raise DataError(f"its target column {answers[0].name!r} is empty")
        inputs = {name: values.filter(is_known) for name, values in inputs.items()}
        answers, rows = [answer.filter(is_known) for answer in answers], rows[is_known.to_numpy()]
    y: NDArray[Any] = np.empty(0)
    if len(answers) == 1:
        y = labels.read_labels(answers[0], integers)
    elif answers:
        y = np.column_stack([answer.cast(pl.Float64) for answer in answers])
    return Dataset(
        frames.pack(inputs),
        y,
        rows,
        columns=tuple(inputs),
        target_names=tuple(answer.name for answer in answers),
        row_name=sheet.row_name,
        n_unlabelled=len(sheet.rows) - len(rows),
    )


def _known_targets(sheet: Sheet, names: Sequence[str]) -> list[int]:
    if names and (sheet.has_header or all(name.isdecimal() for name in names)):
        return sheet.find_all(names)
    everything = list(range(len(sheet.names)))
    if (guess := columns.guess_target(sheet, everything)) is None:
        raise columns.no_target(sheet, everything)
    return [guess]


def _identifiers(sheet: Sheet, used: set[int], wanted: Wanted) -> dict[str, list[str | None]]:
    """The columns beside the inputs that tell rows apart, exactly as they are written."""
    known = set(map(name_key, wanted.identifiers))
    answers = set(map(name_key, wanted.targets))

    def names_rows(column: int) -> bool:
        key, cells = name_key(sheet.names[column]), sheet.columns[column]
        if column in used or key in answers or cells.dtype.is_nested():
            return False
        if key in known or columns.is_named_as_identifier(sheet, column):
            return True
        numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
        return columns.why_useless(cells if numbers.has_nulls() else numbers, key) == "identifier"

    return {
        columns.name_of(sheet, column): spelled(sheet.columns[column]).to_list()
        for column in filter(names_rows, range(len(sheet.names)))
    }
