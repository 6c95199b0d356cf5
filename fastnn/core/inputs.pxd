cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from fastnn.core.kernels cimport (
    InputView, Kernels, Matrix, OptimizerStep, RowIndices, SparseRows, element
)


cdef struct Sparsity:
    double density     # the fraction of the scaled inputs that are not zero
    Py_ssize_t middle  # the column with about as many non-zeros before it as after


cdef class Reader:
    cdef readonly Py_ssize_t width
    cdef readonly object dtype
    cdef cnp.ndarray offset, factor, real_factor

    cdef InputView view_of(self, cnp.ndarray array, int element) noexcept


cdef class Inputs:
    cdef InputView view
    cdef const Kernels* kernels
    cdef readonly Reader reader
    cdef readonly Py_ssize_t rows
    cdef public object column_names  # for messages; may be None
    cdef Py_ssize_t longest_row  # the most non-zeros that a row can have, once scaled
    cdef tuple arrays            # all that `view` points into

    # For subclasses that compute their rows:
    cdef bint computed                # only `gather` can give the rows, dense and whole
    cdef bint is_random               # they depend on `key`, which a trainer renews in each epoch
    cdef bint learns                  # `learn` is called in each step
    cdef uint64_t key
    cdef Py_ssize_t scratch_elements  # that `gather` needs, per thread
    cdef double extra_cycles          # per row

    cdef void gather(
        self, const RowIndices* indices, Py_ssize_t first, Py_ssize_t end, Py_ssize_t column,
        Py_ssize_t width, Matrix to, void* scratch,
    ) noexcept nogil
    cdef void learn(
        self, const RowIndices* indices, Py_ssize_t rows, Matrix d_inputs, const OptimizerStep* step
    ) noexcept nogil
    cdef Sparsity sparsity(self) except *
    cdef RowIndices indices(self, cnp.ndarray order) except *


cdef class SparseRow:
    cdef Inputs inputs
    cdef SparseRows nonzeros  # of the last row read, after a constant 1 at index 0
    cdef int32_t count
    cdef cnp.ndarray memory
    cdef void* spare_row

    cdef void read(self, RowIndices indices) noexcept nogil


cdef int element_of(cnp.ndarray array) noexcept


cdef inline InputView columns_of(
    const Kernels* kernels, const InputView* inputs, Py_ssize_t first, Py_ssize_t width
) noexcept nogil:
    cdef InputView columns = inputs[0]
    columns.data += first * inputs.column_bytes
    columns.width = width
    if inputs.offset:
        columns.offset += first
    if inputs.factor:
        columns.factor += first
        columns.real_factor = element(kernels, inputs.real_factor, first)
    return columns
