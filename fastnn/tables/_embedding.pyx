"""From a table's values to a network's inputs: values become positions, and positions vectors.

Each feature owns some rows of an embedding. A category's position is a row. A number's lies between
the rows of the two knots around it, and its vector is interpolated between theirs.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport floor, isfinite

import numpy as np

cnp.import_array()

MAX_WIDTH = WIDTH

cdef enum:
    GROUP = 8  # values that are located together, since each step of one search waits for the last


cdef class Layout:
    """Where each of some `Feature`s lies in an embedding, and in the network's input."""

    def __cinit__(self, features):
        cdef FeatureView* view
        cdef cnp.ndarray knots
        self.count, self.knots = len(features), []
        self.features = <FeatureView*>PyMem_Calloc(self.count + 1, sizeof(FeatureView))
        if self.features == NULL:
            raise MemoryError()
        for number, feature in enumerate(features):
            view = self.features + <Py_ssize_t>number
            view.first, view.rows, view.column = self.rows, feature.rows, feature.column
            view.offset, view.width = self.width, feature.width
            view.unit, view.period = feature.cycle or (0, 0)
            # Positions are float32, whose whole numbers end at 2²⁴.
            if not (1 <= view.width <= WIDTH and 3 <= view.rows <= 1 << 24):
                raise ValueError("a feature's width or number of rows is out of range")
            if feature.knots is not None:
                knots = np.array(feature.knots, np.float64).reshape(view.rows - 1)
                if not ((np.abs(knots) < 1e305).all() and (np.diff(knots) > 0).all()):
                    raise ValueError("a feature's knots must be finite, and ascend")
                view.knots = <double*>knots.data
                self.knots.append(knots)
                self.most_knots = max(self.most_knots, view.rows - 1)
            self.rows += view.rows
            self.width += view.width
        for i in range(self.count):
            view = self.features + i
            view.has_room = view.offset + WIDTH <= self.width
            view.mask.at = [j < view.width for j in range(WIDTH)]

    def __dealloc__(self):
        PyMem_Free(self.features)

    def zeros(self):
        """An embedding. Interpolation reads the row after a position's, so it has one to spare."""
        return np.zeros((self.rows + 1, WIDTH), np.float32)

    def locate(self, cnp.ndarray column not None):
        """The positions of one column's values, for a layout of its features alone."""
        cdef Py_ssize_t rows = len(column)
        cdef Values values = values_in(column, rows)
        cdef cnp.ndarray positions = np.empty((rows, self.count), np.float32)
        cdef float* data = <float*>positions.data
        with nogil:
            for i in range(self.count):
                locate_rows(self.features + i, values, 0, rows, data + i, self.count)
        return positions

    def embed(self, cnp.ndarray embedding not None, cnp.ndarray positions not None):
        """A network's inputs, for each row of positions that the layout has located."""
        cdef const Vector* vectors = self.address_of_embedding(embedding)
        cdef const float* at = self.address_of_positions(positions)
        cdef Py_ssize_t rows = positions.shape[0]
        cdef cnp.ndarray inputs = np.empty((rows, self.width), np.float32)
        embed(
            self.features, self.count, vectors, NULL, at, RowIndices(NULL, 0, rows), 0, rows,
            Matrix(inputs.data, self.width),
        )
        return inputs

    cdef const float* address_of_positions(self, cnp.ndarray positions) except NULL:
        return address_of(positions, positions.shape[0], self.count)

    cdef Vector* address_of_embedding(self, cnp.ndarray embedding) except NULL:
        return <Vector*>address_of(embedding, self.rows + 1, WIDTH)


cdef float* address_of(cnp.ndarray array, Py_ssize_t rows, Py_ssize_t width) except NULL:
    if array.dtype != np.float32 or np.shape(array) != (rows, width) or not array.flags.carray:
        raise ValueError(f"expected a contiguous float32 matrix of {rows} by {width}")
    return <float*>array.data


cdef Values values_in(cnp.ndarray column, Py_ssize_t rows) except *:
    if not (
        cnp.PyArray_TYPE(column) == cnp.NPY_DOUBLE and cnp.PyArray_ISBEHAVED_RO(column)
        and column.ndim == 1 and column.shape[0] == rows
    ):
        raise ValueError(f"expected a vector of {rows} float64 values")
    return Values(<double*>column.data, column.strides[0] // <Py_ssize_t>sizeof(double))


cdef void locate_rows(
    const FeatureView* feature, Values values, Py_ssize_t first, Py_ssize_t end, float* positions,
    Py_ssize_t stride,
) noexcept nogil:
    """`positions` starts at row `first`."""
    cdef double group[GROUP]
    while first + GROUP <= end:
        for i in range(GROUP):
            group[i] = values.data[(first + i) * values.stride]
        locate_group(feature, group, GROUP, positions, stride)
        first, positions = first + GROUP, positions + GROUP * stride
    for row in range(first, end):
        group[0] = values.data[row * values.stride]
        locate_group(feature, group, 1, positions + (row - first) * stride, stride)


cdef inline void locate_group(
    const FeatureView* feature, double* values, int count, float* positions, Py_ssize_t stride
) noexcept nogil:
    """`values` are overwritten."""
    cdef const double* knots = feature.knots
    cdef Py_ssize_t n = feature.rows - 1, left = n - 1, half, k
    cdef Py_ssize_t below[GROUP]
    for i in range(count):
        below[i] = 0
        if feature.period:
            values[i] = floor(values[i] / feature.unit)
            values[i] -= floor(values[i] / feature.period) * feature.period
    while knots and left > 1:  # binary searches without branches, which would be mispredicted
        half = left // 2
        for i in range(count):
            k = below[i] + half
            below[i] = k if knots[k] <= values[i] else below[i]
        left -= half
    for i in range(count):
        if not isfinite(values[i]):
            positions[i * stride] = n
        elif knots == NULL:
            positions[i * stride] = min(max(values[i], 0.0), n - 1.0)
        else:
            k = below[i]
            value = min(max(values[i], knots[k]), knots[k + 1])
            positions[i * stride] = k + (value - knots[k]) / (knots[k + 1] - knots[k])


def factorize(values):
    """A list's distinct values, and each cell's place among them. NaN and None become None."""
    cdef list cells = values
    cdef cnp.intp_t[::1] codes = np.empty(len(cells), np.intp)
    cdef dict places = {}
    for row in range(len(cells)):
        cell = cells[row]
        if isinstance(cell, float) and cell != cell:  # no NaN equals another
            cell = None
        place = places.get(cell)
        if place is None:
            place = places[cell] = len(places)
        codes[row] = place
    return list(places), np.asarray(codes)
