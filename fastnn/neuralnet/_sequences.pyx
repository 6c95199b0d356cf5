"""Reads examples and labels out of Python sequences, touching only those that are asked for."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_AsDouble, PyFloat_CheckExact
from cpython.long cimport PyLong_AsDouble, PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from fastnn.core.kernels cimport Matrix, kernels_for

import numpy as np

from fastnn._utils.checks import refuse_masked

cnp.import_array()

cdef double[256] LEVELS = [byte / 255.0 for byte in range(256)]


cdef class ByteRow:
    """Values from 0 to 1 that lie in a row of a table of bytes or, with no table, in `pixels`."""

    cdef readonly cnp.ndarray _table
    cdef readonly Py_ssize_t _row

    def _place(self, cnp.ndarray table, Py_ssize_t row):
        if table is not None and not (
            cnp.PyArray_TYPE(table) == cnp.NPY_UINT8
            and cnp.PyArray_IS_C_CONTIGUOUS(table)
            and table.ndim == 2
            and 0 <= row < table.shape[0]
        ):
            raise ValueError("that is not a row of a contiguous table of bytes")
        self._table, self._row = table, row


cdef Py_ssize_t read_bytes(ByteRow values, double* row, Py_ssize_t width) noexcept:
    cdef const uint8_t* source = <uint8_t*>values._table.data + values._row * values._table.shape[1]
    for i in range(min(width, values._table.shape[1])):
        row[i] = LEVELS[source[i]]
    return values._table.shape[1]


cdef Py_ssize_t read_array(cnp.ndarray values, double* row, Py_ssize_t width) except -1:
    if values.ndim != 1:
        raise ValueError(f"expected {width} values in a flat row, got the shape {np.shape(values)}")
    if not cnp.PyArray_CheckExact(values):
        refuse_masked("the row", values)
    if cnp.PyArray_ISCOMPLEX(values):
        raise TypeError("expected real numbers, got complex ones")
    values = cnp.PyArray_FROM_OTF(
        values, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )
    memcpy(row, values.data, min(width, values.shape[0]) * sizeof(double))
    return values.shape[0]


cdef Py_ssize_t read_items(values, double* row, Py_ssize_t width) except -1:
    """Read a list or a tuple."""
    cdef PyObject** items = PySequence_Fast_ITEMS(values)
    cdef Py_ssize_t i = 0, length = PySequence_Fast_GET_SIZE(values)
    while length == width and i < width:
        if PyFloat_CheckExact(<object>items[i]):
            row[i] = PyFloat_AS_DOUBLE(<object>items[i])
        elif PyLong_CheckExact(<object>items[i]):
            row[i] = PyLong_AsDouble(<object>items[i])
        else:
            item = <object>items[i]
            row[i] = PyFloat_AsDouble(item)
            # That may have run Python code, which may have changed the list.
            items, length = PySequence_Fast_ITEMS(values), PySequence_Fast_GET_SIZE(values)
        i += 1
    return length


cdef Py_ssize_t read_any(values, double* row, Py_ssize_t width) except -1:
    """Returns how many values there are. `row` is complete only if that is `width`."""
    if isinstance(values, ByteRow):
        if (<ByteRow>values)._table is not None:
            return read_bytes(values, row, width)
        values = values.pixels
    if type(values) is list or type(values) is tuple:
        return read_items(values, row, width)
    if cnp.PyArray_Check(values) or hasattr(values, "__array__"):
        return read_array(cnp.PyArray_FROM_O(values), row, width)
    return read_items(list(values), row, width)


cdef int read_row(values, double* row, Py_ssize_t width, str what, Py_ssize_t number=-1) except -1:
    """Read exactly `width` finite numbers, or raise an error that starts with `what`."""
    cdef Py_ssize_t length
    try:
        length = read_any(values, row, width)
        if length != width:
            raise ValueError(f"expected {width} values, got {length}")
        if not kernels_for(sizeof(double)).all_finite(Matrix(row, 0), width, 0, 1):
            raise ValueError("a value is not finite")
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{what}{f' {number}' if number >= 0 else ''}: {error}") from None
    return 0


def read_values(values, Py_ssize_t width, str what):
    """A new vector of exactly `width` finite numbers."""
    cdef cnp.ndarray row = np.empty(width)
    read_row(values, <double*>row.data, width, what)
    return row


def read_examples(
    examples, const int64_t[::1] indices, double[:, ::1] table, const int64_t[::1] rows
):
    """Read the examples that `indices` name into these rows of a table."""
    cdef Py_ssize_t i
    for i in range(min(indices.shape[0], rows.shape[0])):
        if not 0 <= rows[i] < table.shape[0]:
            raise IndexError(f"the table has no row {rows[i]}")
        example = item_at(examples, indices[i])
        read_row(example, &table[rows[i], 0], table.shape[1], "example", indices[i])
        PyErr_CheckSignals()


cdef inline item_at(sequence, Py_ssize_t index):
    """A checked subscript, since a caller's list can shrink during a long call."""
    if type(sequence) is list and <size_t>index < <size_t>PySequence_Fast_GET_SIZE(sequence):
        return <object>PySequence_Fast_ITEMS(sequence)[index]
    return sequence[<object>index]


def find_byte_rows(examples, const int64_t[::1] indices):
    """If the examples that `indices` name all lie in one table of bytes, that and their rows."""
    cdef cnp.ndarray table = None, rows = np.empty(indices.shape[0], np.int64)
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        example = item_at(examples, indices[i])
        if not isinstance(example, ByteRow):
            return None
        if i == 0:
            table = (<ByteRow>example)._table
        if table is None or (<ByteRow>example)._table is not table:
            return None
        (<int64_t*>rows.data)[i] = (<ByteRow>example)._row
    return table, rows


cpdef int32_t read_label(label, Py_ssize_t example, Py_ssize_t outputs) except -1:
    """An example's label, which must be the number of an output."""
    cdef double number
    try:
        number = PyLong_AsDouble(label) if PyLong_CheckExact(label) else PyFloat_AsDouble(label)
    except (TypeError, OverflowError):
        number = -1
    if not (0 <= number < outputs and number == <int32_t>number):
        raise ValueError(
            f"the label of example {example}, {label!r:.40}, names no output: "
            f"it must be a whole number from 0 to {outputs - 1}"
        )
    return <int32_t>number


def read_labels(labels, const int64_t[::1] indices, Py_ssize_t outputs):
    """The labels that `indices` name."""
    cdef cnp.ndarray numbers = np.empty(indices.shape[0], np.int32)
    cdef bint gathered = cnp.PyArray_Check(labels)
    cdef Py_ssize_t i
    if gathered:
        labels = labels[np.asarray(indices)].tolist()
    for i in range(indices.shape[0]):
        label = item_at(labels, i if gathered else indices[i])
        (<int32_t*>numbers.data)[i] = read_label(label, indices[i], outputs)
    return numbers
