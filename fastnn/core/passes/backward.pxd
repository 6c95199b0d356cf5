from fastnn.core.kernels cimport RowIndices, TargetView
from fastnn.core.passes.forward cimport Dropout
from fastnn.core.planning.workspace cimport Worker


cdef void loss_and_gradient(
    Worker* worker, const TargetView* targets, const RowIndices* indices, Py_ssize_t rows,
    double scale,
) noexcept nogil
cdef void backward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil
cdef void backward_layer(
    Worker* worker, int number, Py_ssize_t rows, int activation_below
) noexcept nogil
