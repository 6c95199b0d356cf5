"""The scratch memory of one call, in one allocation. None is kept on a network, so that many
threads can predict with it at once."""

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport uint64_t, uintptr_t
from libc.string cimport memset

from fastnn.core.kernels cimport (
    BAND, CACHE_LINE, GROUP_ROWS, OPERAND_REAL, Kernels, ceil_div, idle_at, keeps_slope, padded,
    round_up, sparse_capacity,
)
from fastnn.core.network cimport POISONED_GAP, Layer, aligned_bytes, poison
from fastnn.core.planning.cost_model cimport SPARSE_SUMS_BYTES, KernelChoice


cdef enum:
    # NumPy asks for huge pages, but takes longer to allocate than a small call takes to run.
    SMALL_BYTES = 1 << 20


cdef struct Arena:
    uintptr_t next
    bint measuring  # the layout runs twice: first only to find its size, and nothing is written


cdef void* take(Arena* arena, Py_ssize_t size) noexcept:
    cdef uintptr_t start = arena.next
    arena.next += round_up(size, CACHE_LINE) + POISONED_GAP
    if not arena.measuring:
        poison(<void*>(arena.next - POISONED_GAP), POISONED_GAP)
    return <void*>start


cdef Matrix take_rows(
    Arena* arena, const NetworkView* net, Py_ssize_t rows, Py_ssize_t width
) noexcept:
    """Rows that each start on a cache line, with room for a constant before the first element."""
    cdef Py_ssize_t stride = padded(net.kernels, width + padded(net.kernels, 1))
    cdef Py_ssize_t size = rows * stride * net.kernels.element_bytes
    return Matrix(<void*>(<uintptr_t>take(arena, size) + CACHE_LINE), stride)


cdef void write_constants(
    const NetworkView* net, Matrix inputs, Py_ssize_t rows, int constant
) noexcept:
    cdef Py_ssize_t row
    for row in range(rows):
        if net.kernels.element_bytes == 4:
            (<float*>inputs.data)[row * inputs.stride - 1] = constant
        else:
            (<double*>inputs.data)[row * inputs.stride - 1] = constant


cdef SparseRows take_sparse_rows(
    Arena* arena, const NetworkView* net, Py_ssize_t rows, Py_ssize_t most
) noexcept:
    cdef Py_ssize_t capacity = padded(net.kernels, sparse_capacity(net.kernels, most))
    cdef SparseRows lists
    lists.value = take(arena, rows * capacity * net.kernels.element_bytes)
    lists.index = <int32_t*>take(arena, rows * capacity * sizeof(int32_t))
    lists.count = <int32_t*>take(arena, rows * sizeof(int32_t))
    lists.capacity = capacity
    return lists


cdef LayerBuffers take_layer(
    Arena* arena, const NetworkView* net, const PlanView* plan, int number, Matrix inputs
) noexcept:
    """The layer gets rows of its own for its inputs unless it is given some."""
    cdef const Layer* layer = net.layers + number
    cdef Py_ssize_t rows = plan.chunk_rows, split = plan.layers[number].first_slice
    cdef bint only_sparse = number == 0 and plan.sparse_input
    cdef LayerBuffers buffers
    cdef Slice* columns
    memset(&buffers, 0, sizeof(LayerBuffers))
    buffers.n_slices = 2 if split else 1
    for i in range(buffers.n_slices):
        columns = buffers.slices + i
        columns.first = i * split
        columns.width = split if split and i == 0 else layer.fan_in - split
        columns.inputs = inputs
        if inputs.stride == 0 and not only_sparse:
            columns.inputs = take_rows(arena, net, rows, columns.width)
        if plan.training and not (only_sparse or arena.measuring):
            write_constants(net, columns.inputs, rows, i == 0)
        columns.sums = take_rows(arena, net, rows, layer.fan_out)
    buffers.outputs = buffers.slices[0].sums
    if only_sparse or plan.layers[number].kernels.sparse_forward:
        longest = plan.longest_row if only_sparse else layer.fan_in
        buffers.nonzeros = take_sparse_rows(arena, net, rows, longest)
    if plan.backward:
        buffers.d_sums = take_rows(arena, net, rows, layer.fan_out)
        if keeps_slope(layer.activation):
            buffers.slopes = take_rows(arena, net, rows, layer.fan_out)
    return buffers


cdef void take_chunk(Arena* arena, Worker* worker, bint dropout) noexcept:
    cdef const PlanView* plan = worker.plan
    cdef Matrix below = Matrix(NULL, 0)
    cdef LayerBuffers buffers
    worker.layers = <LayerBuffers*>take(arena, plan.depth * sizeof(LayerBuffers))
    worker.losses = <double*>take(arena, plan.chunk_rows * sizeof(double))
    if plan.to_inputs:
        worker.d_inputs = take_rows(arena, worker.net, plan.chunk_rows, worker.net.layers[0].fan_in)
    for number in range(plan.depth):
        buffers = take_layer(arena, worker.net, plan, number, below)
        if not dropout:  # which keeps the outputs for the backward pass, and writes a copy
            below = buffers.outputs
        if not arena.measuring:
            worker.layers[number] = buffers


cdef Py_ssize_t panel_elements(const NetworkView* net, const PlanView* plan) noexcept:
    cdef Py_ssize_t depth = 0
    for number in range(plan.depth):
        if plan.layers[number].kernels.packs_weights or plan.layers[number].kernels.last_by_dots:
            depth = max(depth, net.kernels.lanes + net.layers[number].fan_in)
        if plan.backward and (number > 0 or plan.to_inputs):
            layer = net.layers + number
            depth = max(depth, layer.stride, word_stride(net, layer.fan_out))
    return depth * net.kernels.tile_vectors * net.kernels.lanes


cdef void take_bands(Arena* arena, Worker* worker) noexcept:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const KernelChoice* choice
    cdef Py_ssize_t rows = worker.plan.chunk_rows, widest = 0
    for number in range(worker.plan.depth):
        choice = &worker.plan.layers[number].kernels
        if choice.forward_skips or choice.backward_skips or choice.update_skips:
            layer = worker.net.layers + number
            widest = max(widest, 1 + layer.fan_in, worker.plan.backward * layer.fan_out)
    if widest == 0:
        return
    cdef Py_ssize_t masks = rows * ceil_div(widest, BAND), result_rows = rows
    if worker.plan.training:  # Xᵀ·dZ has the rows for its depth
        masks, result_rows = max(masks, widest * ceil_div(rows, BAND)), max(rows, widest)
    cdef Py_ssize_t row_bytes = kernels.band_vectors * kernels.lanes * kernels.element_bytes
    worker.masks = take(arena, masks * sizeof(uint64_t))
    worker.bands = take(arena, (2 * BAND + min(result_rows, GROUP_ROWS)) * row_bytes)


cdef void take_words(Arena* arena, Worker* worker) noexcept:
    cdef const NetworkView* net = worker.net
    cdef Py_ssize_t rows = worker.plan.chunk_rows, lanes = net.kernels.lanes, widest = 0
    for number in range(worker.plan.depth):
        if worker.plan.layers[number].kernels.operand != OPERAND_REAL:
            widest = max(widest, 1 + net.layers[number].fan_in, net.layers[number].fan_out)
    if widest == 0:
        return
    cdef Py_ssize_t left = rows * word_stride(net, widest), right = 0
    if worker.plan.training:  # Xᵀ·dZ has the rows for its depth
        left = max(left, (rows // 2 + lanes) * padded(net.kernels, widest))
        right = (1 + max(rows, widest) // 2 + lanes) * net.kernels.tile_vectors * lanes
    worker.left_words, worker.right_words = take(arena, 4 * left), take(arena, 4 * right)
    worker.ranges = <RowRange*>take(arena, rows * sizeof(RowRange))


cdef Transposer take_transposer(
    Arena* arena, const NetworkView* net, const PlanView* plan
) noexcept:
    cdef Py_ssize_t height = 1 + net.layers[0].fan_in
    cdef Py_ssize_t entries = 1 + plan.chunk_rows * (1 + plan.longest_row)  # one is spare
    cdef Transposer transposer
    transposer.slots = <int32_t*>take(arena, height * sizeof(int32_t))
    transposer.numbers = <int32_t*>take(arena, min(1 + height, entries) * sizeof(int32_t))
    transposer.starts = <int64_t*>take(arena, (2 + min(height, entries)) * sizeof(int64_t))
    transposer.rows = <int32_t*>take(arena, entries * sizeof(int32_t))
    transposer.values = <char*>take(arena, entries * net.kernels.element_bytes)
    if not arena.measuring:
        memset(transposer.slots, 0, height * sizeof(int32_t))
    return transposer


cdef Worker* take_workers(
    Arena* arena, const NetworkView* net, const PlanView* plan, bint dropout
) noexcept:
    cdef Worker* workers = <Worker*>take(arena, plan.threads * sizeof(Worker))
    cdef Py_ssize_t size = net.kernels.element_bytes
    cdef Worker worker
    memset(&worker, 0, sizeof(Worker))
    worker.net, worker.plan, worker.me = net, plan, team_of_one()
    worker.prefetcher = idle_at(net.layers)
    for rank in range(plan.threads):
        if rank == 0 or not plan.cooperative:
            take_chunk(arena, &worker, dropout)
        worker.panel = <char*>take(arena, panel_elements(net, plan) * size)
        worker.sparse_sums = <char*>take(arena, SPARSE_SUMS_BYTES * plan.training)
        worker.cursors = <int32_t*>take(arena, plan.chunk_rows * sizeof(int32_t))
        worker.spare_row = <char*>take(arena, plan.spare_elements * size)
        if plan.in_place:
            worker.flaws = take(arena, CACHE_LINE)
        take_bands(arena, &worker)
        take_words(arena, &worker)
        if plan.lazy:
            worker.transposer = take_transposer(arena, net, plan)
        if not arena.measuring:
            workers[rank] = worker
    return workers


cdef class Workspace:
    def __cinit__(self, Plan plan not None, bint dropout):
        cdef Arena arena = Arena(0, True)
        take_workers(&arena, &plan.network.view, &plan.view, dropout)
        self.plan = plan
        if arena.next > SMALL_BYTES or POISONED_GAP:
            self.memory = aligned_bytes(arena.next, 0, False)
            arena.next = <uintptr_t>self.memory.data
        else:
            self.small_memory = PyMem_RawMalloc(arena.next + CACHE_LINE)
            if self.small_memory == NULL:
                raise MemoryError()
            arena.next = <uintptr_t>self.small_memory + (-<uintptr_t>self.small_memory) % CACHE_LINE
        arena.measuring = False
        self.workers = take_workers(&arena, &plan.network.view, &plan.view, dropout)

    def __dealloc__(self):
        PyMem_RawFree(self.small_memory)
