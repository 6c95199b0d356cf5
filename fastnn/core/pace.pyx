"""Chooses between a team and one thread by timing both.

No plan can know that two cores are far apart, or that another process wants one of them. Results
do not depend on the number of threads, so work runs in short bursts of whichever has been faster,
with a trial of the other now and then.
"""

# The wait for the next trial, in multiples of what the last one lost. It starts low whenever the
# choice changes, because one interruption may have changed it.
cdef double LEAST_PATIENCE = 4, MOST_PATIENCE = 100
cdef double TRIAL_SECONDS = 0.3e-3
cdef double BURST_SECONDS = 8e-3
# Timings fade over several of the scheduler's time slices.
cdef double MEMORY_SECONDS = 30e-3
cdef double CYCLES_PER_SECOND = 4e9
cdef double LONGEST_CROWDING = 0.25
cdef double PAUSE_SECONDS = 5e-3  # by then OpenMP's threads are asleep

# A team that has just lost badly would lose on the next network too, which may be too short-lived
# to find out. This is only a hint, so threads may race on it.
cdef double crowded_until = 0


cdef Burst next_burst(Pace* pace, double now, double unit_cycles) noexcept nogil:
    if pace.trial_after == 0:
        pace.alone, pace.patience = now < crowded_until, MOST_PATIENCE / 2
        pace.trial_after = max(TRIAL_SECONDS, unit_cycles / CYCLES_PER_SECOND) * (
            2 * LEAST_PATIENCE if pace.alone else pace.patience
        )
    if pace.since_trial >= pace.trial_after:
        return Burst(not pace.alone, True, TRIAL_SECONDS)
    return Burst(pace.alone, False, BURST_SECONDS if pace.cycles[pace.alone] else TRIAL_SECONDS)


cdef inline double seconds_lost(const Pace* pace, bint alone, double margin=1) noexcept nogil:
    """How much longer one way's recent work took than `margin` times the other's time for it."""
    cdef double others_rate = pace.seconds[not alone] / pace.cycles[not alone]
    return pace.seconds[alone] - margin * others_rate * pace.cycles[alone]


cdef void record_burst(
    Pace* pace, Burst burst, double start, double end, double cycles
) noexcept nogil:
    global crowded_until
    cdef bint way = burst.alone, before = pace.alone
    cdef double seconds = end - start
    cdef double kept = 0 if burst.trial else MEMORY_SECONDS / (MEMORY_SECONDS + seconds)
    # The first burst after a pause says little, unless every burst comes after one.
    cdef bint after_pause = start - pace.last_end > PAUSE_SECONDS
    cdef bint unusual = after_pause and not pace.after_pause
    pace.after_pause, pace.last_end = after_pause, end
    if unusual or not pace.warm:  # it woke threads, touched new memory or refilled caches
        pace.warm = True
        return
    pace.seconds[way] = kept * pace.seconds[way] + seconds
    pace.cycles[way] = kept * pace.cycles[way] + cycles
    pace.since_trial += seconds
    if pace.cycles[not way] == 0:
        # A team that is slower than the plan expects of one thread is put to the test at once.
        if not way and pace.seconds[way] > 1.5 * pace.cycles[way] / CYCLES_PER_SECOND:
            pace.since_trial = pace.trial_after
    elif burst.trial or pace.seconds[way] > BURST_SECONDS:
        pace.alone = seconds_lost(pace, False) > 0
        if burst.trial or pace.alone != before:
            schedule_trial(pace, pace.alone != before)
        if burst.trial and seconds_lost(pace, False, 2) > TRIAL_SECONDS:
            crowded_until = end + min(10 * seconds_lost(pace, False), LONGEST_CROWDING)
    pace.warm = way == (pace.alone != (pace.since_trial >= pace.trial_after))


cdef void schedule_trial(Pace* pace, bint changed) noexcept nogil:
    pace.patience = LEAST_PATIENCE if changed else min(3 * pace.patience, MOST_PATIENCE)
    pace.trial_after = pace.patience * max(seconds_lost(pace, not pace.alone), TRIAL_SECONDS / 2)
    pace.since_trial = 0
