"""Runs any number of rows forward, a chunk at a time, refusing those that are not finite."""

cimport numpy as cnp

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport InputView, Matrix, RowIndices, element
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


cdef struct Job:
    const Worker* workers
    const InputView* inputs
    bint check    # for rows that are not finite
    int function  # that follows the last layer
    Matrix out


cdef void predict_chunk(
    Task* task, Worker* worker, Py_ssize_t start, Py_ssize_t likely_next
) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef Py_ssize_t rows = min(task.unit, task.total - start)
    cdef RowIndices indices = RowIndices(NULL, start, task.total)
    cdef Matrix out = job.out
    if not gather(worker, job.inputs, &indices, rows, likely_next, job.check):
        counter_write(&task.failed, True)
    forward(worker, rows, Dropout(NULL, 0))
    begin_stage(&worker.me, True)
    out.data = element(worker.net.kernels, out.data, start * out.stride)
    worker.net.kernels.apply(
        job.function, worker.layers[worker.plan.depth - 1].outputs, out, out.stride,
        first_own(&worker.me, rows), end_of_own(&worker.me, rows),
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


def predict(Network network not None, Inputs inputs not None, function="identity", depth=None):
    """`function` of what the first `depth` layers give, or all of them, for each row."""
    cdef int layers = network.view.depth if depth is None else depth
    if not 0 < layers <= network.view.depth:
        raise ValueError(f"the network has {network.view.depth} layers, not {layers}")
    cdef Py_ssize_t rows = inputs.rows, width = network.view.layers[layers - 1].fan_out
    cdef cnp.ndarray out = np.empty((rows, width), network.dtype)
    if rows == 0:
        return out
    cdef Plan plan = plan_prediction(network, inputs, rows, layers)
    cdef Workspace workspace = Workspace.__new__(Workspace, plan, False)
    cdef Job job = Job(
        workspace.workers, &inputs.view, not inputs.always_finite, FUNCTIONS[function],
        Matrix(out.data, width),
    )
    cdef int team_size = plan.view.threads
    cdef Task task
    task.work = predict_together if plan.view.cooperative else predict_apart
    task.context, task.done, task.total = &job, 0, rows
    task.unit, task.row_cycles = plan.view.chunk_rows, plan.view.row_cycles
    run(&task, team_size, network.threads.tuner("predict", rows * task.row_cycles, team_size))
    if counter_read(&task.failed):
        check_finite(inputs, network.threads)
        raise ValueError("the input changed while it was being read")
    return out
