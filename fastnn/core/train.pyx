"""Many training steps per call: gather, forward, loss, backward and update, without Python."""

cimport numpy as cnp
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fastnn.core.backward cimport backward, compare
from fastnn.core.examples cimport Answers, Inputs
from fastnn.core.forward cimport Dropout, forward
from fastnn.core.gather cimport gather
from fastnn.core.kernels cimport (
    ADAM, MOMENTUM, SGD, STORE, Picks, Source, Targets, ceil_div, random_at, random_skip
)
from fastnn.core.layout cimport Layout
from fastnn.core.network cimport Network, aligned_bytes, element
from fastnn.core.plan cimport plan_training
from fastnn.core.team cimport Member, Task, begin_stage, end_of_own, first_own, run, time_is_up
from fastnn.core.update cimport Step, summing_into, update, update_from_parts
from fastnn.core.workspace cimport Worker, Workspace, worker_for

import numpy as np

cnp.import_array()

RULES = {"store": STORE, "sgd": SGD, "momentum": MOMENTUM, "adam": ADAM}

# Reading the clock costs a tenth of the smallest steps, so those are run in groups.
cdef double CYCLES_BETWEEN_CLOCKS = 20_000


cdef struct Job:
    const Worker* workers
    const Source* source
    const Targets* targets
    Picks picks
    Py_ssize_t batch
    Step step                    # but for what changes from step to step
    const double* rates          # per step
    const double* batch_weights  # per step; NULL if every row counts as `mean_weight`
    double mean_weight, l2, weight_decay, loss_scale
    bint averaged
    Py_ssize_t steps_before
    Dropout dropout
    char* parts
    double* part_losses          # a cache line apart


cdef enum:
    LOSS_STRIDE = 8
    LAST_BATCH_PART = 48  # rows: an epoch's short last batch may fill fewer parts


cdef struct Batch:
    Py_ssize_t number, first, end
    double scale  # on each row's loss


cdef inline Batch batch_at(const Job* job, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t first = number * job.batch, end = min(first + job.batch, job.picks.end)
    cdef double weight = (end - first) * job.mean_weight
    if job.batch_weights:
        weight = job.batch_weights[number]
    return Batch(number, first, end, 1 if not job.averaged else 1 / weight if weight else 0)


cdef inline double bias_correction(double beta, Py_ssize_t steps) noexcept nogil:
    return 1 if steps * (1 - beta) > 40 else 1 - pow(beta, steps)


cdef inline void prepare_step(const Job* job, const Batch* batch, Step* step) noexcept nogil:
    cdef Py_ssize_t steps = job.steps_before + batch.number + 1
    step.rule.rate = job.rates[batch.number]
    step.rule.decay = step.rule.rate * job.weight_decay
    step.rule.l2 = job.l2 * batch.scale
    step.squares_scale = step.rule.l2 / 2 * (batch.end - batch.first)
    if step.rule.kind == ADAM:
        step.rule.rate *= sqrt(bias_correction(step.rule.beta_2, steps))
        step.rule.rate /= bias_correction(step.rule.beta_1, steps)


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


cdef void learn_from(
    const Job* job, Worker* worker, const Batch* batch, Py_ssize_t first, Py_ssize_t rows,
    const Step* step, Py_ssize_t part,
) noexcept nogil:
    """Run one chunk of a batch, and hand its gradient to `step`."""
    cdef Picks picks = Picks(job.picks.order, first, job.picks.end)
    cdef Dropout dropout = Dropout(job.dropout.shares, random_at(job.dropout.key, first))
    gather(worker, job.source, &picks, rows, first + rows, False)
    forward(worker, rows, dropout)
    compare(worker, job.targets, &picks, rows, batch.scale * job.loss_scale)
    backward(worker, rows, dropout)
    update(worker, rows, step)
    if worker.me.rank == 0:
        loss = total(worker.losses, rows)
        job.part_losses[part * LOSS_STRIDE] += (batch.end - batch.first) * loss


cdef void sum_part(
    const Job* job, Worker* worker, const Batch* batch, Py_ssize_t first, Py_ssize_t end,
    Py_ssize_t part, bint fresh,
) noexcept nogil:
    cdef char* gradient = element(worker.net, job.parts, part * worker.net.size)
    cdef Py_ssize_t rows
    cdef Step step
    while first < end:
        step, rows = summing_into(gradient, 1, fresh), min(worker.plan.chunk_rows, end - first)
        learn_from(job, worker, batch, first, rows, &step, part)
        first, fresh = first + rows, False


cdef void run_pass(
    const Job* job, Worker* worker, Member* team, const Batch* batch, Py_ssize_t first,
    Py_ssize_t rows, const Step* step,
) noexcept nogil:
    """Add some rows of a batch to its partial gradients, and step if they were its last."""
    cdef const Layout* plan = worker.plan
    cdef Py_ssize_t parts = min(plan.parts, ceil_div(batch.end - batch.first, LAST_BATCH_PART))
    cdef Py_ssize_t part, low = 0, high = 1
    if not plan.shared:
        low, high = first_own(team, parts), end_of_own(team, parts)
    for part in range(low, high):
        sum_part(
            job, worker, batch, first + rows * part // parts, first + rows * (part + 1) // parts,
            part, first == batch.first,
        )
    if first + rows == batch.end:
        update_from_parts(worker.net, team, job.parts, parts, step)


cdef void train(Task* task, Member* me) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef Worker worker = worker_for(job.workers, me)
    cdef Member* team = &worker.me if worker.plan.shared else me
    cdef Py_ssize_t position = task.done, looked = position, rows
    cdef Batch batch = batch_at(job, position // job.batch)
    cdef Step step = job.step
    while True:
        prepare_step(job, &batch, &step)
        rows = min(worker.plan.pass_rows, batch.end - position)
        if worker.plan.direct:
            learn_from(job, &worker, &batch, position, rows, &step, 0)
        else:
            run_pass(job, &worker, team, &batch, position, rows, &step)
        position += rows
        if position == task.total or (position - looked) * task.row_cycles > CYCLES_BETWEEN_CLOCKS:
            looked = position
            if time_is_up(task, team, position):
                return
        begin_stage(team, True)
        if position == batch.end:
            batch = batch_at(job, batch.number + 1)


cdef cnp.ndarray doubles(values, Py_ssize_t n):
    """One value, or n of them, as n contiguous doubles."""
    array = np.empty(n)
    array[:] = values
    return array


cdef class Trainer:
    """Trains a network on some examples, `batch_size` rows per step.

    A step descends (loss_scale * Σ weight * loss + l2 / 2 * Σ W²) / n. Here n is the batch's rows
    times the mean weight of all rows; its own Σ weight if `per_batch_weights`; 1 unless `averaged`.
    `rule` is sgd, momentum (which is `beta_1`) or adam, whose moments are the network's. Given a
    buffer as `target`, sgd moves that instead, and store puts the gradient there.
    `layer_scales` multiply each layer's rate, and `dropout` has a share per hidden layer.
    """

    cdef Job job
    cdef Network network
    cdef Inputs inputs
    cdef Answers answers
    cdef Workspace workspace
    cdef cnp.ndarray target, parts, squares, layer_scales, dropout_shares
    cdef Py_ssize_t n_moments
    cdef bint per_batch_weights

    def __cinit__(
        self, Inputs inputs not None, Answers answers not None, Py_ssize_t batch_size, rule, *,
        double beta_1=0, double beta_2=0, double epsilon=0, bint nesterov=False, double l2=0,
        double weight_decay=0, double loss_scale=1, bint averaged=True, layer_scales=None,
        dropout=None, target=None, bint per_batch_weights=False,
    ):
        cdef Network network = inputs.network
        cdef Job* job = &self.job
        if answers.network is not network or answers.rows != inputs.rows:
            raise ValueError(f"X has {inputs.rows} rows, but y has {answers.rows}")
        if batch_size < 1 or inputs.rows < 1:
            raise ValueError("a batch needs at least one row")
        self.network, self.inputs, self.answers = network, inputs, answers
        self.target = network.parameters if target is None else target
        self.n_moments = {"momentum": 1, "adam": 2}.get(rule, 0)
        job.source, job.targets, job.batch = &inputs.source, &answers.targets, batch_size
        self.per_batch_weights, weights = per_batch_weights, answers.arrays[1]
        job.mean_weight = 1 if weights is None else weights.mean()
        job.l2, job.weight_decay = l2, weight_decay
        job.loss_scale, job.averaged = loss_scale, averaged
        job.step.target = network.address_of(self.target)
        job.step.rule.kind, job.step.rule.nesterov = RULES[rule], nesterov
        job.step.rule.beta_1, job.step.rule.beta_2 = beta_1, beta_2
        job.step.rule.epsilon, job.step.rule.l2, job.step.rule.decay = epsilon, l2, weight_decay
        if l2:
            self.squares = np.empty(network.net.size // network.net.kernels.lanes)
            job.step.squares = <double*>self.squares.data
        if layer_scales is not None:
            self.layer_scales = doubles(layer_scales, network.net.depth)
            job.step.layer_scales = <double*>self.layer_scales.data
        if dropout is not None and np.any(dropout):
            self.dropout_shares = doubles(dropout, network.net.depth - 1)
            job.dropout.shares = <double*>self.dropout_shares.data

    cdef int prepare(self, Py_ssize_t rows) except -1:
        """Plan and allocate, for calls of about as many rows as the first."""
        plan = plan_training(self.inputs, rows, self.job.batch, &self.job.step.rule)
        self.workspace = Workspace.__new__(Workspace, plan, self.job.dropout.shares != NULL)
        self.job.workers = self.workspace.workers
        if not plan.layout.direct:
            self.parts = aligned_bytes(plan.layout.parts * self.target.nbytes, 0, False)
            self.job.parts = self.parts.data
        return 0

    def run(self, cnp.ndarray order, rates):
        """Step through the rows that `order` names, or all in turn, at one rate or one per step.

        Returns the loss and the L2 penalty, each averaged over the batches by their sizes. After
        Ctrl-C the network has taken a whole number of steps.
        """
        cdef Job* job = &self.job
        cdef Network network = self.network
        job.picks = self.inputs.picks(order)
        cdef Py_ssize_t rows = job.picks.end, steps = ceil_div(rows, job.batch)
        if rows == 0:
            return 0.0, 0.0
        if self.workspace is None:
            self.prepare(rows)
        cdef const Layout* plan = &self.workspace.plan.layout
        cdef cnp.ndarray step_rates = doubles(rates, steps)
        cdef cnp.ndarray losses = np.zeros(plan.parts * LOSS_STRIDE)
        cdef cnp.ndarray batch_weights = self.batch_weights(order)
        moments = network.moments[:]
        for number in range(self.n_moments):
            job.step.moments[number] = network.address_of(moments[number])
        job.rates, job.part_losses = <double*>step_rates.data, <double*>losses.data
        job.batch_weights = NULL if batch_weights is None else <double*>batch_weights.data
        job.steps_before = network.steps
        if job.dropout.shares:
            job.dropout.key = draw(network, 1)
        if job.l2:
            self.squares.fill(0)

        cdef Task task
        task.work, task.context, task.done, task.total = train, job, 0, rows
        task.unit, task.row_cycles = plan.pass_rows, plan.row_cycles
        try:
            run(&task, plan.threads, network.pace_for(True, job.batch * plan.row_cycles))
        finally:
            if self.target is network.parameters:
                network.steps += steps if task.done == rows else task.done // job.batch
        penalty = total(job.step.squares, self.squares.shape[0]) if job.l2 else 0.0
        return total(job.part_losses, losses.shape[0]) / rows, penalty / rows

    cdef cnp.ndarray batch_weights(self, cnp.ndarray order):
        weights = self.answers.arrays[1]
        if weights is None or not self.per_batch_weights:
            return None
        weights = weights if order is None else weights[order]
        return np.add.reduceat(weights, np.arange(0, len(weights), self.job.batch))


cdef uint64_t draw(Network network, uint64_t numbers) noexcept:
    """A key to the network's next random numbers."""
    cdef uint64_t key = network.random_state
    network.random_state = random_skip(key, numbers)
    return random_at(key, 0)


def shuffled(Network network not None, Py_ssize_t rows):
    """range(rows) in a random order: four times as fast as NumPy, and the same in every release."""
    cdef cnp.ndarray order = np.zeros(rows, np.int64)
    cdef int64_t* slots = <int64_t*>order.data
    cdef uint64_t key = draw(network, 1), bits, i, other
    with nogil:
        for i in range(<uint64_t>rows):
            bits = random_at(key, i)
            if i >> 32:
                other = bits % (i + 1)
            else:  # the top 64 bits of bits * (i + 1), which spares a division
                other = ((bits >> 32) * (i + 1) + (<uint32_t>bits * (i + 1) >> 32)) >> 32
            slots[i] = slots[other]
            slots[other] = i
    return order
