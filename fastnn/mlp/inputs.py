"""Turns what users pass as X into Inputs, copying only what the engine cannot read in place."""

import copy
import mmap
import sys
from collections.abc import Mapping
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.columns import ColumnFinder
from fastnn._utils.frames import LACKS_COLUMNS, as_array, as_frame
from fastnn.core.inputs import Inputs, Reader, UnsortedColumns, is_readable


class Matrix(NamedTuple):
    """What a user passed as X, as numbers that the engine can read."""

    values: Any  # a 2-D array, or a CSR matrix
    columns: tuple[str, ...] | None  # the model's names, or else a data frame's own
    single: bool  # it was one row, given as a vector


def read_matrix(
    X: Any, width: int, columns: tuple[str, ...] | None = None, *, shuffled: bool = False
) -> Matrix:
    """A data frame's columns are matched to `columns` by name. `shuffled` says that the rows will
    be read many times and out of order."""
    if type(X) is not np.ndarray:
        # No sparse matrix exists until this has been imported, which another thread may be doing.
        is_sparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
        if is_sparse and is_sparse(X):
            return Matrix(_as_csr(X, width), columns, X.ndim == 1)
        if (frame := as_frame(X)) is not None:
            X, columns = frame.numbers(columns), columns or frame.names
        elif columns:
            X = by_name(X, columns)
    array = numeric_array("X", X)
    single = array.ndim == 1 and (width > 1 or len(array) == 1)
    if array.shape == (0,):
        array, single = array.reshape(0, width), False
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
    return Matrix(array, columns, single)


def engine_inputs(reader: Reader, matrix: Matrix) -> Inputs:
    values = matrix.values
    inputs = Inputs(reader, values) if type(values) is np.ndarray else _csr_inputs(reader, values)
    inputs.column_names = matrix.columns
    return inputs


def read_inputs(
    reader: Reader, X: Any, columns: tuple[str, ...] | None = None, *, shuffled: bool = False
) -> tuple[Inputs, bool]:
    """`X` for the engine, and whether it was a single row given as a vector."""
    if type(X) is np.ndarray and X.ndim == 2 and not shuffled and is_readable(X):
        inputs = Inputs(reader, X)  # the usual case, in which a small call feels each microsecond
        inputs.column_names = columns
        return inputs, False
    matrix = read_matrix(X, reader.width, columns, shuffled=shuffled)
    return engine_inputs(reader, matrix), matrix.single


def numeric_array(name: str, values: Any) -> NDArray[Any]:
    """An array of real numbers, of a type that the kernels read."""
    if type(values) is not np.ndarray:
        refuse_masked(name, values)
    elif is_readable(values):
        return values
    try:
        array = as_array(values)
        if is_readable(array):
            return array
        if array.dtype.kind not in "biufO":
            raise TypeError(f"it holds {array.dtype}")
        small = array.dtype.itemsize <= 2 or array.dtype.str.endswith("f4")
        with np.errstate(over="ignore"):  # infinities are refused later, with their row
            return array.astype(np.float32 if small else np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers in rows of one length: {error}") from None


def by_name(values: Any, columns: tuple[str, ...], what: str = "X") -> Any:
    """A named row, a list of them or a dictionary of columns, in order; anything else as it is."""
    if _is_named(values) and (len(columns) > 1 or isinstance(values, Mapping)):
        return numeric_array(what, _in_order(values, columns, what)).T
    if isinstance(values, list | tuple) and values and _is_named(values[0]):
        return [_in_order(row, columns, what) for row in values]
    return values


def _is_named(row: Any) -> bool:
    return hasattr(row, "keys") or hasattr(row, "_fields")


def _in_order(row: Any, columns: tuple[str, ...], what: str) -> Any:
    """A dictionary, Series or named tuple in the order of `columns`, unless its keys only count."""
    if isinstance(row, tuple):
        # A name that is no identifier is lost on the way into a named tuple.
        if not all(
            name.isidentifier() and name[0] != "_" and not iskeyword(name) for name in columns
        ):
            for field, name in zip(row._fields, columns, strict=False):  # type: ignore[attr-defined]
                if field != name and field in columns:
                    raise ValueError(f"{what} has the column {field!r} where {name!r} belongs")
            return row
        row = row._asdict()  # type: ignore[attr-defined]
    keys = list(row.keys())
    if keys == list(range(len(columns))) and set(map(str, keys)).isdisjoint(columns):
        return row
    places = ColumnFinder(list(map(str, keys))).find_all(columns, f"{what} {LACKS_COLUMNS}")
    values = list(row.values()) if isinstance(row, Mapping) else list(row)
    return [values[place] for place in places]


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _as_csr(X: Any, width: int) -> Any:
    if X.format != "csr":  # the engine checks that format itself
        check_sparse_structure(X)
    matrix = (X.reshape(1, -1) if X.ndim == 1 else X).tocsr()
    if matrix.shape[1] != width:
        raise ValueError(f"X has {matrix.shape[1]} columns, but the network takes {width}")
    return matrix


def _csr_inputs(reader: Reader, matrix: Any) -> Inputs:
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
