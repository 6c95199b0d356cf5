"""The caller's inputs and targets as the kernels see them. Nothing is copied, and whatever C will
use as an index is checked here."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastnn.core.kernels cimport (
    FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, UINT8, UINT16, Compressed, Matrix, list_slots
)
from fastnn.core.network cimport Net, element, padded

import numpy as np

from fastnn.core.kernels import FUNCTIONS, LOSSES

cnp.import_array()

cdef enum:
    SAMPLED_ROWS = 16
    LOSS_ROWS = 64


cdef int element_of(cnp.ndarray array) noexcept:
    """The kernels' name for the array's elements, or -1 if they cannot read them."""
    cdef int kind = cnp.PyArray_TYPE(array)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyArray_ISALIGNED(array) or not cnp.PyArray_ISNOTSWAPPED(array):
        return -1
    if kind == cnp.NPY_FLOAT or kind == cnp.NPY_DOUBLE:
        return FLOAT32 if size == 4 else FLOAT64
    if cnp.PyTypeNum_ISSIGNED(kind):
        return INT8 if size == 1 else INT16 if size == 2 else INT32 if size == 4 else INT64
    if kind == cnp.NPY_BOOL or cnp.PyTypeNum_ISUNSIGNED(kind):
        return UINT8 if size == 1 else UINT16 if size == 2 else -1
    return -1


def is_readable(cnp.ndarray array):
    return element_of(array) >= 0


cdef inline void* data_or_null(cnp.ndarray array) noexcept:
    return NULL if array is None else array.data


cdef Source dense_source(Network network, cnp.ndarray array, int kind) noexcept:
    return Source(
        data=array.data,
        element=kind,
        width=network.net.layers[0].fan_in,
        row_bytes=array.strides[0],
        column_bytes=array.strides[array.ndim - 1],
        starts=NULL,
        columns=NULL,
        offset=<double*>data_or_null(network.offset),
        factor=<double*>data_or_null(network.factor),
        real_factor=data_or_null(network.real_factor),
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


cdef class Inputs:
    """A matrix that `is_readable`, or the data, indices and indptr of a CSR matrix."""

    def __cinit__(self, Network network not None, cnp.ndarray data, columns=None, starts=None):
        cdef Py_ssize_t width = network.sizes[0]
        cdef int kind = -1 if data is None else element_of(data)
        if kind < 0 or data.ndim != (2 if starts is None else 1):
            raise ValueError("the engine cannot read this array as it is")
        self.network = network
        self.source = dense_source(network, data, kind)
        self.arrays = (data, network.offset, network.factor, network.real_factor)
        self.rows, self.longest_row = data.shape[0], width
        if starts is not None:
            self.add_structure(np.asarray(columns), np.ascontiguousarray(starts, np.int64))
        elif data.shape[1] != width:
            raise ValueError(f"X has {data.shape[1]} columns, but the network takes {width}")

    def add_structure(self, cnp.ndarray columns, cnp.ndarray starts):
        cdef Py_ssize_t stored = min(self.rows, len(columns))
        lengths = np.diff(starts)
        columns = np.ascontiguousarray(columns, np.int32 if columns.itemsize <= 4 else np.int64)
        if not all_below(starts, stored + 1) or (lengths < 0).any():
            raise ValueError("the sparse matrix is damaged: its indptr is out of order or range")
        if not all_below(columns, self.source.width):
            raise ValueError("the sparse matrix is damaged: a column index is out of range")
        columns = columns.astype(np.int32, copy=False)
        self.arrays += (columns, starts)
        self.source.columns, self.source.starts = <int32_t*>columns.data, <int64_t*>starts.data
        self.rows = len(lengths)
        if not rows_ascend(&self.source, self.rows):
            raise UnsortedColumns()
        if self.source.offset == NULL:
            self.longest_row = lengths.max(initial=0)

    @property
    def always_finite(self):
        """Whether the elements' type rules out NaN and overflow, whatever their values."""
        return self.source.element < FLOAT32 and self.source.offset == NULL

    cdef Sample sample(self) except *:
        """Where the scaled inputs are not zero, from evenly spaced rows."""
        cdef const Net* net = &self.network.net
        cdef Py_ssize_t width = self.source.width, sampled = min(self.rows, SAMPLED_ROWS)
        cdef Py_ssize_t i, found = 0, middles = 0, room = list_slots(net.kernels, width)
        cdef int32_t count
        cdef Picks picks = Picks(NULL, 0, 0)
        if self.source.starts and self.source.offset == NULL:
            return Sample(self.source.starts[self.rows] / (<double>self.rows * width), width // 2)
        cdef cnp.ndarray scratch = np.empty(3 * room)
        cdef double* start = <double*>scratch.data
        cdef Compressed row = Compressed(start, <int32_t*>(start + room), &count, room)
        for i in range(sampled):
            picks.first = (2 * i + 1) * self.rows // (2 * sampled)
            net.kernels.gather_compressed(&self.source, &picks, 0, 1, &row, start + 2 * room)
            found += count - 1
            middles += (count - 1) * <Py_ssize_t>row.index[count // 2]
        return Sample(found / (<double>sampled * width), middles // found if found else width // 2)

    cdef Picks picks(self, cnp.ndarray order) except *:
        """All rows in turn, or those that a contiguous int64 vector names."""
        if order is None:
            return Picks(NULL, 0, self.rows)
        if order.dtype != np.int64 or order.ndim != 1 or not order.flags.c_contiguous:
            raise ValueError("the order of the rows must be a contiguous vector of int64")
        if not all_below(order, self.rows):
            raise ValueError(f"the order names a row outside the {self.rows} that X has")
        return Picks(<int64_t*>order.data, 0, order.shape[0])


class UnsortedColumns(ValueError):
    """A row of a CSR matrix has its columns out of order, or one of them twice."""


cdef bint rows_ascend(const Source* source, Py_ssize_t rows) noexcept:
    cdef Py_ssize_t row, k
    cdef bint descends = False
    for row in range(rows):
        for k in range(source.starts[row] + 1, source.starts[row + 1]):
            descends |= source.columns[k] <= source.columns[k - 1]
    return not descends


cdef class Answers:
    """What the outputs should be, and the loss that compares them.

    `y` is a vector of output numbers, or a matrix of targets. `weights` has one entry per row.
    """

    def __cinit__(self, Network network not None, loss, output, y, weights=None, smoothing=0.0):
        cdef cnp.ndarray wanted, row_weights = None
        self.network, self.rows = network, len(y)
        self.targets.loss, self.targets.output = LOSSES[loss], FUNCTIONS[output]
        self.targets.width, self.targets.smoothing = network.sizes[network.net.depth], smoothing
        if np.ndim(y) == 1:
            wanted = np.ascontiguousarray(y, np.int32)
            self.targets.labels = <int32_t*>wanted.data
        else:
            wanted = np.ascontiguousarray(y, network.dtype)
            if np.shape(wanted) != (self.rows, self.targets.width):
                raise ValueError(f"y must have {self.targets.width} columns, one per output")
            self.targets.values = wanted.data
        if weights is not None:
            row_weights = np.ascontiguousarray(weights, np.float64)
            if np.shape(row_weights) != (self.rows,):
                raise ValueError(f"there must be one weight for each of the {self.rows} rows")
            self.targets.weights = <double*>row_weights.data
        self.arrays = (wanted, row_weights)

    def mean_loss(self, logits):
        """The loss of these logits, averaged over the rows with their weights."""
        cdef cnp.ndarray z = np.ascontiguousarray(logits, self.network.dtype)
        cdef cnp.ndarray losses = np.empty(self.rows)
        cdef const Net* net = &self.network.net
        cdef Py_ssize_t width = self.targets.width, stride = padded(net.kernels, width), row
        cdef cnp.ndarray d_logits = np.empty(min(self.rows, LOSS_ROWS) * stride, z.dtype)
        cdef Picks picks = Picks(NULL, 0, self.rows)
        if np.shape(z) != (self.rows, self.targets.width):
            raise ValueError("the logits and the targets differ in shape")
        for row in range(0, self.rows, LOSS_ROWS):
            picks.first = row
            net.kernels.loss(
                &self.targets, &picks, 0, min(self.rows - row, LOSS_ROWS),
                Matrix(element(net, z.data, row * width), width), 1,
                Matrix(d_logits.data, stride), <double*>losses.data + row,
            )
        return float(losses.sum() / (self.arrays[1].sum() if self.targets.weights else self.rows))
