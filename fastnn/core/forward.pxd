from libc.stdint cimport uint64_t

from fastnn.core.kernels cimport Compressed, Matrix, Picks, Source
from fastnn.core.network cimport Net
from fastnn.core.team cimport Member
from fastnn.core.workspace cimport Worker


cdef struct Dropout:
    const double* shares  # per hidden layer; NULL for none
    uint64_t key          # of this chunk


cdef void gather(
    Worker* worker, const Source* source, const Picks* picks, Py_ssize_t rows
) noexcept nogil
cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil
cdef void sparse_layer(
    const Net* net, int number, const Member* me, const Compressed* inputs, Py_ssize_t rows,
    Matrix outputs,
) noexcept nogil
cdef void drop_out(
    Worker* worker, int number, Py_ssize_t rows, Dropout dropout, Matrix values, Matrix kept
) noexcept nogil
