"""Chooses each layer's kernels: whole tiles, tiles that skip zeros, or lists of non-zeros.

Costs are rough counts of cycles per row, on a core that does two vector multiply-adds in each.
"""

from fastnn.core.kernels cimport SKIP_ROWS, ceil_div, is_plain_sgd
from fastnn.core.layout cimport BAND_BYTES, LayerPlan
from fastnn.core.network cimport vectors_in


cdef double dense_cycles(const Layer* layer, Py_ssize_t rows) noexcept:
    """With few rows, loading the weights is the limit."""
    return vectors_in(layer) * max(0.5, 2.1 / rows)


cdef double skipping_cycles(const Net* net, const Layer* layer, double density) noexcept:
    # Six independent inputs would have an exponent of 6; in real data, neighbours are alike.
    cdef double taken = 1 - (1 - density) ** 4.5
    return 0.55 * vectors_in(layer) * taken + 3.0 * layer.fan_in / net.kernels.lanes


cdef double sparse_cycles(const Layer* layer, double density) noexcept:
    """Each non-zero loads a row of weights, which comes at half a vector per cycle."""
    return (1 + density * layer.fan_in) * (2.0 * layer.panels.vectors + layer.strips.count)


cdef Py_ssize_t summed_band(const Net* net, const Layer* layer) noexcept:
    """The most rows of a strip whose sums fit a worker's scratch."""
    cdef Py_ssize_t strip = (layer.strips.size + (layer.strips.longer > 0)) * net.kernels.lanes
    return BAND_BYTES // (strip * net.kernels.element_bytes)


cdef Py_ssize_t sparse_band(
    const Net* net, const Layer* layer, Py_ssize_t rows, double density, const Rule* rule
) noexcept:
    cdef Py_ssize_t band = summed_band(net, layer)
    # Plain SGD has no sums. Bands pay only if weights are used again, and rows have a few in each.
    if is_plain_sgd(rule) and (rows * density < 3 or band * density < 4):
        return 1 + layer.fan_in
    return band


cdef double choose_for_layer(
    const Net* net, const Layer* layer, Py_ssize_t rows, double density, double listing,
    const Rule* rule, LayerPlan* chosen,
) noexcept:
    """`listing` is what lists of the inputs cost beyond dense rows. Returns the cycles per row."""
    cdef double tiles = dense_cycles(layer, rows), sparse = sparse_cycles(layer, density)
    cdef double skipping = skipping_cycles(net, layer, density), sparse_step = sparse
    chosen.skips = rows >= 2 * SKIP_ROWS and layer.panels.vectors > 1 and skipping < tiles
    if chosen.skips:
        tiles = skipping
    # One row is always listed, for the sparse kernel's longer strips and several chains.
    chosen.sparse_forward = rows == 1 or sparse + listing < tiles
    if rule == NULL:
        chosen.skips &= not chosen.sparse_forward
        return sparse if chosen.sparse_forward else tiles
    if not is_plain_sgd(rule):
        sparse_step += vectors_in(layer) * (2.0 / rows + 0.06)
    chosen.sparse_update = chosen.sparse_forward and sparse_step + min(listing, 0.0) < tiles
    chosen.skips &= not chosen.sparse_update
    chosen.band = sparse_band(net, layer, rows, density, rule)
    return (
        (sparse if chosen.sparse_forward else tiles)
        + (sparse_step if chosen.sparse_update else tiles)
    )


cdef double choose_kernels(
    Layout* layout, Inputs inputs, Py_ssize_t rows, const Rule* rule
) except -1:
    """For chunks of `rows`, and without a rule for prediction. Returns the cycles per row."""
    cdef const Net* net = &inputs.network.net
    cdef const Layer* layer = net.layers
    cdef LayerPlan* first = layout.layers
    cdef bint stored = inputs.source.starts != NULL
    cdef double reading = 6.0 * ceil_div(layer.fan_in, net.kernels.lanes), cycles = 20, density
    layout.gathers_nonzeros = stored
    if layout.depth:
        density = inputs.sample().density if layer.fan_in > 16 or stored else 1
        listing = -reading if stored else reading / 2
        cycles += choose_for_layer(net, layer, rows, density, listing, rule, first)
        layout.gathers_nonzeros = first.sparse_update if rule else first.sparse_forward
    for number in range(1, layout.depth):
        layer = net.layers + number
        cycles += choose_for_layer(net, layer, rows, 1, 0, rule, first + number)
        # Too few rows do not pay for transposing, and too few inputs leave most lanes empty.
        first[number].dots = rows <= 4 or (
            2 * layer.fan_in <= net.kernels.lanes and layer.panels.vectors >= 8
        )
        cycles += dense_cycles(layer, rows) if rule else 0
    for number in range(layout.depth):  # activations, and at the end the outputs or the loss
        cycles += (4 if number < layout.depth - 1 else 12) * net.layers[number].panels.vectors
    return cycles + (0 if stored and layout.gathers_nonzeros else reading)
