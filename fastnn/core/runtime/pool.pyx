"""Native threads, for builds without OpenMP and to find out whether OpenMP could start its own.

All calling threads share one list of idle helpers, which the GIL guards.
"""

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport calloc, free

from fastnn.core.runtime.waiting cimport (
    LONG_SPIN, counter_read, counter_take, counter_write, wait_a_moment
)

import os


cdef enum:
    STACK_BYTES = 4 << 20  # the default is as little as 128 KiB on some systems

# Waking a thread costs as much as a small call, so it stays awake in case another call follows.
cdef double AWAKE_SECONDS = 3e-3
# Trying for threads that cannot be had takes, for a moment, all that the process has left.
cdef double RETRY_SECONDS = 10
cdef double next_attempt = 0
cdef Crew idle = Crew(NULL, 0)


cdef void serve(void* address) noexcept nogil:
    cdef Helper* helper = <Helper*>address
    while True:
        wait_for_call(helper)
        if helper.errand == NULL:
            return
        helper.errand(helper.context, helper.rank)
        counter_write(&helper.busy, False)


cdef void wait_for_call(Helper* helper) noexcept nogil:
    # Before its first errand it sleeps at once, to leave the cores to the thread that starts more.
    cdef double bedtime = seconds_now() + AWAKE_SECONDS if helper.rank else 0
    cdef int spins = LONG_SPIN if helper.rank else 0
    while not counter_read(&helper.calls) and (spins or seconds_now() < bedtime):
        wait_a_moment(&spins)
    if counter_take(&helper.calls, -1) == 0:
        PyThread_acquire_lock(helper.alarm, WAIT_LOCK)


cdef void call(Helper* helper, Errand errand, void* context) noexcept nogil:
    helper.errand, helper.context = errand, context
    counter_write(&helper.busy, True)
    if counter_take(&helper.calls, 1) < 0:
        PyThread_release_lock(helper.alarm)


cdef void run_with(Crew crew, Errand errand, void* context, int most_spins) noexcept nogil:
    """Run the errand on this thread, as rank 0, and on each of the crew."""
    cdef Helper* helper = crew.first
    cdef int rank
    for rank in range(1, 1 + crew.size):
        helper.rank = rank
        call(helper, errand, context)
        helper = helper.next
    errand(context, 0)
    helper = crew.first
    while helper != NULL:
        while counter_read(&helper.busy):
            wait_a_moment(&most_spins)
        helper = helper.next


cdef inline void push(Crew* crew, Helper* helper) noexcept:
    helper.next, crew.first = crew.first, helper
    crew.size += 1


cdef inline Helper* pop(Crew* crew) noexcept:
    cdef Helper* helper = crew.first
    crew.first = helper.next
    crew.size -= 1
    return helper


cdef bint start_one(Crew* crew, size_t stack_bytes) noexcept:
    cdef Helper* helper = <Helper*>calloc(1, sizeof(Helper))
    if helper == NULL:
        return False
    helper.thread.body, helper.thread.argument = serve, helper
    helper.alarm = PyThread_allocate_lock()
    if helper.alarm != NULL:
        PyThread_acquire_lock(helper.alarm, WAIT_LOCK)
        if start_thread(&helper.thread, stack_bytes):
            push(crew, helper)
            return True
        PyThread_free_lock(helper.alarm)
    free(helper)
    return False


cdef void shrink(Crew* crew, int size) noexcept:
    cdef Helper* helper
    while crew.size > size:
        helper = pop(crew)
        call(helper, NULL, NULL)
        join_thread(&helper.thread)
        PyThread_free_lock(helper.alarm)
        free(helper)


cdef Crew start_more(int running, int wanted, size_t stack_bytes) noexcept:
    """New helpers, to make `wanted` with those that are running. If the system refuses one, only
    as many as make half of what it allowed, which leaves the rest of the process some room."""
    global next_attempt
    cdef Crew new = Crew(NULL, 0)
    while running + new.size < wanted and seconds_now() >= next_attempt:
        if not start_one(&new, stack_bytes):
            shrink(&new, max(0, (running + new.size) // 2 - running))
            next_attempt = seconds_now() + RETRY_SECONDS
    return new


cdef int threads_possible(int running, int wanted, size_t stack_bytes) noexcept:
    """How many threads there can be, of those wanted, counting those that are running."""
    cdef Crew trial = start_more(running, wanted, stack_bytes)
    cdef int possible = running + trial.size
    shrink(&trial, 0)
    return possible


cdef Crew hire(int wanted) noexcept:
    """As many helpers as can be had, up to `wanted`, for the caller alone until it releases them.

    They come in the same order each time, so each finds its part of the weights in its cache.
    """
    cdef Crew crew = start_more(idle.size, wanted, STACK_BYTES)
    release(crew)
    crew = Crew(NULL, 0)
    while crew.size < wanted and idle.size:
        push(&crew, pop(&idle))
    return crew


cdef void release(Crew crew) noexcept:
    while crew.size:
        push(&idle, pop(&crew))


def _dismiss_idle_helpers():
    shrink(&idle, 0)


cdef void forget_helpers() noexcept nogil:
    global idle, next_attempt
    idle, next_attempt = Crew(NULL, 0), 0


# Python warns of a fork in a process with threads. A fork from C skips Python's handlers.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_dismiss_idle_helpers)
on_fork(NULL, forget_helpers)
