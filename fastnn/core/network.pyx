"""A network's shape, its parameters in one flat buffer, and the state of its training."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport log2
from libc.stdint cimport uintptr_t

from fastnn.core.kernels cimport STRIP_VECTORS, kernels_for

import threading

import numpy as np

from fastnn.core.kernels import ACTIVATIONS, all_finite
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


cdef Cut cut(Py_ssize_t vectors, Py_ssize_t widest) noexcept:
    cdef Py_ssize_t count = ceil_div(vectors, widest)
    return Cut(vectors, count, vectors // count, vectors % count)


cdef class Network:
    """Layers of the given sizes, the input's first, with one activation per layer after it.

    Parameters start at zero. `n_threads` is a ceiling, or None for the machine's;
    `always_threaded` makes even the smallest work use them all, which only tests want.
    """

    def __cinit__(self, sizes, activations, dtype):
        cdef Layer* layer
        check_sizes(sizes)
        self.sizes = tuple(sizes)
        self.dtype = np.dtype(dtype)
        if self.dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, not {self.dtype}")
        self.net.kernels = kernels_for(self.dtype.itemsize)
        self.net.depth = len(sizes) - 1
        self.net.layers = <Layer*>PyMem_Malloc(self.net.depth * sizeof(Layer))
        if self.net.layers == NULL:
            raise MemoryError()
        for number in range(self.net.depth):
            layer = self.net.layers + number
            layer.fan_in, layer.fan_out = sizes[number], sizes[number + 1]
            layer.activation = ACTIVATIONS[activations[number]]
            layer.offset, layer.stride = self.net.size, padded(self.net.kernels, layer.fan_out)
            vectors = ceil_div(layer.fan_out, self.net.kernels.lanes)
            layer.panels = cut(vectors, self.net.kernels.tile_vectors)
            layer.strips = cut(vectors, STRIP_VECTORS)
            self.net.size += (1 + layer.fan_in) * layer.stride
        self.net.widest = max(sizes)
        self.parameters = self.zeros()
        self.net.parameters = self.parameters.data
        self.moments = []
        self.training_lock = threading.Lock()

    def __dealloc__(self):
        PyMem_Free(self.net.layers)

    def zeros(self, Py_ssize_t number=0):
        """A buffer laid out like the parameters.

        Buffers that are used together take different numbers: at the same place in a page, loads
        from one would be mistaken for conflicts with stores to another.
        """
        size = self.net.size * self.net.kernels.element_bytes
        return aligned_bytes(size, number * 21 * CACHE_LINE, True).view(self.dtype)

    def blocks(self, cnp.ndarray buffer):
        """Each layer's view of a buffer: (1 + fan_in, fan_out), the biases in row 0."""
        cdef Layer layer
        views = []
        for layer in self.net.layers[:self.net.depth]:
            block = buffer[layer.offset:layer.offset + (1 + layer.fan_in) * layer.stride]
            views.append(block.reshape(-1, layer.stride)[:, :layer.fan_out])
        return views

    def is_finite(self):
        return all_finite(self.parameters)

    def scale_inputs(self, offset, scale):
        """Make every call read its input x as (x - offset) / scale."""
        offset, scale = (
            np.array(np.broadcast_to(value, self.sizes[0]), np.float64) for value in (offset, scale)
        )
        factor = 1 / scale
        with np.errstate(over="ignore"):
            real_factor = factor.astype(self.dtype)
        # The kernels take the path with an offset in double precision, which extreme scales need.
        precise = offset.any() or not (np.abs(np.log2(np.abs(factor))) < 64).all()
        self.offset = offset if precise else None
        self.factor = factor if precise or (factor != 1).any() else None
        self.real_factor = None if self.factor is None else real_factor

    cdef char* address_of(self, cnp.ndarray buffer) except NULL:
        """Where a buffer from `zeros` starts, checked before C writes to it."""
        if buffer.dtype != self.dtype or buffer.size != self.net.size or not buffer.flags.carray:
            raise ValueError("the buffer is not laid out like this network's parameters")
        return buffer.data

    cdef Pace* pace_for(self, bint training, double cycles) noexcept:
        """Timings are kept apart for calls whose sizes differ by a factor of four."""
        if self.always_threaded:
            return NULL
        return &self.paces[training][min(<int>(log2(1 + cycles) / 2), PACES - 1)]
