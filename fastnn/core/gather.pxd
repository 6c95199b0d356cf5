from fastnn.core.kernels cimport Picks, Source
from fastnn.core.workspace cimport Worker


cdef bint gather(
    Worker* worker, const Source* source, const Picks* picks, Py_ssize_t rows,
    Py_ssize_t next_first, bint check,
) noexcept nogil
