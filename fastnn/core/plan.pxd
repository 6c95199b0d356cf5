from fastnn.core.examples cimport Inputs
from fastnn.core.kernels cimport Rule
from fastnn.core.network cimport Network


cdef struct LayerPlan:
    bint sparse_forward, sparse_update  # run these products over the input's non-zeros alone
    bint by_rows                        # threads keep to their own rows, and need no barrier
    bint pack_weights                   # copy each panel, to read it without gaps
    bint prefetch                       # the step's matrices do not stay in the cache
    Py_ssize_t update_rows              # rows of weights updated across all panels before the next


cdef struct Layout:
    bint training
    bint shared            # the team works on one chunk together, not each member on its own
    bint direct            # a batch is one chunk, so its gradient is applied without being stored
    bint gathers_nonzeros  # the first layer never sees its input dense
    int depth              # how many layers run
    int threads
    Py_ssize_t chunk_rows  # rows that go through the layers at once
    Py_ssize_t pass_rows   # rows between two looks at the clock
    Py_ssize_t parts       # partial gradients, each summed by one thread
    Py_ssize_t longest_row
    double row_cycles
    LayerPlan* layers


cdef class Plan:
    cdef Layout layout
    cdef Network network


cdef Plan plan_prediction(Inputs inputs, Py_ssize_t rows, int depth)
cdef Plan plan_training(Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const Rule* rule)


cdef enum:
    # The sparse step sums this much of a gradient at a time, to stay in the first-level cache.
    SPARSE_SUMS_BYTES = 28 * 1024
