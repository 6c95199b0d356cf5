"""The forward pass: outputs = activation(inputs · W + b), layer after layer.

inputs is (rows, fan_in), W is (fan_in, fan_out) and outputs is (rows, fan_out).
"""

from fastnn.core.kernels cimport ACTIVATE, Epilogue, random_at
from fastnn.core.passes.products cimport inputs_times_weights
from fastnn.core.runtime.partition cimport end_of_own, first_own
from fastnn.core.runtime.team cimport begin_stage


cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil:
    cdef int number
    for number in range(worker.plan.depth):
        if number > 0 and dropout.rates:
            inputs = worker.layers[number].slices[0].inputs
            drop_out(worker, number - 1, rows, dropout, worker.layers[number - 1].outputs, inputs)
        forward_layer(worker, number, rows, worker.net.layers[number].activation)


cdef void forward_layer(Worker* worker, int number, Py_ssize_t rows, int activation) noexcept nogil:
    cdef Matrix outputs = worker.layers[number].outputs
    cdef Epilogue activate
    activate.kind, activate.source = ACTIVATE + activation, NULL
    activate.out, activate.stride = outputs.data, outputs.stride
    activate.slopes = worker.layers[number].slopes.data
    activate.flaws = worker.flaws if number == 0 else NULL
    inputs_times_weights(worker, number, rows, &activate)


cdef void drop_out(
    Worker* worker, int number, Py_ssize_t rows, Dropout dropout, Matrix values, Matrix kept
) noexcept nogil:
    """Apply a hidden layer's dropout mask, to its outputs or to their gradient."""
    begin_stage(&worker.me, True)
    worker.net.kernels.dropout(
        values, kept, worker.net.layers[number].fan_out,
        first_own(&worker.me, rows), end_of_own(&worker.me, rows),
        dropout.rates[number], random_at(dropout.key, number),
    )
