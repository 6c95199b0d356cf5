"""The forward pass: outputs = activation(inputs · W + b), layer after layer.

inputs is (rows, fan_in), W is (fan_in, fan_out) and outputs is (rows, fan_out).
"""

from fastnn.core.kernels cimport ACTIVATE, Block, End, Kernels, Left, random_at
from fastnn.core.network cimport Layer, element, parameters_of
from fastnn.core.plan cimport LayerPlan
from fastnn.core.share cimport piece_of, take_share
from fastnn.core.team cimport begin_stage, end_of_own, first_own
from fastnn.core.workspace cimport Buffers


cdef void gather(
    Worker* worker, const Source* source, const Picks* picks, Py_ssize_t rows
) noexcept nogil:
    """Bring this member's rows of a chunk into the first layer's input."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    cdef Buffers* buffers = worker.buffers
    begin_stage(&worker.me, True)
    if worker.plan.gathers_nonzeros:
        kernels.gather_compressed(source, picks, first, end, &buffers.nonzeros, worker.spare_row)
    else:
        kernels.gather(source, picks, first, end, buffers.inputs)


cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil:
    cdef const LayerPlan* plan
    cdef Buffers* buffers
    cdef int number
    for number in range(worker.plan.depth):
        plan, buffers = worker.plan.layers + number, worker.buffers + number
        if number > 0 and dropout.shares:
            drop_out(worker, number - 1, rows, dropout, (buffers - 1).outputs, buffers.inputs)
        if plan.sparse_forward and (number > 0 or not worker.plan.gathers_nonzeros):
            list_nonzeros(worker, number, rows)
        begin_stage(&worker.me, plan.by_rows)
        if plan.sparse_forward:
            sparse_layer(worker.net, number, &worker.me, &buffers.nonzeros, rows, buffers.outputs)
        else:
            dense_layer(worker, number, rows)


cdef inline void activating(End* end, const Layer* layer, Matrix outputs) noexcept nogil:
    end.kind, end.out, end.stride = ACTIVATE + layer.activation, outputs.data, outputs.stride
    end.source = NULL


cdef void dense_layer(Worker* worker, int number, Py_ssize_t rows) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Kernels* kernels = net.kernels
    cdef const Layer* layer = net.layers + number
    cdef Matrix inputs = worker.buffers[number].inputs, weights = parameters_of(net, layer), panel
    cdef Left left = Left(element(net, inputs.data, -1), inputs.stride, 1, 1 + layer.fan_in)
    cdef Block block
    cdef End end
    activating(&end, layer, worker.buffers[number].outputs)
    for piece in range(layer.panels.count):
        block = piece_of(&layer.panels, piece, rows)
        if not take_share(&worker.me, &layer.panels, kernels.tile_rows[block.vectors], &block):
            continue
        panel = Matrix(element(net, weights.data, block.vector * kernels.lanes), weights.stride)
        if worker.plan.layers[number].pack_weights:
            kernels.pack(weights, left.depth, &block, worker.panel)
            panel = Matrix(worker.panel, block.vectors * kernels.lanes)
        kernels.product(&left, panel, &end, &block)


cdef void list_nonzeros(Worker* worker, int number, Py_ssize_t rows) noexcept nogil:
    cdef Buffers* buffers = worker.buffers + number
    begin_stage(&worker.me, True)
    worker.net.kernels.compress(
        buffers.inputs, worker.net.layers[number].fan_in,
        first_own(&worker.me, rows), end_of_own(&worker.me, rows), &buffers.nonzeros,
    )


cdef void sparse_layer(
    const Net* net, int number, const Member* me, const Compressed* inputs, Py_ssize_t rows,
    Matrix outputs,
) noexcept nogil:
    cdef const Layer* layer = net.layers + number
    cdef Block block
    cdef End end
    activating(&end, layer, outputs)
    for piece in range(layer.strips.count):
        block = piece_of(&layer.strips, piece, rows)
        if take_share(me, &layer.strips, 1, &block):
            net.kernels.sparse_product(inputs, parameters_of(net, layer), &end, &block)


cdef void drop_out(
    Worker* worker, int number, Py_ssize_t rows, Dropout dropout, Matrix values, Matrix kept
) noexcept nogil:
    """Apply a hidden layer's mask, to its outputs or to their gradient."""
    begin_stage(&worker.me, True)
    worker.net.kernels.dropout(
        values, kept, worker.net.layers[number].fan_out,
        first_own(&worker.me, rows), end_of_own(&worker.me, rows),
        dropout.shares[number], random_at(dropout.key, number),
    )
