"""Many training steps per call: gather, forward, loss, backward and update, without Python."""

cimport numpy as cnp
from libc.math cimport pow, sqrt

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport (
    ADAM, RowIndices, TargetView, ceil_div, element, moments_of, random_at
)
from fastnn.core.network cimport Network, aligned_bytes
from fastnn.core.passes.backward cimport backward, loss_and_gradient
from fastnn.core.passes.forward cimport Dropout, forward
from fastnn.core.passes.gather cimport gather
from fastnn.core.passes.update cimport Update, summing_into, update, update_from_stored
from fastnn.core.planning.plan cimport Plan, PlanView, plan_training
from fastnn.core.planning.workspace cimport Worker, Workspace, worker_for
from fastnn.core.runtime.partition cimport end_of_own, first_own
from fastnn.core.runtime.team cimport Member, Task, begin_stage, run, should_return
from fastnn.core.targets cimport Targets
from fastnn.core.trainer_state cimport TrainerState

import numpy as np

from fastnn.core.kernels import OPTIMIZERS

cnp.import_array()

cdef enum:
    LOSS_STRIDE = 8        # doubles, so that each shard's loss has a cache line of its own
    LEAST_SHARD_ROWS = 48  # an epoch's short last batch may fill fewer shards than the others


cdef struct Job:
    const Worker* workers
    void* inputs  # an `Inputs`
    const TargetView* targets
    RowIndices indices
    Py_ssize_t batch_size
    Update update                # `prepare_step` fills in the rate and the penalties
    const double* rates          # per step
    const double* batch_weights  # per step; NULL if every row counts as `mean_weight`
    double mean_weight, l2, weight_decay, loss_scale
    bint averaged
    Py_ssize_t steps_before
    Dropout dropout
    char* shard_gradients
    double* shard_losses


cdef struct Batch:
    Py_ssize_t number, first, end  # `first` and `end` count along the job's indices
    double scale                   # on each row's loss


cdef void train_on_chunk(
    const Job* job, Worker* worker, const Batch* batch, Py_ssize_t first, Py_ssize_t rows,
    const Update* how, Py_ssize_t shard,
) noexcept nogil:
    """Backpropagation on some rows of a batch. `how` says what becomes of their gradient."""
    cdef RowIndices indices = RowIndices(job.indices.order, first, job.indices.end)
    cdef Dropout dropout = Dropout(job.dropout.rates, random_at(job.dropout.key, first))
    gather(worker, <Inputs>job.inputs, &indices, rows, first + rows, False)
    forward(worker, rows, dropout)
    loss_and_gradient(worker, job.targets, &indices, rows, batch.scale * job.loss_scale)
    backward(worker, rows, dropout)
    update(worker, rows, how)
    if worker.plan.to_inputs and worker.me.rank == 0:
        (<Inputs>job.inputs).learn(&indices, rows, worker.d_inputs, &how.step)
    if worker.me.rank == 0:
        loss = total(worker.losses, rows)
        job.shard_losses[shard * LOSS_STRIDE] += (batch.end - batch.first) * loss


cdef void train(Task* task, Member* me) noexcept nogil:
    """What each thread runs: batch after batch, until the interval ends."""
    cdef const Job* job = <Job*>task.context
    cdef Worker worker = worker_for(job.workers, me)
    cdef Member* team = &worker.me if worker.plan.cooperative else me
    cdef Py_ssize_t position = task.done, last_asked = position, rows
    cdef Batch batch = batch_at(job, position // job.batch_size)
    cdef Update how = job.update
    while True:
        prepare_step(job, &batch, &how)
        rows = min(worker.plan.unit_rows, batch.end - position)
        if worker.plan.fused_update:
            train_on_chunk(job, &worker, &batch, position, rows, &how, 0)
        else:
            accumulate(job, &worker, team, &batch, position, rows, &how)
        position += rows
        if should_return(task, team, position, &last_asked):
            return
        begin_stage(team, True)
        if position == batch.end:
            batch = batch_at(job, batch.number + 1)


cdef void accumulate(
    const Job* job, Worker* worker, Member* team, const Batch* batch, Py_ssize_t first,
    Py_ssize_t rows, const Update* how,
) noexcept nogil:
    """Add some rows of a batch to its shards' gradients, and step if they were its last."""
    cdef const PlanView* plan = worker.plan
    cdef Py_ssize_t shards = min(plan.shards, ceil_div(batch.end - batch.first, LEAST_SHARD_ROWS))
    cdef Py_ssize_t shard, low = 0, high = 1
    if not plan.cooperative:
        low, high = first_own(team, shards), end_of_own(team, shards)
    for shard in range(low, high):
        accumulate_shard(
            job, worker, batch, first + rows * shard // shards,
            first + rows * (shard + 1) // shards, shard, first == batch.first,
        )
    if first + rows == batch.end:
        update_from_stored(worker.net, team, job.shard_gradients, shards, how)


cdef void accumulate_shard(
    const Job* job, Worker* worker, const Batch* batch, Py_ssize_t first, Py_ssize_t end,
    Py_ssize_t shard, bint overwrite,
) noexcept nogil:
    cdef char* gradient = element(worker.net.kernels, job.shard_gradients, shard * worker.net.size)
    cdef Py_ssize_t rows
    cdef Update how
    while first < end:
        how, rows = summing_into(gradient, 1, overwrite), min(worker.plan.chunk_rows, end - first)
        train_on_chunk(job, worker, batch, first, rows, &how, shard)
        first, overwrite = first + rows, False


cdef inline Batch batch_at(const Job* job, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t first = number * job.batch_size
    cdef Py_ssize_t end = min(first + job.batch_size, job.indices.end)
    cdef double weight = (end - first) * job.mean_weight
    if job.batch_weights:
        weight = job.batch_weights[number]
    return Batch(number, first, end, 1 if not job.averaged else 1 / weight if weight else 0)


cdef inline double bias_correction(double beta, Py_ssize_t steps) noexcept nogil:
    """1 - beta ** steps. A power below e ** -40 would round away, so it is not computed."""
    return 1 if steps * (1 - beta) > 40 else 1 - pow(beta, steps)


cdef inline void prepare_step(const Job* job, const Batch* batch, Update* how) noexcept nogil:
    cdef Py_ssize_t steps = job.steps_before + batch.number + 1
    how.step.rate = job.rates[batch.number]
    how.step.decay = how.step.rate * job.weight_decay
    how.step.l2 = job.l2 * batch.scale
    how.squares_scale = how.step.l2 / 2 * (batch.end - batch.first)
    if how.step.kind == ADAM:
        how.step.rate *= sqrt(bias_correction(how.step.beta_2, steps))
        how.step.rate /= bias_correction(how.step.beta_1, steps)


cdef inline double total(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double sums[4]
    cdef Py_ssize_t i, lane
    sums[:] = [0, 0, 0, 0]
    for i in range(0, n - 3, 4):
        for lane in range(4):
            sums[lane] += values[i + lane]
    for i in range(n - n % 4, n):
        sums[0] += values[i]
    return sums[0] + sums[1] + sums[2] + sums[3]


cdef cnp.ndarray doubles(values, Py_ssize_t n):
    """One value, or n of them, as n contiguous doubles."""
    cdef cnp.npy_intp length = n
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &length, cnp.NPY_DOUBLE, 0)
    cdef Py_ssize_t i
    cdef double value
    if type(values) is float:  # NumPy's way costs as much as a small step
        value = values
        for i in range(n):
            (<double*>array.data)[i] = value
    else:
        array[:] = values
    return array


cdef class Trainer:
    """Trains a network on some examples, `batch_size` rows per step.

    A step descends (loss_scale * Σ weight * loss + l2 / 2 * Σ W²) / n. Here n is the batch's rows
    times the mean weight of all rows; its own Σ weight if `per_batch_weights`; 1 unless `averaged`.
    `optimizer` is sgd, momentum (which is `beta_1`) or adam, whose moments are those of `state`.
    Given a buffer as `destination`, sgd moves that and not the parameters, and store puts the
    gradient there. `layer_scales` multiply each layer's rate, and `dropout` has a rate per hidden
    layer. If `lazy`, the first layer moves only the weights of a batch's non-zero inputs. With
    `bfloat16`, products take their operands in that type wherever it is faster.
    """

    cdef Job job
    cdef Network network
    cdef Inputs inputs
    cdef Targets targets
    cdef TrainerState state
    cdef readonly Plan plan  # None until the first run
    cdef Workspace workspace
    cdef cnp.ndarray destination, shard_gradients, squares, layer_scales, dropout_rates
    cdef Py_ssize_t n_moments
    cdef bint per_batch_weights, lazy, bfloat16

    def __cinit__(
        self, Network network not None, Inputs inputs not None, Targets targets not None,
        Py_ssize_t batch_size, optimizer, *, TrainerState state=None, double beta_1=0,
        double beta_2=0, double epsilon=0, bint nesterov=False, double l2=0, double weight_decay=0,
        double loss_scale=1, bint averaged=True, layer_scales=None, dropout=None, destination=None,
        bint per_batch_weights=False, bint lazy=False, bint bfloat16=False,
    ):
        cdef Job* job = &self.job
        if targets.rows != inputs.rows:
            raise ValueError(f"X has {inputs.rows} rows, but y has {targets.rows}")
        outputs = network.sizes[network.view.depth]
        if targets.view.width != outputs or targets.dtype != network.dtype:
            raise ValueError("the targets were read for a network of another width or dtype")
        if batch_size < 1 or inputs.rows < 1:
            raise ValueError("a batch needs at least one row")
        self.network, self.inputs, self.targets = network, inputs, targets
        self.state = TrainerState() if state is None else state
        self.destination = network.parameters if destination is None else destination
        self.n_moments = moments_of(OPTIMIZERS[optimizer])
        self.per_batch_weights, self.lazy = per_batch_weights, lazy
        self.bfloat16 = bfloat16 and network.view.kernels.element_bytes == sizeof(float)
        job.inputs, job.targets, job.batch_size = <void*>inputs, &targets.view, batch_size
        job.mean_weight = 1 if targets.weights is None else targets.weights.mean()
        job.l2, job.weight_decay = l2, weight_decay
        job.loss_scale, job.averaged = loss_scale, averaged
        job.update.destination = network.address_of(self.destination)
        job.update.step.kind, job.update.step.nesterov = OPTIMIZERS[optimizer], nesterov
        job.update.step.beta_1, job.update.step.beta_2 = beta_1, beta_2
        job.update.step.epsilon = epsilon
        job.update.step.l2, job.update.step.decay = l2, weight_decay
        if l2:
            self.squares = np.empty(network.view.size // network.view.kernels.lanes)
            job.update.squares = <double*>self.squares.data
        if layer_scales is not None:
            self.layer_scales = doubles(layer_scales, network.view.depth)
            job.update.layer_scales = <double*>self.layer_scales.data
        if dropout is not None and np.any(dropout):
            self.dropout_rates = doubles(dropout, network.view.depth - 1)
            job.dropout.rates = <double*>self.dropout_rates.data

    cdef int prepare(self, Py_ssize_t rows) except -1:
        """Plan and allocate, for calls of about as many rows as the first."""
        cdef Job* job = &self.job
        plan = plan_training(
            self.network, self.inputs, rows, job.batch_size, &job.update.step, self.lazy,
            self.bfloat16,
        )
        if not plan.view.fused_update:
            size = plan.view.shards * self.destination.nbytes
            self.shard_gradients = aligned_bytes(size, 0, False)
            job.shard_gradients = self.shard_gradients.data
        self.workspace = Workspace.__new__(Workspace, plan, job.dropout.rates != NULL)
        self.plan, job.workers = plan, self.workspace.workers
        return 0

    def run(self, cnp.ndarray order, rates):
        """Step through the rows that `order` names, or all in turn, at one rate or one per step.

        Returns the loss and the L2 penalty, each averaged over the batches by their sizes. After
        Ctrl-C the network has taken a whole number of steps.
        """
        cdef Job* job = &self.job
        job.indices = self.inputs.indices(order)
        cdef Py_ssize_t rows = job.indices.end, steps = ceil_div(rows, job.batch_size)
        if rows == 0:
            return 0.0, 0.0
        if self.plan is None:
            self.prepare(rows)
        cdef const PlanView* plan = &self.plan.view
        cdef cnp.ndarray step_rates = doubles(rates, steps)
        cdef cnp.ndarray losses = doubles(0.0, plan.shards * LOSS_STRIDE)
        cdef cnp.ndarray batch_weights = self.batch_weights(order)
        moments = self.state.moments[:]  # kept alive for the call, whatever becomes of the state
        for number in range(self.n_moments):
            job.update.moments[number] = self.network.address_of(moments[number])
        job.rates, job.shard_losses = <double*>step_rates.data, <double*>losses.data
        job.batch_weights = NULL if batch_weights is None else <double*>batch_weights.data
        job.steps_before = self.state.steps
        if job.dropout.rates:
            job.dropout.key = self.state.random.next_key()
        if self.inputs.is_random:
            self.inputs.key = self.state.random.next_key()
        if job.l2:
            self.squares.fill(0)

        cdef Task task
        task.work, task.context, task.done, task.total = train, job, 0, rows
        task.unit, task.row_cycles = plan.unit_rows, plan.row_cycles
        tuner = self.network.threads.tuner("train", job.batch_size * plan.row_cycles, plan.threads)
        try:
            run(&task, plan.threads, tuner)
        finally:
            self.state.steps += steps if task.done == rows else task.done // job.batch_size
        penalty = total(job.update.squares, self.squares.shape[0]) if job.l2 else 0.0
        return total(job.shard_losses, losses.shape[0]) / rows, penalty / rows

    cdef cnp.ndarray batch_weights(self, cnp.ndarray order):
        weights = self.targets.weights
        if weights is None or not self.per_batch_weights:
            return None
        in_order = weights if order is None else weights[order]
        return np.add.reduceat(in_order, np.arange(0, len(in_order), self.job.batch_size))
