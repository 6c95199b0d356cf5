from libc.stdint cimport int64_t

from fastnn.core.kernels cimport Matrix
from fastnn.tables._embedding cimport Layout


cdef struct RowRates:
    # How one row of an embedding learns. `fastnn.tables.embedding` explains and chooses them.
    float alone, below, rise, slope


cdef struct Squares:
    # Running means of the squares of one feature's gradients.
    double of_vectors, of_scale


cdef class EmbeddingTrainer:
    cdef Layout layout
    cdef Py_ssize_t rows  # of the positions
    cdef list arrays      # that the pointers point into
    cdef const float* positions
    cdef const RowRates* row_rates
    cdef float* embedding
    cdef float* scales
    cdef float* gradient  # of the rows of one number
    cdef Squares* squares
    cdef double scale_rate
    cdef double seen      # the weight that the running means have gathered, from 0 to 1

    cdef void forward(self, const int64_t* batch, Py_ssize_t rows, Matrix inputs) noexcept nogil
    cdef void update(
        self, const int64_t* batch, Py_ssize_t rows, Matrix inputs, Matrix d_inputs, double rate
    ) noexcept nogil
    cdef void move_rows(
        self, Py_ssize_t number, const int64_t* batch, Py_ssize_t rows, Matrix d_inputs, float rate
    ) noexcept nogil
