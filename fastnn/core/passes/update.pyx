"""The weight update: dW = inputsᵀ · d_sums, handed to the optimiser as it is formed.

inputs is (rows, 1 + fan_in) with its constant, d_sums is (rows, fan_out) and dW is
(1 + fan_in, fan_out), biases first.
"""

from libc.string cimport memset

from fastnn.core.kernels cimport SGD, STEP, STORE, Epilogue, element
from fastnn.core.network cimport Layer
from fastnn.core.passes.products cimport inputs_transposed_times_gradient, sum_of_gradients
from fastnn.core.runtime.team cimport begin_stage


cdef void update(Worker* worker, Py_ssize_t rows, const Update* how) noexcept nogil:
    cdef Epilogue step
    cdef int number
    begin_stage(&worker.me, False)
    for number in range(worker.net.depth - 1, -1, -1):
        optimizer_epilogue(worker.net, number, how, &step)
        inputs_transposed_times_gradient(worker, number, rows, &step)


cdef void update_from_stored(
    const NetworkView* net, Member* me, const char* gradients, Py_ssize_t count, const Update* how
) noexcept nogil:
    """Take a step on the sum of `count` stored gradients, which lie one after another."""
    cdef Epilogue step
    cdef int number
    begin_stage(me, False)
    for number in range(net.depth):
        optimizer_epilogue(net, number, how, &step)
        sum_of_gradients(net, me, net.layers + number, gradients, count, &step)


cdef Update summing_into(char* destination, double factor, bint overwrite) noexcept nogil:
    """The update that stores a gradient, or adds `factor` times it to what is there."""
    cdef Update how
    memset(&how, 0, sizeof(Update))
    how.step.kind, how.step.rate = STORE if overwrite else SGD, -factor
    how.destination = destination
    return how


cdef inline void optimizer_epilogue(
    const NetworkView* net, int number, const Update* how, Epilogue* epilogue
) noexcept nogil:
    cdef const Layer* layer = net.layers + number
    epilogue.kind, epilogue.step, epilogue.stride = STEP + how.step.kind, how.step, layer.stride
    if how.layer_scales:
        epilogue.step.rate *= how.layer_scales[number]
    epilogue.out = element(net.kernels, how.destination, layer.offset)
    epilogue.source = element(net.kernels, net.parameters, layer.offset)
    for i in range(2):
        moment = how.moments[i]
        epilogue.moments[i] = element(net.kernels, moment, layer.offset) if moment else NULL
    epilogue.squares = how.squares + layer.offset // net.kernels.lanes if how.squares else NULL
    epilogue.squares_scale = how.squares_scale
