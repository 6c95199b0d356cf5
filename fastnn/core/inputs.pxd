cimport numpy as cnp
from libc.stdint cimport int32_t

from fastnn.core.kernels cimport InputView, Kernels, RowIndices, SparseRows


cdef struct Sparsity:
    double density     # the fraction of the scaled inputs that are not zero
    Py_ssize_t middle  # the column with about as many non-zeros before it as after


cdef class Reader:
    cdef readonly Py_ssize_t width
    cdef readonly object dtype
    cdef cnp.ndarray offset, factor, real_factor

    cdef InputView view_of(self, cnp.ndarray array, int element) noexcept


cdef class Inputs:
    cdef InputView view
    cdef const Kernels* kernels
    cdef readonly Reader reader
    cdef readonly Py_ssize_t rows
    cdef public object column_names  # for messages; may be None
    cdef Py_ssize_t longest_row  # the most non-zeros that a row can have, once scaled
    cdef tuple arrays            # all that `view` points into

    cdef Sparsity sparsity(self) except *
    cdef RowIndices indices(self, cnp.ndarray order) except *


cdef class SparseRow:
    cdef Inputs inputs
    cdef SparseRows nonzeros  # of the last row read, after a constant 1 at index 0
    cdef int32_t count
    cdef cnp.ndarray memory
    cdef void* spare_row

    cdef void read(self, RowIndices indices) noexcept nogil


cdef int element_of(cnp.ndarray array) noexcept
