cimport numpy as cnp
from libc.string cimport memcpy

from fastnn.core.kernels cimport (
    OPERAND_BFLOAT16, OPERAND_REAL, Block, Int8Layer, Kernels, Matrix, NarrowKernels, element
)
from fastnn.core.runtime.partition cimport Panels
from fastnn.core.runtime.team cimport Threads


cdef extern from "runtime/poison.h" nogil:
    enum: POISONED_GAP
    void poison(const void* start, size_t size)


cdef struct Packed:
    # A frozen layer's weights again, as one contiguous right operand after another, panel by panel.
    char* panels       # NULL if there are none
    int operand
    bint for_skipping  # the panels are those of the product that skips zeros, and not the tile's
    Py_ssize_t depth   # of a panel, in values or words. It includes the biases, except in int8
    Int8Layer int8


cdef struct Layer:
    Py_ssize_t fan_in, fan_out
    Py_ssize_t offset, stride     # of its (1 + fan_in, fan_out) parameters, biases first
    int activation
    Panels panels, sparse_panels  # its outputs, as the dense and the sparse kernels take them
    Panels band_panels            # and the product that skips zeros
    Panels input_panels           # its inputs, as the backward product takes them
    Packed packed


cdef struct NetworkView:
    const Kernels* kernels
    const NarrowKernels* narrow
    Layer* layers
    int depth          # the number of layers
    Py_ssize_t size    # the elements of all parameters, with padding
    Py_ssize_t widest  # the largest fan_in or fan_out
    Py_ssize_t bytes_read  # by one pass through the layers
    char* parameters


cdef class Network:
    cdef NetworkView view
    cdef readonly tuple sizes
    cdef readonly object dtype
    cdef readonly cnp.ndarray parameters
    cdef readonly Threads threads

    cdef char* address_of(self, cnp.ndarray buffer) except NULL


cdef inline double vectors_in(const Layer* layer) noexcept nogil:
    """How many vectors a layer's parameters fill."""
    return (1.0 + layer.fan_in) * layer.panels.vectors


cdef inline Matrix parameters_of(
    const NetworkView* net, const Layer* layer, Py_ssize_t first_row
) noexcept nogil:
    """A layer's parameters from one row on. Row 0 is the biases, and W starts at row 1."""
    cdef Py_ssize_t start = layer.offset + first_row * layer.stride
    return Matrix(element(net.kernels, net.parameters, start), layer.stride)


cdef inline bint has_tile_panels(const Layer* layer) noexcept nogil:
    """Whether the layer is packed for the tile in its own dtype."""
    cdef const Packed* packed = &layer.packed
    return packed.panels != NULL and packed.operand == OPERAND_REAL and not packed.for_skipping


cdef inline Matrix packed_panel(
    const NetworkView* net, const Layer* layer, const Block* block
) noexcept nogil:
    cdef Py_ssize_t start = block.vector * net.kernels.lanes * layer.packed.depth
    cdef Py_ssize_t width = block.vectors * net.kernels.lanes
    return Matrix(element(net.kernels, layer.packed.panels, start), width)


cdef inline Matrix after_biases(const Kernels* kernels, Matrix panel) noexcept nogil:
    return Matrix(element(kernels, panel.data, panel.stride), panel.stride)


cdef inline void pack_in_bfloat16(
    const NetworkView* net, const Layer* layer, const Block* block, Matrix panel
) noexcept nogil:
    """A panel of the parameters: the biases as they are, and then W in words."""
    cdef Py_ssize_t first = block.vector * net.kernels.lanes
    cdef Matrix biases = parameters_of(net, layer, 0)
    memcpy(panel.data, element(net.kernels, biases.data, first), panel.stride * sizeof(float))
    net.narrow.columns_to_words(
        OPERAND_BFLOAT16, parameters_of(net, layer, 1), layer.fan_in, first, first + panel.stride,
        after_biases(net.kernels, panel),
    )


cdef cnp.ndarray aligned_bytes(Py_ssize_t size, Py_ssize_t skew, bint zeroed)
