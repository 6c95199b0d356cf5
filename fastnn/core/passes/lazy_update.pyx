"""The first layer's Xᵀ·dZ for a lazy optimiser, at a cost that follows the non-zeros of X.

Each thread has a fixed part of W's rows. It sorts those inputs' non-zeros by column, and steps
only the rows that have any.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastnn.core.kernels cimport SparseColumns, SparseRows
from fastnn.core.planning.workspace cimport Transposer
from fastnn.core.runtime.team cimport Member


cdef inline bint is_own(const Member* me, int32_t column) noexcept nogil:
    """By a hash, because frequent inputs tend to be neighbours."""
    cdef uint64_t scrambled = (<uint64_t>column * 0x9e3779b9ULL) & 0xffffffffULL
    return <int>(scrambled * me.size >> 32) == me.rank


cdef void lazy_update(Worker* worker, Py_ssize_t rows, const Epilogue* epilogue) noexcept nogil:
    cdef Transposer room = worker.transposer
    cdef Py_ssize_t count = count_by_column(room, &worker.me, worker.layers.nonzeros, rows), i
    sort_by_column(room, worker.layers.nonzeros, rows, worker.net.kernels.element_bytes)
    for i in range(count):
        room.slots[room.numbers[i]] = 0
    cdef SparseColumns columns = SparseColumns(
        count, room.numbers, room.rows, room.starts, room.values
    )
    worker.net.kernels.lazy_update(
        &columns, worker.layers.d_sums, epilogue, worker.net.layers.panels.vectors
    )


cdef Py_ssize_t count_by_column(
    Transposer room, const Member* me, SparseRows x, Py_ssize_t rows
) noexcept nogil:
    """Give each of this thread's columns a slot from 1 on, and starts[slot] where its entries will
    begin. Returns the number of slots."""
    cdef Py_ssize_t row, k, slot
    cdef int32_t column, count = 0
    cdef int64_t total = 0
    for row in range(rows):
        for k in range(row * x.capacity, row * x.capacity + x.count[row]):
            column = x.index[k]
            if me.size > 1 and not is_own(me, column):
                continue
            if room.slots[column] == 0:
                room.numbers[count] = column
                count += 1
                room.slots[column], room.starts[count] = count, 0
            room.starts[room.slots[column]] += 1
    room.starts[0] = 0
    for slot in range(1, count + 1):
        room.starts[slot], total = total, total + room.starts[slot]
    return count


cdef void sort_by_column(
    Transposer room, SparseRows x, Py_ssize_t rows, Py_ssize_t element_bytes
) noexcept nogil:
    """Each starts[slot] moves on to the end of its entries, where the next slot's begin."""
    cdef Py_ssize_t row, k, slot, place
    for row in range(rows):
        for k in range(row * x.capacity, row * x.capacity + x.count[row]):
            slot = room.slots[x.index[k]]
            if slot == 0:
                continue
            place = room.starts[slot]
            room.starts[slot], room.rows[place] = place + 1, row
            if element_bytes == sizeof(float):
                (<float*>room.values)[place] = (<float*>x.value)[k]
            else:
                (<double*>room.values)[place] = (<double*>x.value)[k]
