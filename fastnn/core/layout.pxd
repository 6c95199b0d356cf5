# The decisions of a plan, which the passes follow.


cdef struct LayerPlan:
    bint sparse_forward, sparse_update  # run these products over the input's non-zeros alone
    bint skips                          # or else let tiles skip where all their inputs are zero
    bint dots                           # pass the gradient down without transposing the weights
    bint by_rows                        # threads keep to their own rows, and need no barrier
    bint prefetch                       # the products' operands are not all in a core's cache
    Py_ssize_t band                     # rows of weights that a sparse step takes at once
    Py_ssize_t first_half               # of the inputs, if each half has its own threads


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


cdef enum:
    # The sums of a sparse step's band: about what a first-level cache holds.
    BAND_BYTES = 40 * 1024
