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
cdef double LONGEST_CROWDING = 1

# A team that has just lost badly would lose on the next network too, which may be too short-lived
# to find out. This is only a hint, so threads may race on it.
cdef double crowded_until = 0


cdef Burst next_burst(Pace* pace, double now, double unit_cycles) noexcept nogil:
    if pace.trial_after == 0:
        pace.trial_after = PATIENCE * max(TRIAL_SECONDS, unit_cycles / CYCLES_PER_SECOND) / 2
        pace.alone = now < crowded_until
        return Burst(pace.alone, False, 2 * TRIAL_SECONDS)
    if pace.since_trial >= pace.trial_after:
        return Burst(not pace.alone, True, TRIAL_SECONDS)
    return Burst(pace.alone, False, BURST_SECONDS)


cdef void record_burst(
    Pace* pace, Burst burst, double start, double end, double cycles
) noexcept nogil:
    global crowded_until
    cdef int way = burst.alone, other = not burst.alone
    cdef double seconds = end - start, lost, team_lost
    cdef double kept = 0 if burst.trial else MEMORY_SECONDS / (MEMORY_SECONDS + seconds)
    pace.seconds[way] = kept * pace.seconds[way] + seconds
    pace.cycles[way] = kept * pace.cycles[way] + cycles
    pace.since_trial += seconds
    if pace.cycles[other] == 0:
        # A team that is slower than the plan expects of one thread is put to the test at once.
        if not burst.alone and pace.seconds[way] > 1.5 * pace.cycles[way] / CYCLES_PER_SECOND:
            pace.since_trial = pace.trial_after
        return
    lost = pace.seconds[way] - pace.cycles[way] * pace.seconds[other] / pace.cycles[other]
    pace.alone = other if lost > 0 else way
    if burst.trial:
        pace.since_trial = 0
        pace.trial_after = PATIENCE * max(abs(lost), TRIAL_SECONDS / 4)
        team_lost = pace.seconds[0] - 2 * pace.cycles[0] * pace.seconds[1] / pace.cycles[1]
        if team_lost > TRIAL_SECONDS:
            crowded_until = end + min(PATIENCE * team_lost, LONGEST_CROWDING)
