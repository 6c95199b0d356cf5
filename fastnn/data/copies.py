"""Examples that are copies of one another, found by a hash of each row of inputs."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn.data.dataset import Dataset

Hashes = NDArray[np.uint64]

_BLOCK_BYTES = 2**18
_FEW_CASES = 64
_FEW_LEVELS = 32
_SAMPLED_VALUES = 2**20


def row_hashes(X: NDArray[Any], dtype: DTypeLike, unused: tuple[int, ...] = ()) -> Hashes:
    """A hash of each row as `dtype` holds it, without the `unused` columns.

    Model files store these, so the arithmetic must not change.
    """
    dtype = np.dtype(dtype).newbyteorder("<")
    n_words = math.ceil(X.shape[1] * dtype.itemsize / 8)
    keys = _mix(np.arange(1, n_words + 1, dtype=np.uint64))
    hashes = np.empty(len(X), np.uint64)
    step = max(1, _BLOCK_BYTES // (8 * n_words))
    for start in range(0, len(X), step):
        rows = X[start : start + step]
        words = np.zeros((len(rows), n_words), "<u8")
        values = words.view(dtype)[:, : X.shape[1]]
        with np.errstate(invalid="ignore", over="ignore"):
            values[:] = rows + 0.0 if rows.dtype.kind == "f" else rows  # -0.0 becomes 0.0.
        if dtype.kind == "f":
            values[np.isnan(values)] = np.nan  # There are many kinds of NaN.
        values[:, unused] = 0
        found = _mix(words + keys).sum(axis=1)
        if dtype.kind != "f" and rows.dtype != dtype:  # 2.5 is no copy of 2.
            is_changed = values != rows
            is_changed[:, unused] = False
            found += is_changed.any(axis=1)
        hashes[start : start + step] = found
    return hashes


def distinct(hashes: Hashes) -> Hashes:
    """As `np.unique`, whose hash table is twenty times slower on millions of different values."""
    ordered = np.sort(hashes)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def are_few_cases(dataset: Dataset, hashes: Hashes) -> bool:
    """Whether rows recur because there are few possible ones, as in a truth table.

    New data will then hold the same cases, so a score on them is fair.
    """
    n_cases = len(distinct(hashes))
    if n_cases == len(hashes):
        return False
    if n_cases <= min(_FEW_CASES, len(hashes) / 5):
        return True
    # Rows that recur by chance still do when each column is shuffled on its own.
    random = np.random.default_rng(0)
    sample = random.permutation(len(hashes))[: max(100, _SAMPLED_VALUES // dataset.X.shape[1])]
    X = np.delete(dataset.codes[sample], dataset.unused, axis=1)
    if not all(len(np.unique(column)) <= _FEW_LEVELS for column in X.T):
        return False
    by_chance = len(distinct(row_hashes(random.permuted(X, axis=0), X.dtype)))
    return by_chance <= len(sample) / 2 and len(distinct(hashes[sample])) >= 0.7 * by_chance


def _mix(words: Hashes) -> Hashes:
    """Spread each bit over the whole word, in place. The constants are SplitMix64's."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words
