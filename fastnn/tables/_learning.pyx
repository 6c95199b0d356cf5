"""Inputs that come from an embedding, and train it by normalised gradient descent.

A feature's step is divided by the running size of its gradient. That is one number, where Adam has
one per weight, so a step touches only the categories in its batch, and a rare one moves little.
"""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memset

from fastnn.core.inputs cimport Inputs, Reader, Sparsity
from fastnn.core.kernels cimport Matrix, OptimizerStep, RowIndices
from fastnn.tables._embedding cimport (
    WIDTH, FeatureView, Layout, Vector, embed, interpolate, load_part, plus, source_row, sum_of,
    times, zeros,
)

import numpy as np

cnp.import_array()

cdef double MEMORY = 0.95       # of the running means
cdef double SCALE_RATE = 3      # times the network's
cdef double SCALE_PULL = 0.03   # of a typical step, towards zero: it silences useless features
cdef double LEAST_SCALE = 0.01  # from which a feature can still come back
cdef double TINY = 1e-30


cdef struct RowRates:
    # How one row of an embedding learns. `EmbeddingPrior` explains and chooses them.
    float alone, below, rise, slope


cdef struct Squares:
    # Running means of the squares of one feature's gradients.
    double of_vectors, of_scale


cdef struct Example:
    # What one row of a batch says about one feature.
    Vector d_vector
    float position


cdef class EmbeddedInputs(Inputs):
    """A row of inputs for each row of `positions`: each feature's vector, times its scale.

    Training changes `embedding` and `scales` in place.
    """

    cdef Layout layout
    cdef const float* positions
    cdef const RowRates* row_rates
    cdef Vector* embedding
    cdef float* scales
    cdef Squares* squares
    cdef double seen        # the weight that the running means have gathered, from 0 to 1
    cdef Example* examples  # scratch, for one feature at a time
    cdef Vector* gradient   # likewise, by knot
    cdef Py_ssize_t batch_size

    def __init__(
        self, Layout layout not None, cnp.ndarray embedding not None, float[::1] scales not None,
        const float[:, ::1] row_rates not None, cnp.ndarray positions not None,
        Py_ssize_t batch_size,
    ):
        if (len(scales), *np.shape(row_rates)) != (layout.count, layout.rows, 4):
            raise ValueError("the scales or the rates do not fit the layout")
        cdef cnp.ndarray squares = np.zeros((layout.count, 2))
        cdef cnp.ndarray examples = np.empty(batch_size * sizeof(Example), np.uint8)
        cdef cnp.ndarray gradient = np.empty((layout.most_knots + 1, WIDTH), np.float32)
        Inputs.__init__(self, Reader(layout.count, np.float32), positions)  # for prefetching
        self.reader, self.longest_row = Reader(layout.width, np.float32), layout.width
        self.computed = self.learns = True
        self.layout, self.batch_size = layout, batch_size
        self.arrays += (embedding, scales, row_rates, squares, examples, gradient)
        self.positions = layout.address_of_positions(positions)
        self.embedding = layout.address_of_embedding(embedding)
        self.scales, self.row_rates = &scales[0], <const RowRates*>&row_rates[0, 0]
        self.squares, self.examples = <Squares*>squares.data, <Example*>examples.data
        self.gradient = <Vector*>gradient.data

    @property
    def always_finite(self):
        return True

    cdef Sparsity sparsity(self) except *:
        return Sparsity(1, self.layout.width // 2)

    cdef void gather(
        self, const RowIndices* indices, Py_ssize_t first, Py_ssize_t end, Py_ssize_t column,
        Py_ssize_t width, Matrix to, void* scratch,
    ) noexcept nogil:
        embed(
            self.layout.features, self.layout.count, self.embedding, self.scales, self.positions,
            indices[0], first, end, to,
        )

    cdef void learn(
        self, const RowIndices* indices, Py_ssize_t rows, Matrix d_inputs, const OptimizerStep* step
    ) noexcept nogil:
        cdef Squares* squares
        rows = min(rows, self.batch_size)
        self.seen += (1 - MEMORY) * (1 - self.seen)
        for i in range(self.layout.count):
            squares = self.squares + i
            square, d_scale = self.collect(i, indices, rows, d_inputs)
            squares.of_vectors += (1 - MEMORY) * (square - squares.of_vectors)
            squares.of_scale += (1 - MEMORY) * (d_scale * d_scale - squares.of_scale)
            self.move_rows(i, rows, step.rate / sqrt(squares.of_vectors / self.seen + TINY))
            slope = d_scale / sqrt(squares.of_scale / self.seen + TINY) + SCALE_PULL
            self.scales[i] = max(self.scales[i] - SCALE_RATE * step.rate * slope, LEAST_SCALE)

    cdef (double, double) collect(
        self, Py_ssize_t number, const RowIndices* indices, Py_ssize_t rows, Matrix d_inputs
    ) noexcept nogil:
        """Fill `examples`. Returns their summed square per dimension, and the scale's gradient."""
        cdef FeatureView feature = self.layout.features[number]
        cdef const Vector* vectors = self.embedding + feature.first
        cdef Vector squares = zeros(), d_scale = zeros(), d_vector
        cdef Py_ssize_t count = self.layout.count
        for row in range(rows):
            position = self.positions[source_row(indices, row) * count + number]
            d_vector = load_part(<float*>d_inputs.data + row * d_inputs.stride, &feature)
            squares = plus(squares, 1, times(d_vector, d_vector))
            d_scale = plus(d_scale, 1, times(d_vector, interpolate(vectors, position)))
            self.examples[row].d_vector, self.examples[row].position = d_vector, position
        return sum_of(squares) / feature.width, sum_of(d_scale)

    cdef void move_rows(self, Py_ssize_t number, Py_ssize_t rows, float rate) noexcept nogil:
        cdef const FeatureView* feature = self.layout.features + number
        cdef Vector* vectors = self.embedding + feature.first
        cdef Vector* gradient = self.gradient
        cdef const RowRates* rates = self.row_rates + feature.first
        cdef int k, knots = feature.rows - 1 if feature.knots else 0
        cdef Vector d_vector
        cdef float fraction
        memset(gradient, 0, (knots + 1) * sizeof(Vector))
        for row in range(rows):
            d_vector, k = self.examples[row].d_vector, <int>self.examples[row].position
            if k < knots:
                fraction = self.examples[row].position - k
                gradient[k] = plus(gradient[k], <float>1 - fraction, d_vector)
                gradient[k + 1] = plus(gradient[k + 1], fraction, d_vector)
            else:  # a category, or a missing value
                vectors[k] = plus(vectors[k], -rate * rates[k].alone, d_vector)
        move_curve(vectors, gradient, rates, knots, rate)


cdef void move_curve(
    Vector* curve, Vector* gradient, const RowRates* rates, Py_ssize_t knots, float rate
) noexcept nogil:
    """Descend as if the curve's slope and its rises from knot to knot were parameters too.

    A row then moves with its neighbours, so the curve tends to stay smooth. A rise lifts the knots
    above it, and lowers all by as much as keeps their mean. `gradient` is overwritten.
    """
    cdef Vector total = zeros(), d_slope = zeros(), d_below = zeros(), fall = zeros()
    for k in range(knots):
        total = plus(total, 1, gradient[k])
        d_slope = plus(d_slope, rates[k].slope, gradient[k])
    for k in range(knots):
        curve[k] = plus(curve[k], -rate * rates[k].alone, gradient[k])
        d_below = plus(d_below, 1, gradient[k])
        gradient[k] = plus(d_below, -rates[k].below, total)  # minus that of the rise after it
        fall = plus(fall, rates[k].rise * (<float>1 - rates[k].below), gradient[k])
    for k in range(knots):
        curve[k] = plus(curve[k], -rate, plus(fall, rates[k].slope, d_slope))
        fall = plus(fall, -rates[k].rise, gradient[k])
