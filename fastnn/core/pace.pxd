cdef struct Pace:
    bint alone            # one thread has been the faster
    bint warm             # the last burst ran the way that the next will
    bint after_pause      # it began long after the one before it
    double last_end
    double seconds[2]     # recent time and work: of the team, and of one thread
    double cycles[2]
    double since_trial    # seconds since the slower way was last tried
    double trial_after    # 0 until the first burst
    double patience


cdef struct Burst:
    bint alone, trial
    double seconds


cdef Burst next_burst(Pace* pace, double now, double unit_cycles) noexcept nogil
cdef void record_burst(
    Pace* pace, Burst burst, double start, double end, double cycles
) noexcept nogil
