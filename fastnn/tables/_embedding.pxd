cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastnn.core.kernels cimport Matrix, RowIndices


cdef enum:
    WIDTH = 4  # of an embedding's rows: the vector that every 64-bit processor has


cdef struct Vector:
    # A narrower feature's ends in zeros. Passed by value, it stays in one register.
    float at[WIDTH]


cdef struct FeatureView:
    Py_ssize_t first, rows    # its rows of the embedding; the last is for a missing value
    Py_ssize_t offset, width  # its part of the network's input
    bint has_room             # for a whole vector, before the input ends
    Vector mask               # 1 within its width, and 0 beyond
    Py_ssize_t column
    const double* knots       # one for each row but the last; NULL for categories
    double unit, period       # of a cycle; 0 for none


cdef struct Values:
    # One column's.
    const double* data
    Py_ssize_t stride


cdef class Layout:
    cdef FeatureView* features
    cdef readonly Py_ssize_t count, rows, width
    cdef Py_ssize_t most_knots
    cdef list knots  # that the features point into

    cdef const float* address_of_positions(self, cnp.ndarray positions) except NULL
    cdef Vector* address_of_embedding(self, cnp.ndarray embedding) except NULL


cdef Values values_in(cnp.ndarray column, Py_ssize_t rows) except *
cdef void locate_rows(
    const FeatureView* feature, Values values, Py_ssize_t first, Py_ssize_t end, float* positions,
    Py_ssize_t stride,
) noexcept nogil


cdef inline Vector zeros() noexcept nogil:
    cdef Vector vector
    for j in range(WIDTH):
        vector.at[j] = 0
    return vector


cdef inline Vector times(Vector a, Vector b) noexcept nogil:
    for j in range(WIDTH):
        a.at[j] *= b.at[j]
    return a


cdef inline Vector plus(Vector a, float factor, Vector b) noexcept nogil:
    """a + factor * b."""
    for j in range(WIDTH):
        a.at[j] += factor * b.at[j]
    return a


cdef inline float sum_of(Vector a) noexcept nogil:
    return (a.at[0] + a.at[1]) + (a.at[2] + a.at[3])


cdef inline Vector interpolate(const Vector* rows, float position) noexcept nogil:
    cdef int row = <int>position
    rows += row
    return plus(rows[0], position - row, plus(rows[1], -1, rows[0]))


cdef inline Vector load_part(const float* inputs, const FeatureView* feature) noexcept nogil:
    """A feature's entries in a row of inputs."""
    cdef Vector vector = zeros()
    if feature.has_room:
        memcpy(&vector, inputs + feature.offset, sizeof(Vector))
        return times(vector, feature.mask)
    cdef Vector part = zeros()
    memcpy(&part, inputs + feature.offset, feature.width * sizeof(float))
    return part


cdef inline int64_t source_row(const RowIndices* indices, Py_ssize_t row) noexcept nogil:
    return indices.order[indices.first + row] if indices.order else indices.first + row


cdef inline void embed(
    const FeatureView* features, Py_ssize_t count, const Vector* embedding, const float* scales,
    const float* positions, RowIndices indices, Py_ssize_t first, Py_ssize_t end, Matrix inputs,
) noexcept nogil:
    """Write rows `first` up to `end` of the inputs. `scales` may be NULL."""
    cdef Vector vector
    for i in range(count):
        vectors, scale = embedding + features[i].first, scales[i] if scales else <float>1
        width, has_room = features[i].width, features[i].has_room
        to = <float*>inputs.data + first * inputs.stride + features[i].offset
        for row in range(first, end):
            vector = interpolate(vectors, positions[source_row(&indices, row) * count + i])
            if scales:
                vector = plus(zeros(), scale, vector)
            if has_room:  # the next feature overwrites what is too much
                memcpy(to, &vector, sizeof(Vector))
            else:
                for j in range(WIDTH - 1):
                    if j < width:
                        to[j] = vector.at[j]
            to += inputs.stride
