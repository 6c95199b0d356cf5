cimport numpy as cnp
from libc.string cimport memcpy


cdef enum:
    WIDTH = 8  # of an embedding's rows in memory; a narrower feature's end in zeros


cdef struct FeatureView:
    Py_ssize_t first, rows    # its rows of the embedding; the last is for a missing value
    Py_ssize_t offset, width  # its part of the network's input
    Py_ssize_t column
    const double* knots       # one for each row but the last; NULL for categories
    double unit, period       # of a cycle; 0 for none


cdef class Layout:
    cdef FeatureView* features
    cdef readonly Py_ssize_t count, rows, width
    cdef list knots  # that the features point into

    cdef const float* address_of_positions(self, cnp.ndarray positions) except NULL
    cdef float* address_of_embedding(self, cnp.ndarray embedding) except NULL


cdef float position_of(const FeatureView* feature, double value) noexcept nogil


cdef inline void embed(
    const FeatureView* features, Py_ssize_t count, const float* embedding, const float* scales,
    const float* positions, float* inputs,
) noexcept nogil:
    """One row's inputs, and up to WIDTH - 1 zeros beyond them. `scales` may be NULL."""
    cdef float vector[WIDTH]
    cdef const float* below
    cdef float fraction, scale
    cdef int row, j
    for i in range(count):
        row = <int>positions[i]
        fraction, below = positions[i] - row, embedding + (features[i].first + row) * WIDTH
        scale = scales[i] if scales else 1
        for j in range(WIDTH):
            vector[j] = scale * (below[j] + fraction * (below[WIDTH + j] - below[j]))
        memcpy(inputs + features[i].offset, vector, sizeof(vector))
