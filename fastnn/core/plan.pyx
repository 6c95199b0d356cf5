"""Decides, once per call, how a shape is cut up and shared among threads.

Whatever changes the order of a sum (kernels, chunks of a batch, parts, halves) follows from the
shape and the data alone, never from the number of threads.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from fastnn.core.choice cimport choose_kernels, summed_band
from fastnn.core.kernels cimport ADAM, MOMENTUM, ceil_div, is_plain_sgd, round_up
from fastnn.core.layout cimport LayerPlan
from fastnn.core.network cimport Layer, Net, vectors_in
from fastnn.core.team cimport team_limit

cdef enum:
    TILE_MULTIPLE = 24           # every tile's height divides this
    L2_BYTES = 1024 * 1024
    CHUNK_BYTES = 64 * L2_BYTES  # the most that one chunk's buffers should take
    LARGEST_CHUNK = 1032         # beyond this, a stored gradient costs next to nothing
    SMALLEST_PART = 96
    MOST_PARTS = 64
    # Waking a team pays for a call of this many cycles; a barrier, for this many per thread.
    CALL_CYCLES = 40_000
    BARRIER_CYCLES = 5_000
    PASS_CYCLES = 100_000_000    # short enough for Ctrl-C


cdef class Plan:
    def __cinit__(self, Inputs inputs, int depth, bint training):
        self.network = inputs.network
        self.layout.depth, self.layout.training = depth, training
        self.layout.longest_row, self.layout.parts = inputs.longest_row, 1
        self.layout.layers = <LayerPlan*>PyMem_Calloc(depth + 1, sizeof(LayerPlan))
        if self.layout.layers == NULL:
            raise MemoryError()

    def __dealloc__(self):
        PyMem_Free(self.layout.layers)


cdef inline Py_ssize_t parameter_bytes(const Net* net) noexcept:
    return net.size * net.kernels.element_bytes


cdef inline double bytes_in(const Net* net, const Layer* layer) noexcept:
    return vectors_in(layer) * net.kernels.lanes * net.kernels.element_bytes


cdef Py_ssize_t row_bytes(Plan plan) noexcept:
    """What one row of a chunk takes."""
    cdef const Net* net = &plan.network.net
    cdef Py_ssize_t elements = net.layers[0].fan_in
    if plan.layout.gathers_nonzeros:
        elements = 2 * plan.layout.longest_row
    for number in range(plan.layout.depth):
        elements += (1 + plan.layout.training) * net.layers[number].stride
    return elements * net.kernels.element_bytes + 128 * (1 + plan.layout.depth)


cdef Py_ssize_t even_chunk(Py_ssize_t rows, Py_ssize_t largest, Py_ssize_t multiple) noexcept:
    """A size of about `largest` at most, which cuts the rows into a multiple of equal chunks."""
    cdef Py_ssize_t size = ceil_div(rows, round_up(ceil_div(rows, largest), multiple))
    return min(rows, size if size < 4 * TILE_MULTIPLE else round_up(size, TILE_MULTIPLE))


cdef Py_ssize_t largest_chunk(Plan plan) noexcept:
    cdef double for_signals = max(8.0 * PASS_CYCLES / plan.layout.row_cycles, 2.0 * TILE_MULTIPLE)
    cdef double for_memory = CHUNK_BYTES // row_bytes(plan)
    return max(1, <Py_ssize_t>min(<double>LARGEST_CHUNK, for_memory, for_signals))


cdef Py_ssize_t own_chunk(Plan plan, Py_ssize_t least) noexcept:
    """A thread's own chunk stays in its cache."""
    return min(largest_chunk(plan), max(least, L2_BYTES // 3 // row_bytes(plan)))


cdef bint is_light(const Net* net, const Layer* layer, Py_ssize_t rows) noexcept:
    """Whether every thread may as well read all of a layer's weights."""
    return bytes_in(net, layer) <= min(L2_BYTES // 4, 2048 * rows)


cdef int choose_threads(Plan plan, double call_cycles, double most_useful) except -1:
    if plan.network.always_threaded:
        return team_limit(plan.network.n_threads)
    if call_cycles < CALL_CYCLES or most_useful < 2:
        return 1
    return <int>min(team_limit(plan.network.n_threads), most_useful, 2 * call_cycles / CALL_CYCLES)


cdef void choose_sharing(Plan plan, int moments) noexcept:
    cdef const Net* net = &plan.network.net
    cdef Layout* layout = &plan.layout
    cdef const Layer* layer
    cdef LayerPlan* chosen
    cdef bint cached = parameter_bytes(net) * (1 + moments) < L2_BYTES // 2
    for number in range(layout.depth):
        layer, chosen = net.layers + number, layout.layers + number
        pieces = layer.strips.count if chosen.sparse_forward else layer.panels.count
        chosen.by_rows = layout.chunk_rows >= 4 * layout.threads and (
            pieces == 1 or is_light(net, layer, layout.chunk_rows)
        )
        chosen.prefetch = not cached or (layout.shared and layout.threads > 1)


cdef Plan plan_prediction(Inputs inputs, Py_ssize_t rows, int depth):
    cdef Plan plan = Plan.__new__(Plan, inputs, depth, False)
    cdef Layout* layout = &plan.layout
    cdef const Net* net = &plan.network.net
    cdef double weight_bytes = 0, cycles
    for number in range(depth):
        weight_bytes += bytes_in(net, net.layers + number)
    layout.row_cycles = choose_kernels(layout, inputs, rows, NULL)
    cycles = rows * layout.row_cycles
    layout.threads = choose_threads(plan, cycles, cycles / (BARRIER_CYCLES * max(depth, 1)))
    # With few rows, and all the more with large weights, each thread had better take some columns.
    layout.shared = rows < layout.threads * (3 * TILE_MULTIPLE if weight_bytes > L2_BYTES else 4)
    if layout.shared:
        layout.chunk_rows = even_chunk(rows, largest_chunk(plan), 1)
    else:
        layout.chunk_rows = even_chunk(rows, own_chunk(plan, 2 * TILE_MULTIPLE), layout.threads)
    layout.pass_rows = layout.chunk_rows
    choose_sharing(plan, 0)
    return plan


cdef Py_ssize_t part_rows(Plan plan) noexcept:
    """Enough rows to pay for storing their gradient."""
    return max(<Py_ssize_t>SMALLEST_PART, 4 * parameter_bytes(&plan.network.net) // row_bytes(plan))


cdef Py_ssize_t count_parts(Plan plan, Py_ssize_t batch) noexcept:
    """Small networks on large batches split the batch, since their gradients are cheaper to pass
    between cores than their activations."""
    cdef Py_ssize_t least_rows = part_rows(plan)
    cdef Py_ssize_t most = max(min(batch // least_rows, 8), batch // (4 * least_rows)), parts = 1
    while 2 * parts <= min(most, MOST_PARTS, CHUNK_BYTES // parameter_bytes(&plan.network.net)):
        parts *= 2
    # Too few parts would leave a large machine idle on work that could occupy it.
    if parts < 8 and batch * plan.layout.row_cycles > parts * 10.0 * CALL_CYCLES:
        return 1
    return parts


cdef double share_batch(Plan plan, Inputs inputs, Py_ssize_t batch) except -1:
    """Have the team run each chunk together. Returns how many threads that can occupy."""
    cdef const Net* net = &plan.network.net
    cdef Layout* layout = &plan.layout
    cdef Py_ssize_t width = net.layers[0].fan_in, half
    cdef int barriers = 2
    layout.pass_rows = layout.chunk_rows = even_chunk(batch, largest_chunk(plan), 1)
    # A first layer that narrows is split by its inputs. Then neither they nor its weights pass
    # between cores: only partial sums do.
    if (
        width >= max(2 * net.layers[0].fan_out, 128)
        and not (layout.layers[0].sparse_forward or inputs.source.starts)
    ):
        half = inputs.sample().middle if layout.layers[0].skips else width // 2
        layout.layers[0].first_half = min(max(half, width // 4), width - width // 4)
    for number in range(layout.depth):
        barriers += 0 if is_light(net, net.layers + number, layout.chunk_rows) else 2
    return layout.chunk_rows * layout.row_cycles / (BARRIER_CYCLES * barriers)


cdef double split_batch(Plan plan, Py_ssize_t batch) noexcept:
    """Have each thread run parts of a batch alone. Returns how many threads that can occupy."""
    cdef Layout* layout = &plan.layout
    cdef Py_ssize_t longest = <Py_ssize_t>(PASS_CYCLES / layout.row_cycles)
    layout.pass_rows = even_chunk(batch, max(longest, SMALLEST_PART * layout.parts), 1)
    layout.chunk_rows = even_chunk(
        ceil_div(layout.pass_rows, layout.parts), own_chunk(plan, part_rows(plan)), 1
    )
    return min(layout.parts, layout.pass_rows * layout.row_cycles / (2 * BARRIER_CYCLES))


cdef Plan plan_training(Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const Rule* rule):
    """For calls that take about `rows` rows each."""
    cdef const Net* net = &inputs.network.net
    cdef Plan plan = Plan.__new__(Plan, inputs, net.depth, True)
    cdef Layout* layout = &plan.layout
    cdef int moments = 2 if rule.kind == ADAM else 1 if rule.kind == MOMENTUM else 0
    cdef double useful
    layout.row_cycles = choose_kernels(layout, inputs, batch, rule)
    if not is_plain_sgd(rule):
        layout.row_cycles += (2.0 + 3 * moments) * net.size / net.kernels.lanes / batch
    layout.parts = count_parts(plan, batch)
    layout.shared = layout.parts == 1
    if layout.shared:
        useful = share_batch(plan, inputs, batch)
    else:
        useful = split_batch(plan, batch)
    layout.direct = layout.chunk_rows == batch
    if not layout.direct:  # a gradient that is stored is summed first, whatever the rule
        for number in range(net.depth):
            layout.layers[number].band = summed_band(net, net.layers + number)
    layout.threads = choose_threads(plan, rows * layout.row_cycles, useful)
    choose_sharing(plan, moments)
    return plan
