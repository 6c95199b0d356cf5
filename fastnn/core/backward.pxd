from fastnn.core.forward cimport Dropout
from fastnn.core.kernels cimport Picks, Targets
from fastnn.core.workspace cimport Worker


cdef void compare(
    Worker* worker, const Targets* targets, const Picks* picks, Py_ssize_t rows, double scale
) noexcept nogil
cdef void backward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil
