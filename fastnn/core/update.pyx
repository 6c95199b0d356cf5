"""The weight update: dW = inputsᵀ · d_sums, handed to the optimiser's rule as it is formed.

inputs is (rows, 1 + fan_in) with its constant, d_sums is (rows, fan_out) and dW is
(1 + fan_in, fan_out), biases first.
"""

from libc.string cimport memset

from fastnn.core.kernels cimport (
    PART_ROWS, SGD, SKIP_ROWS, STEP, STORE, Block, End, Kernels, Left, Matrix, SparseLeft
)
from fastnn.core.network cimport Layer, element
from fastnn.core.share cimport join_span, piece_of, take_rows, take_share
from fastnn.core.team cimport begin_stage
from fastnn.core.workspace cimport Buffers, Span, list_stride


cdef Step summing_into(char* target, double factor, bint overwrite) noexcept nogil:
    """The step that stores a gradient, or adds `factor` times it to what is there."""
    cdef Step step
    memset(&step, 0, sizeof(Step))
    step.rule.kind, step.rule.rate, step.target = STORE if overwrite else SGD, -factor, target
    return step


cdef inline void stepping(
    End* end, const Net* net, int number, Py_ssize_t first_row, const Step* step
) noexcept nogil:
    cdef const Layer* layer = net.layers + number
    cdef Py_ssize_t offset = layer.offset + first_row * layer.stride
    end.kind, end.rule, end.stride = STEP + step.rule.kind, step.rule, layer.stride
    if step.layer_scales:
        end.rule.rate *= step.layer_scales[number]
    end.out, end.source = element(net, step.target, offset), element(net, net.parameters, offset)
    for i in range(2):
        end.moments[i] = element(net, step.moments[i], offset) if step.moments[i] else NULL
    end.squares = step.squares + offset // net.kernels.lanes if step.squares else NULL
    end.squares_scale = step.squares_scale


cdef void update(Worker* worker, Py_ssize_t rows, const Step* step) noexcept nogil:
    cdef const Buffers* buffers
    cdef Member group
    cdef End end
    cdef int number
    begin_stage(&worker.me, False)
    for number in range(worker.net.depth - 1, -1, -1):
        buffers, end.prefetch = worker.buffers + number, worker.plan.layers[number].prefetch
        for i in range(buffers.n_spans):
            if not join_span(&worker.me, i, buffers.n_spans, &group):
                continue
            stepping(&end, worker.net, number, buffers.spans[i].first, step)
            if worker.plan.layers[number].sparse_update:
                sparse_update(worker, number, rows, &end)
            else:
                update_span(worker, number, buffers.spans + i, &group, rows, &end)


cdef void update_span(
    Worker* worker, int number, const Span* span, const Member* group, Py_ssize_t rows,
    const End* end,
) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Kernels* kernels = net.kernels
    cdef const Layer* layer = net.layers + number
    cdef Matrix d_sums = worker.buffers[number].d_sums
    cdef Left left = Left(
        element(net, span.inputs.data, -1), 1, span.inputs.stride, rows, Matrix(NULL, 0)
    )
    # A later span's constant stands on the last row of the span before, which is not its to move.
    cdef Py_ssize_t top = span.first > 0, height = 1 + span.width - top
    # Where all threads read all the weights anyway, whole rows keep their writes far apart.
    cdef bint whole_rows = worker.plan.layers[number].by_rows
    cdef Block block = Block(0, height, 0, 0)
    if span.marks.data:
        left.lists = Matrix(worker.lists, list_stride(rows))
        if whole_rows:
            take_rows(group, SKIP_ROWS, &block)
        kernels.list_rows(span.marks, rows, top + block.row, top + block.row_end, left.lists)
    for piece in range(layer.panels.count):
        block = piece_of(&layer.panels, piece, height)
        granule = kernels.tile_rows[block.vectors]
        if (
            take_rows(group, granule, &block) if whole_rows
            else take_share(group, &layer.panels, granule, &block)
        ):
            block.row, block.row_end = top + block.row, top + block.row_end
            panel = Matrix(element(net, d_sums.data, block.vector * kernels.lanes), d_sums.stride)
            kernels.product(&left, panel, end, &block, &worker.ahead)


cdef void sparse_update(Worker* worker, int number, Py_ssize_t rows, const End* end) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef Buffers* buffers = worker.buffers + number
    cdef SparseLeft left = SparseLeft(
        &buffers.nonzeros, rows, worker.plan.layers[number].band,
        worker.cursors, worker.sparse_sums,
    )
    # The slots for sums of squared weights follow the bands, so those must stay whole.
    cdef Py_ssize_t granule = left.band if end.squares else 1
    cdef Block block
    for piece in range(layer.strips.count):
        block = piece_of(&layer.strips, piece, 1 + layer.fan_in)
        if take_share(&worker.me, &layer.strips, granule, &block):
            kernels.sparse_step(&left, buffers.d_sums, end, &block, &worker.ahead)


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
        stepping(&end, net, number, 0, step)
        for piece in range(layer.strips.count):
            block = piece_of(&layer.strips, piece, 1 + layer.fan_in)
            if take_share(me, &layer.strips, PART_ROWS, &block):
                net.kernels.finish_parts(
                    element(net, parts, layer.offset), n_parts, net.size, &end, &block
                )
