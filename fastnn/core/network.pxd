cimport numpy as cnp
from libc.stdint cimport uint64_t

from fastnn.core.kernels cimport CACHE_LINE, Kernels, Matrix, ceil_div
from fastnn.core.pace cimport Pace


cdef extern from "runtime/poison.h" nogil:
    enum: POISONED_GAP
    void poison(const void* start, size_t size)


cdef struct Cut:
    # A row of vectors in `count` nearly equal pieces; the first `longer` have one vector more.
    Py_ssize_t vectors, count, size, longer


cdef struct Layer:
    Py_ssize_t fan_in, fan_out
    Py_ssize_t offset, stride  # of its (1 + fan_in, fan_out) parameters, biases first
    int activation
    Cut panels, strips         # the outputs, as the dense and the sparse kernels take them


cdef struct Net:
    const Kernels* kernels
    Layer* layers
    int depth
    Py_ssize_t size, widest    # the elements of all parameters, with padding, and of one layer
    char* parameters


cdef enum:
    PACES = 32


cdef class Network:
    cdef Net net
    cdef readonly tuple sizes
    cdef readonly object dtype
    cdef readonly cnp.ndarray parameters
    cdef public list moments
    cdef public Py_ssize_t steps
    cdef public uint64_t random_state
    cdef public object n_threads
    cdef public bint always_threaded
    cdef readonly object training_lock
    cdef cnp.ndarray offset, factor, real_factor
    cdef Pace paces[2][PACES]

    cdef char* address_of(self, cnp.ndarray buffer) except NULL
    cdef Pace* pace_for(self, bint training, double cycles) noexcept


cdef inline Py_ssize_t padded(const Kernels* kernels, Py_ssize_t elements) noexcept nogil:
    """A stride of whole cache lines. Multiples of eight would crowd a few of a cache's sets."""
    cdef Py_ssize_t lines = ceil_div(elements * kernels.element_bytes, CACHE_LINE)
    return (lines + (lines % 8 == 0)) * CACHE_LINE // kernels.element_bytes


cdef inline double vectors_in(const Layer* layer) noexcept nogil:
    return (1.0 + layer.fan_in) * layer.panels.vectors


cdef inline char* element(const Net* net, const void* start, Py_ssize_t index) noexcept nogil:
    return <char*>start + index * net.kernels.element_bytes


cdef inline Matrix parameters_of(const Net* net, const Layer* layer) noexcept nogil:
    return Matrix(element(net, net.parameters, layer.offset), layer.stride)


cdef cnp.ndarray aligned_bytes(Py_ssize_t size, Py_ssize_t skew, bint zeroed)
