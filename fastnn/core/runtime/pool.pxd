from cpython.pythread cimport PyThread_type_lock

from fastnn.core.runtime.waiting cimport Counter


cdef extern from "runtime/system.h" nogil:
    ctypedef struct Thread:
        void (*body)(void*) noexcept nogil
        void* argument

    bint start_thread(Thread*, size_t stack_bytes)
    void join_thread(Thread*)
    void on_fork(void (*before)() noexcept nogil, void (*in_child)() noexcept nogil)
    double seconds_now()


ctypedef void (*Errand)(void* context, int rank) noexcept nogil


cdef struct Helper:
    # A native thread, in a list of those that are idle or of those that one call has hired.
    Counter calls  # a semaphore: 1 if it has been called, -1 if it sleeps on `alarm`
    Counter busy
    Errand errand  # NULL ends the thread
    void* context
    int rank
    PyThread_type_lock alarm
    Thread thread
    Helper* next


cdef struct Crew:
    Helper* first
    int size


cdef Crew hire(int wanted) noexcept
cdef void release(Crew crew) noexcept
cdef int threads_possible(int running, int wanted, size_t stack_bytes) noexcept
cdef void run_with(Crew crew, Errand errand, void* context, int most_spins) noexcept nogil
