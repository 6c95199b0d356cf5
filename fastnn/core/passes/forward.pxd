from libc.stdint cimport uint64_t

from fastnn.core.kernels cimport Matrix
from fastnn.core.planning.workspace cimport Worker


cdef struct Dropout:
    const double* rates  # per hidden layer; NULL for none
    uint64_t key         # to this chunk's masks


cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil
cdef void forward_layer(Worker* worker, int number, Py_ssize_t rows, int activation) noexcept nogil
cdef void drop_out(
    Worker* worker, int number, Py_ssize_t rows, Dropout dropout, Matrix values, Matrix kept
) noexcept nogil
