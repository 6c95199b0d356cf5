"""Runs a task on a team of OpenMP threads. This is the only parallel region.

A task runs for an interval of a few milliseconds at a time. Between intervals the thread tuner may
switch between the team and one thread, and Python gets to handle Ctrl-C.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, threadid
from libc.math cimport log2
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free

from fastnn.core.kernels cimport flush_subnormals, set_float_mode
from fastnn.core.runtime.thread_tuner cimport Interval, Timings, next_interval, record_interval

from fastnn.core.runtime.quota import cpu_quota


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
    # Spins at a barrier. A thread that yields may lose its core for a time slice, so it spins for
    # some 300 µs first. If the thread that it waits for needs that very core, it yields sooner.
    LONG_SPIN = 20_000
    SHORT_SPIN = 200


cdef struct Team:
    int size, launched, most_spins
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


cdef class Threads:
    """How many threads one network's calls may use, and the timings of its earlier calls.

    `limit` is a ceiling, or None for the machine's. `always` makes even the smallest work use that
    many, which only tests want.
    """

    def __cinit__(self):
        self.tuners = {}

    cdef int choose(self, double call_cycles, double most_useful) except -1:
        """The size of the team for a call whose work can occupy `most_useful` threads."""
        if not self.always and (call_cycles < CALL_CYCLES or most_useful < 2):
            return 1
        cdef int limit = default_threads() if self.limit is None or not HAS_OPENMP else self.limit
        return limit if self.always else <int>min(limit, most_useful, 2 * call_cycles / CALL_CYCLES)

    cdef ThreadTuner tuner(self, str work, double cycles, int team_size):
        """None if there is no choice. Sizes that differ by a factor of four are timed apart."""
        if self.always or team_size == 1:
            return None
        key = work, <int>(log2(1 + cycles) / 2)
        return self.tuners.get(key) or self.tuners.setdefault(key, ThreadTuner())


cdef bint time_is_up(Task* task, Member* me, Py_ssize_t position) noexcept nogil:
    """For members that run each unit together: whether to return, now that all rows before
    `position` are done. It is a barrier, and all members get the same answer."""
    if me.rank == 0 and (position == task.total or seconds_now() > task.deadline):
        counter_write(&task.progress, position)
    me.on_own_rows = False
    begin_stage(me, True)
    # A member that is slow to look may see a later position, which is rightly not this one.
    return counter_read(&task.progress) == position


cdef Py_ssize_t take_unit(Task* task, Member* me) noexcept nogil:
    """For members that run units apart: the first row of this one's next, or -1 to return."""
    cdef Py_ssize_t taken = (counter_read(&task.progress) - task.done) // task.unit, first
    # An interval ends when all have taken equally many, so that nobody idles through a last unit.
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
        # A member that woke on the leader's core cannot move off it until the leader yields.
        barrier(team.arrivals, rank, size, SHORT_SPIN)
        work_as(task, Member(rank, size, team.arrivals, team.most_spins, True))


cdef void run_interval(Task* task, const Team* team, bint alone, double deadline) noexcept nogil:
    cdef Py_ssize_t rank
    cdef int core = current_core()
    task.deadline = deadline
    counter_write(&task.progress, task.done)
    if alone:
        work_as(task, team_of_one())
    else:
        for rank in range(team.size):
            counter_write(team.arrivals + rank, 0)
        with parallel(num_threads=team.launched):
            join(task, threadid(), team, core)
    task.done = min(task.total, counter_read(&task.progress))


cdef void run_until(Task* task, const Team* team, Timings* timings, double deadline) noexcept nogil:
    cdef Py_ssize_t before
    cdef double start = seconds_now(), end
    cdef Interval interval
    if timings == NULL:
        run_interval(task, team, team.size == 1, deadline)
        return
    while task.done < task.total and start < deadline and not counter_read(&task.failed):
        before = task.done
        interval = next_interval(timings, start, task.unit * task.row_cycles)
        run_interval(task, team, interval.alone, start + interval.seconds)
        end = seconds_now()
        record_interval(timings, interval, start, end, (task.done - before) * task.row_cycles)
        start = end


cdef int run(Task* task, int team_size, ThreadTuner tuner) except -1:
    """Run until done or failed, on the team or, while the tuner finds it faster, on one thread."""
    cdef int cores = 1 if team_size == 1 else default_threads()
    cdef Team team = Team(
        size=team_size,
        # libgomp recreates threads whenever the team's size changes, so spare ones join and idle.
        launched=1 if team_size == 1 else threads_to_launch(max(team_size, cores)),
        most_spins=LONG_SPIN if team_size <= cores else SHORT_SPIN,
        arrivals=<Counter*>calloc(team_size, sizeof(Counter)),
    )
    cdef Timings timings
    cdef bint tuned = tuner is not None
    if team.arrivals == NULL:
        raise MemoryError()
    counter_write(&task.failed, False)
    try:
        while task.done < task.total and not counter_read(&task.failed):
            if tuned:  # other Python threads may use the tuner, so it is touched only under the GIL
                timings = tuner.timings
            with nogil:
                run_until(task, &team, &timings if tuned else NULL, seconds_now() + SIGNAL_SECONDS)
            if tuned:
                tuner.timings = timings
            PyErr_CheckSignals()
    finally:
        free(team.arrivals)
    return 0
