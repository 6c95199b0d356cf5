"""The three products in bfloat16, and X·W in int8, with sums in 32 bits.

Each thread converts the float32 operands that it needs into scratch memory of its own. So they
need no barrier, and unless a network is frozen no narrow copy of W exists that could go stale.
"""

from fastnn.core.kernels cimport (
    OPERAND_BFLOAT16, OPERAND_INT8, Block, Int8Layer, Kernels, LeftOperand, Matrix, RightOperand,
    element, padded, words_for,
)
from fastnn.core.network cimport (
    Layer, NetworkView, after_biases, pack_in_bfloat16, packed_panel, parameters_of
)
from fastnn.core.planning.workspace cimport word_stride
from fastnn.core.runtime.partition cimport Panels, keep_own_rows, own_block, tile_height


cdef LeftOperand narrowed_rows(
    Worker* worker, Matrix values, Py_ssize_t width, Py_ssize_t rows, const Int8Layer* int8
) noexcept nogil:
    """All the rows that this thread may multiply: in int8 for an `int8` layer, or in bfloat16."""
    cdef const NetworkView* net = worker.net
    cdef Matrix words = Matrix(worker.left_words, word_stride(net, width))
    cdef Block own = Block(0, rows, 0, 0)
    if worker.me.on_own_rows:
        keep_own_rows(&worker.me, 1, &own)
    if int8:
        net.narrow.rows_to_int8(
            values, int8.input_factors, width, own.row, own.row_end, words, worker.ranges
        )
    else:
        net.narrow.rows_to_bfloat16(values, width, own.row, own.row_end, words)
    depth = words_for(net.kernels, OPERAND_INT8 if int8 else OPERAND_BFLOAT16, width)
    return LeftOperand(words.data, words.stride, 1, depth, False)


cdef Matrix narrowed_panel(
    Worker* worker, Matrix right, Py_ssize_t depth, const Block* block
) noexcept nogil:
    cdef Py_ssize_t lanes = worker.net.kernels.lanes, first = block.vector * lanes
    cdef Matrix panel = Matrix(worker.right_words, block.vectors * lanes)
    worker.net.narrow.columns_to_words(
        OPERAND_BFLOAT16, right, depth, first, first + panel.stride, panel
    )
    return panel


cdef Matrix transposed_panel(Worker* worker, const Layer* layer, const Block* block) noexcept nogil:
    """Of Wᵀ. W's rows are narrowed first, which leaves half as much to transpose."""
    cdef const NetworkView* net = worker.net
    cdef Py_ssize_t lanes = net.kernels.lanes, first = block.vector * lanes
    cdef Py_ssize_t rows = min(block.vectors * lanes, layer.fan_in - first)
    cdef RightOperand words = RightOperand(
        Matrix(worker.panel, word_stride(net, layer.fan_out)), rows, True
    )
    cdef Block from_start = Block(0, 0, 0, block.vectors)
    weights = parameters_of(net, layer, 1 + first)
    net.narrow.rows_to_bfloat16(weights, layer.fan_out, 0, rows, words.matrix)
    depth = words_for(net.kernels, OPERAND_BFLOAT16, layer.fan_out)
    net.kernels.pack(&words, 0, depth, &from_start, worker.right_words)
    return Matrix(worker.right_words, block.vectors * lanes)


cdef inline bint own_tiles(
    const Worker* worker, const Panels* panels, Py_ssize_t number, Py_ssize_t rows, Block* block
) noexcept nogil:
    multiple = tile_height(worker.net.kernels, panels, number)
    return own_block(&worker.me, panels, number, rows, multiple, block)


cdef void narrow_forward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    """X·W. The biases stay in float32: in bfloat16 as the row before a panel's words."""
    cdef const NetworkView* net = worker.net
    cdef const Layer* layer = net.layers + number
    cdef bint in_int8 = layer.packed.operand == OPERAND_INT8
    cdef const Int8Layer* int8 = &layer.packed.int8 if in_int8 else NULL
    cdef Matrix x = worker.layers[number].slices[0].inputs, panel
    cdef LeftOperand left = narrowed_rows(worker, x, layer.fan_in, rows, int8)
    cdef Block block
    left.has_constant = not in_int8
    for i in range(layer.panels.count):
        if not own_tiles(worker, &layer.panels, i, rows, &block):
            continue
        if layer.packed.panels:
            panel = packed_panel(net, layer, &block)
        else:
            panel = Matrix(worker.right_words, block.vectors * net.kernels.lanes)
            pack_in_bfloat16(net, layer, &block, panel)
        if left.has_constant:
            panel = after_biases(net.kernels, panel)
        net.narrow.gemm(&left, panel, int8, worker.ranges, epilogue, &block, &worker.prefetcher)


cdef void narrow_backward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    """dZ·Wᵀ."""
    cdef const NetworkView* net = worker.net
    cdef const Layer* layer = net.layers + number
    cdef Matrix d_sums = worker.layers[number].d_sums
    cdef LeftOperand left = narrowed_rows(worker, d_sums, layer.fan_out, rows, NULL)
    cdef Block block
    for i in range(layer.input_panels.count):
        if not own_tiles(worker, &layer.input_panels, i, rows, &block):
            continue
        panel = transposed_panel(worker, layer, &block)
        net.narrow.gemm(&left, panel, NULL, NULL, epilogue, &block, &worker.prefetcher)


cdef void narrow_update(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil:
    """Xᵀ·dZ. Its depth is the chunk's rows, so a word holds one column's values from two."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef const Layer* layer = worker.net.layers + number
    cdef Py_ssize_t height = 1 + layer.fan_in
    cdef Matrix x = worker.layers[number].slices[0].inputs
    cdef Matrix words = Matrix(worker.left_words, padded(kernels, height))
    x.data = element(kernels, x.data, -1)
    worker.net.narrow.columns_to_words(OPERAND_BFLOAT16, x, rows, 0, height, words)
    cdef LeftOperand left = LeftOperand(
        words.data, 1, words.stride, words_for(kernels, OPERAND_BFLOAT16, rows), False
    )
    cdef Block block
    for i in range(layer.panels.count):
        if own_tiles(worker, &layer.panels, i, height, &block):
            panel = narrowed_panel(worker, worker.layers[number].d_sums, rows, &block)
            worker.net.narrow.gemm(&left, panel, NULL, NULL, epilogue, &block, &worker.prefetcher)
