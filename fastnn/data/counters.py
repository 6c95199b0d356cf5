"""Keeps training from the columns that only number the rows."""

from dataclasses import replace

import numpy as np

from fastnn._utils.counters import are_sorted_ids, counts_rows
from fastnn.data.dataset import Dataset


def without_counters(dataset: Dataset) -> Dataset:
    """Mark the columns that only count the rows as unused, unless there is no other."""
    columns = () if dataset.image_shape else dataset.X.T
    names = dataset.columns or [""] * len(columns)
    counters = tuple(i for i, column in enumerate(columns) if counts_rows(column, names[i]))
    if len(counters) == len(columns):
        return replace(dataset, kept=counters)
    return replace(dataset, unused=counters)


def without_sorted_ids(dataset: Dataset, drop: bool = False) -> Dataset:
    """Where the rows are sorted by target, mark what numbers them in any steps as unused.

    With `drop`, as for a table, named columns are removed instead.
    """
    if dataset.image_shape or not _is_sorted_by_target(dataset):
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
    if not ids or len(unused) == len(names):
        return dataset
    if not (drop and dataset.columns):
        return replace(dataset, unused=tuple(sorted(unused)))
    places = [i for i in range(len(names)) if i not in ids]
    return replace(
        dataset.with_columns([names[i] for i in places]),
        kept=tuple(place for place, i in enumerate(places) if i in dataset.kept),
        reasons={**dataset.reasons, **{names[i]: "identifier" for i in sorted(ids)}},
    )


def _is_sorted_by_target(dataset: Dataset) -> bool:
    y = dataset.y
    if y.ndim > 1 or not len(y):
        return False
    if dataset.is_regression:
        return bool(y[0] != y[-1] and ((y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all()))
    starts = np.flatnonzero(np.append(True, y[1:] != y[:-1]))
    return 1 < len(starts) <= len(y) / 2 and len(set(y[starts].tolist())) == len(starts)
