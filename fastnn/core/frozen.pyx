"""A float32 network whose weights will not change, so that they can be packed once for the tile."""

cimport numpy as cnp

from fastnn.core.kernels cimport (
    OPERAND_BFLOAT16, OPERAND_INT8, OPERAND_REAL, Block, Int8Layer, Matrix, RightOperand,
    runs_bfloat16, words_for,
)
from fastnn.core.network cimport (
    Layer, Network, NetworkView, aligned_bytes, pack_in_bfloat16, packed_panel, parameters_of
)
from fastnn.core.planning.cost_model cimport would_skip
from fastnn.core.runtime.partition cimport Panels, whole_panel

import numpy as np

cnp.import_array()

# With more, a sum of products of up to 127 × 127 could overflow 32 bits.
MOST_INT8_INPUTS = 2**17


cdef class FrozenNetwork(Network):
    """Each layer is set once, before the network runs."""

    cdef list arrays  # all that the layers' `packed` point into

    def __cinit__(self, sizes, activations, dtype):
        if self.dtype != np.float32:
            raise ValueError("a frozen network is in float32")
        self.arrays = []

    def set_layer(self, int number, weights, biases, bint in_bfloat16):
        """The sparse kernels take the weights as they are, and the dense ones a packed copy."""
        block = self.blocks(self.parameters)[number]
        block[0], block[1:] = biases, weights
        cdef Layer* layer = self.view.layers + number
        operand = OPERAND_BFLOAT16 if in_bfloat16 and runs_bfloat16() else OPERAND_REAL
        layer.packed.for_skipping = (
            operand == OPERAND_REAL and number > 0 and would_skip(self.view.kernels, layer)
        )
        self.pack(layer, operand, parameters_of(&self.view, layer, 0))

    def set_int8_layer(self, int number, weights, biases, scales, input_factors):
        """The layer computes (x * input_factors) · (weights * scales) + biases, with its inputs
        quantised too. Its part of the float32 parameters is never touched, and takes no memory."""
        if not 0 <= number < self.view.depth:
            raise IndexError(number)
        cdef Layer* layer = self.view.layers + number
        cdef cnp.ndarray integers = np.ascontiguousarray(weights, np.float32)
        if np.shape(integers) != (layer.fan_in, layer.fan_out) or layer.fan_in > MOST_INT8_INPUTS:
            raise ValueError("the weights do not fit the layer")
        if integers.min() < -127:
            raise ValueError("int8 weights must be from -127 to 127")
        self.pack(layer, OPERAND_INT8, Matrix(integers.data, layer.fan_out))
        layer.packed.int8 = Int8Layer(
            self.padded_copy(input_factors, layer.fan_in),
            self.padded_copy(scales, layer.fan_out),
            self.padded_copy(integers.sum(axis=0, dtype=np.float64), layer.fan_out),
            self.padded_copy(biases, layer.fan_out),
        )
        self.view.bytes_read -= 3 * layer.fan_in * layer.stride

    cdef int pack(self, Layer* layer, int operand, Matrix weights) except -1:
        cdef const NetworkView* net = &self.view
        cdef Py_ssize_t lanes = net.kernels.lanes, first
        cdef Py_ssize_t depth = words_for(net.kernels, operand, layer.fan_in)
        depth += operand != OPERAND_INT8
        cdef cnp.ndarray memory = aligned_bytes(4 * depth * layer.panels.vectors * lanes, 0, False)
        cdef RightOperand right = RightOperand(weights, layer.panels.vectors * lanes, False)
        cdef Block block
        self.arrays.append(memory)
        layer.packed.panels, layer.packed.operand, layer.packed.depth = memory.data, operand, depth
        cdef const Panels* panels = &layer.panels
        if layer.packed.for_skipping:
            panels = &layer.band_panels
        for i in range(panels.count):
            block = whole_panel(panels, i, 0)
            first, panel = block.vector * lanes, packed_panel(net, layer, &block)
            if operand == OPERAND_REAL:
                net.kernels.pack(&right, 0, depth, &block, panel.data)
            elif operand == OPERAND_BFLOAT16:
                pack_in_bfloat16(net, layer, &block, panel)
            else:
                end = min(first + panel.stride, layer.fan_out)
                net.narrow.columns_to_words(operand, weights, layer.fan_in, first, end, panel)
        return 0

    cdef const float* padded_copy(self, values, Py_ssize_t n) except NULL:
        """With zeros after it, as far as the four vectors that make up one of words."""
        cdef cnp.ndarray copy = np.zeros(n + 4 * self.view.kernels.lanes, np.float32)
        copy[:n] = values
        self.arrays.append(copy)
        return <float*>copy.data
