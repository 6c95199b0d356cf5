from libc.stdint cimport int64_t


cdef extern from "runtime/barrier.h" nogil:
    ctypedef struct Counter:
        pass

    int64_t counter_read(Counter*)
    void counter_write(Counter*, int64_t)
    int64_t counter_take(Counter*, int64_t amount)
    void wait_a_moment(int* spins_left)
    void yield_core()
    void barrier(Counter* arrivals, int rank, int size, int most_spins)


cdef enum:
    # A thread that yields may lose its core for a time slice, so it spins for some 300 µs first.
    # If the thread that it waits for needs that very core, it yields sooner.
    LONG_SPIN = 20_000
    SHORT_SPIN = 200
