"""The caller's targets as the kernels see them, with the loss that compares logits with them."""

cimport numpy as cnp
from libc.stdint cimport int32_t

from fastnn.core.kernels cimport Kernels, Matrix, RowIndices, element, kernels_for, padded

import numpy as np

from fastnn.core.kernels import FUNCTIONS, LOSSES, real_dtype

cnp.import_array()

cdef enum:
    LOSS_ROWS = 64  # taken at once, which bounds the scratch for their unused gradients


cdef class Targets:
    """For `width` outputs, which come from the logits through the function `output`.

    `y` is a vector of output numbers, or a matrix of targets. `weights` has one entry per row.
    `settings` are Huber's delta or the quantiles: one for all outputs, or one for each.
    """

    def __cinit__(
        self, Py_ssize_t width, dtype, loss, output, y, weights=None, smoothing=0.0, settings=None
    ):
        self.dtype, self.rows = real_dtype(dtype), len(y)
        self.view.loss, self.view.output = LOSSES[loss], FUNCTIONS[output]
        self.view.width, self.view.smoothing = width, smoothing
        if settings is not None:
            self.settings = np.full(width, settings, self.dtype)
            self.view.settings = self.settings.data
        if y.ndim == 1:
            self.y = np.ascontiguousarray(y, np.int32)
            self.view.labels = <int32_t*>self.y.data
        else:
            self.y = np.ascontiguousarray(y, self.dtype)
            if self.y.ndim != 2 or self.y.shape[1] != width:
                raise ValueError(f"y must have {width} columns, one per output")
            self.view.values = self.y.data
        if weights is not None:
            self.weights = np.ascontiguousarray(weights, np.float64)
            if np.shape(self.weights) != (self.rows,):
                raise ValueError(f"there must be one weight for each of the {self.rows} rows")
            self.view.weights = <double*>self.weights.data

    def total_loss(self, logits, Py_ssize_t first=0):
        """The loss of these logits, for the rows from `first` on, summed with their weights."""
        cdef cnp.ndarray z = np.ascontiguousarray(logits, self.dtype)
        cdef const Kernels* kernels = kernels_for(z.itemsize)
        cdef Py_ssize_t rows = len(z), width = self.view.width, stride = padded(kernels, width), row
        cdef cnp.ndarray losses = np.empty(rows)
        cdef cnp.ndarray d_logits = np.empty(min(rows, LOSS_ROWS) * stride, z.dtype)
        cdef RowIndices indices = RowIndices(NULL, 0, self.rows)
        if np.shape(z) != (rows, width) or not 0 <= first <= self.rows - rows:
            raise ValueError("the logits and the targets differ in shape")
        for row in range(0, rows, LOSS_ROWS):
            indices.first = first + row
            kernels.loss_and_gradient(
                &self.view, &indices, 0, min(rows - row, LOSS_ROWS),
                Matrix(element(kernels, z.data, row * width), width), 1,
                Matrix(d_logits.data, stride), <double*>losses.data + row,
            )
        return float(losses.sum())
