"""Visits examples one after another on one thread, for models that are not made of layers."""

cimport numpy as cnp

from fastnn.core.examples cimport Inputs
from fastnn.core.kernels cimport list_slots
from fastnn.core.team cimport Member, Task, counter_write, run, time_is_up

import numpy as np

cnp.import_array()

cdef double CYCLES_BETWEEN_CLOCKS = 100_000


cdef class Walk:
    """A subclass calls `open`, says in `visit` what to do with a row, and then calls `walk`."""

    cdef int open(self, Inputs inputs) except -1:
        if inputs.network.net.kernels.element_bytes != sizeof(double):
            raise ValueError("the inputs must be read as float64")
        self.inputs, self.kernels = inputs, inputs.network.net.kernels
        cdef Py_ssize_t room = list_slots(self.kernels, inputs.source.width)
        self.scratch = np.empty(3 * room)
        self.spare_row = <double*>self.scratch.data
        self.row = Compressed(
            self.spare_row + room, <int32_t*>(self.spare_row + 2 * room), &self.count, room
        )
        return 0

    cdef void read(self, Py_ssize_t position) noexcept nogil:
        cdef Picks picks = Picks(self.picks.order, position, self.picks.end)
        self.kernels.gather_compressed(&self.inputs.source, &picks, 0, 1, &self.row, self.spare_row)

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        """Deal with one or more rows, and return the next position, or -1 to give up."""
        return -1

    cdef bint walk(self, cnp.ndarray order, double row_cycles) except -1:
        """Visit the rows that `order` names, or all in turn. Returns whether it got to the end."""
        cdef Task task
        self.picks = self.inputs.picks(order)
        task.work, task.context, task.done, task.total = work, <void*>self, 0, self.picks.end
        task.unit, task.row_cycles = 1, row_cycles
        run(&task, 1, NULL)
        return task.done == task.total


cdef void work(Task* task, Member* me) noexcept nogil:
    cdef Py_ssize_t position = task.done, looked = position
    while True:
        position = (<Walk>task.context).visit(position)
        if position < 0:
            counter_write(&task.failed, True)
            return
        if position == task.total or (position - looked) * task.row_cycles > CYCLES_BETWEEN_CLOCKS:
            looked = position
            if time_is_up(task, me, position):
                return


cdef double* doubles_of(cnp.ndarray array, Py_ssize_t size) except NULL:
    """Where an array starts, checked before C uses it."""
    if (
        array is None
        or cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE
        or cnp.PyArray_SIZE(array) != size
        or not cnp.PyArray_ISCARRAY_RO(array)
    ):
        raise ValueError(f"expected a contiguous array of {size} float64")
    return <double*>array.data
