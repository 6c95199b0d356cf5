"""Visits examples one after another on one thread, for models that are not made of layers."""

cimport numpy as cnp

from fastnn.core.runtime.team cimport Member, Task, counter_write, run, should_return

cnp.import_array()


cdef class RowLoop:
    """A subclass calls `open`, says in `visit` what to do with a row, and then calls `loop`."""

    cdef int open(self, Inputs inputs) except -1:
        if inputs.kernels.element_bytes != sizeof(double):
            raise ValueError("the inputs must be read as float64")
        self.inputs, self.kernels = inputs, inputs.kernels
        self.row = SparseRow.__new__(SparseRow, inputs)
        return 0

    cdef void read(self, Py_ssize_t position) noexcept nogil:
        self.row.read(RowIndices(self.indices.order, position, self.indices.end))

    cdef Py_ssize_t visit(self, Py_ssize_t position) noexcept nogil:
        """Deal with one or more rows, and return the next position, or -1 to give up."""
        return -1

    cdef bint loop(self, cnp.ndarray order, double row_cycles) except -1:
        """Visit the rows that `order` names, or all in turn. Returns whether it got to the end."""
        cdef Task task
        self.indices = self.inputs.indices(order)
        task.work, task.context, task.done, task.total = work, <void*>self, 0, self.indices.end
        task.unit, task.row_cycles = 1, row_cycles
        run(&task, 1, None)
        return task.done == task.total


cdef void work(Task* task, Member* me) noexcept nogil:
    cdef Py_ssize_t position = task.done, last_asked = position
    while True:
        position = (<RowLoop>task.context).visit(position)
        if position < 0:
            counter_write(&task.failed, True)
            return
        if should_return(task, me, position, &last_asked):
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
