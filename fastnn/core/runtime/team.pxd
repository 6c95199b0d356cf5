from fastnn.core.runtime.thread_tuner cimport ThreadTuner
from fastnn.core.runtime.waiting cimport Counter, barrier, counter_read, counter_take, counter_write


cdef enum:
    # Waking a team pays for a call of this many cycles; a barrier, for this many per thread.
    CALL_CYCLES = 40_000
    BARRIER_CYCLES = 5_000
    # Reading the clock costs a tenth of the smallest steps, so it is not read after each.
    CYCLES_BETWEEN_CLOCKS = 20_000


cdef struct Member:
    # One thread's place in its team.
    int rank, size
    Counter* arrivals  # the barrier's
    int most_spins     # at the barrier, before the thread yields its core
    bint on_own_rows   # since the last barrier, every member has kept to its own rows of the chunk


cdef struct Task:
    # Work on rows [done, total). Every member calls `work`, which runs rows from `done` on and
    # returns soon after the deadline, with `progress` at the first row that was not run.
    void (*work)(Task*, Member*) noexcept nogil
    void* context
    Py_ssize_t done, total
    Py_ssize_t unit    # the fewest rows that can be run at a time
    double row_cycles  # the cost model's estimate
    double deadline
    Counter progress
    Counter failed     # `work` sets it to end the task early


cdef class Threads:
    cdef public object limit
    cdef public bint always
    cdef dict tuners

    cdef int choose(self, double call_cycles, double most_useful) except -1
    cdef ThreadTuner tuner(self, str work, double cycles, int team_size)


cdef int run(Task* task, int team_size, ThreadTuner tuner) except -1
cdef bint time_is_up(Task* task, Member* me, Py_ssize_t position) noexcept nogil
cdef Py_ssize_t take_unit(Task* task, Member* me) noexcept nogil


cdef inline Member team_of_one() noexcept nogil:
    return Member(0, 1, NULL, 0, True)


cdef inline void begin_stage(Member* me, bint on_own_rows) noexcept nogil:
    """Call before each stage that reads what the last one wrote. It waits for the whole team,
    unless in both stages each member touches only its own rows of the chunk."""
    if me.size > 1 and not (on_own_rows and me.on_own_rows):
        barrier(me.arrivals, me.rank, me.size, me.most_spins)
    me.on_own_rows = on_own_rows


cdef inline bint should_return(
    Task* task, Member* me, Py_ssize_t position, Py_ssize_t* last_asked
) noexcept nogil:
    """`time_is_up`, for units so small that it is asked only now and then."""
    cdef double cycles = (position - last_asked[0]) * task.row_cycles
    if position < task.total and cycles <= CYCLES_BETWEEN_CLOCKS:
        return False
    last_asked[0] = position
    return time_is_up(task, me, position)
