"""Decides, once per call, how a shape is cut up and which kernels run.

Whatever changes the order of a sum (sparse or dense, chunks, parts) follows from the shape and the
data alone, never from the number of threads. Costs are rough counts of cycles on a core that does
two vector multiply-adds in each.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from fastnn.core.kernels cimport ADAM, MOMENTUM, ceil_div, is_plain_sgd, round_up
from fastnn.core.network cimport Layer, Net
from fastnn.core.team cimport team_limit

import os
cdef Py_ssize_t knob(name, default):
    return int(os.environ.get(name, default))

cdef enum:
    TILE_MULTIPLE = 24           # every tile's height divides this
    L1_BYTES = 32 * 1024
    L2_BYTES = 1024 * 1024
    CHUNK_BYTES = 64 * L2_BYTES  # the most that one chunk's buffers should take
    LARGEST_CHUNK = 1032         # beyond this, a stored gradient costs next to nothing
    MOST_PARTS = 64
    # Waking a team pays for a call of this many cycles; a barrier, for this many per thread.
    CALL_CYCLES = 100_000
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


cdef inline double vectors_in(const Layer* layer) noexcept:
    return (1.0 + layer.fan_in) * layer.panels.vectors


cdef inline double bytes_in(const Net* net, const Layer* layer) noexcept:
    return vectors_in(layer) * net.kernels.lanes * net.kernels.element_bytes


cdef double dense_cycles(const Layer* layer, Py_ssize_t rows) noexcept:
    """One product, per row. With few rows, loading the weights is the limit."""
    return vectors_in(layer) * max(0.5, 1.5 / rows)


cdef double sparse_cycles(const Layer* layer, double density) noexcept:
    return (1 + density * layer.fan_in) * (1.15 * layer.panels.vectors + layer.strips.count)


cdef double choose_kernels(Plan plan, Inputs inputs, Py_ssize_t rows, const Rule* rule) except -1:
    """Choose sparse or dense products for chunks of `rows`, and return the cycles per row."""
    cdef const Net* net = &plan.network.net
    cdef const Layer* layer
    cdef LayerPlan* chosen
    cdef bint stored = inputs.source.starts != NULL
    cdef double density, dense, sparse, sparse_step, listing, sweeping
    cdef double reading = 2.0 * ceil_div(inputs.source.width, net.kernels.lanes), cycles = 20
    for number in range(plan.layout.depth):
        layer, chosen = net.layers + number, plan.layout.layers + number
        density = inputs.density() if number == 0 and (layer.fan_in > 16 or stored) else 1
        dense, sparse = dense_cycles(layer, rows), sparse_cycles(layer, density)
        listing = -reading if stored else reading / (2 if rule else 1)
        # One row is always listed, for the sparse kernel's longer strips and several chains.
        chosen.sparse_forward = rows == 1 or (number == 0 and sparse + listing < dense)
        cycles += (sparse if chosen.sparse_forward else dense) + 4 * layer.panels.vectors
        if rule:
            sweeping = 0 if is_plain_sgd(rule) else vectors_in(layer) * (2.0 / rows + 0.06)
            sparse_step = sparse + sweeping
            chosen.sparse_update = chosen.sparse_forward and (
                sparse_step < dense + (reading if stored else 0)
            )
            cycles += (sparse_step if chosen.sparse_update else dense) + (dense if number else 0)
    chosen = plan.layout.layers
    plan.layout.gathers_nonzeros = (
        stored if plan.layout.depth == 0 else chosen.sparse_update if rule else chosen.sparse_forward
    )
    return cycles + (0 if stored and plan.layout.gathers_nonzeros else 3 * reading)


cdef Py_ssize_t buffer_bytes(Plan plan) noexcept:
    """What one row of a chunk takes."""
    cdef const Net* net = &plan.network.net
    cdef Py_ssize_t elements = net.layers[0].fan_in
    if plan.layout.gathers_nonzeros:
        elements = 2 * plan.layout.longest_row
    for number in range(plan.layout.depth):
        elements += (1 + plan.layout.training) * net.layers[number].stride
    return elements * net.kernels.element_bytes + 128 * (1 + plan.layout.depth)


cdef Py_ssize_t even_chunk(Py_ssize_t rows, Py_ssize_t largest, Py_ssize_t multiple) noexcept:
    """A size of at most about `largest` that cuts the rows into `multiple` times some equal chunks."""
    cdef Py_ssize_t size = ceil_div(rows, round_up(ceil_div(rows, max(largest, 1)), multiple))
    return min(rows, size if size < 4 * TILE_MULTIPLE else round_up(size, TILE_MULTIPLE))


cdef Py_ssize_t largest_chunk(Plan plan, double row_cycles) noexcept:
    return max(1, <Py_ssize_t>min(
        <double>LARGEST_CHUNK, CHUNK_BYTES // buffer_bytes(plan), max(8.0 * PASS_CYCLES / row_cycles, 48.0)
    ))


cdef void choose_blocking(Plan plan, int moments) noexcept:
    cdef const Net* net = &plan.network.net
    cdef Py_ssize_t rows = plan.layout.chunk_rows
    cdef const Layer* layer
    cdef LayerPlan* chosen
    cdef bint cached = net.size * net.kernels.element_bytes * (1 + moments) < L2_BYTES
    for number in range(plan.layout.depth):
        layer, chosen = net.layers + number, plan.layout.layers + number
        chosen.by_rows = rows >= 4 * plan.layout.threads and (
            bytes_in(net, layer) <= L1_BYTES
            or (layer.strips.count if chosen.sparse_forward else layer.panels.count) == 1
        )
        chosen.pack_weights = rows >= knob("PACK_ROWS", 48) and layer.panels.count > 1 and (
            knob("PACK_BYTES", 256) * 1024 < bytes_in(net, layer) < layer.panels.count * 4.0 * L2_BYTES
        )
        chosen.prefetch = knob("PREFETCH", not cached)
        chosen.update_rows = knob("UPDATE_ROWS", 1 + layer.fan_in if cached else TILE_MULTIPLE)


cdef int choose_threads(Plan plan, double call_cycles, double most_useful) except -1:
    if plan.network.always_threaded:
        return team_limit(plan.network.n_threads)
    if call_cycles < CALL_CYCLES or most_useful < 2:
        return 1
    return <int>min(team_limit(plan.network.n_threads), most_useful, 2 * call_cycles / CALL_CYCLES)


cdef Plan plan_prediction(Inputs inputs, Py_ssize_t rows, int depth):
    cdef Plan plan = Plan.__new__(Plan, inputs, depth, False)
    cdef Layout* layout = &plan.layout
    cdef const Net* net = &plan.network.net
    cdef double weight_bytes = 0, cycles
    cdef Py_ssize_t largest
    for number in range(depth):
        weight_bytes += bytes_in(net, net.layers + number)
    layout.row_cycles = choose_kernels(plan, inputs, rows, NULL)
    cycles = rows * layout.row_cycles
    layout.threads = choose_threads(plan, cycles, cycles / (BARRIER_CYCLES * max(depth, 1)))
    # With few rows, or weights that fit no one cache, each thread had better take some columns.
    layout.shared = rows < layout.threads * (
        LARGEST_CHUNK // 2 if weight_bytes > L2_BYTES else TILE_MULTIPLE
    )
    largest = largest_chunk(plan, layout.row_cycles)
    if not layout.shared:
        # Chunks stay in the cache, unless they must be long to pay for fetching large weights.
        largest = min(largest, knob("PRED_CHUNK", LARGEST_CHUNK // 2 if weight_bytes > L2_BYTES // 2 else 96))
    layout.chunk_rows = even_chunk(rows, largest, 1 if layout.shared else layout.threads)
    layout.pass_rows = layout.chunk_rows
    choose_blocking(plan, 0)
    return plan


cdef Py_ssize_t count_parts(Plan plan, Py_ssize_t batch) noexcept:
    """Small networks on large batches split the batch, since their gradients are cheaper to pass
    between cores than their activations."""
    cdef const Net* net = &plan.network.net
    cdef Py_ssize_t weight_bytes = net.size * net.kernels.element_bytes, parts = 1
    cdef Py_ssize_t least_rows = max(knob("PART_ROWS", 96), 4 * weight_bytes // buffer_bytes(plan))
    while 2 * parts <= min(batch // least_rows, MOST_PARTS, CHUNK_BYTES // weight_bytes):
        parts *= 2
    # Too few parts would leave a large machine idle on work that could occupy it.
    if parts < 8 and batch * plan.layout.row_cycles > parts * 4.0 * CALL_CYCLES:
        return 1
    return parts


cdef int count_barriers(Plan plan) noexcept:
    cdef int barriers = 2
    for number in range(plan.layout.depth):
        barriers += 2 * (bytes_in(&plan.network.net, plan.network.net.layers + number) > L1_BYTES)
    return barriers


cdef Plan plan_training(Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const Rule* rule):
    """For calls that take about `rows` rows each."""
    cdef const Net* net = &inputs.network.net
    cdef Plan plan = Plan.__new__(Plan, inputs, net.depth, True)
    cdef Layout* layout = &plan.layout
    cdef int moments = 2 if rule.kind == ADAM else 1 if rule.kind == MOMENTUM else 0
    cdef Py_ssize_t largest
    cdef double useful
    layout.row_cycles = choose_kernels(plan, inputs, batch, rule)
    if not is_plain_sgd(rule):
        layout.row_cycles += (2.0 + 3 * moments) * net.size / net.kernels.lanes / batch
    layout.parts = count_parts(plan, batch)
    layout.shared = layout.parts == 1
    largest = largest_chunk(plan, layout.row_cycles)
    if layout.shared:
        layout.pass_rows = layout.chunk_rows = even_chunk(batch, largest, 1)
        useful = layout.chunk_rows * layout.row_cycles / (BARRIER_CYCLES * count_barriers(plan))
    else:
        layout.pass_rows = even_chunk(
            batch, max(<Py_ssize_t>(PASS_CYCLES / layout.row_cycles), 96 * layout.parts), 1
        )
        largest = min(largest, knob("CHUNK", max(96, net.size * net.kernels.element_bytes // buffer_bytes(plan) * 2 // 24 * 24)))
        layout.chunk_rows = min(largest, ceil_div(layout.pass_rows, layout.parts))
        useful = min(layout.parts, layout.pass_rows * layout.row_cycles / (2 * BARRIER_CYCLES))
    layout.direct = layout.chunk_rows == batch
    layout.threads = choose_threads(plan, rows * layout.row_cycles, useful)
    choose_blocking(plan, moments)
    return plan
