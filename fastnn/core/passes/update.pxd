from fastnn.core.kernels cimport OptimizerStep
from fastnn.core.network cimport NetworkView
from fastnn.core.planning.workspace cimport Worker
from fastnn.core.runtime.team cimport Member


cdef struct Update:
    # What to do with a gradient. The buffers are laid out like the parameters.
    OptimizerStep step
    char* destination           # what the step changes: the parameters, or a stored gradient
    char* moments[2]
    const double* layer_scales  # on the rate; may be NULL
    double* squares             # for the L2 penalty, one slot per vector; may be NULL
    double squares_scale


cdef Update summing_into(char* destination, double factor, bint overwrite) noexcept nogil
cdef void update(Worker* worker, Py_ssize_t rows, const Update* how) noexcept nogil
cdef void update_from_stored(
    const NetworkView* net, Member* me, const char* gradients, Py_ssize_t count, const Update* how
) noexcept nogil
