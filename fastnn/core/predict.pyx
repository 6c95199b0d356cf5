"""Runs any number of rows through a network without changing it, a chunk at a time: forward for
its outputs, and back again for their gradients at the inputs. What is not finite is refused."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from fastnn.core.inputs cimport Inputs
from fastnn.core.kernels cimport IDENTITY, LINEAR, Kernels, Matrix, RowIndices, TargetView, element
from fastnn.core.network cimport Network, NetworkView
from fastnn.core.passes.backward cimport backward, loss_and_gradient
from fastnn.core.passes.forward cimport Dropout, forward
from fastnn.core.passes.gather cimport gather, read_finite_rows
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

cdef enum:
    # Threads that take chunks as they become free can lose only the wait for the last. In a longer
    # call that is less than the thread tuner's trials and mistakes would cost.
    TUNED_CYCLES = 20_000_000


class NonFiniteOutputs(ValueError):
    """A network gave NaN or infinity for a row of finite inputs."""


cdef struct Job:
    const Worker* workers
    void* inputs          # an `Inputs`
    bint check_inputs
    int function          # that follows the last layer run
    Py_ssize_t first      # the input's row for which the results have their row 0
    Matrix* results       # one per layer from `first_kept` on; or, with `to_inputs`, the gradients
    int first_kept
    const void* d_outputs  # with `to_inputs`; NULL for a whole Jacobian
    const int64_t* zeros   # for a Jacobian, one per row of a chunk


cdef void predict_chunk(
    Task* task, Worker* worker, Py_ssize_t start, Py_ssize_t likely_next
) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef Py_ssize_t rows = min(task.unit, task.total - start)
    cdef RowIndices indices = RowIndices(NULL, start, task.total)
    cdef bint finite = gather(
        worker, <Inputs>job.inputs, &indices, rows, likely_next, job.check_inputs
    )
    forward(worker, rows, Dropout(NULL, 0))
    finite &= read_finite_rows(worker, rows)
    if worker.plan.to_inputs:
        finite &= differentiate(job, worker, indices, rows)
    else:
        for number in range(job.first_kept, worker.plan.depth):
            finite &= copy_out(
                worker, job.function, worker.layers[number].outputs,
                job.results[number - job.first_kept], worker.net.layers[number].fan_out,
                start - job.first, rows,
            )
    if not finite:
        counter_write(&task.failed, True)


cdef bint differentiate(
    const Job* job, Worker* worker, RowIndices indices, Py_ssize_t rows
) noexcept nogil:
    """Carry `d_outputs` back to the inputs or, for a Jacobian, a 1 at each output in turn."""
    cdef const NetworkView* net = worker.net
    cdef Py_ssize_t width = net.layers[0].fan_in, first = indices.first - job.first
    cdef int32_t output = 0
    cdef Matrix result = job.results[0]
    cdef TargetView linear = TargetView(
        LINEAR, job.function, net.layers[net.depth - 1].fan_out, NULL, job.d_outputs, NULL, NULL, 0
    )
    cdef bint finite = True
    if job.d_outputs == NULL:  # every row is example 0, whose label is `output`
        linear.labels, indices = &output, RowIndices(job.zeros, 0, rows)
    while output < (1 if job.d_outputs else linear.width):
        loss_and_gradient(worker, &linear, &indices, rows, 1)
        backward(worker, rows, Dropout(NULL, 0))
        finite &= copy_out(worker, IDENTITY, worker.d_inputs, result, width, first, rows)
        result.data = element(net.kernels, result.data, width)
        output += 1
    return finite


cdef bint copy_out(
    Worker* worker, int function, Matrix values, Matrix result, Py_ssize_t width,
    Py_ssize_t result_row, Py_ssize_t rows,
) noexcept nogil:
    """Write `function` of this thread's rows of a chunk. Returns whether they are finite."""
    cdef const Kernels* kernels = worker.net.kernels
    cdef Py_ssize_t first = first_own(&worker.me, rows), end = end_of_own(&worker.me, rows)
    begin_stage(&worker.me, True)
    result.data = element(kernels, result.data, result_row * result.stride)
    kernels.apply(function, values, result, width, first, end)
    return kernels.all_finite(result, width, first, end)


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


cdef int run_job(Job* job, Plan plan, Inputs inputs, Py_ssize_t end) except -1:
    cdef Network network = plan.network
    cdef Workspace workspace = Workspace.__new__(Workspace, plan, False)
    cdef int team_size = plan.view.threads
    cdef Task task
    job.workers, job.inputs = workspace.workers, <void*>inputs
    job.check_inputs = not inputs.always_finite
    task.work = predict_together if plan.view.cooperative else predict_apart
    task.context, task.done, task.total = job, job.first, end
    task.unit, task.row_cycles = plan.view.chunk_rows, plan.view.row_cycles
    cdef double cycles = (end - job.first) * task.row_cycles
    cdef bint is_tuned = plan.view.cooperative or cycles < TUNED_CYCLES
    run(&task, team_size, network.threads.tuner("predict", cycles, team_size) if is_tuned else None)
    if counter_read(&task.failed):
        check_finite(inputs, network.threads)
        cause = "an input is too large" if network.is_finite() else "so is one of its weights"
        raise NonFiniteOutputs(f"the model's outputs are NaN or infinite: {cause}")
    return 0


cdef cnp.ndarray empty(Network network, Py_ssize_t rows, Py_ssize_t width):
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = rows, width
    return cnp.PyArray_EMPTY(2, shape, cnp.PyArray_TYPE(network.parameters), 0)


def predict(
    Network network not None, Inputs inputs not None, function="identity", Py_ssize_t first=0,
    end=None,
):
    """`function` of the logits, for the rows from `first` up to `end`, or to the last."""
    cdef int depth = network.view.depth
    cdef Py_ssize_t rows = (inputs.rows if end is None else min(end, inputs.rows)) - first
    if first < 0 or rows < 0:
        raise ValueError(f"the inputs have no row {first}")
    cdef cnp.ndarray outputs = empty(network, rows, network.view.layers[depth - 1].fan_out)
    cdef Matrix result = Matrix(outputs.data, outputs.shape[1])
    cdef Job job
    job.function, job.first = FUNCTIONS[function], first
    job.results, job.first_kept = &result, depth - 1
    if rows:
        run_job(&job, plan_prediction(network, inputs, rows, depth, 0), inputs, first + rows)
    return outputs


def hidden_outputs(Network network not None, Inputs inputs not None):
    """The outputs of every hidden layer."""
    cdef int number, depth = network.view.depth - 1
    cdef cnp.ndarray results = np.empty(depth * sizeof(Matrix), np.uint8), outputs
    cdef Job job
    job.function, job.first, job.results, job.first_kept = IDENTITY, 0, <Matrix*>results.data, 0
    layers = []
    for number in range(depth):
        outputs = empty(network, inputs.rows, network.view.layers[number].fan_out)
        job.results[number] = Matrix(outputs.data, outputs.shape[1])
        layers.append(outputs)
    if inputs.rows and depth:
        run_job(&job, plan_prediction(network, inputs, inputs.rows, depth, 0), inputs, inputs.rows)
    return layers


def input_gradients(
    Network network not None, Inputs inputs not None, function, cnp.ndarray d_outputs
):
    """The gradient at the scaled inputs, given that at `function` of the logits: (rows, inputs).

    If `d_outputs` is None, that of each output: (rows, outputs, inputs).
    """
    cdef const NetworkView* net = &network.view
    cdef Py_ssize_t rows = inputs.rows, width = net.layers[0].fan_in
    cdef Py_ssize_t n_outputs = net.layers[net.depth - 1].fan_out
    cdef Py_ssize_t passes = n_outputs if d_outputs is None else 1
    cdef cnp.ndarray gradients = empty(network, rows, passes * width), zeros
    cdef Matrix result = Matrix(gradients.data, passes * width)
    cdef Job job
    job.function, job.first, job.results, job.d_outputs = FUNCTIONS[function], 0, &result, NULL
    if d_outputs is not None:
        d_outputs = cnp.PyArray_FROM_OTF(
            d_outputs, cnp.PyArray_TYPE(gradients), cnp.NPY_ARRAY_IN_ARRAY
        )
        if d_outputs.ndim != 2 or d_outputs.shape[0] != rows or d_outputs.shape[1] != n_outputs:
            raise ValueError("d_outputs must have the shape of the outputs")
        job.d_outputs = d_outputs.data
    if rows:
        plan = plan_prediction(network, inputs, rows, net.depth, passes)
        if d_outputs is None:
            zeros = np.zeros(plan.view.chunk_rows, np.int64)
            job.zeros = <int64_t*>zeros.data
        run_job(&job, plan, inputs, rows)
    return gradients.reshape(rows, passes, width) if d_outputs is None else gradients
