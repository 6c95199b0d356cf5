cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from fastnn.core.kernels cimport Matrix, Prefetcher, RowRange, SparseRows, padded
from fastnn.core.network cimport NetworkView
from fastnn.core.planning.plan cimport Plan, PlanView
from fastnn.core.runtime.team cimport Member, team_of_one


cdef struct Slice:
    # Columns [first, first + width) of a layer's inputs, as dense rows. For the update, a constant
    # comes before each row: 1 in the first slice, which stands for the biases, and 0 in a second.
    Py_ssize_t first, width
    Matrix inputs  # the outputs of the layer below, after any dropout
    Matrix sums    # where this slice's product with the weights goes


cdef struct LayerBuffers:
    # One layer's memory for a chunk.
    Slice slices[2]      # one with all the inputs, or two
    int n_slices
    SparseRows nonzeros  # the inputs again, for the sparse kernels
    Matrix outputs       # after the activation; in the last layer, the logits
    Matrix slopes        # of the activation, if it keeps them for a backward pass
    Matrix d_sums        # the loss's gradient with respect to the sums before the activation


cdef struct Transposer:
    # Room to sort a chunk's non-zeros by column, for a lazy update.
    int32_t* slots    # per column: its place in `numbers` plus 1. All 0 between steps
    int32_t* numbers
    int64_t* starts
    int32_t* rows
    char* values


cdef struct Worker:
    # What one thread needs to run a chunk.
    const NetworkView* net
    const PlanView* plan
    Member me              # its place among the threads that run this chunk, and share the next 3
    LayerBuffers* layers
    double* losses         # per row
    Matrix d_inputs        # the gradient at the first layer's inputs, if the plan asks for it
    char* panel            # from here on, this thread's own: a packed panel of W or Wᵀ
    char* sparse_sums      # with `cursors`, the scratch of a sparse update
    int32_t* cursors
    char* spare_row        # for gathering: a row that is converted, but not yet in its place
    void* flaws            # for rows read in place: a vector that is finite if their sums all are
    void* masks            # with `bands`, the scratch of a product that skips zeros
    void* bands
    void* left_words       # in bfloat16 or int8: the left operand,
    void* right_words      # a panel of the right one,
    RowRange* ranges       # and what each row's integers stand for
    Transposer transposer
    Prefetcher prefetcher


cdef class Workspace:
    cdef Plan plan
    cdef cnp.ndarray memory
    cdef void* small_memory  # in place of `memory`
    cdef Worker* workers  # one for each thread


cdef inline Worker worker_for(const Worker* workers, const Member* me) noexcept nogil:
    cdef Worker worker = workers[me.rank]
    worker.me = me[0] if worker.plan.cooperative else team_of_one()
    return worker


cdef inline Py_ssize_t word_stride(const NetworkView* net, Py_ssize_t width) noexcept nogil:
    """Room for a row of `width` values in bfloat16, and so in int8, written in whole vectors."""
    return padded(net.kernels, width // 2 + net.kernels.lanes)
