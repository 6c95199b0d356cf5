"""Trains an embedding, and a scale for each of its features, by normalised gradient descent.

A feature's step is divided by the running size of its gradient. That is one number, where Adam has
one per weight, so a step touches only the categories in its batch, and a rare one moves little.
"""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from fastnn.tables._embedding cimport WIDTH, FeatureView, embed

import numpy as np

cnp.import_array()

cdef double MEMORY = 0.95       # of the running means
cdef double LEAST_SCALE = 0.01  # from which a feature can still come back
cdef double TINY = 1e-30


cdef struct Vector:
    float at[WIDTH]


cdef inline Vector load(const float* source) noexcept nogil:
    """A copy that aliases nothing, so that compilers keep it in registers."""
    cdef Vector vector
    memcpy(&vector, source, sizeof(Vector))
    return vector


cdef inline Vector load_part(Matrix matrix, Py_ssize_t row, const FeatureView* of) noexcept nogil:
    """A feature's entries in a row of inputs, and any that follow them."""
    return load(<float*>matrix.data + row * matrix.stride + of.offset)


cdef inline Vector filled(Py_ssize_t ones) noexcept nogil:
    cdef Vector vector
    for j in range(WIDTH):
        vector.at[j] = j < ones
    return vector


cdef inline Vector times(Vector a, Vector b) noexcept nogil:
    for j in range(WIDTH):
        a.at[j] *= b.at[j]
    return a


cdef inline Vector plus(Vector a, float factor, Vector b) noexcept nogil:
    for j in range(WIDTH):
        a.at[j] += factor * b.at[j]
    return a


cdef inline void add_to(float* destination, float factor, Vector b) noexcept nogil:
    cdef Vector result = plus(load(destination), factor, b)
    memcpy(destination, &result, sizeof(Vector))


cdef double column_dot(Matrix a, Matrix b, const FeatureView* of, Py_ssize_t rows) noexcept nogil:
    """The sum of the products of two matrices' entries, over one feature's columns."""
    cdef Vector sums = filled(0)
    cdef double total = 0
    for row in range(rows):
        sums = plus(sums, 1, times(load_part(a, row, of), load_part(b, row, of)))
    for j in range(of.width):
        total += sums.at[j]
    return total


cdef void move_curve(
    float* curve, float* gradient, const RowRates* rates, Py_ssize_t knots, float rate
) noexcept nogil:
    """Descend as if the parameters were the curve's slope and its rises from knot to knot, about a
    fixed mean. A row then moves with its neighbours, so the curve tends to stay smooth."""
    cdef Vector total = filled(0), d_slope = total, d_below = total, moved = total, d_rise
    for k in range(knots):
        total = plus(total, 1, load(gradient + k * WIDTH))
        d_slope = plus(d_slope, rates[k].slope, load(gradient + k * WIDTH))
    for k in range(knots):
        add_to(curve + k * WIDTH, -rate * rates[k].alone, load(gradient + k * WIDTH))
        # A rise lifts the knots above it, and lowers all by as much as keeps the mean.
        d_below = plus(d_below, 1, load(gradient + k * WIDTH))
        d_rise = plus(d_below, -rates[k].below, total)
        memcpy(gradient + k * WIDTH, &d_rise, sizeof(Vector))
        moved = plus(moved, rates[k].rise * (1 - rates[k].below), d_rise)
    for k in range(knots):
        add_to(curve + k * WIDTH, -rate, plus(moved, rates[k].slope, d_slope))
        moved = plus(moved, -rates[k].rise, load(gradient + k * WIDTH))


cdef class EmbeddingTrainer:
    """Changes `embedding` and `scales` in place. `positions` are those of the training rows."""

    def __cinit__(
        self, Layout layout not None, cnp.ndarray embedding not None, float[::1] scales not None,
        const float[:, ::1] row_rates not None, cnp.ndarray positions not None, double scale_rate,
    ):
        if (len(scales), *np.shape(row_rates)) != (layout.count, layout.rows, 4):
            raise ValueError("the scales or the rates do not fit the layout")
        cdef Py_ssize_t most_rows = 0
        for i in range(layout.count):
            if layout.features[i].knots:
                most_rows = max(most_rows, layout.features[i].rows)
        cdef cnp.ndarray gradient = np.zeros((most_rows + 1, WIDTH), np.float32)
        cdef cnp.ndarray squares = np.zeros((layout.count, 2))
        self.layout, self.rows, self.scale_rate = layout, positions.shape[0], scale_rate
        self.arrays = [embedding, scales, row_rates, positions, gradient, squares]
        self.positions = layout.address_of_positions(positions)
        self.embedding = layout.address_of_embedding(embedding)
        self.scales, self.row_rates = &scales[0], <const RowRates*>&row_rates[0, 0]
        self.gradient, self.squares = <float*>gradient.data, <Squares*>squares.data

    cdef void forward(self, const int64_t* batch, Py_ssize_t rows, Matrix inputs) noexcept nogil:
        cdef Py_ssize_t count = self.layout.count
        for row in range(rows):
            embed(
                self.layout.features, count, self.embedding, self.scales,
                self.positions + batch[row] * count, <float*>inputs.data + row * inputs.stride,
            )

    cdef void update(
        self, const int64_t* batch, Py_ssize_t rows, Matrix inputs, Matrix d_inputs, double rate
    ) noexcept nogil:
        """Take a step. Both matrices must be finite for WIDTH - 1 entries beyond each row."""
        cdef const FeatureView* feature
        cdef Squares* squares
        self.seen += (1 - MEMORY) * (1 - self.seen)
        for i in range(self.layout.count):
            feature, squares = self.layout.features + i, self.squares + i
            d_scale = column_dot(d_inputs, inputs, feature, rows) / self.scales[i]
            square = column_dot(d_inputs, d_inputs, feature, rows) / feature.width
            squares.of_scale += (1 - MEMORY) * (d_scale * d_scale - squares.of_scale)
            squares.of_vectors += (1 - MEMORY) * (square - squares.of_vectors)
            self.move_rows(
                i, batch, rows, d_inputs, rate / sqrt(squares.of_vectors / self.seen + TINY)
            )
            step = rate * self.scale_rate * d_scale / sqrt(squares.of_scale / self.seen + TINY)
            self.scales[i] = max(self.scales[i] - step, LEAST_SCALE)

    cdef void move_rows(
        self, Py_ssize_t number, const int64_t* batch, Py_ssize_t rows, Matrix d_inputs, float rate
    ) noexcept nogil:
        cdef FeatureView feature = self.layout.features[number]
        cdef float* vectors = self.embedding + feature.first * WIDTH
        cdef float* gradient = self.gradient
        cdef const RowRates* rates = self.row_rates + feature.first
        cdef Py_ssize_t count = self.layout.count, knots = feature.rows - 1 if feature.knots else 0
        cdef Vector own = filled(feature.width), d_vector
        cdef float position
        cdef int k
        memset(gradient, 0, (knots + 1) * sizeof(Vector))
        for row in range(rows):
            position = self.positions[batch[row] * count + number]
            k = <int>position
            d_vector = times(own, load_part(d_inputs, row, &feature))
            if k < knots:
                add_to(gradient + k * WIDTH, k + 1 - position, d_vector)
                add_to(gradient + (k + 1) * WIDTH, position - k, d_vector)
            else:  # a category, or a missing value
                add_to(vectors + k * WIDTH, -rate * rates[k].alone, d_vector)
        move_curve(vectors, gradient, rates, knots, rate)
