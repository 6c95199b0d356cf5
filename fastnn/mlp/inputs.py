"""Turns what users pass as X into Inputs, copying only what the engine cannot read in place."""

import copy
import mmap
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.columns import ColumnFinder
from fastnn.core.inputs import Inputs, Reader, UnsortedColumns, is_readable


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if they are distinct strings."""
    return _distinct_strings(getattr(X, "columns", ()))


def _distinct_strings(values: Iterable[Any]) -> tuple[str, ...] | None:
    names = tuple(values)
    distinct = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if names and distinct else None


def read_inputs(
    reader: Reader, X: Any, columns: Sequence[str] | None = None, *, shuffled: bool = False
) -> tuple[Inputs, bool]:
    """`X` for the engine, and whether it was a single row given as a vector.

    A data frame's columns are matched to `columns` by name. `shuffled` says that the rows will be
    read many times and out of order.
    """
    if type(X) is not np.ndarray:
        sparse = sys.modules.get("scipy.sparse")  # no matrix of its kind exists unless it is loaded
        if sparse and sparse.issparse(X):
            return _sparse_inputs(reader, X), X.ndim == 1
        if columns is not None:
            X = _in_order(X, columns)
    array = numeric_array("X", X)
    single = array.ndim == 1 and (reader.width > 1 or len(array) == 1)
    if array.shape == (0,):
        array, single = array.reshape(0, reader.width), False
    elif array.ndim == 1:
        array = array[None] if single else array[:, None]
    if array.ndim != 2:
        raise ValueError(
            f"X must have one row per example, but its shape is {array.shape}; "
            "flatten images with X.reshape(len(X), -1)"
        )
    # Stored by columns, every element of a shuffled row would cost a cache miss.
    if shuffled and abs(array.strides[1]) > abs(array.strides[0]) and not _is_mapped(array):
        array = np.ascontiguousarray(array)
    return Inputs(reader, array), single


def numeric_array(name: str, values: Any) -> NDArray[Any]:
    """An array of real numbers, of a type that the kernels read."""
    if type(values).__name__ == "MaskedArray" and values.mask.any():
        raise ValueError(f"{name} has masked values: fill them in, or leave their rows out")
    try:
        array = np.asarray(values)
        if is_readable(array):
            return array
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype}")
        small = array.dtype.itemsize <= 2 or array.dtype.str.endswith("f4")
        with np.errstate(over="ignore"):  # infinities are refused later, with their row
            return array.astype(np.float32 if small else np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers in rows of one length: {error}") from None


def _in_order(X: Any, columns: Sequence[str]) -> Any:
    one_named_row = len(columns) > 1 and getattr(X, "ndim", 2) == 1 and hasattr(X, "keys")
    names = _distinct_strings(X.keys()) if one_named_row else column_names(X)
    if names is None or names == tuple(columns):
        return X
    ColumnFinder(names).find_all(columns, "X lacks columns that the model was trained on:")
    return X[list(columns)]


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _sparse_inputs(reader: Reader, X: Any) -> Inputs:
    if X.format != "csr":  # the engine checks that format itself
        check_sparse_structure(X)
    matrix = (X.reshape(1, -1) if X.ndim == 1 else X).tocsr()
    if matrix.shape[1] != reader.width:
        raise ValueError(f"X has {matrix.shape[1]} columns, but the network takes {reader.width}")
    data = numeric_array("X", matrix.data)
    try:
        return Inputs(reader, data, matrix.indices, matrix.indptr)
    except UnsortedColumns:
        matrix = type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape, copy=True)
        matrix.sum_duplicates()
        return Inputs(reader, matrix.data, matrix.indices, matrix.indptr)


def check_sparse_structure(X: Any) -> None:
    """SciPy converts and slices compressed matrices without looking at their indices."""
    if not hasattr(type(X), "check_format"):
        return
    try:
        copy.copy(X).check_format(full_check=True)  # it rebinds the matrix's arrays
    except ValueError as error:
        raise ValueError(f"the sparse matrix is damaged: {error}") from None
