"""The first layer's Xᵀ·dZ for a lazy optimiser, at a cost that follows the non-zeros of X.

Each thread has a fixed part of W's rows. It sorts those inputs' non-zeros by column, and steps
only the rows that have any.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from fastnn.core.kernels cimport SparseColumns, SparseRows
from fastnn.core.planning.workspace cimport Transposer
from fastnn.core.runtime.team cimport Member


cdef inline bint is_own(const Member* me, int32_t column) noexcept nogil:
    """By a hash of a few neighbours' place, because frequent inputs tend to lie together."""
    cdef uint64_t scrambled = (<uint64_t>(column // 16) * 0x9e3779b9ULL) & 0xffffffffULL
    return <int>(scrambled * me.size >> 32) == me.rank


cdef void lazy_update(Worker* worker, Py_ssize_t rows, const Epilogue* epilogue) noexcept nogil:
    cdef Transposer room = worker.transposer
    cdef SparseRows x = worker.layers.nonzeros
    cdef Py_ssize_t count = count_by_column(room, x, rows, 1 + worker.net.layers.fan_in), i
    count = give_slots(room, &worker.me, count)
    sort_by_column(room, x, rows, worker.net.kernels.element_bytes)
    for i in range(count):
        room.slots[room.numbers[i]] = 0
    cdef SparseColumns columns = SparseColumns(
        count, room.numbers, room.rows, room.starts, room.values
    )
    worker.net.kernels.lazy_update(
        &columns, worker.layers.d_sums, epilogue, worker.net.layers.panels.vectors
    )


# The loops over entries have no branches, which would be taken at random.
cdef Py_ssize_t count_by_column(
    Transposer room, SparseRows x, Py_ssize_t rows, Py_ssize_t height
) noexcept nogil:
    """Count each column's entries in `slots`, and list those with any. Returns their number."""
    cdef Py_ssize_t row, k, count = 0
    cdef int32_t column
    for row in range(rows):
        for k in range(row * x.capacity, row * x.capacity + x.count[row]):
            room.numbers[count] = column = x.index[k]
            count += room.slots[column] == 0
            room.slots[column] += 1
    if height <= 16 * count:  # memory delivers rows sooner in order
        count = 0
        for column in range(height):
            room.numbers[count] = column
            count += room.slots[column] != 0
    return count


cdef Py_ssize_t give_slots(Transposer room, const Member* me, Py_ssize_t count) noexcept nogil:
    """Keep this thread's columns, each with a slot from 1 on, and starts[slot] where its entries
    will begin. The others share slot 0, whose place follows those. Returns the number kept."""
    cdef Py_ssize_t i
    cdef int32_t column, entries, kept = 0
    cdef int64_t total = 0
    for i in range(count):
        column = room.numbers[i]
        entries, room.slots[column] = room.slots[column], 0
        if is_own(me, column):
            room.numbers[kept] = column
            kept += 1
            room.slots[column], room.starts[kept] = kept, total
            total += entries
    room.starts[0] = total
    return kept


cdef void sort_by_column(
    Transposer room, SparseRows x, Py_ssize_t rows, Py_ssize_t element_bytes
) noexcept nogil:
    """Each starts[slot] moves on to the end of its entries, where the next slot's begin."""
    cdef Py_ssize_t row, k, slot, place
    for row in range(rows):
        for k in range(row * x.capacity, row * x.capacity + x.count[row]):
            slot = room.slots[x.index[k]]
            place = room.starts[slot]
            room.starts[slot], room.rows[place] = place + (slot != 0), row
            if element_bytes == sizeof(float):
                (<float*>room.values)[place] = (<float*>x.value)[k]
            else:
                (<double*>room.values)[place] = (<double*>x.value)[k]
    room.starts[0] = 0
