"""A layer's three matrix products, on the kernels that the plan chose, divided among the team.

Every member of the team calls the same function, which computes that member's blocks of the result
and hands them to the epilogue. X is the layer's inputs, with their constant 1 in training, W its
parameters and dZ its `d_sums`.
"""

from libc.string cimport memset

from fastnn.core.kernels cimport (
    ACTIVATE, CACHE_LINE, IDENTITY, OPERAND_REAL, REDUCED_ROWS, Block, Kernels, LeftOperand,
    Matrix, RightOperand, SparseLeftOperand, ceil_div, element,
)
from fastnn.core.network cimport after_biases, has_tile_panels, packed_panel, parameters_of
from fastnn.core.passes.lazy_update cimport lazy_update
from fastnn.core.passes.narrow_products cimport narrow_backward, narrow_forward, narrow_update
from fastnn.core.passes.skipping_products cimport (
    skip_against_packed, skip_left_zeros, skip_right_zeros
)
from fastnn.core.planning.cost_model cimport ZEROS_OF_GRADIENT, ZEROS_OF_INPUTS, KernelChoice
from fastnn.core.planning.plan cimport LayerPlan
from fastnn.core.planning.workspace cimport LayerBuffers, Slice
from fastnn.core.runtime.partition cimport (
    Panels, end_of_own, first_own, join_subteam, keep_own_rows, own_block, tile_height, whole_panel
)
from fastnn.core.runtime.team cimport begin_stage


cdef inline Matrix panel_of(
    const Kernels* kernels, Matrix right, const Block* block
) noexcept nogil:
    return Matrix(element(kernels, right.data, block.vector * kernels.lanes), right.stride)


cdef void inputs_times_weights(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil:
    """X·W."""
    cdef const LayerPlan* plan = worker.plan.layers + number
    cdef const LayerBuffers* buffers = worker.layers + number
    if plan.kernels.sparse_forward:
        sparse_forward(worker, number, rows, epilogue)
        return
    epilogue.prefetch = plan.prefetch
    begin_stage(&worker.me, plan.by_rows)
    if plan.kernels.operand != OPERAND_REAL:
        narrow_forward(worker, number, rows, epilogue)
    elif buffers.n_slices == 1:
        dense_forward(worker, number, buffers.slices, &worker.me, rows, epilogue)
    else:
        sliced_forward(worker, number, rows, epilogue)


cdef void dense_forward(
    Worker* worker, int number, const Slice* x, const Member* me, Py_ssize_t rows,
    const Epilogue* epilogue,
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef const KernelChoice* choice = &worker.plan.layers[number].kernels
    cdef Matrix weights = parameters_of(worker.net, layer, 1 + x.first), panel
    cdef RightOperand right = RightOperand(weights, layer.panels.vectors * kernels.lanes, False)
    cdef LeftOperand left = LeftOperand(x.inputs.data, x.inputs.stride, 1, x.width, x.first == 0)
    cdef bint by_dots
    cdef Block block
    if choice.forward_skips and layer.packed.for_skipping:
        skip_against_packed(worker, me, left, layer, rows, epilogue)
        return
    if choice.forward_skips:
        skip_left_zeros(worker, me, left, right, 0, rows, me.on_own_rows, epilogue)
        return
    for i in range(layer.panels.count):
        multiple = tile_height(kernels, &layer.panels, i)
        if not own_block(me, &layer.panels, i, rows, multiple, &block):
            continue
        if has_tile_panels(layer):
            panel = after_biases(kernels, packed_panel(worker.net, layer, &block))
        elif choice.packs_weights:
            kernels.pack(&right, -1, 1 + x.width, &block, worker.panel)
            panel = after_biases(kernels, Matrix(worker.panel, block.vectors * kernels.lanes))
        else:
            panel = panel_of(kernels, weights, &block)
        by_dots = choice.last_by_dots and i == layer.panels.count - 1
        block.vectors -= by_dots
        if block.vectors:
            kernels.gemm(&left, panel, epilogue, &block, &worker.prefetcher)
        if by_dots:
            last_vector_by_dots(worker, layer, &left, weights, epilogue, block)


cdef void last_vector_by_dots(
    Worker* worker, const Layer* layer, const LeftOperand* left, Matrix weights,
    const Epilogue* epilogue, Block block,
) noexcept nogil:
    """The few columns that follow the layer's whole vectors, for the block's rows."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t first = (layer.panels.vectors - 1) * kernels.lanes
    cdef RightOperand columns = RightOperand(weights, left.depth, True)
    cdef Block along_depth = Block(0, 0, 0, ceil_div(left.depth, kernels.lanes))
    cdef Matrix transposed = Matrix(worker.panel, along_depth.vectors * kernels.lanes)
    cdef const char* biases = element(kernels, weights.data, first - weights.stride)
    kernels.pack(&columns, first, layer.fan_out - first, &along_depth, transposed.data)
    block.vector, block.vectors = layer.panels.vectors - 1, 1
    kernels.gemm_by_dots(
        left, transposed, layer.fan_out - first, biases if left.has_constant else NULL, epilogue,
        &block,
    )


cdef void sliced_forward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    """Half of the team multiplies each slice of the inputs. Then all add up the two products."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef const Slice* slices = worker.layers[number].slices
    cdef Py_ssize_t bytes_apart = <char*>slices[1].sums.data - <char*>slices[0].sums.data
    cdef Epilogue storing = epilogue[0]
    cdef Member subteam
    cdef Block block
    for half in range(2):
        if join_subteam(&worker.me, half, 2, &subteam):
            storing.kind, storing.out = ACTIVATE + IDENTITY, slices[half].sums.data
            dense_forward(worker, number, slices + half, &subteam, rows, &storing)
    worker.me.on_own_rows = False
    begin_stage(&worker.me, True)
    for i in range(layer.sparse_panels.count):
        if own_block(&worker.me, &layer.sparse_panels, i, rows, 1, &block):
            kernels.reduce_partial_sums(
                slices[0].sums.data, 2, bytes_apart // kernels.element_bytes, epilogue, &block
            )


cdef inline void sparse_forward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef const LayerBuffers* buffers = worker.layers + number
    cdef Matrix weights = parameters_of(worker.net, layer, 0)
    cdef Block block
    if number > 0 or not worker.plan.sparse_input:
        begin_stage(&worker.me, True)
        kernels.list_nonzeros(
            buffers.slices[0].inputs, layer.fan_in, first_own(&worker.me, rows),
            end_of_own(&worker.me, rows), &buffers.nonzeros,
        )
    begin_stage(&worker.me, worker.plan.layers[number].by_rows)
    for i in range(layer.sparse_panels.count):
        if own_block(&worker.me, &layer.sparse_panels, i, rows, 1, &block):
            kernels.sparse_gemm(&buffers.nonzeros, weights, epilogue, &block, &worker.prefetcher)


cdef void gradient_times_weights_transposed(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil:
    """dZ·Wᵀ, without the biases."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef const Panels* panels = &layer.input_panels
    cdef const LayerPlan* plan = worker.plan.layers + number
    cdef Matrix weights = parameters_of(worker.net, layer, 1), d_sums = worker.layers[number].d_sums
    cdef LeftOperand left = LeftOperand(d_sums.data, d_sums.stride, 1, layer.fan_out, False)
    cdef RightOperand right = RightOperand(weights, layer.fan_in, True)
    cdef Member* me = &worker.me
    cdef Block block
    if plan.kernels.backward_by_dots:  # the padding of both is zero
        left.depth = layer.panels.vectors * kernels.lanes
    epilogue.prefetch = plan.prefetch
    begin_stage(me, plan.by_rows)
    if plan.kernels.operand != OPERAND_REAL:
        narrow_backward(worker, number, rows, epilogue)
        return
    if plan.kernels.backward_skips:
        skip_left_zeros(worker, me, left, right, 0, rows, me.on_own_rows, epilogue)
        return
    if me.size > 1 and me.on_own_rows and layer.fan_out < 64:
        take_back_own_rows(worker, rows, Matrix(epilogue.out, epilogue.stride))
    for i in range(panels.count):
        if not own_block(me, panels, i, rows, tile_height(kernels, panels, i), &block):
            continue
        if plan.kernels.backward_by_dots:
            first = block.vector * kernels.lanes
            panel = parameters_of(worker.net, layer, 1 + first)
            kernels.gemm_by_dots(&left, panel, layer.fan_in - first, NULL, epilogue, &block)
        else:  # Transposed a panel at a time, so that no copy of W can go stale.
            kernels.pack(&right, 0, layer.fan_out, &block, worker.panel)
            panel = Matrix(worker.panel, block.vectors * kernels.lanes)
            kernels.gemm(&left, panel, epilogue, &block, &worker.prefetcher)


cdef void take_back_own_rows(const Worker* worker, Py_ssize_t rows, Matrix result) noexcept nogil:
    """Other cores read these rows in the last update, so their caches hold the lines. A product of
    little depth would stall on each line in turn; clearing them in order fetches many at once."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    cdef Py_ssize_t size = (end - first) * result.stride * kernels.element_bytes
    memset(element(kernels, result.data, first * result.stride) - CACHE_LINE, 0, size)


cdef void inputs_transposed_times_gradient(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil:
    """Xᵀ·dZ. It reads every row of the chunk, so the team must have passed a barrier."""
    cdef const LayerBuffers* buffers = worker.layers + number
    cdef const LayerPlan* plan = worker.plan.layers + number
    cdef Member subteam
    epilogue.prefetch = plan.prefetch
    if number == 0 and worker.plan.lazy:
        lazy_update(worker, rows, epilogue)
    elif plan.kernels.sparse_update:
        sparse_update(worker, number, rows, epilogue)
    elif plan.kernels.operand != OPERAND_REAL:
        narrow_update(worker, number, rows, epilogue)
    else:
        for i in range(buffers.n_slices):
            if i > 0:
                skip_rows(worker.net.kernels, epilogue, buffers.slices[i].first)
            if join_subteam(&worker.me, i, buffers.n_slices, &subteam):
                dense_update(worker, number, buffers.slices + i, &subteam, rows, epilogue)


cdef void skip_rows(const Kernels* kernels, Epilogue* epilogue, Py_ssize_t rows) noexcept nogil:
    """Make an optimiser's epilogue start `rows` further down the parameters."""
    cdef Py_ssize_t offset = rows * epilogue.stride
    epilogue.out = element(kernels, epilogue.out, offset)
    epilogue.source = element(kernels, epilogue.source, offset)
    for i in range(2):
        if epilogue.moments[i]:
            epilogue.moments[i] = element(kernels, epilogue.moments[i], offset)
    if epilogue.squares:
        epilogue.squares += offset // kernels.lanes


cdef void dense_update(
    Worker* worker, int number, const Slice* x, const Member* me, Py_ssize_t rows,
    const Epilogue* epilogue,
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef Matrix d_sums = worker.layers[number].d_sums
    cdef LeftOperand left = LeftOperand(
        element(kernels, x.inputs.data, -1), 1, x.inputs.stride, rows, False
    )
    # When the inputs are split in two, only the first slice updates the bias row.
    cdef Py_ssize_t top = x.first > 0, height = 1 + x.width - top
    # Where all threads read all the weights anyway, whole rows keep their writes far apart.
    cdef bint whole_rows = worker.plan.layers[number].by_rows, has_block
    cdef RightOperand right = RightOperand(d_sums, layer.fan_out, False)
    cdef int skips = worker.plan.layers[number].kernels.update_skips
    cdef Block block
    if skips == ZEROS_OF_INPUTS:
        skip_left_zeros(worker, me, left, right, top, height, whole_rows, epilogue)
        return
    if skips == ZEROS_OF_GRADIENT:
        skip_right_zeros(worker, me, left, right, top, height, epilogue)
        return
    for i in range(layer.panels.count):
        multiple = tile_height(kernels, &layer.panels, i)
        if whole_rows:
            block = whole_panel(&layer.panels, i, height)
            has_block = keep_own_rows(me, multiple, &block)
        else:
            has_block = own_block(me, &layer.panels, i, height, multiple, &block)
        if has_block:
            block.row, block.row_end = top + block.row, top + block.row_end
            panel = panel_of(kernels, d_sums, &block)
            kernels.gemm(&left, panel, epilogue, &block, &worker.prefetcher)


cdef void sparse_update(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef const LayerBuffers* buffers = worker.layers + number
    cdef SparseLeftOperand left = SparseLeftOperand(
        &buffers.nonzeros, rows, worker.plan.layers[number].kernels.sparse_block_rows,
        worker.cursors, worker.sparse_sums,
    )
    # The L2 penalty is summed block by block, so the blocks must not depend on the team's size.
    cdef Py_ssize_t multiple = left.block_rows if epilogue.squares else 1
    cdef Block block
    for i in range(layer.sparse_panels.count):
        if own_block(&worker.me, &layer.sparse_panels, i, 1 + layer.fan_in, multiple, &block):
            kernels.sparse_update(&left, buffers.d_sums, epilogue, &block, &worker.prefetcher)


cdef void sum_of_gradients(
    const NetworkView* net, const Member* me, const Layer* layer, const char* gradients,
    Py_ssize_t count, const Epilogue* epilogue,
) noexcept nogil:
    """One layer's Xᵀ·dZ as the sum of `count` stored gradients, which lie one after another."""
    cdef const char* first = element(net.kernels, gradients, layer.offset)
    cdef Block block
    for i in range(layer.sparse_panels.count):
        if own_block(me, &layer.sparse_panels, i, 1 + layer.fan_in, REDUCED_ROWS, &block):
            net.kernels.reduce_partial_sums(first, count, net.size, epilogue, &block)
