"""The scratch memory of one call, in one allocation. None is kept on a network, so that many
threads can predict with it at once."""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

from fastnn.core.kernels cimport CACHE_LINE, round_up
from fastnn.core.network cimport POISONED_GAP, Layer, aligned_bytes, padded, poison
from fastnn.core.plan cimport SPARSE_SUMS_BYTES


cdef struct Arena:
    uintptr_t next
    bint measuring  # nothing is written while the size is being found


cdef void* take(Arena* arena, Py_ssize_t size) noexcept:
    cdef uintptr_t start = arena.next
    arena.next += round_up(size, CACHE_LINE) + POISONED_GAP
    if not arena.measuring:
        poison(<void*>(arena.next - POISONED_GAP), POISONED_GAP)
    return <void*>start


cdef Matrix take_rows(Arena* arena, const Net* net, Py_ssize_t rows, Py_ssize_t width) noexcept:
    """Rows that each start on a cache line, and end the line before with the constant 1."""
    cdef Py_ssize_t size = net.kernels.element_bytes, row
    cdef Py_ssize_t stride = padded(net.kernels, width + CACHE_LINE // size)
    cdef uintptr_t first = <uintptr_t>take(arena, rows * stride * size) + CACHE_LINE
    if not arena.measuring:
        for row in range(rows):
            if size == 4:
                (<float*>first)[row * stride - 1] = 1
            else:
                (<double*>first)[row * stride - 1] = 1
    return Matrix(<void*>first, stride)


cdef Compressed take_lists(Arena* arena, const Net* net, Py_ssize_t rows, Py_ssize_t most) noexcept:
    # Beside the non-zeros come the constant, the end mark, and a vector's overshoot.
    cdef Py_ssize_t capacity = padded(net.kernels, most + 2 + net.kernels.lanes)
    cdef Compressed lists
    lists.value = take(arena, rows * capacity * net.kernels.element_bytes)
    lists.index = <int32_t*>take(arena, rows * capacity * sizeof(int32_t))
    lists.count = <int32_t*>take(arena, rows * sizeof(int32_t))
    lists.capacity = capacity
    return lists


cdef void take_chunk(Arena* arena, Worker* worker, bint dropout) noexcept:
    cdef const Net* net = worker.net
    cdef const Layout* plan = worker.plan
    cdef const Layer* layer
    cdef Py_ssize_t rows = plan.chunk_rows
    cdef Buffers buffers
    cdef bint listed
    memset(&buffers, 0, sizeof(Buffers))
    worker.buffers = <Buffers*>take(arena, (plan.depth + 1) * sizeof(Buffers))
    worker.losses = <double*>take(arena, rows * sizeof(double))
    for number in range(max(plan.depth, 1)):
        layer, listed = net.layers + number, number == 0 and plan.gathers_nonzeros
        buffers.inputs = buffers.outputs
        if not listed and (number == 0 or dropout):
            buffers.inputs = take_rows(arena, net, rows, layer.fan_in)
        if listed or plan.layers[number].sparse_forward:
            buffers.nonzeros = take_lists(
                arena, net, rows, plan.longest_row if listed else layer.fan_in
            )
        if plan.depth:
            buffers.outputs = take_rows(arena, net, rows, layer.fan_out)
        if plan.training:
            buffers.d_sums = take_rows(arena, net, rows, layer.fan_out)
        if not arena.measuring:
            worker.buffers[number] = buffers


cdef Py_ssize_t panel_elements(const Net* net, const Layout* plan) noexcept:
    cdef Py_ssize_t vectors = 0
    cdef const Layer* layer
    for number in range(plan.depth):
        layer = net.layers + number
        if plan.layers[number].pack_weights:
            vectors = max(vectors, (1 + layer.fan_in) * net.kernels.tile_vectors)
        if plan.training and number > 0:
            vectors = max(vectors, layer.stride * (net.layers[number - 1].panels.size + 1))
    return vectors * net.kernels.lanes


cdef Worker* take_workers(Arena* arena, const Net* net, const Layout* plan, bint dropout) noexcept:
    cdef Worker* workers = <Worker*>take(arena, plan.threads * sizeof(Worker))
    cdef Py_ssize_t size = net.kernels.element_bytes
    cdef Worker worker
    worker.net, worker.plan, worker.me = net, plan, soloist()
    for rank in range(plan.threads):
        if rank == 0 or not plan.shared:
            take_chunk(arena, &worker, dropout)
        worker.panel = <char*>take(arena, panel_elements(net, plan) * size)
        worker.sparse_sums = <char*>take(arena, SPARSE_SUMS_BYTES * plan.training)
        worker.cursors = <int32_t*>take(arena, plan.chunk_rows * sizeof(int32_t))
        worker.spare_row = <char*>take(arena, net.layers[0].fan_in * size * plan.gathers_nonzeros)
        if not arena.measuring:
            workers[rank] = worker
    return workers


cdef class Workspace:
    def __cinit__(self, Plan plan not None, bint dropout):
        cdef Arena arena = Arena(0, True)
        take_workers(&arena, &plan.network.net, &plan.layout, dropout)
        self.plan = plan
        self.memory = aligned_bytes(arena.next, 0, False)
        arena = Arena(<uintptr_t>self.memory.data, False)
        self.workers = take_workers(&arena, &plan.network.net, &plan.layout, dropout)
