"""Decides from the training rows what each column is, and which are of no use."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils import identifiers
from fastnn._utils.counters import are_sorted_ids, counts_rows, has_measured_name
from fastnn.tables.cells import Cells, as_coded
from fastnn.tables.columns import (
    Column,
    is_missing,
    kind_of,
    kind_of_dtype,
    text_of,
)

# In a column of more categories, those seen once stand for the ones that will be new.
_MANY_CATEGORIES = 100
MAX_CATEGORIES = 2**20


class Useless(Exception):
    """A column is left out. The message says what it is."""


class CountsRows(Useless):
    """An identifier of numbers, which can still serve as a table's only input."""


def learn_column(
    name: str, cells: Cells, categorical: bool, keep: bool, sorted_for: str | None
) -> tuple[Column, NDArray[np.float64]]:
    """The column that these cells make, and their values. With `keep`, it is no identifier.

    `sorted_for` is the task, if the rows are sorted by its target.
    """
    kind = kind_of_dtype(cells)
    if kind is None or categorical:
        try:
            distinct, places = cells = as_coded(cells)
        except TypeError:
            raise Useless("unsupported type") from None
        kind = "category" if categorical else _common_kind(distinct)
        if kind == "category":
            return _categories(name, distinct, places, keep)
    column = Column(name, kind)
    values = column.values(cells)
    if not np.isfinite(values).any():
        raise Useless("empty")
    if kind == "number" and not keep and _numbers_identify(name, values, sorted_for):
        raise CountsRows("identifier")
    return column, values


def _common_kind(distinct: list[Any]) -> str:
    kinds = {kind_of(cell) for cell in distinct if not is_missing(cell)}
    if not kinds or None in kinds:
        raise Useless("unsupported type" if kinds else "empty")
    if kinds == {"boolean", "number"}:
        return "number"
    return str(kinds.pop()) if len(kinds) == 1 else "category"


def _categories(
    name: str, distinct: list[Any], places: NDArray[np.intp], keep: bool
) -> tuple[Column, NDArray[np.float64]]:
    texts = ["" if is_missing(cell) else text_of(cell) for cell in distinct]
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(places).tolist(), strict=True):
        counts[text] += count
    del counts[""]
    if not counts:
        raise Useless("empty")
    if not keep and (reason := _why_useless(name, counts, len(places))):
        raise Useless(reason)
    recurring = {text: count for text, count in counts.items() if count > 1}
    kept = counts if keep or len(counts) <= _MANY_CATEGORIES else recurring
    # Sorted, so that neither the rows' order nor a frame's own codes matter.
    categories = sorted(kept, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES]
    column = Column(name, "category", tuple(categories))
    codes = [column.codes.get(text, len(categories)) if text else np.nan for text in texts]
    return column, np.array(codes, np.float64)[places]


def _numbers_identify(name: str, values: NDArray[np.float64], sorted_for: str | None) -> bool:
    if sorted_for and are_sorted_ids(values, name, sorted_for == "regression"):
        return True
    is_named = identifiers.is_named_identifier(name, lambda: values, lambda: len(np.unique(values)))
    return is_named or counts_rows(values, is_measured=has_measured_name(name))


def _why_useless(name: str, counts: Counter[str], rows: int) -> str | None:
    if identifiers.is_named_identifier(name, lambda: np.full(rows, np.nan), lambda: len(counts)):
        return "identifier"
    mean_length = sum(map(len, counts)) / len(counts)
    return identifiers.why_text_is_useless(counts.total(), len(counts), mean_length)
