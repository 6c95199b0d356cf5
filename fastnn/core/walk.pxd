cimport numpy as cnp
from libc.stdint cimport int32_t

from fastnn.core.examples cimport Inputs
from fastnn.core.kernels cimport Compressed, Kernels, Picks


cdef class Walk:
    cdef Inputs inputs
    cdef const Kernels* kernels
    cdef Picks picks
    cdef Compressed row  # the last one read: a constant 1 at index 0, then its non-zeros
    cdef int32_t count
    cdef cnp.ndarray scratch
    cdef double* spare_row

    cdef int open(self, Inputs inputs) except -1
    cdef void read(self, Py_ssize_t position) noexcept nogil
    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil
    cdef bint walk(self, cnp.ndarray order, double row_cycles) except -1


cdef double* doubles_of(cnp.ndarray array, Py_ssize_t size) except NULL
