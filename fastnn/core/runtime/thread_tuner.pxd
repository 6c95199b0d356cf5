cdef struct Timings:
    bint alone           # one thread has been faster than the team
    bint warm            # the last interval ran the way that the next will
    bint after_pause     # the last interval began long after the one before it
    double last_end
    double seconds[2]    # recent time and work: [False] of the team, [True] of one thread
    double cycles[2]
    double since_trial   # seconds since the slower way was last tried
    double trial_after   # seconds between trials; 0 until the first interval
    double backoff       # trial_after, as a multiple of the time that the last trial lost


cdef struct Interval:
    bint alone, trial
    double seconds


cdef class ThreadTuner:
    cdef Timings timings
    cdef int limit  # the network's own limit on threads, or 0


cdef Interval next_interval(Timings* timings, double now, double unit_cycles) noexcept nogil
cdef void record_interval(
    Timings* timings, Interval interval, double start, double end, double cycles
) noexcept nogil
