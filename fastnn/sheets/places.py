"""Finds a model's inputs among a table's columns."""

import re
from collections.abc import Sequence

from fastnn._utils.errors import DataError
from fastnn.sheets.sheet import Sheet

_PLACE_NAME = re.compile(r"column ([1-9][0-9]*)")


def input_places(
    sheet: Sheet, names: Sequence[str] | None, n_inputs: int, targets: list[int]
) -> list[int]:
    """Where a model's inputs are: by name where both have names, else by position."""
    width = len(sheet.names)
    numbered = [int(found[1]) - 1 for name in names or () if (found := _PLACE_NAME.fullmatch(name))]
    if names is not None and sheet.has_header:
        known = {f"column {i + 1}": i for i, name in enumerate(sheet.names) if not name}
        named = iter(sheet.find_all([name for name in names if name not in known]))
        return [known[name] if name in known else next(named) for name in names]
    others = [column for column in range(width) if column not in targets]
    if n_inputs == (width if len(numbered) == n_inputs else len(others)):
        return others
    if len(numbered) < n_inputs:
        raise DataError(f"it has {len(others)} input columns, and the model takes {n_inputs}")
    if width <= max(numbered):
        raise DataError("without a header, it needs all the training file's columns or only inputs")
    return numbered
