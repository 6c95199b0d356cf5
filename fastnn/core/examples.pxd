cimport numpy as cnp

from fastnn.core.kernels cimport Picks, Source, Targets
from fastnn.core.network cimport Network


cdef struct Sample:
    double density
    Py_ssize_t middle  # the column with about as many non-zeros before it as after


cdef class Inputs:
    cdef Source source
    cdef readonly Network network
    cdef readonly Py_ssize_t rows
    cdef Py_ssize_t longest_row  # the most non-zeros that a row can have, once scaled
    cdef tuple arrays            # all that `source` points into

    cdef Sample sample(self) except *
    cdef Picks picks(self, cnp.ndarray order) except *


cdef class Answers:
    cdef Targets targets
    cdef readonly Network network
    cdef readonly Py_ssize_t rows
    cdef tuple arrays


cdef int element_of(cnp.ndarray array) noexcept
cdef Source dense_source(Network network, cnp.ndarray array, int kind) noexcept
