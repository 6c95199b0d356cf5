"""Chooses between a team and one thread by timing both.

No plan can know that two cores are far apart, or that another process wants one of them. Results
do not depend on the number of threads, so work runs for a short interval at a time, in whichever
way has been faster. Now and then a still shorter trial runs it the other way.

Work is counted in the cost model's cycles. The caller supplies every reading of the clock.
"""

# The backoff starts low whenever the choice changes, because one interruption may have changed it.
cdef double LEAST_BACKOFF = 4, MOST_BACKOFF = 100
# A tie goes to the team. Two threads that have just woken may share a core for a while, and the
# system parts them only if both keep running.
cdef double TIE = 1.06
cdef double TRIAL_SECONDS = 0.3e-3
cdef double INTERVAL_SECONDS = 8e-3
# Timings fade over several of the scheduler's time slices.
cdef double MEMORY_SECONDS = 30e-3
cdef double CYCLES_PER_SECOND = 4e9
cdef double MOST_CROWDED_SECONDS = 0.25
cdef double PAUSE_SECONDS = 5e-3  # by then the team's threads are asleep

# A team that has just lost badly would lose on the next network too, which may be too short-lived
# to find out. Until this time, new tuners start on one thread. It is only a hint, so threads may
# race on it.
cdef double crowded_until = 0


cdef class ThreadTuner:
    """The timings of one kind of work on one network."""

    def next_interval(self, double now, double unit_cycles):
        return next_interval(&self.timings, now, unit_cycles)

    def record_interval(self, Interval interval, double start, double end, double cycles):
        record_interval(&self.timings, interval, start, end, cycles)


cdef Interval next_interval(Timings* timings, double now, double unit_cycles) noexcept nogil:
    """How to run next, and for how long. No interval can do less work than `unit_cycles`."""
    if timings.trial_after == 0:
        timings.alone, timings.backoff = now < crowded_until, MOST_BACKOFF / 2
        timings.trial_after = max(TRIAL_SECONDS, unit_cycles / CYCLES_PER_SECOND) * (
            2 * LEAST_BACKOFF if timings.alone else timings.backoff
        )
    if timings.since_trial >= timings.trial_after:
        return Interval(not timings.alone, True, TRIAL_SECONDS)
    cdef bint was_timed = timings.cycles[timings.alone] > 0
    return Interval(timings.alone, False, INTERVAL_SECONDS if was_timed else TRIAL_SECONDS)


cdef inline double seconds_lost(const Timings* timings, bint alone, double margin=1) noexcept nogil:
    """How much longer one way's recent work took than `margin` times the other's time for it."""
    cdef double others_rate = timings.seconds[not alone] / timings.cycles[not alone]
    return timings.seconds[alone] - margin * others_rate * timings.cycles[alone]


cdef void record_interval(
    Timings* timings, Interval interval, double start, double end, double cycles
) noexcept nogil:
    global crowded_until
    cdef bint alone = interval.alone, was_alone = timings.alone
    cdef double seconds = end - start
    cdef double kept = 0 if interval.trial else MEMORY_SECONDS / (MEMORY_SECONDS + seconds)
    # The first interval after a pause says little, unless every interval comes after one.
    cdef bint after_pause = start - timings.last_end > PAUSE_SECONDS
    cdef bint unusual = after_pause and not timings.after_pause
    timings.after_pause, timings.last_end = after_pause, end
    if unusual or not timings.warm:  # it woke threads, touched new memory or refilled caches
        timings.warm = True
        return
    timings.seconds[alone] = kept * timings.seconds[alone] + seconds
    timings.cycles[alone] = kept * timings.cycles[alone] + cycles
    timings.since_trial += seconds
    if timings.cycles[not alone] == 0:
        # A team that is slower than the plan expects of one thread is put to the test at once.
        if not alone and timings.seconds[alone] > 1.5 * timings.cycles[alone] / CYCLES_PER_SECOND:
            timings.since_trial = timings.trial_after
    elif interval.trial or timings.seconds[alone] > INTERVAL_SECONDS:
        timings.alone = seconds_lost(timings, False, TIE) > 0
        if interval.trial or timings.alone != was_alone:
            schedule_trial(timings, timings.alone != was_alone)
        if interval.trial and seconds_lost(timings, False, 2) > TRIAL_SECONDS:
            crowded_until = end + min(10 * seconds_lost(timings, False), MOST_CROWDED_SECONDS)
    cdef bint next_is_alone = timings.alone != (timings.since_trial >= timings.trial_after)
    timings.warm = alone == next_is_alone


cdef void schedule_trial(Timings* timings, bint changed) noexcept nogil:
    cdef double lost = max(seconds_lost(timings, not timings.alone), TRIAL_SECONDS / 2)
    timings.backoff = LEAST_BACKOFF if changed else min(3 * timings.backoff, MOST_BACKOFF)
    timings.trial_after, timings.since_trial = timings.backoff * lost, 0
