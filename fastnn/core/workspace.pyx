"""The scratch memory of one call, in one allocation. None is kept on a network, so that many
threads can predict with it at once."""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

from fastnn.core.kernels cimport CACHE_LINE, SKIP_ROWS, ceil_div, list_slots, round_up
from fastnn.core.layout cimport BAND_BYTES
from fastnn.core.network cimport POISONED_GAP, Layer, aligned_bytes, padded, poison


cdef struct Arena:
    uintptr_t next
    bint measuring  # nothing is written while the size is being found


cdef void* take(Arena* arena, Py_ssize_t size) noexcept:
    cdef uintptr_t start = arena.next
    arena.next += round_up(size, CACHE_LINE) + POISONED_GAP
    if not arena.measuring:
        poison(<void*>(arena.next - POISONED_GAP), POISONED_GAP)
    return <void*>start


cdef Matrix take_rows(
    Arena* arena, const Net* net, Py_ssize_t rows, Py_ssize_t width, int constant=1
) noexcept:
    """Rows that each start on a cache line, and end the line before with the constant."""
    cdef Py_ssize_t size = net.kernels.element_bytes, row
    cdef Py_ssize_t stride = padded(net.kernels, width + CACHE_LINE // size)
    cdef uintptr_t first = <uintptr_t>take(arena, rows * stride * size) + CACHE_LINE
    if not arena.measuring:
        for row in range(rows):
            if size == 4:
                (<float*>first)[row * stride - 1] = constant
            else:
                (<double*>first)[row * stride - 1] = constant
    return Matrix(<void*>first, stride)


cdef Compressed take_lists(Arena* arena, const Net* net, Py_ssize_t rows, Py_ssize_t most) noexcept:
    cdef Py_ssize_t capacity = padded(net.kernels, list_slots(net.kernels, most))
    cdef Compressed lists
    lists.value = take(arena, rows * capacity * net.kernels.element_bytes)
    lists.index = <int32_t*>take(arena, rows * capacity * sizeof(int32_t))
    lists.count = <int32_t*>take(arena, rows * sizeof(int32_t))
    lists.capacity = capacity
    return lists


cdef Matrix take_marks(Arena* arena, Py_ssize_t rows, Py_ssize_t width) noexcept:
    cdef Py_ssize_t stride = round_up(rows, 16)
    return Matrix(take(arena, (2 + width // 32) * stride * sizeof(int32_t)), stride)


cdef Buffers take_layer(
    Arena* arena, const Net* net, const Layout* plan, int number, Matrix inputs
) noexcept:
    """The layer gets rows of its own for its inputs unless it is given some."""
    cdef const Layer* layer = net.layers + number
    cdef Py_ssize_t rows = plan.chunk_rows, half = plan.layers[number].first_half
    cdef bint listed = number == 0 and plan.gathers_nonzeros
    cdef Buffers buffers
    cdef Span* span
    memset(&buffers, 0, sizeof(Buffers))
    buffers.n_spans = 2 if half else 1
    for i in range(buffers.n_spans):
        span = buffers.spans + i
        span.first = i * half
        span.width = half if half and i == 0 else layer.fan_in - half
        span.inputs = inputs
        if inputs.stride == 0 and not listed:
            span.inputs = take_rows(arena, net, rows, span.width, i == 0)
        if plan.layers[number].skips:
            span.marks = take_marks(arena, rows, span.width)
        if plan.depth:
            span.sums = take_rows(arena, net, rows, layer.fan_out)
    buffers.outputs = buffers.spans[0].sums
    if listed or plan.layers[number].sparse_forward:
        longest = plan.longest_row if listed else layer.fan_in
        buffers.nonzeros = take_lists(arena, net, rows, longest)
    if plan.training:
        buffers.d_sums = take_rows(arena, net, rows, layer.fan_out)
    return buffers


cdef void take_chunk(Arena* arena, Worker* worker, bint dropout) noexcept:
    cdef const Layout* plan = worker.plan
    cdef Matrix below = Matrix(NULL, 0)
    cdef Buffers buffers
    worker.buffers = <Buffers*>take(arena, (plan.depth + 1) * sizeof(Buffers))
    worker.losses = <double*>take(arena, plan.chunk_rows * sizeof(double))
    for number in range(max(plan.depth, 1)):
        buffers = take_layer(arena, worker.net, plan, number, below)
        if not dropout:
            below = buffers.outputs
        if not arena.measuring:
            worker.buffers[number] = buffers


cdef Py_ssize_t panel_elements(const Net* net, const Layout* plan) noexcept:
    cdef Py_ssize_t vectors = 0
    for number in range(1, plan.depth if plan.training else 0):
        vectors = max(vectors, net.layers[number].stride * (net.layers[number - 1].panels.size + 1))
    return vectors * net.kernels.lanes


cdef Py_ssize_t list_bytes(const Net* net, const Layout* plan) noexcept:
    cdef Py_ssize_t rows = plan.chunk_rows, columns = 1 + net.layers[0].fan_in
    return plan.layers[0].skips * sizeof(int32_t) * max(
        ceil_div(rows, SKIP_ROWS) * list_stride(columns),
        ceil_div(columns, SKIP_ROWS) * list_stride(rows) * plan.training,
    )


cdef Worker* take_workers(Arena* arena, const Net* net, const Layout* plan, bint dropout) noexcept:
    cdef Worker* workers = <Worker*>take(arena, plan.threads * sizeof(Worker))
    cdef Py_ssize_t size = net.kernels.element_bytes
    cdef Worker worker
    memset(&worker, 0, sizeof(Worker))
    worker.net, worker.plan, worker.me = net, plan, soloist()
    for rank in range(plan.threads):
        if rank == 0 or not plan.shared:
            take_chunk(arena, &worker, dropout)
        worker.panel = <char*>take(arena, panel_elements(net, plan) * size)
        worker.sparse_sums = <char*>take(arena, BAND_BYTES * plan.training)
        worker.lists = take(arena, list_bytes(net, plan))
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
