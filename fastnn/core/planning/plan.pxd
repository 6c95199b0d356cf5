from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport OptimizerStep
from fastnn.core.network cimport Network
from fastnn.core.planning.cost_model cimport KernelChoice


cdef struct LayerPlan:
    KernelChoice kernels
    bint by_rows            # each thread keeps to its own rows of the chunk, and needs no barrier
    bint prefetch           # the products' operands are not all in a core's cache
    Py_ssize_t first_slice  # its width, if the inputs are split in two slices; otherwise 0


cdef struct PlanView:
    bint backward           # the loss and the backward pass run,
    bint to_inputs          # and it goes on to the first layer's inputs
    bint training           # the update runs
    bint lazy               # the first layer moves only the weights of non-zero inputs
    bint bfloat16           # layers that gain from it train in bfloat16
    bint cooperative        # the team runs each chunk together; otherwise each thread has its own
    bint fused_update       # a batch is one chunk, so its gradient is applied without being stored
    bint sparse_input       # the inputs are gathered as lists of non-zeros, and never as dense rows
    bint in_place           # or they are not gathered: the first product reads the caller's rows
    int depth               # how many layers run
    int threads
    Py_ssize_t chunk_rows   # rows that go through the layers at once
    Py_ssize_t unit_rows    # rows that run without a look at the clock
    Py_ssize_t shards       # of a batch; each has a stored gradient, summed by one thread
    Py_ssize_t longest_row  # the most non-zeros in a row of the inputs
    Py_ssize_t spare_elements  # of each thread's scratch for gathering
    double row_cycles
    LayerPlan* layers


cdef class Plan:
    cdef PlanView view
    cdef Network network


cdef Plan plan_prediction(
    Network network, Inputs inputs, Py_ssize_t rows, int depth, Py_ssize_t backward_passes
)
cdef Plan plan_training(
    Network network, Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const OptimizerStep* step,
    bint lazy=*, bint bfloat16=*,
)
