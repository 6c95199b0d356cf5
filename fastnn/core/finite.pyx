"""Finds the first row of some inputs that holds NaN or infinity, once converted and scaled."""

cimport numpy as cnp
from libc.math cimport isfinite

from fastnn.core.inputs cimport Inputs, SparseRow
from fastnn.core.kernels cimport InputView, Kernels, RowIndices, ceil_div, element, padded
from fastnn.core.runtime.team cimport (
    BARRIER_CYCLES, Member, Task, Threads, counter_read, counter_write, run, take_unit
)

import numpy as np

cnp.import_array()

cdef enum:
    UNIT_CYCLES = 100_000


cdef struct Job:
    const Kernels* kernels
    const InputView* inputs
    char* spare_rows  # one for each thread
    Py_ssize_t stride


cdef void check_units(Task* task, Member* me) noexcept nogil:
    cdef const Job* job = <Job*>task.context
    cdef char* spare_row = element(job.kernels, job.spare_rows, me.rank * job.stride)
    cdef Py_ssize_t first = take_unit(task, me)
    while first >= 0:
        end = min(first + task.unit, task.total)
        if not job.kernels.all_inputs_finite(job.inputs, first, end, spare_row):
            counter_write(&task.failed, True)
        first = take_unit(task, me)


cdef bint are_finite(Inputs inputs, Threads threads, Py_ssize_t first, Py_ssize_t end) except -1:
    cdef Task task
    task.row_cycles = 4 + 6.0 * ceil_div(inputs.longest_row, inputs.kernels.lanes)
    cdef double cycles = (end - first) * task.row_cycles
    cdef int team_size = 1 if threads is None else threads.choose(cycles, cycles / BARRIER_CYCLES)
    cdef Py_ssize_t stride = padded(inputs.kernels, inputs.view.width)
    cdef cnp.ndarray spare_rows = np.empty(team_size * stride, inputs.reader.dtype)
    cdef Job job = Job(inputs.kernels, &inputs.view, spare_rows.data, stride)
    task.work, task.context, task.done, task.total = check_units, &job, first, end
    task.unit = min(1 + <Py_ssize_t>(UNIT_CYCLES / task.row_cycles), ceil_div(end, team_size))
    run(&task, team_size, None if threads is None else threads.tuner("check", cycles, team_size))
    return not counter_read(&task.failed)


def check_finite(Inputs inputs not None, Threads threads=None):
    """Raise, naming the first such row and its column, if there is one."""
    cdef Py_ssize_t first = 0, end = inputs.rows, middle
    if inputs.always_finite or are_finite(inputs, threads, first, end):
        return
    while end - first > 1:
        middle = (first + end) // 2
        if are_finite(inputs, threads, first, middle):
            first = middle
        else:
            end = middle
    raise ValueError(
        f"row {first} of the input holds NaN, infinity or a value too large for "
        f"{inputs.reader.dtype}, in the column {column_at_fault(inputs, first)!r}"
    )


cdef column_at_fault(Inputs inputs, Py_ssize_t number):
    """The name, or else the number, of a row's first column that is not finite."""
    cdef SparseRow row = SparseRow.__new__(SparseRow, inputs)
    cdef const void* values = row.nonzeros.value
    cdef bint single = inputs.kernels.element_bytes == sizeof(float)
    cdef Py_ssize_t k
    row.read(RowIndices(NULL, number, inputs.rows))
    for k in range(1, row.count):
        if not isfinite((<const float*>values)[k] if single else (<const double*>values)[k]):
            column = row.nonzeros.index[k] - 1
            return column if inputs.column_names is None else inputs.column_names[column]
