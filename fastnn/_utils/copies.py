"""Examples that are copies of one another, found by a hash of each row of inputs."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Hashes = NDArray[np.uint64]

_BLOCK_BYTES = 2**18
# So few cases cannot spare any for a test. Up to the second number, nor can discrete ones.
_HANDFUL = 16
_FEW_CASES = 128
_SAMPLED_VALUES = 2**20
_TELLING_COLUMNS = 48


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
            values[:] = rows
            np.add(values, dtype.type(0), out=values)  # -0.0 becomes 0.0.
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


def hashed(X: NDArray[Any], unused: tuple[int, ...] = ()) -> tuple[Hashes, str]:
    """The rows' hashes and their dtype: float32, as a copy may be, if that keeps them apart."""
    if X.dtype != np.float64:
        return row_hashes(X, X.dtype, unused), X.dtype.name
    narrow = row_hashes(X, "float32", unused)
    if (count := len(distinct(narrow))) == len(X):
        return narrow, "float32"
    wide = row_hashes(X, "float64", unused)
    return (narrow, "float32") if count == len(distinct(wide)) else (wide, "float64")


def first_copies(X: Any) -> NDArray[np.intp] | None:
    """For each row of a dense or CSR matrix, the first one like it.

    None if all rows differ, or if they recur only because there are few cases.
    """
    hashes = _telling_hashes(X) if isinstance(X, np.ndarray) else _sparse_hashes(X)
    if len(distinct(hashes)) == len(hashes) or are_few_cases(X, hashes):
        return None
    _, first, case = np.unique(hashes, True, True)
    return first[case]


def _telling_hashes(X: NDArray[Any]) -> Hashes:
    """A few columns tell most rows apart, so only the others are read in full."""
    hashes = row_hashes(X[:, :: math.ceil(X.shape[1] / _TELLING_COLUMNS)], X.dtype)
    if X.shape[1] > _TELLING_COLUMNS:
        _, case, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        alike, step = np.flatnonzero(counts[case] > 1), max(_SAMPLED_VALUES // X.shape[1], 1)
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            hashes[rows] = row_hashes(X[rows], X.dtype)
    return hashes


def _sparse_hashes(X: Any) -> Hashes:
    values = X.data[: X.nnz].astype(np.float64)
    cells = _mix(values.view(np.uint64) + _mix(X.indices[: X.nnz].astype(np.uint64)))
    sums = np.append(np.uint64(0), np.cumsum(cells * (values != 0)))
    return np.asarray(np.diff(sums[X.indptr]))


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, whose hash table is twenty times slower on millions of different values."""
    ordered = np.sort(values)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def are_few_cases(
    X: Any, hashes: Hashes, unused: Collection[int] = (), categories: Collection[int] = ()
) -> bool:
    """Whether rows recur because there are few possible ones, as in a truth table.

    New data will then hold the same cases, so a score on them is fair. `X` is dense or CSR.
    """
    n_rows, n_cases = len(hashes), len(distinct(hashes))
    if n_cases > n_rows / 2:
        return False
    if n_cases <= min(_HANDFUL, n_rows / 5):
        return True
    random = np.random.default_rng(0)
    sample = random.permutation(n_rows)[: max(1000, _SAMPLED_VALUES // X.shape[1])]
    X, n_sampled_cases = X[sample], len(distinct(hashes[sample]))
    if not isinstance(X, np.ndarray):
        X = X[:, np.unique(X.indices)[: _SAMPLED_VALUES // 100]].toarray()
    columns = _with_one_hot_joined(np.delete(X, list(unused), axis=1))
    # A discrete column holds whole numbers, or values that different cases share.
    if any((c % 1 > 0).any() and 2 * len(np.unique(c)) > n_sampled_cases for c in columns):
        return False
    # Many cases share each number of such a column, as they do not with rounded measurements.
    numbers = np.delete(X, [*unused, *categories], axis=1).T
    if n_cases <= min(_FEW_CASES, n_rows / 20) and all(
        4 * len(np.unique(column)) <= n_sampled_cases for column in numbers
    ):
        return True
    # Rows that recur by chance still do when each column is shuffled on its own.
    shuffled = np.column_stack([random.permutation(column) for column in columns])
    return n_sampled_cases >= 0.7 * len(distinct(row_hashes(shuffled, "float64")))


def _with_one_hot_joined(X: NDArray[Any]) -> list[NDArray[np.float64]]:
    """The columns, with one column of codes for each run of flags that exclude each other."""
    columns: list[NDArray[np.float64]] = []
    n_joined = 0
    for column in X.T.astype(np.float64):
        is_flag = ((column == 0) | (column == 1)).all()
        if is_flag and n_joined and not (columns[-1] * column).any():
            n_joined += 1
            columns[-1] += n_joined * column
        else:
            n_joined = int(is_flag)
            columns.append(column)
    return columns


def _mix(words: Hashes) -> Hashes:
    """Spread each bit over the whole word, in place. The constants are SplitMix64's."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words
