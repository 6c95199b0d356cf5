cimport numpy as cnp
from libc.stdint cimport int32_t

from fastnn.core.kernels cimport Compressed, Matrix
from fastnn.core.network cimport Net
from fastnn.core.plan cimport Layout, Plan
from fastnn.core.team cimport Member, soloist


cdef struct Buffers:
    # One layer's share of a chunk. Dense rows have a constant 1 before their first element.
    Matrix inputs        # the outputs of the layer below, after any dropout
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


cdef class Workspace:
    cdef Plan plan
    cdef cnp.ndarray memory
    cdef Worker* workers


cdef inline Worker worker_for(const Worker* workers, const Member* me) noexcept nogil:
    cdef Worker worker = workers[me.rank]
    worker.me = me[0] if worker.plan.shared else soloist()
    return worker
