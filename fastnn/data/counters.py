"""Keeps training from the columns that only number the rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fastnn._utils.counters import (
    are_sorted_ids,
    counts_rows,
    has_measured_name,
    is_sorted_by_target,
)
from fastnn._utils.identifiers import warn_of_counted
from fastnn.data.dataset import Dataset


def without_counters(dataset: Dataset) -> Dataset:
    """Mark the columns that only count the rows as unused, unless no other varies."""
    columns = () if dataset.image_shape else dataset.X.T
    names = dataset.columns or [""] * len(columns)
    counters = tuple(
        i
        for i, column in enumerate(columns)
        if counts_rows(column, names[i], has_measured_name(names[i]))
    )
    if counters and not _has_other_inputs(dataset, counters):
        return replace(dataset, kept=counters)
    return replace(dataset, unused=counters)


def without_sorted_ids(dataset: Dataset, drop: bool = False) -> Dataset:
    """Where the rows are sorted by target, mark what numbers them in any steps as unused.

    With `drop`, as for a table, named columns are removed instead.
    """
    if dataset.image_shape or not is_sorted_by_target(dataset.y, dataset.is_regression):
        return dataset
    names = dataset.columns or [""] * dataset.X.shape[1]
    kinds = dataset.kinds or {}
    ids = {
        i
        for i, name in enumerate(names)
        if i not in dataset.kept
        and kinds.get(name, "number") == "number"
        and are_sorted_ids(np.asarray(dataset.X[:, i]), name, dataset.is_regression)
    }
    unused = ids.union(dataset.unused)
    if not ids or not _has_other_inputs(dataset, unused):
        return dataset
    if not (drop and dataset.columns):
        return replace(dataset, unused=tuple(sorted(unused)))
    places = [i for i in range(len(names)) if i not in ids]
    return replace(
        dataset.with_columns([names[i] for i in places]),
        kept=tuple(place for place, i in enumerate(places) if i in dataset.kept),
        reasons={**dataset.reasons, **{names[i]: "identifier" for i in sorted(ids)}},
        counters=(*dataset.counters, *(names[i] for i in sorted(ids))),
    )


def warn_of_counters(dataset: Dataset) -> None:
    """To the caller's caller."""
    warn_of_counted([*dataset.counters, *replace(dataset, reasons={}).left_out], stacklevel=3)


def _has_other_inputs(dataset: Dataset, places: Collection[int]) -> bool:
    """Whether any column but these varies."""
    others = (dataset.X[:, i] for i in range(dataset.X.shape[1]) if i not in places)
    if dataset.is_matrix:
        return any(len(np.unique(column)) > 1 for column in others)
    return any(column.n_unique() > 1 for column in others)
