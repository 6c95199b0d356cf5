"""The weight update: dW = inputsᵀ · d_sums, handed to the optimiser's rule as it is formed.

inputs is (rows, 1 + fan_in) with its constant, d_sums is (rows, fan_out) and dW is
(1 + fan_in, fan_out), biases first.
"""

from libc.string cimport memset

from fastnn.core.kernels cimport PART_ROWS, SGD, STEP, STORE, Block, End, Kernels, Left, Matrix
from fastnn.core.network cimport Layer, element
from fastnn.core.plan cimport SPARSE_SUMS_BYTES
from fastnn.core.share cimport piece_of, take_share
from fastnn.core.team cimport begin_stage
from fastnn.core.workspace cimport Buffers


cdef Step summing_into(char* target, double factor, bint overwrite) noexcept nogil:
    """The step that stores a gradient, or adds `factor` times it to what is there."""
    cdef Step step
    memset(&step, 0, sizeof(Step))
    step.rule.kind, step.rule.rate, step.target = STORE if overwrite else SGD, -factor, target
    return step


cdef inline void stepping(End* end, const Net* net, int number, const Step* step) noexcept nogil:
    cdef const Layer* layer = net.layers + number
    end.kind, end.rule, end.stride = STEP + step.rule.kind, step.rule, layer.stride
    if step.layer_scales:
        end.rule.rate *= step.layer_scales[number]
    end.out = element(net, step.target, layer.offset)
    end.source = element(net, net.parameters, layer.offset)
    for i in range(2):
        end.moments[i] = element(net, step.moments[i], layer.offset) if step.moments[i] else NULL
    end.squares = step.squares + layer.offset // net.kernels.lanes if step.squares else NULL
    end.squares_scale = step.squares_scale


cdef void update(Worker* worker, Py_ssize_t rows, const Step* step) noexcept nogil:
    cdef End end
    cdef int number
    begin_stage(&worker.me, False)
    for number in range(worker.net.depth - 1, -1, -1):
        stepping(&end, worker.net, number, step)
        end.prefetch = worker.plan.layers[number].prefetch
        if worker.plan.layers[number].sparse_update:
            sparse_update(worker, number, rows, &end)
        else:
            dense_update(worker, number, rows, &end)


cdef void dense_update(Worker* worker, int number, Py_ssize_t rows, const End* end) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Kernels* kernels = net.kernels
    cdef const Layer* layer = net.layers + number
    cdef Matrix inputs = worker.buffers[number].inputs, d_sums = worker.buffers[number].d_sums
    cdef Left left = Left(element(net, inputs.data, -1), 1, inputs.stride, rows)
    cdef Py_ssize_t band = worker.plan.layers[number].update_rows, top = 0
    cdef Block block
    cdef Matrix panel = d_sums
    while top <= layer.fan_in:
        for piece in range(layer.panels.count):
            block = piece_of(&layer.panels, piece, 1 + layer.fan_in)
            take_share(&worker.me, &layer.panels, kernels.tile_rows[block.vectors], &block)
            block.row, block.row_end = max(block.row, top), min(block.row_end, top + band)
            if block.row < block.row_end:
                panel.data = element(net, d_sums.data, block.vector * kernels.lanes)
                kernels.product(&left, panel, end, &block)
        top += band


cdef void sparse_update(Worker* worker, int number, Py_ssize_t rows, const End* end) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef Buffers* buffers = worker.buffers + number
    cdef Py_ssize_t band
    cdef Block block
    for piece in range(layer.strips.count):
        block = piece_of(&layer.strips, piece, 1 + layer.fan_in)
        band = SPARSE_SUMS_BYTES // (block.vectors * kernels.lanes * kernels.element_bytes)
        if take_share(&worker.me, &layer.strips, band, &block):
            kernels.sparse_step(
                &buffers.nonzeros, rows, buffers.d_sums, end, &block, worker.sparse_sums, band,
                worker.cursors,
            )


cdef void update_from_parts(
    const Net* net, Member* me, const char* parts, Py_ssize_t n_parts, const Step* step
) noexcept nogil:
    """Take a step on the sum of stored gradients, which lie one after another."""
    cdef const Layer* layer
    cdef Block block
    cdef End end
    cdef int number
    begin_stage(me, False)
    for number in range(net.depth):
        layer = net.layers + number
        stepping(&end, net, number, step)
        for piece in range(layer.strips.count):
            block = piece_of(&layer.strips, piece, 1 + layer.fan_in)
            if take_share(me, &layer.strips, PART_ROWS, &block):
                net.kernels.finish_parts(
                    element(net, parts, layer.offset), n_parts, net.size, &end, &block
                )
