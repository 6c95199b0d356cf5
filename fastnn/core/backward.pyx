"""Backpropagation: d_sums below = (d_sums · Wᵀ) * activation'(sums below), layer by layer.

d_sums is (rows, fan_out), W is (fan_in, fan_out) and d_sums below is (rows, fan_in).
"""

from libc.string cimport memset

from fastnn.core.forward cimport drop_out
from fastnn.core.kernels cimport CACHE_LINE, DERIVE, Block, End, Kernels, Left, Matrix
from fastnn.core.network cimport Layer, Net, element
from fastnn.core.share cimport piece_of, take_share
from fastnn.core.team cimport begin_stage, end_of_own, first_own
from fastnn.core.workspace cimport Buffers


cdef void compare(
    Worker* worker, const Targets* targets, const Picks* picks, Py_ssize_t rows, double scale
) noexcept nogil:
    """Find each row's loss, and its gradient at the logits."""
    cdef Buffers* last = worker.buffers + worker.net.depth - 1
    begin_stage(&worker.me, True)
    worker.net.kernels.loss(
        targets, picks, first_own(&worker.me, rows), end_of_own(&worker.me, rows),
        last.outputs, scale, last.d_sums, worker.losses,
    )


cdef void backward(Worker* worker, Py_ssize_t rows, Dropout dropout) noexcept nogil:
    cdef Matrix d_below
    cdef int number
    for number in range(worker.net.depth - 1, 0, -1):
        begin_stage(&worker.me, worker.plan.layers[number].by_rows)
        pass_down(worker, number, rows)
        if dropout.shares:
            d_below = worker.buffers[number - 1].d_sums
            drop_out(worker, number - 1, rows, dropout, d_below, d_below)


cdef void pass_down(Worker* worker, int number, Py_ssize_t rows) noexcept nogil:
    cdef const Net* net = worker.net
    cdef const Kernels* kernels = net.kernels
    cdef const Layer* layer = net.layers + number
    cdef const Layer* below = layer - 1
    cdef Buffers* buffers = worker.buffers + number
    cdef Buffers* buffers_below = buffers - 1
    cdef Matrix weights = Matrix(
        element(net, net.parameters, layer.offset + layer.stride), layer.stride
    )
    cdef Matrix d_sums = buffers.d_sums
    cdef Left left = Left(d_sums.data, d_sums.stride, 1, layer.fan_out, Matrix(NULL, 0))
    cdef Block block
    cdef End end
    end.kind, end.source = DERIVE + below.activation, buffers_below.outputs.data
    end.out, end.stride = buffers_below.d_sums.data, buffers_below.d_sums.stride
    end.prefetch = worker.plan.layers[number].prefetch
    if worker.me.size > 1 and worker.me.on_own_rows and layer.fan_out < 64:
        claim_own_rows(worker, rows, buffers_below.d_sums)
    for piece in range(below.panels.count):
        block = piece_of(&below.panels, piece, rows)
        if not take_share(&worker.me, &below.panels, kernels.tile_rows[block.vectors], &block):
            continue
        if worker.plan.layers[number].dots:
            kernels.product_transposed(d_sums, weights, layer.fan_in, layer.fan_out, &end, &block)
        else:  # Transposed a panel at a time, so that no copy of W can go stale.
            kernels.pack_transposed(weights, layer.fan_in, layer.fan_out, &block, worker.panel)
            panel = Matrix(worker.panel, block.vectors * kernels.lanes)
            kernels.product(&left, panel, &end, &block, &worker.ahead)


cdef void claim_own_rows(const Worker* worker, Py_ssize_t rows, Matrix matrix) noexcept nogil:
    """Other cores hold these lines from the last step. A shallow product has no time to win them
    back tile by tile, but writing them in order streams."""
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    cdef Py_ssize_t size = (end - first) * matrix.stride * worker.net.kernels.element_bytes
    memset(element(worker.net, matrix.data, first * matrix.stride) - CACHE_LINE, 0, size)
