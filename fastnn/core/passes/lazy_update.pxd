from fastnn.core.kernels cimport Epilogue
from fastnn.core.planning.workspace cimport Worker


cdef void lazy_update(Worker* worker, Py_ssize_t rows, const Epilogue* epilogue) noexcept nogil
