"""Decides, once per call, how the rows are cut up and how threads divide them.

Whatever changes the order of a sum (the kernels, and the chunks, shards and slices) follows from
the shape and the data alone, never from the number of threads.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from fastnn.core.kernels cimport (
    OPERAND_BFLOAT16, OPERAND_REAL, ceil_div, is_plain, is_plain_sgd, moments_of, round_up,
    runs_bfloat16,
)
from fastnn.core.network cimport Layer, NetworkView
from fastnn.core.planning.cost_model cimport (
    Densities, choose_backward, choose_for_layer, choose_lazy, consider_narrow, density_of,
    reading_cycles, summed_block_rows,
)
from fastnn.core.runtime.team cimport BARRIER_CYCLES, CALL_CYCLES

cdef enum:
    TILE_MULTIPLE = 24           # every tile's height divides this
    L2_BYTES = 1024 * 1024
    CHUNK_BYTES = 64 * L2_BYTES  # the most that one chunk's buffers should take
    LARGEST_CHUNK = 1032         # beyond this, a stored gradient costs next to nothing
    SMALLEST_SHARD = 96
    MOST_SHARDS = 64
    UNIT_CYCLES = 100_000_000    # short enough for Ctrl-C


cdef class Plan:
    def __cinit__(self, Network network, Inputs inputs, int depth, bint training, bint to_inputs):
        if inputs.reader.width != network.sizes[0] or inputs.reader.dtype != network.dtype:
            raise ValueError("the inputs were read for a network of another width or dtype")
        self.network = network
        self.view.depth, self.view.training = depth, training
        self.view.backward, self.view.to_inputs = training or to_inputs, to_inputs
        self.view.longest_row, self.view.shards = inputs.longest_row, 1
        self.view.layers = <LayerPlan*>PyMem_Calloc(depth, sizeof(LayerPlan))
        if self.view.layers == NULL:
            raise MemoryError()

    def __dealloc__(self):
        PyMem_Free(self.view.layers)

    def describe(self):
        """The decisions as plain values, for tests and profiling."""
        cdef const PlanView* plan = &self.view
        return {
            "cooperative": plan.cooperative,
            "fused_update": plan.fused_update,
            "in_place": plan.in_place,
            "threads": plan.threads,
            "chunk_rows": plan.chunk_rows,
            "shards": plan.shards,
            "layers": [plan.layers[number] for number in range(plan.depth)],
        }


cdef Plan plan_prediction(
    Network network, Inputs inputs, Py_ssize_t rows, int depth, Py_ssize_t backward_passes
):
    """For `rows` rows through the first `depth` layers and, so many times, all the way back."""
    cdef Plan owner = Plan.__new__(Plan, network, inputs, depth, False, backward_passes > 0)
    cdef PlanView* plan = &owner.view
    cdef const NetworkView* net = &network.view
    cdef double weight_bytes = 0, cycles
    for number in range(depth):
        weight_bytes += bytes_in(net, net.layers + number)
    choose_kernels(plan, net, inputs, rows, NULL)
    if backward_passes > 1:
        plan.row_cycles *= (1 + backward_passes) / 2.0
    cycles = rows * plan.row_cycles
    plan.threads = network.threads.choose(cycles, cycles / (BARRIER_CYCLES * depth))
    # With few rows, and all the more with large weights, each thread had better take some columns.
    plan.cooperative = rows < plan.threads * (3 * TILE_MULTIPLE if weight_bytes > L2_BYTES else 4)
    if plan.cooperative:
        plan.chunk_rows = even_chunk(rows, largest_chunk(plan, net), 1)
    else:
        # Weights that are not in the core's cache are fetched again for each chunk.
        least = TILE_MULTIPLE * (10 if weight_bytes > L2_BYTES // 2 else 2)
        plan.chunk_rows = even_chunk(rows, cached_chunk(plan, net, least), plan.threads)
    plan.unit_rows = plan.chunk_rows
    plan.in_place = (
        not (plan.cooperative and plan.threads > 1 or plan.sparse_input or inputs.computed)
        and is_plain(&inputs.view, net.kernels.element_bytes)
        and inputs.view.row_bytes % net.kernels.element_bytes == 0
    )
    divide_layers(plan, net, 0)
    return owner


cdef Plan plan_training(
    Network network, Inputs inputs, Py_ssize_t rows, Py_ssize_t batch, const OptimizerStep* step,
    bint lazy=False, bint bfloat16=False,
):
    """For calls that take about `rows` rows each, in batches of `batch`."""
    cdef const NetworkView* net = &network.view
    cdef Plan owner = Plan.__new__(Plan, network, inputs, net.depth, True, inputs.learns)
    cdef PlanView* plan = &owner.view
    cdef int moments = moments_of(step.kind)
    cdef double useful_threads
    cdef Py_ssize_t stepped = net.size - lazy * (1 + net.layers[0].fan_in) * net.layers[0].stride
    plan.lazy, plan.bfloat16 = lazy, bfloat16 and runs_bfloat16()
    choose_kernels(plan, net, inputs, batch, step)
    if not is_plain_sgd(step):
        plan.row_cycles += (2.0 + 3 * moments) * stepped / net.kernels.lanes / batch
    plan.shards = 1 if inputs.learns or lazy else count_shards(plan, net, batch)
    plan.cooperative = plan.shards == 1
    if plan.cooperative:
        useful_threads = plan_cooperation(plan, net, inputs, batch)
    else:
        useful_threads = plan_shards(plan, net, batch)
    plan.fused_update = plan.chunk_rows == batch
    if inputs.learns and not plan.fused_update:
        raise ValueError(f"this model takes a batch size of at most {largest_chunk(plan, net)}")
    if not plan.fused_update:  # a gradient that is stored is summed first, whatever the optimiser
        for number in range(net.depth):
            plan.layers[number].kernels.sparse_block_rows = summed_block_rows(
                net.kernels, net.layers + number
            )
    plan.threads = network.threads.choose(rows * plan.row_cycles, useful_threads)
    divide_layers(plan, net, moments)
    return owner


cdef int choose_kernels(
    PlanView* plan, const NetworkView* net, Inputs inputs, Py_ssize_t rows,
    const OptimizerStep* step,
) except -1:
    """Choose for `rows` at a time, and add up `row_cycles`. For prediction, `step` is NULL."""
    cdef KernelChoice* choice = &plan.layers[0].kernels
    cdef bint is_csr = inputs.view.starts != NULL and not inputs.computed
    cdef double reading = reading_cycles(net.kernels, net.layers), cycles = 20
    cdef double density = inputs.sparsity().density if net.layers[0].fan_in > 16 or is_csr else 1
    cdef double listing = -reading if is_csr else reading / 2
    if plan.lazy:
        cycles += choose_lazy(net.layers, density, choice)
    else:
        cycles += choose_products(plan, net, 0, rows, density, listing, step)
    if not inputs.computed:
        plan.sparse_input = choice.sparse_update if step else choice.sparse_forward
    plan.spare_elements = net.layers[0].fan_in if plan.sparse_input else inputs.scratch_elements
    if plan.to_inputs:
        cycles += choose_backward(net.kernels, net.layers, rows, density_of(net.layers), choice)
    for number in range(1, plan.depth):
        choice = &plan.layers[number].kernels
        layer = net.layers + number
        cycles += choose_products(plan, net, number, rows, density_of(layer - 1), 0, step)
        if plan.backward:
            cycles += choose_backward(net.kernels, layer, rows, density_of(layer), choice)
    for number in range(plan.depth):  # activations, and at the end the outputs or the loss
        cycles += (4 if number < plan.depth - 1 else 12) * net.layers[number].panels.vectors
    plan.row_cycles = cycles + (0 if is_csr and plan.sparse_input else reading)
    plan.row_cycles += inputs.extra_cycles
    return 0


cdef double choose_products(
    PlanView* plan, const NetworkView* net, int number, Py_ssize_t rows, double density,
    double listing, const OptimizerStep* step,
) noexcept:
    cdef const Layer* layer = net.layers + number
    cdef KernelChoice* choice = &plan.layers[number].kernels
    cdef int operand = OPERAND_BFLOAT16 if plan.bfloat16 else layer.packed.operand
    cdef double cycles = choose_for_layer(
        net.kernels, layer, rows, Densities(density, density_of(layer)), listing, step, choice
    )
    return consider_narrow(net.kernels, layer, operand, rows, plan.training, cycles, choice)


cdef inline Py_ssize_t parameter_bytes(const NetworkView* net) noexcept:
    return net.size * net.kernels.element_bytes


cdef inline double bytes_in(const NetworkView* net, const Layer* layer) noexcept:
    cdef double rows = layer.packed.depth if layer.packed.panels else 1 + layer.fan_in
    return rows * layer.panels.vectors * net.kernels.lanes * net.kernels.element_bytes


cdef Py_ssize_t row_bytes(const PlanView* plan, const NetworkView* net) noexcept:
    """What one row of a chunk takes in the workspace."""
    cdef Py_ssize_t elements = 2 * plan.longest_row if plan.sparse_input else net.layers[0].fan_in
    elements += plan.to_inputs * net.layers[0].fan_in
    for number in range(plan.depth):
        elements += (1 + plan.backward) * net.layers[number].stride
    return elements * net.kernels.element_bytes + 128 * (1 + plan.depth)


cdef Py_ssize_t even_chunk(Py_ssize_t rows, Py_ssize_t largest, Py_ssize_t multiple) noexcept:
    """The size of equal chunks of up to about `largest` rows, whose number `multiple` divides."""
    cdef Py_ssize_t size = ceil_div(rows, round_up(ceil_div(rows, largest), multiple))
    return min(rows, size if size < 4 * TILE_MULTIPLE else round_up(size, TILE_MULTIPLE))


cdef Py_ssize_t largest_chunk(const PlanView* plan, const NetworkView* net) noexcept:
    """The most rows that neither delay Ctrl-C nor take too much memory."""
    cdef double for_ctrl_c = max(8.0 * UNIT_CYCLES / plan.row_cycles, 2.0 * TILE_MULTIPLE)
    cdef double for_memory = CHUNK_BYTES // row_bytes(plan, net)
    return max(1, <Py_ssize_t>min(<double>LARGEST_CHUNK, for_memory, for_ctrl_c))


cdef Py_ssize_t cached_chunk(
    const PlanView* plan, const NetworkView* net, Py_ssize_t least
) noexcept:
    """The rows of a chunk that one thread runs alone, and that should stay in its cache."""
    cdef Py_ssize_t room = L2_BYTES // (3 if plan.training else 6)
    return min(largest_chunk(plan, net), max(least, room // row_bytes(plan, net)))


cdef bint is_small(const NetworkView* net, const Layer* layer, Py_ssize_t rows) noexcept:
    """Whether every thread may as well read all of a layer's weights."""
    return bytes_in(net, layer) <= min(L2_BYTES // 4, 2048 * rows)


cdef void divide_layers(PlanView* plan, const NetworkView* net, int moments) noexcept:
    """For each layer: whether threads divide its rows or its columns, and whether it prefetches."""
    cdef const Layer* layer
    cdef LayerPlan* chosen
    cdef bint cached = parameter_bytes(net) * (1 + moments) < L2_BYTES // 2
    for number in range(plan.depth):
        layer, chosen = net.layers + number, plan.layers + number
        panels = layer.sparse_panels.count if chosen.kernels.sparse_forward else layer.panels.count
        chosen.by_rows = plan.chunk_rows >= 4 * plan.threads and (
            panels == 1 or is_small(net, layer, plan.chunk_rows)
        )
        chosen.prefetch = not cached or (plan.cooperative and plan.threads > 1)


cdef Py_ssize_t least_shard_rows(const PlanView* plan, const NetworkView* net) noexcept:
    """Enough rows to pay for storing their gradient."""
    return max(<Py_ssize_t>SMALLEST_SHARD, 4 * parameter_bytes(net) // row_bytes(plan, net))


cdef Py_ssize_t count_shards(
    const PlanView* plan, const NetworkView* net, Py_ssize_t batch
) noexcept:
    """Small networks on large batches split the batch, since their gradients are cheaper to pass
    between cores than their activations."""
    cdef Py_ssize_t least_rows = least_shard_rows(plan, net)
    cdef Py_ssize_t most = max(min(batch // least_rows, 8), batch // (4 * least_rows)), shards = 1
    while 2 * shards <= min(most, MOST_SHARDS, CHUNK_BYTES // parameter_bytes(net)):
        shards *= 2
    # Too few shards would leave a large machine idle on work that could occupy it.
    if shards < 8 and batch * plan.row_cycles > shards * 10.0 * CALL_CYCLES:
        return 1
    return shards


cdef double plan_cooperation(
    PlanView* plan, const NetworkView* net, Inputs inputs, Py_ssize_t batch
) except -1:
    """Have the team run each chunk together. Returns how many threads that can occupy."""
    cdef Py_ssize_t width = net.layers[0].fan_in, middle
    cdef LayerPlan* first = plan.layers
    cdef int barriers = 2
    plan.unit_rows = plan.chunk_rows = even_chunk(batch, largest_chunk(plan, net), 1)
    if plan.lazy:  # a stored gradient would have a row for every input
        plan.unit_rows = plan.chunk_rows = batch
    # A first layer that narrows has its inputs split in two slices, with half of the team on each.
    # Then neither the inputs nor the weights pass between cores: only the slices' sums do.
    if (
        width >= max(2 * net.layers[0].fan_out, 128)
        and first.kernels.operand == OPERAND_REAL
        and not (first.kernels.sparse_forward or inputs.view.starts or inputs.computed)
    ):
        middle = inputs.sparsity().middle if first.kernels.forward_skips else width // 2
        first.first_slice = min(max(middle, width // 4), width - width // 4)
    for number in range(plan.depth):
        barriers += 0 if is_small(net, net.layers + number, plan.chunk_rows) else 2
    return plan.chunk_rows * plan.row_cycles / (BARRIER_CYCLES * barriers)


cdef double plan_shards(PlanView* plan, const NetworkView* net, Py_ssize_t batch) noexcept:
    """Have each thread run shards of a batch alone. Returns how many threads that can occupy."""
    cdef Py_ssize_t longest = <Py_ssize_t>(UNIT_CYCLES / plan.row_cycles)
    cdef Py_ssize_t largest = cached_chunk(plan, net, least_shard_rows(plan, net))
    plan.unit_rows = even_chunk(batch, max(longest, SMALLEST_SHARD * plan.shards), 1)
    plan.chunk_rows = even_chunk(ceil_div(plan.unit_rows, plan.shards), largest, 1)
    return min(plan.shards, plan.unit_rows * plan.row_cycles / (2 * BARRIER_CYCLES))
