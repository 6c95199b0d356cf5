from fastnn.core.kernels cimport Epilogue
from fastnn.core.network cimport Layer, NetworkView
from fastnn.core.planning.workspace cimport Worker
from fastnn.core.runtime.team cimport Member


cdef void inputs_times_weights(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil
cdef void gradient_times_weights_transposed(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil
cdef void inputs_transposed_times_gradient(
    Worker* worker, int number, Py_ssize_t rows, Epilogue* epilogue
) noexcept nogil
cdef void sum_of_gradients(
    const NetworkView* net, const Member* me, const Layer* layer, const char* gradients,
    Py_ssize_t count, const Epilogue* epilogue,
) noexcept nogil
