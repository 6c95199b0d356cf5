from fastnn.core.kernels cimport Rule
from fastnn.core.network cimport Net
from fastnn.core.team cimport Member
from fastnn.core.workspace cimport Worker


cdef struct Step:
    # What to do with a gradient. The buffers are laid out like the parameters.
    Rule rule
    char* target
    char* moments[2]
    const double* layer_scales  # on the rate; may be NULL
    double* squares             # one slot per vector; may be NULL
    double squares_scale


cdef Step summing_into(char* target, double factor, bint overwrite) noexcept nogil
cdef void update(Worker* worker, Py_ssize_t rows, const Step* step) noexcept nogil
cdef void update_from_parts(
    const Net* net, Member* me, const char* parts, Py_ssize_t n_parts, const Step* step
) noexcept nogil
