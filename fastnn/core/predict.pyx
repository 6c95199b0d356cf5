"""Runs any number of rows forward, a chunk at a time, refusing inputs and outputs that are not
finite."""

cimport numpy as cnp

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport IDENTITY, InputView, Kernels, Matrix, RowIndices, element
from fastnn.core.network cimport Network
from fastnn.core.passes.forward cimport Dropout, forward
from fastnn.core.passes.gather cimport gather
from fastnn.core.planning.plan cimport Plan, plan_prediction
from fastnn.core.planning.workspace cimport Worker, Workspace, worker_for
from fastnn.core.runtime.partition cimport end_of_own, first_own
from fastnn.core.runtime.team cimport (
    Member, Task, begin_stage, counter_read, counter_write, run, take_unit, time_is_up
)

import numpy as np

from fastnn.core.finite import check_finite
from fastnn.core.kernels import FUNCTIONS

cnp.import_array()


class NonFiniteOutputs(ValueError):
    """A network gave NaN or infinity for a row of finite inputs."""


cdef struct Job:
    const Worker* workers
    const InputView* inputs
    bint check_inputs
    int function       # that follows the last layer run
    int first_kept     # the outputs of the layers from this one on are kept
    Matrix* outs       # per layer kept; row 0 is for the input's row `first`
    Py_ssize_t first


cdef void predict_chunk(
    Task* task, Worker* worker, Py_ssize_t start, Py_ssize_t likely_next
) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef Py_ssize_t rows = min(task.unit, task.total - start)
    cdef RowIndices indices = RowIndices(NULL, start, task.total)
    cdef bint finite = gather(worker, job.inputs, &indices, rows, likely_next, job.check_inputs)
    forward(worker, rows, Dropout(NULL, 0))
    begin_stage(&worker.me, True)
    for number in range(job.first_kept, worker.plan.depth):
        finite &= copy_out(job, worker, number, start, rows)
    if not finite:
        counter_write(&task.failed, True)


cdef bint copy_out(
    const Job* job, const Worker* worker, int number, Py_ssize_t start, Py_ssize_t rows
) noexcept nogil:
    """Write this thread's rows of one layer's outputs. Returns whether they are finite."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    cdef Matrix out = job.outs[number - job.first_kept]
    out.data = element(kernels, out.data, (start - job.first) * out.stride)
    kernels.apply(job.function, worker.layers[number].outputs, out, out.stride, first, end)
    written = Matrix(element(kernels, out.data, first * out.stride), 0)
    return kernels.all_finite(written, (end - first) * out.stride, 0, 1)


cdef void predict_together(Task* task, Member* me) noexcept nogil:
    cdef Worker worker = worker_for((<Job*>task.context).workers, me)
    cdef Py_ssize_t start = task.done
    while True:
        predict_chunk(task, &worker, start, start + task.unit)
        start = min(start + task.unit, task.total)
        if time_is_up(task, &worker.me, start):
            return


cdef void predict_apart(Task* task, Member* me) noexcept nogil:
    cdef Worker worker = worker_for((<Job*>task.context).workers, me)
    cdef Py_ssize_t start = take_unit(task, me)
    while start >= 0:
        predict_chunk(task, &worker, start, start + me.size * task.unit)
        start = take_unit(task, me)


cdef list run_rows(
    Network network, Inputs inputs, Py_ssize_t first, Py_ssize_t end, int first_kept, int depth,
    int function,
):
    """The outputs of the layers [first_kept, depth), for the rows [first, end)."""
    cdef Py_ssize_t rows = end - first
    widths = network.sizes[1 + first_kept:1 + depth]
    cdef list outs = [np.empty((rows, width), network.dtype) for width in widths]
    if rows == 0 or not outs:
        return outs
    cdef cnp.ndarray matrices = np.empty(len(outs) * sizeof(Matrix), np.uint8), out
    for number, out in enumerate(outs):
        (<Matrix*>matrices.data)[<int>number] = Matrix(out.data, out.shape[1])
    cdef Plan plan = plan_prediction(network, inputs, rows, depth)
    cdef Workspace workspace = Workspace.__new__(Workspace, plan, False)
    cdef Job job = Job(
        workspace.workers, &inputs.view, not inputs.always_finite, function, first_kept,
        <Matrix*>matrices.data, first,
    )
    cdef int team_size = plan.view.threads
    cdef Task task
    task.work = predict_together if plan.view.cooperative else predict_apart
    task.context, task.done, task.total = &job, first, end
    task.unit, task.row_cycles = plan.view.chunk_rows, plan.view.row_cycles
    run(&task, team_size, network.threads.tuner("predict", rows * task.row_cycles, team_size))
    if counter_read(&task.failed):
        check_finite(inputs, network.threads)
        cause = "an input is too large" if network.is_finite() else "so is one of its weights"
        raise NonFiniteOutputs(f"the model's outputs are NaN or infinite: {cause}")
    return outs


def predict(
    Network network not None, Inputs inputs not None, function="identity", Py_ssize_t first=0,
    end=None,
):
    """`function` of the logits, for the rows from `first` up to `end`, or to the last."""
    cdef int depth = network.view.depth
    end = inputs.rows if end is None else min(end, inputs.rows)
    if not 0 <= first <= end:
        raise ValueError(f"the inputs have no row {first}")
    return run_rows(network, inputs, first, end, depth - 1, depth, FUNCTIONS[function])[0]


def hidden_outputs(Network network not None, Inputs inputs not None):
    """The outputs of every hidden layer."""
    return run_rows(network, inputs, 0, inputs.rows, 0, network.view.depth - 1, IDENTITY)
