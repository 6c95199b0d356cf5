cimport numpy as cnp
from libc.stdint cimport int32_t

from fastnn.core.kernels cimport Compressed, Lookahead, Matrix
from fastnn.core.layout cimport Layout
from fastnn.core.network cimport Net
from fastnn.core.plan cimport Plan
from fastnn.core.team cimport Member, soloist


cdef struct Span:
    # Consecutive inputs of a layer, as dense rows. Before each row comes a constant: 1 in the first
    # span, for the biases, and otherwise 0.
    Py_ssize_t first, width
    Matrix inputs  # the outputs of the layer below, after any dropout
    Matrix marks   # a bit for each non-zero input, for tiles that skip
    Matrix sums    # where the product goes


cdef struct Buffers:
    # One layer's share of a chunk.
    Span spans[2]        # all the inputs, or their two halves
    int n_spans
    Compressed nonzeros  # the inputs again, for the sparse kernels
    Matrix outputs       # logits, in the last layer
    Matrix d_sums        # the loss's gradient with respect to the sums before the activation


cdef struct Worker:
    # What one thread needs to run a chunk.
    const Net* net
    const Layout* plan
    Member me            # among those who share the chunk
    Buffers* buffers     # per layer
    double* losses       # per row
    char* panel          # from here on, this thread's own
    char* sparse_sums
    int32_t* cursors
    char* spare_row
    void* lists
    Lookahead ahead


cdef class Workspace:
    cdef Plan plan
    cdef cnp.ndarray memory
    cdef Worker* workers


cdef inline Worker worker_for(const Worker* workers, const Member* me) noexcept nogil:
    cdef Worker worker = workers[me.rank]
    worker.me = me[0] if worker.plan.shared else soloist()
    return worker


cdef inline Py_ssize_t list_stride(Py_ssize_t depth) noexcept nogil:
    """Room for a tile's list: its length, its steps, and the overshoot of a word of marks."""
    return 1 + depth + 32
