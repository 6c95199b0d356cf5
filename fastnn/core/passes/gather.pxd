from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport RowIndices
from fastnn.core.planning.workspace cimport Worker


cdef bint gather(
    Worker* worker, Inputs inputs, const RowIndices* indices, Py_ssize_t rows,
    Py_ssize_t next_first, bint check,
) noexcept nogil
cdef bint read_finite_rows(const Worker* worker, Py_ssize_t rows) noexcept nogil
