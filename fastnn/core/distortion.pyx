"""Inputs that are images, and are warped anew each time that they are gathered."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport (
    ELEMENT_FLOAT32, ELEMENT_FLOAT64, GRID_POINTS, Distortion, InputView, Matrix, RowIndices,
    distortion_scratch, padded, random_at,
)

import numpy as np

cnp.import_array()

# A pixel's number must be exact in float32.
MOST_PIXELS = 2**22


cdef cnp.ndarray lagrange_weights(Py_ssize_t pixels):
    """(pixels, GRID_POINTS): each control point's weight at each pixel along one side."""
    place, points = np.linspace(0, GRID_POINTS - 1, pixels), range(GRID_POINTS)
    factors = [[(place - k) / (<double>j - k) for k in points if k != j] for j in points]
    return np.prod(factors, axis=1).T


cdef class DistortedInputs(Inputs):
    """The same rows as `inputs`, warped before they are scaled. See `fastnn.Distortion`."""

    cdef Distortion distortion
    cdef InputView unscaled

    def __init__(self, Inputs inputs not None, shape, *, rotation, scale, shear, shift, elastic):
        cdef Py_ssize_t height = shape[0], width = shape[1]
        if height < 1 or width < 1 or height * width != inputs.view.width:
            raise ValueError(
                f"images of {height} × {width} pixels do not have {inputs.view.width} inputs"
            )
        if height * width > MOST_PIXELS:
            raise ValueError(f"images of more than {MOST_PIXELS:,} pixels cannot be distorted")
        dtype = inputs.reader.dtype
        cdef cnp.ndarray rows = np.ascontiguousarray(lagrange_weights(height), dtype)
        cdef cnp.ndarray columns = np.ascontiguousarray(lagrange_weights(width).T, dtype)
        self.distortion = Distortion(
            height, width, rotation, scale, shear, shift, elastic, rows.data, columns.data
        )
        self.reader, self.kernels = inputs.reader, inputs.kernels
        self.arrays = inputs, rows, columns
        self.view, self.unscaled, self.rows = inputs.view, inputs.view, inputs.rows
        self.unscaled.offset = self.unscaled.factor = NULL
        self.unscaled.real_factor = NULL
        self.longest_row, self.computed, self.is_random = inputs.view.width, True, True
        self.scratch_elements = distortion_scratch(&self.distortion)
        self.extra_cycles = 500 + 3.0 * height * width

    cdef void gather(
        self, const RowIndices* indices, Py_ssize_t first, Py_ssize_t end, Py_ssize_t column,
        Py_ssize_t width, Matrix to, void* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t row, position
        cdef InputView warped = self.view
        cdef RowIndices in_turn = RowIndices(NULL, 0, end)
        warped.data, warped.starts, warped.row_bytes = <char*>scratch, NULL, 0
        warped.column_bytes = self.kernels.element_bytes
        warped.element = ELEMENT_FLOAT32 if warped.column_bytes == 4 else ELEMENT_FLOAT64
        for row in range(first, end):
            position = indices.first + row
            self.kernels.distort(
                &self.distortion, random_at(self.key, position), &self.unscaled,
                indices.order[position] if indices.order else position, scratch,
            )
            self.kernels.gather(&warped, &in_turn, row, row + 1, to)

    def draw(self, uint64_t key):
        """All rows, each warped once."""
        cdef Py_ssize_t width = self.view.width, stride = padded(self.kernels, width)
        cdef cnp.ndarray out = np.empty((self.rows, stride), self.reader.dtype)
        cdef cnp.ndarray scratch = np.empty(self.scratch_elements, self.reader.dtype)
        cdef RowIndices indices = RowIndices(NULL, 0, self.rows)
        self.key = key
        with nogil:
            self.gather(&indices, 0, self.rows, 0, width, Matrix(out.data, stride), scratch.data)
        return out[:, :width]
