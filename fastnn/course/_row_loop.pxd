cimport numpy as cnp

from fastnn.core.inputs cimport Inputs, SparseRow
from fastnn.core.kernels cimport Kernels, RowIndices


cdef class RowLoop:
    cdef Inputs inputs
    cdef const Kernels* kernels
    cdef RowIndices indices
    cdef SparseRow row  # the last one read

    cdef int open(self, Inputs inputs) except -1
    cdef void read(self, Py_ssize_t position) noexcept nogil
    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil
    cdef bint loop(self, cnp.ndarray order, double row_cycles) except -1


cdef double* doubles_of(cnp.ndarray array, Py_ssize_t size) except NULL
