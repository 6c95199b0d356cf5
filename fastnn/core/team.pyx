"""Runs a task on OpenMP threads, in bursts. This is the only parallel region."""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, threadid
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free

from fastnn.core.kernels cimport flush_subnormals, set_float_mode
from fastnn.core.pace cimport Burst, next_burst, record_burst

from fastnn.core.quota import cpu_quota


cdef extern from "runtime/threads.h" nogil:
    bint HAS_OPENMP
    int omp_get_max_threads()
    int omp_get_num_threads()
    int usable_cores()
    int current_core()
    void step_aside_from(int core)
    void prepare_for_forks()
    int threads_to_launch(int wanted)


cdef enum:
    # Spins at a barrier. A core that is offered may be lost for a time slice, which is worth some
    # 300 µs of spinning, unless it is a member that needs it.
    PATIENT = 20_000
    IMPATIENT = 200


cdef struct Team:
    int size, launched, patience
    Counter* arrivals


# Taking the GIL can cost milliseconds, and this is often enough for Ctrl-C.
cdef double SIGNAL_SECONDS = 0.05
# Reading the quota costs as much as a small call, and it rarely changes.
cdef double QUOTA_SECONDS = 1
cdef double quota = 0, quota_expiry = 0

OPENMP = HAS_OPENMP
prepare_for_forks()


cpdef int default_threads() except -1:
    """The most threads that OpenMP's settings, the affinity mask and the quota now allow."""
    global quota, quota_expiry
    if seconds_now() >= quota_expiry:
        quota = cpu_quota()
        quota_expiry = seconds_now() + QUOTA_SECONDS
    return max(1, <int>min(quota, omp_get_max_threads(), usable_cores()))


cdef int team_limit(n_threads) except -1:
    return default_threads() if n_threads is None or not HAS_OPENMP else n_threads


cdef bint time_is_up(Task* task, Member* me, Py_ssize_t position) noexcept nogil:
    """End a unit that the team has run in step. All members get the same answer."""
    if me.rank == 0 and (position == task.total or seconds_now() > task.deadline):
        counter_write(&task.progress, position)
    me.on_own_rows = False
    begin_stage(me, True)
    # A member that is slow to look may see a later position, which is rightly not this one.
    return counter_read(&task.progress) == position


cdef Py_ssize_t take_unit(Task* task, Member* me) noexcept nogil:
    """The first row of a unit for this member to run by itself, or -1 when the burst is over."""
    cdef Py_ssize_t taken = (counter_read(&task.progress) - task.done) // task.unit, first
    # A burst ends after a whole round, so that nobody idles through another's last unit.
    if taken and taken % me.size == 0 and seconds_now() > task.deadline:
        return -1
    first = counter_take(&task.progress, task.unit)
    return first if first < task.total and not counter_read(&task.failed) else -1


cdef void work_as(Task* task, Member me) noexcept nogil:
    cdef uint64_t mode = flush_subnormals()
    task.work(task, &me)
    set_float_mode(mode)


cdef void join(Task* task, int rank, const Team* team, int leaders_core) noexcept nogil:
    # OpenMP may have given fewer threads than were asked for.
    cdef int size = min(team.size, omp_get_num_threads())
    if rank > 0:
        step_aside_from(leaders_core)
    if rank < size:
        # The leader soon offers its core, in case a member is waiting behind it to step aside.
        meet(team.arrivals, rank, size, IMPATIENT)
        work_as(task, Member(rank, size, team.arrivals, team.patience, True))


cdef void run_burst(Task* task, const Team* team, bint alone, double deadline) noexcept nogil:
    cdef Py_ssize_t rank
    cdef int core = current_core()
    task.deadline = deadline
    counter_write(&task.progress, task.done)
    if alone:
        work_as(task, soloist())
    else:
        for rank in range(team.size):
            counter_write(team.arrivals + rank, 0)
        with parallel(num_threads=team.launched):
            join(task, threadid(), team, core)
    task.done = min(task.total, counter_read(&task.progress))


cdef void run_until(Task* task, const Team* team, Pace* pace, double deadline) noexcept nogil:
    cdef Py_ssize_t before
    cdef double start = seconds_now(), end
    cdef Burst burst
    if team.size == 1 or pace == NULL:
        run_burst(task, team, team.size == 1, deadline)
        return
    while task.done < task.total and start < deadline and not counter_read(&task.failed):
        before = task.done
        burst = next_burst(pace, start, task.unit * task.row_cycles)
        run_burst(task, team, burst.alone, start + burst.seconds)
        end = seconds_now()
        record_burst(pace, burst, start, end, (task.done - before) * task.row_cycles)
        start = end


cdef int run(Task* task, int threads, Pace* pace) except -1:
    """Run until done or failed, on up to `threads` threads; without a pace, on all of them."""
    cdef int cores = 1 if threads == 1 else default_threads()
    cdef Team team = Team(
        size=threads,
        # libgomp recreates threads whenever the team's size changes, so spare ones join and idle.
        launched=1 if threads == 1 else threads_to_launch(max(threads, cores)),
        patience=PATIENT if threads <= cores else IMPATIENT,
        arrivals=<Counter*>calloc(threads, sizeof(Counter)),
    )
    cdef Pace own_pace
    if team.arrivals == NULL:
        raise MemoryError()
    counter_write(&task.failed, False)
    try:
        while task.done < task.total and not counter_read(&task.failed):
            if pace:  # other Python threads may share it, so it is touched only under the GIL
                own_pace = pace[0]
            with nogil:
                run_until(task, &team, &own_pace if pace else NULL, seconds_now() + SIGNAL_SECONDS)
            if pace:
                pace[0] = own_pace
            PyErr_CheckSignals()
    finally:
        free(team.arrivals)
    return 0
