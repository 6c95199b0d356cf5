"""Dense products that skip the zeros of one operand, divided among the team.

Each computes the result's `rows` rows from row `top` on. A thread marks the non-zeros that it needs
in scratch memory of its own, so that takes no barrier.
"""

from fastnn.core.kernels cimport BAND, Block, Kernels, Matrix, SkippingProduct, ceil_div, element
from fastnn.core.network cimport after_biases, packed_panel
from fastnn.core.runtime.partition cimport Panels, cut_into_panels, own_block


cdef void skip_left_zeros(
    Worker* worker, const Member* me, LeftOperand left, RightOperand right, Py_ssize_t top,
    Py_ssize_t rows, bint by_rows, const Epilogue* epilogue,
) noexcept nogil:
    cdef SkippingProduct product = SkippingProduct(
        left, right, Matrix(worker.masks, top + rows), False, 0, worker.bands
    )
    cdef Member member = me[0]
    member.on_own_rows = by_rows
    multiply(worker, &member, &product, NULL, top, rows, 1, epilogue)


cdef void skip_against_packed(
    Worker* worker, const Member* me, LeftOperand left, const Layer* layer, Py_ssize_t rows,
    const Epilogue* epilogue,
) noexcept nogil:
    """X·W for a frozen layer, whose bands need no packing."""
    cdef SkippingProduct product = SkippingProduct(
        left, RightOperand(Matrix(NULL, 0), layer.fan_out, False), Matrix(worker.masks, rows),
        False, 0, worker.bands,
    )
    multiply(worker, me, &product, layer, 0, rows, 1, epilogue)


cdef void skip_right_zeros(
    Worker* worker, const Member* me, LeftOperand left, RightOperand right, Py_ssize_t top,
    Py_ssize_t rows, const Epilogue* epilogue,
) noexcept nogil:
    """Xᵀ·dZ as the transpose of dZᵀ·X."""
    cdef Matrix x = Matrix(element(worker.net.kernels, left.data, top), left.depth_stride)
    cdef SkippingProduct product = SkippingProduct(
        LeftOperand(right.matrix.data, 1, right.matrix.stride, left.depth, False),
        RightOperand(x, rows, False), Matrix(worker.masks, right.width), True, top, worker.bands,
    )
    cdef Member member = me[0]
    member.on_own_rows = False
    # The L2 penalty is summed for each BAND of rows, so those must not depend on the team's size.
    multiply(worker, &member, &product, NULL, 0, right.width, BAND, epilogue)


cdef void multiply(
    Worker* worker, const Member* me, SkippingProduct* product, const Layer* packed,
    Py_ssize_t top, Py_ssize_t rows, Py_ssize_t multiple, const Epilogue* epilogue,
) noexcept nogil:
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t vectors = ceil_div(product.right.width, kernels.lanes)
    cdef Panels panels = cut_into_panels(vectors, kernels.band_vectors)
    cdef Block block = Block(0, rows, 0, 0)
    if (me.on_own_rows or panels.count == 1) and not own_block(
        me, &panels, 0, rows, multiple, &block
    ):
        return
    kernels.mask_nonzeros(&product.left, top + block.row, top + block.row_end, product.masks)
    for i in range(panels.count):
        if own_block(me, &panels, i, rows, multiple, &block):
            block.row, block.row_end = top + block.row, top + block.row_end
            if packed:  # from where the panel's matrix would start, if it had the columns before
                panel = after_biases(kernels, packed_panel(worker.net, packed, &block))
                panel.data = element(kernels, panel.data, -block.vector * kernels.lanes)
                product.right.matrix = panel
            kernels.skipping_gemm(product, epilogue, &block, &worker.prefetcher)
