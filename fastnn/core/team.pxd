from libc.stdint cimport int64_t

from fastnn.core.pace cimport Pace


cdef extern from "runtime/threads.h" nogil:
    ctypedef struct Counter:
        pass

    int64_t counter_read(Counter*)
    void counter_write(Counter*, int64_t)
    int64_t counter_take(Counter*, int64_t amount)
    double seconds_now()
    void meet(Counter* arrivals, int rank, int size, int patience)


cdef struct Member:
    int rank, size
    Counter* arrivals
    int patience      # spins at a barrier, before the core is offered to others
    bint on_own_rows  # since the last barrier, every member has kept to its own rows of the batch


cdef struct Task:
    # Every member calls `work`, which moves `progress` on from `done` until the deadline.
    void (*work)(Task*, Member*) noexcept nogil
    void* context
    Py_ssize_t done, total  # in rows
    Py_ssize_t unit         # the rows of the smallest piece that can be run
    double row_cycles
    double deadline
    Counter progress
    Counter failed


cdef int team_limit(n_threads) except -1
cdef int run(Task* task, int threads, Pace* pace) except -1
cdef bint time_is_up(Task* task, Member* me, Py_ssize_t position) noexcept nogil
cdef Py_ssize_t take_unit(Task* task, Member* me) noexcept nogil


cdef inline Member soloist() noexcept nogil:
    return Member(0, 1, NULL, 0, True)


cdef inline void begin_stage(Member* me, bint on_own_rows) noexcept nogil:
    """Wait for the others, unless this stage and the last both keep to each member's own rows."""
    if me.size > 1 and not (on_own_rows and me.on_own_rows):
        meet(me.arrivals, me.rank, me.size, me.patience)
    me.on_own_rows = on_own_rows


cdef inline Py_ssize_t first_own(const Member* me, Py_ssize_t rows) noexcept nogil:
    return 0 if me.size == 1 else rows * me.rank // me.size


cdef inline Py_ssize_t end_of_own(const Member* me, Py_ssize_t rows) noexcept nogil:
    return rows if me.size == 1 else rows * (me.rank + 1) // me.size
