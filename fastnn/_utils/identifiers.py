"""Columns whose name or text shows that they only tell rows apart. `counters` judges numbers."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.counters import COUNTER_NAME, counts_rows
from fastnn._utils.text import name_key

_ROW_NAMES = {"", "id", "rownames", "unnamed: 0"}
_ID_NAME = re.compile(r"(?i:.*[\W_]id|index|uu?id)|.*[a-z]I[dD]")
_LONGEST_NAME = 40


def is_named_identifier(
    name: str, numbers: Callable[[], NDArray[np.float64]], n_distinct: Callable[[], int]
) -> bool:
    """Whether the cells bear out a name such as `customer_id`. In `numbers`, text is NaN.

    The two functions take a pass over the column, which most names make needless.
    """
    if name_key(name) in _ROW_NAMES:
        return True
    if _ID_NAME.fullmatch(name):
        values = numbers()
        return not (values > np.floor(values)).any() and 2 * n_distinct() > len(values)
    if COUNTER_NAME.fullmatch(name):
        values = numbers()
        return bool((values == values[0] + np.arange(len(values))).all()) or counts_rows(
            values, name
        )
    return False


def has_identifier_name(name: str) -> bool:
    is_like_one = _ID_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name)
    return name_key(name) in _ROW_NAMES or bool(is_like_one)


def warn_of_counted(names: Iterable[str], stacklevel: int) -> None:
    """Tell the user of the counters left out, but not of a plain `id`."""
    if listed := ", ".join(repr(name) for name in names if not has_identifier_name(name)):
        message = f"a column that only counts the rows is not used: {listed}; see keep="
        warnings.warn(message, stacklevel=stacklevel + 1)


def only_inputs(counters: Mapping[int, str]) -> list[int]:
    """Which counters, given as names by place, are inputs if no other column is of use.

    The user then wants a curve over them: over `day`, though, and not over the `id` beside it.
    """
    return [
        place
        for place, name in counters.items()
        if len(counters) == 1 or not has_identifier_name(name)
    ]


def why_text_is_useless(n_cells: int, n_distinct: int, mean_length: float) -> str | None:
    """What a column is, if its filled cells hardly recur."""
    if n_distinct < max(0.95 * n_cells, 3):
        return None
    return "free text" if mean_length > _LONGEST_NAME else "identifier"
