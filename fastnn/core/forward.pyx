"""The forward pass: outputs = activation(inputs · W + b), layer after layer.

inputs is (rows, fan_in), W is (fan_in, fan_out) and outputs is (rows, fan_out).
"""

from fastnn.core.kernels cimport ACTIVATE, IDENTITY, Block, End, Kernels, Left, random_at
from fastnn.core.layout cimport LayerPlan
from fastnn.core.network cimport Layer, Net, element, parameters_of
from fastnn.core.share cimport join_span, piece_of, take_rows, take_share
from fastnn.core.team cimport Member, begin_stage, end_of_own, first_own
from fastnn.core.workspace cimport Buffers, Span, list_stride


cdef void forward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil:
    cdef const LayerPlan* plan
    cdef Buffers* buffers
    cdef Member group
    cdef int number
    for number in range(worker.plan.depth):
        plan, buffers = worker.plan.layers + number, worker.buffers + number
        if number > 0 and dropout.shares:
            below = worker.buffers[number - 1].outputs
            drop_out(worker, number - 1, rows, dropout, below, buffers.spans[0].inputs)
        if plan.sparse_forward and (number > 0 or not worker.plan.gathers_nonzeros):
            list_nonzeros(worker, number, rows)
        begin_stage(&worker.me, plan.by_rows)
        if plan.sparse_forward:
            sparse_layer(worker, number, &buffers.nonzeros, rows, buffers.outputs)
            continue
        for i in range(buffers.n_spans):
            if join_span(&worker.me, i, buffers.n_spans, &group):
                multiply_span(worker, number, buffers.spans + i, &group, rows)
        if buffers.n_spans > 1:
            add_spans(worker, number, rows)


cdef inline void activating(End* end, int activation, Matrix outputs) noexcept nogil:
    end.kind, end.out, end.stride = ACTIVATE + activation, outputs.data, outputs.stride
    end.source = NULL


cdef void multiply_span(
    Worker* worker, int number, const Span* span, const Member* group, Py_ssize_t rows
) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Kernels* kernels = net.kernels
    cdef const Layer* layer = net.layers + number
    cdef char* weights = element(net, net.parameters, layer.offset + span.first * layer.stride)
    cdef Left left = Left(
        element(net, span.inputs.data, -1), span.inputs.stride, 1, 1 + span.width, Matrix(NULL, 0)
    )
    cdef Block block = Block(0, rows, 0, 0)
    cdef End end
    activating(&end, layer.activation if span.width == layer.fan_in else IDENTITY, span.sums)
    end.prefetch = worker.plan.layers[number].prefetch
    if span.marks.data:
        left.lists = Matrix(worker.lists, list_stride(left.depth))
        if group.on_own_rows:
            take_rows(group, 1, &block)
        kernels.list_columns(span.marks, span.width, block.row, block.row_end, left.lists)
    for piece in range(layer.panels.count):
        block = piece_of(&layer.panels, piece, rows)
        if take_share(group, &layer.panels, kernels.tile_rows[block.vectors], &block):
            panel = Matrix(element(net, weights, block.vector * kernels.lanes), layer.stride)
            kernels.product(&left, panel, &end, &block, &worker.ahead)


cdef void add_spans(Worker* worker, int number, Py_ssize_t rows) noexcept nogil:
    """Add up the products of the two halves, and activate the sums."""
    cdef const Layer* layer = worker.net.layers + number
    cdef const Span* spans = worker.buffers[number].spans
    cdef Py_ssize_t apart = <char*>spans[1].sums.data - <char*>spans[0].sums.data
    cdef Block block
    cdef End end
    worker.me.on_own_rows = False
    begin_stage(&worker.me, True)
    activating(&end, layer.activation, worker.buffers[number].outputs)
    for piece in range(layer.strips.count):
        block = piece_of(&layer.strips, piece, rows)
        if take_share(&worker.me, &layer.strips, 1, &block):
            worker.net.kernels.finish_parts(
                spans[0].sums.data, 2, apart // worker.net.kernels.element_bytes, &end, &block
            )


cdef void list_nonzeros(Worker* worker, int number, Py_ssize_t rows) noexcept nogil:
    cdef Buffers* buffers = worker.buffers + number
    begin_stage(&worker.me, True)
    worker.net.kernels.compress(
        buffers.spans[0].inputs, worker.net.layers[number].fan_in,
        first_own(&worker.me, rows), end_of_own(&worker.me, rows), &buffers.nonzeros,
    )


cdef void sparse_layer(
    Worker* worker, int number, const Compressed* inputs, Py_ssize_t rows, Matrix outputs
) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Layer* layer = net.layers + number
    cdef Matrix weights = parameters_of(net, layer)
    cdef Block block
    cdef End end
    activating(&end, layer.activation, outputs)
    for piece in range(layer.strips.count):
        block = piece_of(&layer.strips, piece, rows)
        if take_share(&worker.me, &layer.strips, 1, &block):
            net.kernels.sparse_product(inputs, weights, &end, &block, &worker.ahead)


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
