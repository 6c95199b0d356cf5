from fastnn.core.examples cimport Inputs
from fastnn.core.kernels cimport Rule
from fastnn.core.layout cimport Layout
from fastnn.core.network cimport Layer, Net


cdef Py_ssize_t summed_band(const Net* net, const Layer* layer) noexcept
cdef double choose_kernels(
    Layout* layout, Inputs inputs, Py_ssize_t rows, const Rule* rule
) except -1
