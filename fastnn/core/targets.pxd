cimport numpy as cnp

from fastnn.core.kernels cimport TargetView


cdef class Targets:
    cdef TargetView view
    cdef readonly object dtype
    cdef readonly Py_ssize_t rows
    cdef cnp.ndarray y, weights, settings  # what `view` points into; the last two may be None
