/* How threads wait for each other: an atomic counter, and a barrier made of those. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#ifdef _WIN32
/* Most modules include this file, and <windows.h> would take many plain names from them. */
__declspec(dllimport) int __stdcall SwitchToThread(void);
static inline void yield_core(void) { SwitchToThread(); }
#else
#include <sched.h>
static inline void yield_core(void) { sched_yield(); }
#endif

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#define SPIN_PAUSE() _mm_pause()
#elif defined(__aarch64__)
#define SPIN_PAUSE() __asm__ volatile("isb")
#else
#define SPIN_PAUSE() ((void)0)
#endif

/* Alone in a pair of cache lines, which processors fetch together. */
typedef struct {
    _Atomic int64_t value;
    char padding[120];
} Counter;

static inline int64_t counter_read(Counter *counter) {
    return atomic_load_explicit(&counter->value, memory_order_acquire);
}

static inline void counter_write(Counter *counter, int64_t value) {
    atomic_store_explicit(&counter->value, value, memory_order_release);
}

static inline int64_t counter_take(Counter *counter, int64_t amount) {
    return atomic_fetch_add(&counter->value, amount);
}

/* One turn of a loop that waits. It spins as often as it is told, and then yields the core. */
static inline void wait_a_moment(int *spins_left) {
    if (*spins_left > 0) {
        --*spins_left;
        SPIN_PAUSE();
    } else yield_core();
}

/* OpenMP's own barrier either sleeps, which costs more than a small step, or spins for
 * milliseconds while the thread it waits for wants the same core. `arrivals` has one counter for
 * each member of the team. */
static inline void barrier(Counter *arrivals, int rank, int size, int most_spins) {
    const int64_t round = counter_read(arrivals + rank) + 1;
    counter_write(arrivals + rank, round);
    for (int other = 0; other < size; other++)
        while (counter_read(arrivals + other) < round) wait_a_moment(&most_spins);
}
