"""Chooses a layer's kernels: dense tiles, tiles that skip zeros, or the sparse kernels.

Costs are rough counts of cycles per row, on a core that does two vector multiply-adds in each.
"""

from fastnn.core.kernels cimport OPERAND_INT8, OPERAND_REAL, SKIP_ROWS, ceil_div, is_plain_sgd
from fastnn.core.network cimport vectors_in


cdef double reading_cycles(const Kernels* kernels, const Layer* layer) noexcept:
    """Gathering one dense row of a layer's inputs."""
    return 6.0 * ceil_div(layer.fan_in, kernels.lanes)


cdef double dense_cycles(const Layer* layer, Py_ssize_t rows) noexcept:
    """With few rows, loading the weights is the limit."""
    return vectors_in(layer) * max(0.5, 2.1 / rows)


cdef double skipping_cycles(const Kernels* kernels, const Layer* layer, double density) noexcept:
    # A tile skips a step if its six inputs are all zero. Were they independent, the exponent would
    # be 6; in real data, neighbours are alike.
    cdef double steps_taken = 1 - (1 - density) ** 4.5
    return 0.55 * vectors_in(layer) * steps_taken + 3.0 * layer.fan_in / kernels.lanes


cdef double sparse_cycles(const Layer* layer, double density) noexcept:
    """Each non-zero loads a row of weights, which comes at half a vector per cycle."""
    return (1 + density * layer.fan_in) * (2.0 * layer.panels.vectors + layer.sparse_panels.count)


cdef Py_ssize_t summed_block_rows(const Kernels* kernels, const Layer* layer) noexcept:
    """The most rows of a sparse panel whose sums fit a worker's scratch."""
    cdef Py_ssize_t vectors = layer.sparse_panels.width + (layer.sparse_panels.wider > 0)
    return SPARSE_SUMS_BYTES // (vectors * kernels.lanes * kernels.element_bytes)


cdef Py_ssize_t sparse_block_rows(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, double density,
    const OptimizerStep* step,
) noexcept:
    cdef Py_ssize_t block_rows = summed_block_rows(kernels, layer)
    # Plain SGD needs no scratch. For it, blocks that fit the cache pay only if several examples
    # touch the same weights, and each example has a few non-zeros in every block.
    if is_plain_sgd(step) and (rows * density < 3 or block_rows * density < 4):
        return 1 + layer.fan_in
    return block_rows


cdef double choose_for_layer(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, double density,
    double listing_cycles, const OptimizerStep* step, KernelChoice* choice,
) noexcept:
    """Choose for X·W and, unless `step` is NULL, for Xᵀ·dZ. Returns their cycles per row.

    `listing_cycles` is what X costs as lists of non-zeros beyond its cost as dense rows.
    """
    cdef double tiles = dense_cycles(layer, rows), sparse = sparse_cycles(layer, density)
    cdef double skipping = skipping_cycles(kernels, layer, density), sparse_update = sparse
    choice.skips_zeros = rows >= 2 * SKIP_ROWS and layer.panels.vectors > 1 and skipping < tiles
    if choice.skips_zeros:
        tiles = skipping
    # A single row cannot fill a tile. The sparse kernel's wider panels keep more sums in flight.
    choice.sparse_forward = rows == 1 or sparse + listing_cycles < tiles
    if step == NULL:
        choice.skips_zeros &= not choice.sparse_forward
        return sparse if choice.sparse_forward else tiles
    if not is_plain_sgd(step):
        sparse_update += vectors_in(layer) * (2.0 / rows + 0.06)
    choice.sparse_update = (
        choice.sparse_forward and sparse_update + min(listing_cycles, 0.0) < tiles
    )
    choice.skips_zeros &= not choice.sparse_update
    choice.sparse_block_rows = sparse_block_rows(kernels, layer, rows, density, step)
    return (
        (sparse if choice.sparse_forward else tiles)
        + (sparse_update if choice.sparse_update else tiles)
    )


cdef double consider_narrow(
    const Kernels* kernels, const Layer* layer, int operand, Py_ssize_t rows, bint training,
    double cycles, KernelChoice* choice,
) noexcept:
    """Choose `operand` if it beats the `cycles` of the choice so far. Returns those of the better.

    A layer frozen in int8 has no other weights, so it has no choice.
    """
    if operand == OPERAND_REAL:
        return cycles
    # Half the multiply-adds; converting the inputs; and the sums' way through memory.
    cdef double narrow = dense_cycles(layer, rows) / 2
    narrow += 3.0 * layer.fan_in / kernels.lanes + 3 * layer.panels.vectors
    if training:  # twice over, and the weights are converted in every step
        narrow = 2 * narrow + 3.0 * vectors_in(layer) / rows
    if operand != OPERAND_INT8 and narrow > 0.9 * cycles:
        return cycles
    choice.operand = operand
    choice.sparse_forward = choice.sparse_update = choice.skips_zeros = False
    return narrow


cdef double choose_backward(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, KernelChoice* choice
) noexcept:
    """Choose for dZ·Wᵀ. Returns its cycles per row."""
    # Too few rows do not pay for transposing, and too few inputs leave most lanes empty.
    choice.backward_by_dots = rows <= 4 or (
        2 * layer.fan_in <= kernels.lanes and layer.panels.vectors >= 8
    )
    return dense_cycles(layer, rows) / (1 if choice.operand == OPERAND_REAL else 2)


cdef double choose_lazy(const Layer* layer, double density, KernelChoice* choice) noexcept:
    """A lazy optimiser needs the lists of non-zeros, however many there are."""
    choice.sparse_forward = choice.sparse_update = True
    return 7 * sparse_cycles(layer, density)
