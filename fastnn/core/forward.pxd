from libc.stdint cimport uint64_t

from fastnn.core.kernels cimport Compressed, Matrix
from fastnn.core.workspace cimport Worker


cdef struct Dropout:
    const double* shares  # per hidden layer; NULL for none
    uint64_t key          # of this chunk


cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil
cdef void sparse_layer(
    Worker* worker, int number, const Compressed* inputs, Py_ssize_t rows, Matrix outputs
) noexcept nogil
cdef void drop_out(
    Worker* worker, int number, Py_ssize_t rows, Dropout dropout, Matrix values, Matrix kept
) noexcept nogil
