"""A network's layers, with all their parameters in one flat buffer."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uintptr_t

from fastnn.core.kernels cimport (
    CACHE_LINE, SPARSE_PANEL_VECTORS, ceil_div, kernels_for, narrow_kernels, padded
)
from fastnn.core.runtime.partition cimport cut_into_panels

import numpy as np

from fastnn.core.kernels import ACTIVATIONS, real_dtype
from fastnn.limits import check_sizes

cnp.import_array()

cdef Py_ssize_t PAGE = 4096


cdef cnp.ndarray aligned_bytes(Py_ssize_t size, Py_ssize_t skew, bint zeroed):
    """Memory that starts `skew` bytes into a page. NumPy asks for huge pages where they help."""
    cdef cnp.ndarray raw = (np.zeros if zeroed else np.empty)(size + PAGE, np.uint8)
    cdef Py_ssize_t start = (<uintptr_t>skew - <uintptr_t>raw.data) % <uintptr_t>PAGE
    poison(raw.data, start)
    poison(raw.data + start + size, PAGE - start)
    return raw[start:start + size]


cdef class Network:
    """Layers of the given sizes, the input's first, with one activation per layer after it.

    Parameters start at zero. `threads` limits and times the calls that run the network.
    """

    def __cinit__(self, sizes, activations, dtype):
        cdef Layer* layer
        check_sizes(sizes)
        self.sizes = tuple(sizes)
        self.dtype = real_dtype(dtype)
        self.view.kernels = kernels_for(self.dtype.itemsize)
        self.view.narrow = narrow_kernels()
        self.view.depth = len(sizes) - 1
        self.view.layers = <Layer*>PyMem_Calloc(self.view.depth, sizeof(Layer))
        if self.view.layers == NULL:
            raise MemoryError()
        for number in range(self.view.depth):
            layer = self.view.layers + number
            layer.fan_in, layer.fan_out = sizes[number], sizes[number + 1]
            layer.activation = ACTIVATIONS[activations[number]]
            layer.offset, layer.stride = self.view.size, padded(self.view.kernels, layer.fan_out)
            vectors = ceil_div(layer.fan_out, self.view.kernels.lanes)
            layer.panels = cut_into_panels(vectors, self.view.kernels.tile_vectors)
            layer.sparse_panels = cut_into_panels(vectors, SPARSE_PANEL_VECTORS)
            layer.band_panels = cut_into_panels(vectors, self.view.kernels.band_vectors)
            vectors = ceil_div(layer.fan_in, self.view.kernels.lanes)
            layer.input_panels = cut_into_panels(vectors, self.view.kernels.tile_vectors)
            self.view.size += (1 + layer.fan_in) * layer.stride
        self.view.bytes_read = self.view.size * self.dtype.itemsize
        self.view.widest = max(sizes)
        self.parameters = self.zeros()
        self.view.parameters = self.parameters.data
        self.threads = Threads()

    def __dealloc__(self):
        PyMem_Free(self.view.layers)

    def zeros(self, Py_ssize_t number=0):
        """A buffer laid out like the parameters.

        Buffers that are used together take different numbers: at the same place in a page, loads
        from one would be mistaken for conflicts with stores to another.
        """
        size = self.view.size * self.view.kernels.element_bytes
        return aligned_bytes(size, number * 21 * CACHE_LINE, True).view(self.dtype)

    def blocks(self, cnp.ndarray buffer):
        """Each layer's view of a buffer: (1 + fan_in, fan_out), the biases in row 0."""
        cdef Layer layer
        views = []
        for layer in self.view.layers[:self.view.depth]:
            block = buffer[layer.offset:layer.offset + (1 + layer.fan_in) * layer.stride]
            views.append(block.reshape(-1, layer.stride)[:, :layer.fan_out])
        return views

    def is_finite(self):
        return self.view.kernels.all_finite(Matrix(self.view.parameters, 0), self.view.size, 0, 1)

    def set_hidden_activation(self, activation):
        for number in range(self.view.depth - 1):
            self.view.layers[number].activation = ACTIVATIONS[activation]

    cdef char* address_of(self, cnp.ndarray buffer) except NULL:
        """Where a buffer from `zeros` starts, checked before C writes to it."""
        if buffer.dtype != self.dtype or buffer.size != self.view.size or not buffer.flags.carray:
            raise ValueError("the buffer is not laid out like this network's parameters")
        return buffer.data
