"""Backpropagation: d_sums below = (d_sums · Wᵀ) * activation'(sums below), last layer first.

d_sums is (rows, fan_out), W is (fan_in, fan_out) and d_sums below is (rows, fan_in).
"""

from fastnn.core.kernels cimport DERIVE, IDENTITY, Epilogue, Matrix, keeps_slope
from fastnn.core.passes.forward cimport drop_out
from fastnn.core.passes.products cimport gradient_times_weights_transposed
from fastnn.core.planning.workspace cimport LayerBuffers
from fastnn.core.runtime.partition cimport end_of_own, first_own
from fastnn.core.runtime.team cimport begin_stage


cdef void loss_and_gradient(
    Worker* worker, const TargetView* targets, const RowIndices* indices, Py_ssize_t rows,
    double scale,
) noexcept nogil:
    """Find each row's loss and the last layer's d_sums, both times `scale`."""
    cdef LayerBuffers* last = worker.layers + worker.net.depth - 1
    begin_stage(&worker.me, True)
    worker.net.kernels.loss_and_gradient(
        targets, indices, first_own(&worker.me, rows), end_of_own(&worker.me, rows),
        last.outputs, scale, last.d_sums, worker.losses,
    )


cdef void backward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil:
    cdef int number
    for number in range(worker.net.depth - 1, 0, -1):
        backward_layer(worker, number, rows, worker.net.layers[number - 1].activation)
        if dropout.rates:
            d_below = worker.layers[number - 1].d_sums
            drop_out(worker, number - 1, rows, dropout, d_below, d_below)
    if worker.plan.to_inputs:
        backward_layer(worker, 0, rows, IDENTITY)


cdef void backward_layer(
    Worker* worker, int number, Py_ssize_t rows, int activation_below
) noexcept nogil:
    """From this layer's d_sums to those of the layer below or, from the first, to `d_inputs`."""
    cdef Matrix d_below = worker.layers[number - 1].d_sums if number else worker.d_inputs
    cdef Epilogue derive
    derive.kind, derive.out, derive.stride = DERIVE + activation_below, d_below.data, d_below.stride
    derive.source = d_below.data  # the inputs have no activation, so any matrix of their shape
    if number:
        below = worker.layers + number - 1
        derive.source = below.slopes.data if keeps_slope(activation_below) else below.outputs.data
    gradient_times_weights_transposed(worker, number, rows, &derive)
