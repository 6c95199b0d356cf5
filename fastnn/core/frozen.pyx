"""A float32 network whose weights will not change, so that they can be packed once for the tile."""

cimport numpy as cnp
from libc.string cimport memcpy

from fastnn.core.kernels cimport (
    OPERAND_BFLOAT16, OPERAND_INT8, OPERAND_REAL, Block, Int8Layer, Matrix, runs_bfloat16, words_for
)
from fastnn.core.network cimport Layer, Network, aligned_bytes, parameters_of
from fastnn.core.runtime.partition cimport whole_panel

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
        self.pack(layer, operand, parameters_of(&self.view, layer, 0), 1 + layer.fan_in)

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
        self.pack(layer, OPERAND_INT8, Matrix(integers.data, layer.fan_out), layer.fan_in)
        layer.packed.int8 = Int8Layer(
            self.padded_copy(input_factors, layer.fan_in),
            self.padded_copy(scales, layer.fan_out),
            self.padded_copy(integers.sum(axis=0, dtype=np.float64), layer.fan_out),
            self.padded_copy(biases, layer.fan_out),
        )
        self.view.bytes_read -= 3 * layer.fan_in * layer.stride

    cdef int pack(self, Layer* layer, int operand, Matrix weights, Py_ssize_t height) except -1:
        cdef Py_ssize_t lanes = self.view.kernels.lanes, first, width, row
        cdef Py_ssize_t depth = words_for(self.view.kernels, operand, height)
        cdef cnp.ndarray memory = aligned_bytes(4 * depth * layer.panels.vectors * lanes, 0, False)
        cdef Block block
        cdef float* panel
        self.arrays.append(memory)
        layer.packed.panels, layer.packed.operand, layer.packed.depth = memory.data, operand, depth
        for i in range(layer.panels.count):
            block = whole_panel(&layer.panels, i, 0)
            first, width = block.vector * lanes, block.vectors * lanes
            panel = <float*>memory.data + first * depth
            if operand == OPERAND_REAL:
                for row in range(depth):
                    source = <float*>weights.data + row * weights.stride + first
                    memcpy(panel + row * width, source, width * sizeof(float))
            else:
                self.view.narrow.columns_to_words(
                    operand, weights, height, first, min(first + width, layer.fan_out),
                    Matrix(panel, width),
                )
        return 0

    cdef const float* padded_copy(self, values, Py_ssize_t n) except NULL:
        """With zeros after it, as far as the four vectors that make up one of words."""
        cdef cnp.ndarray copy = np.zeros(n + 4 * self.view.kernels.lanes, np.float32)
        copy[:n] = values
        self.arrays.append(copy)
        return <float*>copy.data
