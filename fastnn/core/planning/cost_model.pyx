"""Chooses a layer's kernels: tiles, a product that skips zeros, dots, or the sparse kernels.

Costs are rough counts of cycles per row, on a core that does two vector multiply-adds in each.
"""

from fastnn.core.kernels cimport (
    BAND, CACHE_LINE, GROUP_ROWS, OPERAND_INT8, OPERAND_REAL, ceil_div, is_plain_sgd
)
from fastnn.core.network cimport has_tile_panels, vectors_in


cdef double reading_cycles(const Kernels* kernels, const Layer* layer) noexcept:
    """Gathering one dense row of a layer's inputs."""
    return 6.0 * ceil_div(layer.fan_in, kernels.lanes)


cdef double dense_cycles(const Layer* layer, Py_ssize_t rows) noexcept:
    """With few rows, loading the weights is the limit."""
    return vectors_in(layer) * max(0.54, 2.1 / rows)


cdef double skipping_cycles(
    const Kernels* kernels, Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t width, double density
) noexcept:
    """A whole product with a result of `rows` by `width`, if it skips its left operand's zeros."""
    cdef Py_ssize_t vectors = ceil_div(width, kernels.lanes), bands = ceil_div(depth, BAND)
    cdef Py_ssize_t panels = ceil_div(vectors, kernels.band_vectors)
    # A narrow panel waits for each multiply-add in turn, and a band ends in a mispredicted branch.
    cdef double each_nonzero = max(0.5 * vectors + 0.8 * panels, 3.5 * panels)
    cdef double each_row = depth * (density * each_nonzero + 1.3 / kernels.lanes)
    each_row += bands * (2.0 * vectors + 24 * panels) + 2 * vectors + 40 * panels
    return rows * each_row + packing_cycles(rows, depth, vectors)


cdef double packing_cycles(Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t vectors) noexcept:
    """Of that product's bands."""
    return 1.5 * depth * vectors * ceil_div(rows, GROUP_ROWS)


cdef double dots_cycles(const Kernels* kernels, Py_ssize_t depth, Py_ssize_t columns) noexcept:
    """With fewer than eight lanes, there are too few sums to hide a multiply-add's latency."""
    cdef double each_vector = max(0.6, 4.0 / kernels.lanes)
    return columns * (each_vector * ceil_div(depth, kernels.lanes) + 2) + 10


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
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, Densities densities,
    double listing_cycles, const OptimizerStep* step, KernelChoice* choice,
) noexcept:
    """Choose for X·W and, unless `step` is NULL, for Xᵀ·dZ. Returns their cycles per row.

    `listing_cycles` is what X costs as lists of non-zeros beyond its cost as dense rows.
    """
    cdef double forward = choose_dense_forward(kernels, layer, rows, densities.inputs, choice)
    cdef double sparse = sparse_cycles(layer, densities.inputs), sparse_update = sparse
    # A single row cannot fill a tile. The sparse kernel's wider panels keep more sums in flight.
    choice.sparse_forward = rows == 1 or sparse + listing_cycles < forward
    if choice.sparse_forward:
        forward = sparse
        choice.forward_skips = choice.packs_weights = choice.last_by_dots = False
    if step == NULL:
        return forward
    cdef double update = choose_dense_update(kernels, layer, rows, densities, choice)
    if not is_plain_sgd(step):
        sparse_update += vectors_in(layer) * (2.0 / rows + 0.06)
    choice.sparse_update = (
        choice.sparse_forward and sparse_update + min(listing_cycles, 0.0) < update
    )
    if choice.sparse_update:
        update, choice.update_skips = sparse_update, NO_ZEROS
    choice.sparse_block_rows = sparse_block_rows(kernels, layer, rows, densities.inputs, step)
    return forward + update


cdef double choose_dense_forward(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, double density,
    KernelChoice* choice,
) noexcept:
    cdef Py_ssize_t vector_bytes = kernels.lanes * kernels.element_bytes
    cdef double tiles = dense_cycles(layer, rows)
    cdef double skipping = skipping_cycles(kernels, rows, layer.fan_in, layer.fan_out, density)
    if layer.packed.for_skipping:
        skipping -= packing_cycles(rows, layer.fan_in, layer.panels.vectors)
    cdef Py_ssize_t columns = layer.fan_out - (layer.panels.vectors - 1) * kernels.lanes
    cdef double saved = 0.45 * layer.fan_in - dots_cycles(kernels, layer.fan_in, columns)
    # More columns would take several groups of dots, which each read the inputs again.
    cdef bint by_dots = 4 * columns <= kernels.lanes and saved > 0.03 * vectors_in(layer)
    tiles -= by_dots * saved
    choice.forward_skips = skipping < rows * tiles
    choice.last_by_dots = by_dots and not choice.forward_skips
    # A panel that has one cache line of each row of a large W falls in few of the cache's sets.
    choice.packs_weights = (
        not (choice.forward_skips or has_tile_panels(layer))
        and kernels.tile_vectors * vector_bytes <= CACHE_LINE
        and vectors_in(layer) * vector_bytes > 128 * 1024
        and rows >= 24
    )
    return min(tiles, skipping / rows)


cdef bint would_skip(const Kernels* kernels, const Layer* layer) noexcept:
    """Whether X·W skips the zeros of the layer below, given many rows."""
    cdef KernelChoice choice
    choose_dense_forward(kernels, layer, GROUP_ROWS, density_of(layer - 1), &choice)
    return choice.forward_skips


cdef double choose_dense_update(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, Densities densities,
    KernelChoice* choice,
) noexcept:
    cdef Py_ssize_t height = 1 + layer.fan_in, width = layer.fan_out
    cdef double tiles = rows * dense_cycles(layer, rows)
    cdef double of_inputs = skipping_cycles(kernels, height, rows, width, densities.inputs)
    cdef double of_gradient = skipping_cycles(kernels, width, rows, height, densities.gradient)
    of_gradient += 4 * vectors_in(layer)  # transposing the result
    cdef double least = min(tiles, of_inputs, of_gradient)
    choice.update_skips = (
        NO_ZEROS if least == tiles else ZEROS_OF_INPUTS if least == of_inputs else ZEROS_OF_GRADIENT
    )
    return least / rows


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
    choice.sparse_forward = choice.sparse_update = choice.forward_skips = False
    choice.packs_weights = choice.last_by_dots = False
    choice.update_skips = NO_ZEROS
    return narrow


cdef double choose_backward(
    const Kernels* kernels, const Layer* layer, Py_ssize_t rows, double density,
    KernelChoice* choice,
) noexcept:
    """Choose for dZ·Wᵀ, given the `density` of dZ. Returns its cycles per row."""
    # Too few rows do not pay for transposing, and too few inputs leave most lanes empty.
    cdef double by_tiles = layer.input_panels.vectors * layer.fan_out * (0.54 + 2.5 / rows)
    choice.backward_by_dots = rows <= 4 or (
        dots_cycles(kernels, layer.fan_out, layer.fan_in) < by_tiles
    )
    cdef double tiles = dense_cycles(layer, rows)
    if choice.operand != OPERAND_REAL:
        return tiles / 2
    cdef double skipping = skipping_cycles(kernels, rows, layer.fan_out, layer.fan_in, density)
    choice.backward_skips = not choice.backward_by_dots and skipping < rows * tiles
    return skipping / rows if choice.backward_skips else tiles


cdef double choose_lazy(const Layer* layer, double density, KernelChoice* choice) noexcept:
    """A lazy optimiser needs the lists of non-zeros, however many there are."""
    choice.sparse_forward = choice.sparse_update = True
    return 7 * sparse_cycles(layer, density)
