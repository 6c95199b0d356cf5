"""Runs any number of rows forward, a chunk at a time, refusing those that are not finite."""

cimport numpy as cnp

from fastnn.core.examples cimport Inputs
from fastnn.core.forward cimport Dropout, forward
from fastnn.core.gather cimport gather
from fastnn.core.kernels cimport IDENTITY, Matrix, Picks, Source
from fastnn.core.network cimport Network, element
from fastnn.core.plan cimport Plan, plan_prediction
from fastnn.core.team cimport (
    Member, Task, begin_stage, counter_read, counter_write, end_of_own, first_own, run, take_unit,
    time_is_up,
)
from fastnn.core.workspace cimport Worker, Workspace, worker_for

import numpy as np

from fastnn.core.kernels import FUNCTIONS

cnp.import_array()


cdef struct Job:
    const Worker* workers
    const Source* source
    Picks picks
    bint check
    int function
    Matrix out


cdef void predict_chunk(
    Task* task, Worker* worker, Py_ssize_t start, Py_ssize_t likely_next
) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef Py_ssize_t rows = min(task.unit, task.total - start)
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    cdef Picks picks = Picks(job.picks.order, start, job.picks.end)
    cdef Matrix out = job.out
    if not gather(worker, job.source, &picks, rows, likely_next, job.check):
        counter_write(&task.failed, True)
    if worker.plan.depth:
        forward(worker, rows, Dropout(NULL, 0))
        begin_stage(&worker.me, True)
        out.data = element(worker.net, out.data, start * out.stride)
        worker.net.kernels.apply(
            job.function, worker.buffers[worker.plan.depth - 1].outputs, out, out.stride, first, end
        )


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


cdef bint run_rows(Inputs inputs, Picks picks, int depth, int function, Matrix out) except -1:
    """Returns whether all the rows were finite."""
    cdef Py_ssize_t rows = picks.end - picks.first
    if rows == 0:
        return True
    cdef Plan plan = plan_prediction(inputs, rows, depth)
    cdef Workspace workspace = Workspace.__new__(Workspace, plan, False)
    cdef Job job = Job(
        workspace.workers, &inputs.source, picks, not inputs.always_finite, function, out
    )
    cdef Task task
    task.work = predict_together if plan.layout.shared else predict_apart
    task.context, task.done, task.total = &job, picks.first, picks.end
    task.unit, task.row_cycles = plan.layout.chunk_rows, plan.layout.row_cycles
    run(&task, plan.layout.threads, inputs.network.pace_for(False, rows * task.row_cycles))
    return not counter_read(&task.failed)


def check_finite(Inputs inputs not None, cnp.ndarray order=None):
    """Raise, naming the first such row, if one is not finite once scaled and converted."""
    cdef Picks picks = inputs.picks(order), half
    cdef Matrix nowhere = Matrix(NULL, 0)
    if inputs.always_finite or run_rows(inputs, picks, 0, IDENTITY, nowhere):
        return
    while picks.end - picks.first > 1:
        half = Picks(picks.order, picks.first, (picks.first + picks.end) // 2)
        if run_rows(inputs, half, 0, IDENTITY, nowhere):
            picks.first = half.end
        else:
            picks.end = half.end
    row = picks.order[picks.first] if picks.order else picks.first
    raise ValueError(
        f"row {row} of the input holds NaN, infinity or a value too large for "
        f"{inputs.network.dtype}"
    )


def predict(Inputs inputs not None, function="identity", depth=None):
    """`function` of what the first `depth` layers give, or all of them, for each row."""
    cdef Network network = inputs.network
    cdef int layers = network.net.depth if depth is None else depth
    if not 0 < layers <= network.net.depth:
        raise ValueError(f"the network has {network.net.depth} layers, not {layers}")
    cdef Py_ssize_t width = network.net.layers[layers - 1].fan_out
    cdef cnp.ndarray out = np.empty((inputs.rows, width), network.dtype)
    if not run_rows(
        inputs, inputs.picks(None), layers, FUNCTIONS[function], Matrix(out.data, width)
    ):
        check_finite(inputs)
        raise ValueError("the input changed while it was being read")
    return out
