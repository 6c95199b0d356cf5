from fastnn.core.kernels cimport Epilogue, LeftOperand, RightOperand
from fastnn.core.network cimport Layer
from fastnn.core.planning.workspace cimport Worker
from fastnn.core.runtime.team cimport Member


cdef void skip_left_zeros(
    Worker* worker, const Member* me, LeftOperand left, RightOperand right, Py_ssize_t top,
    Py_ssize_t rows, bint by_rows, const Epilogue* epilogue,
) noexcept nogil
cdef void skip_right_zeros(
    Worker* worker, const Member* me, LeftOperand left, RightOperand right, Py_ssize_t top,
    Py_ssize_t rows, const Epilogue* epilogue,
) noexcept nogil
cdef void skip_against_packed(
    Worker* worker, const Member* me, LeftOperand left, const Layer* layer, Py_ssize_t rows,
    const Epilogue* epilogue,
) noexcept nogil
