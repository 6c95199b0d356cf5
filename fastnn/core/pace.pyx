"""Chooses between a team and one thread by timing both.

No plan can know that two cores are far apart, or that another process wants one of them. Results
do not depend on the number of threads, so work runs in short bursts of whichever has been faster,
with a trial of the other now and then.
"""

# Trials may waste one part in this many of the time.
cdef double PATIENCE = 40
cdef double TRIAL_SECONDS = 0.4e-3
cdef double BURST_SECONDS = 8e-3
# Timings fade over several of the scheduler's time slices, so that one interruption decides little.
cdef double MEMORY_SECONDS = 30e-3
cdef double CYCLES_PER_SECOND = 4e9


cdef Burst next_burst(Pace* pace, double unit_cycles) noexcept nogil:
    if pace.trial_after == 0:
        pace.trial_after = PATIENCE * max(TRIAL_SECONDS, unit_cycles / CYCLES_PER_SECOND) / 2
    if pace.since_trial >= pace.trial_after:
        return Burst(not pace.alone, True, TRIAL_SECONDS)
    return Burst(pace.alone, False, BURST_SECONDS)


cdef void record_burst(Pace* pace, Burst burst, double seconds, double cycles) noexcept nogil:
    cdef int way = burst.alone, other = not burst.alone
    cdef double kept = 0 if burst.trial else MEMORY_SECONDS / (MEMORY_SECONDS + seconds), lost
    pace.seconds[way] = kept * pace.seconds[way] + seconds
    pace.cycles[way] = kept * pace.cycles[way] + cycles
    pace.since_trial += seconds
    if pace.cycles[other] == 0:
        return
    lost = pace.seconds[way] - pace.cycles[way] * pace.seconds[other] / pace.cycles[other]
    if burst.trial:
        pace.since_trial = 0
        pace.trial_after = PATIENCE * max(abs(lost), TRIAL_SECONDS / 4)
    pace.alone = other if lost > 0 else way
