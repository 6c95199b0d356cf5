"""Runs a task on a team of threads: OpenMP's, or native ones where it is missing or unusable.

A task runs for an interval of a few milliseconds at a time. Between intervals the thread tuner may
switch between the team and one thread, and Python gets to handle Ctrl-C.
"""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, threadid
from libc.math cimport log2
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free

from fastnn.core.kernels cimport flush_subnormals, set_float_mode
from fastnn.core.runtime.pool cimport (
    Crew, hire, on_fork, release, run_with, seconds_now, threads_possible
)
from fastnn.core.runtime.thread_tuner cimport Interval, Timings, next_interval, record_interval
from fastnn.core.runtime.waiting cimport LONG_SPIN, SHORT_SPIN, yield_core

from fastnn.core.runtime import settings
from fastnn.core.runtime.quota import cpu_quota


cdef extern from "runtime/cores.h" nogil:
    int current_core()
    void step_aside_from(int core)


cdef extern from "runtime/openmp.h" nogil:
    bint HAS_OPENMP, openmp_has_run, openmp_is_usable
    int last_team_size
    int omp_get_max_threads()
    int omp_get_num_threads()
    int usable_cores()
    void prepare_openmp()


cdef struct Team:
    Task* task
    int size      # the members, who share the work
    int launched  # the threads, of which there may be more or fewer
    int most_spins, leaders_core
    Counter* arrivals
    Crew crew     # empty on OpenMP


# Taking the GIL can cost milliseconds, and this is often enough for Ctrl-C.
cdef double SIGNAL_SECONDS = 0.05
# Reading the quota costs as much as a small call, and it rarely changes.
cdef double QUOTA_SECONDS = 1
cdef double quota = 0, quota_expiry = 0
cdef size_t openmp_stack_bytes = settings.openmp_stack_bytes()
cdef bint openmp_is_growing = False

OPENMP = HAS_OPENMP
prepare_openmp()
on_fork(NULL, forget_growth)
if not HAS_OPENMP:
    settings.share_limit_with_threadpoolctl()


cpdef int default_threads() except -1:
    """The most threads that OpenMP's settings, the affinity mask and the quota now allow."""
    global quota, quota_expiry
    if seconds_now() >= quota_expiry:
        quota = cpu_quota()
        quota_expiry = seconds_now() + QUOTA_SECONDS
    cdef int limit = omp_get_max_threads() if HAS_OPENMP else settings.native_limit.threads
    return max(1, <int>min(quota, limit, usable_cores()))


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
        cdef int limit = default_threads() if self.limit is None else self.limit
        return limit if self.always else <int>min(limit, most_useful, 2 * call_cycles / CALL_CYCLES)

    cdef ThreadTuner tuner(self, str work, double cycles, int team_size):
        """None if there is no choice. Sizes that differ by a factor of four are timed apart."""
        if self.always or team_size == 1:
            return None
        key = work, <int>(log2(1 + cycles) / 2)
        cdef ThreadTuner tuner = self.tuners.get(key) or self.tuners.setdefault(key, ThreadTuner())
        tuner.limit = self.limit or 0
        return tuner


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


cdef void join(const Team* team, int rank, int threads) noexcept nogil:
    cdef int size = min(team.size, threads)
    if rank >= size:
        return
    if rank > 0:
        step_aside_from(team.leaders_core)
    # A member that woke on the leader's core cannot move off it until the leader yields.
    barrier(team.arrivals, rank, size, SHORT_SPIN)
    work_as(team.task, Member(rank, size, team.arrivals, team.most_spins, True))


cdef void join_natively(void* team, int rank) noexcept nogil:
    join(<Team*>team, rank, (<Team*>team).launched)


cdef void forget_growth() noexcept nogil:
    global openmp_is_growing
    openmp_is_growing = False


cdef int openmp_threads(int needed, int limit) noexcept:
    """How many threads to ask OpenMP for. It has them already, because it would end the process
    if it failed to start one."""
    global last_team_size, openmp_has_run, openmp_is_growing
    cdef Counter present
    if needed <= last_team_size:
        # libgomp ends the threads that a team leaves out, so within the limit they join and idle.
        return max(needed, min(last_team_size, limit))
    while openmp_is_growing:  # for another thread, into the room that this one would find
        with nogil:
            yield_core()
    cdef int possible = threads_possible(last_team_size - 1, needed - 1, openmp_stack_bytes) + 1
    if possible > last_team_size:
        openmp_has_run = openmp_is_growing = True
        counter_write(&present, 0)
        with nogil, parallel(num_threads=possible):
            counter_take(&present, 1)  # compilers drop an empty region
        openmp_is_growing, last_team_size = False, possible
    return possible


cdef void assemble(Team* team, int limit) noexcept:
    """Find threads for the team, or for as much of it as the system allows."""
    if openmp_is_usable:
        team.launched = openmp_threads(team.size, limit)
    else:
        team.crew = hire(team.size - 1)
        team.launched = 1 + team.crew.size


cdef void run_until(Team* team, Timings* timings, double deadline) noexcept:
    global last_team_size
    cdef Task* task = team.task
    cdef Py_ssize_t before, rank
    cdef double start = seconds_now(), end
    cdef Interval interval = Interval(False, False, deadline - start)
    # The parallel region must stand in this block. In a nogil function Cython would ask whether
    # the GIL is held, and Python 3.11 always says yes once a subinterpreter has existed.
    with nogil:
        while is_unfinished(task):
            if timings != NULL:
                interval = next_interval(timings, start, task.unit * task.row_cycles)
            before, task.deadline = task.done, start + interval.seconds
            counter_write(&task.progress, before)
            if interval.alone or team.launched == 1:
                work_as(task, team_of_one())
            else:
                team.leaders_core = current_core()
                for rank in range(team.size):
                    counter_write(team.arrivals + rank, 0)
                if team.crew.size:
                    run_with(team.crew, join_natively, team, team.most_spins)
                else:
                    last_team_size = team.launched
                    with parallel(num_threads=team.launched):
                        join(team, threadid(), omp_get_num_threads())  # it may have given fewer
            task.done = min(task.total, counter_read(&task.progress))
            if timings == NULL:
                break
            end = seconds_now()
            record_interval(timings, interval, start, end, (task.done - before) * task.row_cycles)
            if end >= deadline:
                break
            start = end


cdef inline bint is_unfinished(Task* task) noexcept nogil:
    return task.done < task.total and not counter_read(&task.failed)


cdef int run(Task* task, int team_size, ThreadTuner tuner) except -1:
    """Run until done or failed, on the team or, while the tuner finds it faster, on one thread."""
    cdef bint tuned = tuner is not None
    cdef int cores = 1 if team_size == 1 else default_threads()
    cdef int limit = (tuner.limit or cores) if tuned else team_size
    cdef Timings timings
    cdef Team team = Team(
        task=task,
        size=team_size,
        launched=1,
        most_spins=LONG_SPIN if team_size <= cores else SHORT_SPIN,
        leaders_core=-1,
        arrivals=<Counter*>calloc(team_size, sizeof(Counter)),
        crew=Crew(NULL, 0),
    )
    if team.arrivals == NULL:
        raise MemoryError()
    counter_write(&task.failed, False)
    try:
        while is_unfinished(task):
            if team_size > 1:  # anew each time, because a signal's handler may have forked
                assemble(&team, limit)
            if tuned:  # other Python threads may use the tuner, so it is touched only under the GIL
                timings = tuner.timings
            run_until(&team, &timings if tuned else NULL, seconds_now() + SIGNAL_SECONDS)
            if tuned:
                tuner.timings = timings
            release(team.crew)
            PyErr_CheckSignals()
    finally:
        free(team.arrivals)
    return 0
