"""The caller's inputs as the kernels see them. Nothing is copied, and whatever C will use as an
index is checked here."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastnn.core.kernels cimport (
    ELEMENT_FLOAT32, ELEMENT_FLOAT64, ELEMENT_INT8, ELEMENT_INT16, ELEMENT_INT32, ELEMENT_INT64,
    ELEMENT_UINT8, ELEMENT_UINT16, kernels_for, sparse_capacity,
)

import numpy as np

from fastnn.core.kernels import real_dtype

cnp.import_array()

cdef enum:
    SAMPLED_ROWS = 16


class UnsortedColumns(ValueError):
    """A row of a CSR matrix has its columns out of order, or one of them twice."""


cdef int element_of(cnp.ndarray array) noexcept:
    """The kernels' name for the array's elements, or -1 if they cannot read them."""
    cdef int kind = cnp.PyArray_TYPE(array)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyArray_ISALIGNED(array) or not cnp.PyArray_ISNOTSWAPPED(array):
        return -1
    if kind == cnp.NPY_FLOAT or kind == cnp.NPY_DOUBLE:
        return ELEMENT_FLOAT32 if size == 4 else ELEMENT_FLOAT64
    if cnp.PyTypeNum_ISSIGNED(kind):
        if size <= 2:
            return ELEMENT_INT8 if size == 1 else ELEMENT_INT16
        return ELEMENT_INT32 if size == 4 else ELEMENT_INT64
    if kind == cnp.NPY_BOOL or cnp.PyTypeNum_ISUNSIGNED(kind):
        return ELEMENT_UINT8 if size == 1 else ELEMENT_UINT16 if size == 2 else -1
    return -1


def is_readable(cnp.ndarray array):
    return element_of(array) >= 0


cdef inline void* data_or_null(cnp.ndarray array) noexcept:
    return NULL if array is None else array.data


cdef class Reader:
    """How a model reads its inputs: rows of `width` values x, as (x - offset) / scale in `dtype`.

    It never changes, so a call in progress is safe from a new scaling.
    """

    def __cinit__(self, Py_ssize_t width, dtype, offset=0.0, scale=1.0):
        self.width, self.dtype = width, real_dtype(dtype)
        offset, scale = np.asarray(offset, np.float64), np.asarray(scale, np.float64)
        factor = 1 / scale
        # The kernels take the path with an offset in double precision, which extreme scales need.
        size = np.abs(factor)
        precise = offset.any() or ((size >= 2.0**64) | ((size > 0) & (size <= 2.0**-64))).any()
        if precise:
            self.offset = np.full(width, offset)
        if precise or (factor != 1).any():
            self.factor = np.full(width, factor)
            with np.errstate(over="ignore"):
                self.real_factor = self.factor.astype(self.dtype)

    cdef InputView view_of(self, cnp.ndarray array, int element) noexcept:
        """Of a dense matrix or a single row, whose shape the caller has checked."""
        return InputView(
            data=array.data,
            element=element,
            width=self.width,
            row_bytes=array.strides[0],
            column_bytes=array.strides[array.ndim - 1],
            starts=NULL,
            columns=NULL,
            offset=<double*>data_or_null(self.offset),
            factor=<double*>data_or_null(self.factor),
            real_factor=data_or_null(self.real_factor),
        )


cdef class Inputs:
    """A matrix that `is_readable`, or the data, indices and indptr of a CSR matrix."""

    def __init__(self, Reader reader not None, cnp.ndarray data, columns=None, starts=None):
        cdef int element = -1 if data is None else element_of(data)
        if element < 0 or data.ndim != (2 if starts is None else 1):
            raise ValueError("the engine cannot read this array as it is")
        self.reader, self.kernels = reader, kernels_for(reader.dtype.itemsize)
        self.view, self.arrays = reader.view_of(data, element), (data,)
        self.rows, self.longest_row = data.shape[0], reader.width
        if starts is not None:
            self.add_structure(np.asarray(columns), np.ascontiguousarray(starts, np.int64))
        elif data.shape[1] != reader.width:
            raise ValueError(f"X has {data.shape[1]} columns, but the network takes {reader.width}")

    def add_structure(self, cnp.ndarray columns, cnp.ndarray starts):
        cdef Py_ssize_t stored = min(self.rows, len(columns))
        lengths = np.diff(starts)
        columns = np.ascontiguousarray(columns, np.int32 if columns.itemsize <= 4 else np.int64)
        if not all_below(starts, stored + 1) or (lengths < 0).any():
            raise ValueError("the sparse matrix is damaged: its indptr is out of order or range")
        if not all_below(columns, self.view.width):
            raise ValueError("the sparse matrix is damaged: a column index is out of range")
        columns = columns.astype(np.int32, copy=False)
        self.arrays += (columns, starts)
        self.view.columns, self.view.starts = <int32_t*>columns.data, <int64_t*>starts.data
        self.rows = len(lengths)
        if not columns_ascend(&self.view, self.rows):
            raise UnsortedColumns()
        if self.view.offset == NULL:
            self.longest_row = lengths.max(initial=0)

    @property
    def always_finite(self):
        """Whether the elements' type rules out NaN and overflow, whatever their values."""
        return self.view.element < ELEMENT_FLOAT32 and self.view.offset == NULL

    cdef void gather(
        self, const RowIndices* indices, Py_ssize_t first, Py_ssize_t end, Py_ssize_t column,
        Py_ssize_t width, Matrix to, void* scratch,
    ) noexcept nogil:
        """Write rows [first, end) of a chunk, and `width` of their columns from `column` on."""
        cdef InputView columns = columns_of(self.kernels, &self.view, column, width)
        self.kernels.gather(&columns, indices, first, end, to)

    cdef void learn(
        self, const RowIndices* indices, Py_ssize_t rows, Matrix d_inputs, const OptimizerStep* step
    ) noexcept nogil:
        """Take a step on the loss's gradient at a whole batch's inputs. One thread calls it."""

    cdef Sparsity sparsity(self) except *:
        """An estimate, from a few evenly spaced rows."""
        cdef Py_ssize_t width = self.view.width
        cdef Py_ssize_t sampled = min(self.rows, 4 + self.rows // 64, SAMPLED_ROWS)
        cdef Py_ssize_t i, found = 0, middles = 0
        if self.view.starts and self.view.offset == NULL:
            return Sparsity(self.view.starts[self.rows] / (<double>self.rows * width), width // 2)
        cdef SparseRow row = SparseRow.__new__(SparseRow, self)
        for i in range(sampled):
            row.read(RowIndices(NULL, (2 * i + 1) * self.rows // (2 * sampled), self.rows))
            found += row.count - 1
            middles += (row.count - 1) * <Py_ssize_t>row.nonzeros.index[row.count // 2]
        return Sparsity(
            found / (<double>sampled * width), middles // found if found else width // 2
        )

    cdef RowIndices indices(self, cnp.ndarray order) except *:
        """All rows in turn, or those that a contiguous int64 vector names."""
        if order is None:
            return RowIndices(NULL, 0, self.rows)
        if order.dtype != np.int64 or order.ndim != 1 or not order.flags.c_contiguous:
            raise ValueError("the order of the rows must be a contiguous vector of int64")
        if not all_below(order, self.rows):
            raise ValueError(f"the order names a row outside the {self.rows} that X has")
        return RowIndices(<int64_t*>order.data, 0, order.shape[0])


cdef class SparseRow:
    """Room for the non-zeros of one row of some inputs, once scaled."""

    def __cinit__(self, Inputs inputs not None):
        cdef Py_ssize_t capacity = sparse_capacity(inputs.kernels, inputs.view.width)
        self.inputs, self.memory = inputs, np.empty(3 * capacity)
        cdef double* start = <double*>self.memory.data
        self.nonzeros = SparseRows(start, <int32_t*>(start + capacity), &self.count, capacity)
        self.spare_row = start + 2 * capacity

    cdef void read(self, RowIndices indices) noexcept nogil:
        """Read the first row that `indices` names."""
        self.inputs.kernels.gather_sparse(
            &self.inputs.view, &indices, 0, 1, &self.nonzeros, self.spare_row
        )


cdef bint all_below(cnp.ndarray indices, Py_ssize_t limit) noexcept:
    """Whether contiguous int32 or int64 indices all lie in range(limit)."""
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(indices)
    cdef int64_t index, outside = 0
    cdef bint wide = cnp.PyArray_ITEMSIZE(indices) == 8
    cdef const char* data = indices.data
    for i in range(n):
        index = (<const int64_t*>data)[i] if wide else (<const int32_t*>data)[i]
        outside |= <uint64_t>index >= <uint64_t>limit
    return not outside


cdef bint columns_ascend(const InputView* csr, Py_ssize_t rows) noexcept:
    cdef Py_ssize_t row, k
    cdef bint descends = False
    for row in range(rows):
        for k in range(csr.starts[row] + 1, csr.starts[row + 1]):
            descends |= csr.columns[k] <= csr.columns[k - 1]
    return not descends
