from fastnn.core.kernels cimport Epilogue
from fastnn.core.planning.workspace cimport Worker


cdef void narrow_forward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil
cdef void narrow_backward(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil
cdef void narrow_update(
    Worker* worker, int number, Py_ssize_t rows, const Epilogue* epilogue
) noexcept nogil
