/* What Cython cannot say about threads: a barrier, a counter, the clock, OpenMP's limits, fork. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#define SPIN_PAUSE() _mm_pause()
#elif defined(__aarch64__)
#define SPIN_PAUSE() __asm__ volatile("isb")
#else
#define SPIN_PAUSE() ((void)0)
#endif

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#define omp_get_num_threads() 1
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

#ifdef _WIN32
static inline void yield_core(void) { SwitchToThread(); }
static inline double seconds_now(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}
#else
static inline void yield_core(void) { sched_yield(); }
static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
#endif

/* OpenMP's own barrier either sleeps, which costs more than a small step, or spins for
 * milliseconds while the thread it waits for wants the same core. This one spins for some tens of
 * microseconds and then offers the core. It also serves a part of a team. */
static inline void meet(Counter *arrivals, int rank, int size) {
    const int64_t round = counter_read(arrivals + rank) + 1;
    counter_write(arrivals + rank, round);
    for (int other = 0, spins = 0; other < size; other++)
        while (counter_read(arrivals + other) < round) {
            if (spins < 2000) {
                spins++;
                SPIN_PAUSE();
            } else yield_core();
        }
}

/* A forked child would wait for libgomp's threads, which it lacks, so they are dismissed first.
 * Other runtimes look after themselves. */
#if defined(_OPENMP) && !defined(_WIN32) && !defined(__clang__)
static void dismiss_threads(void) { omp_pause_resource_all(omp_pause_soft); }
static inline void prepare_for_forks(void) { pthread_atfork(dismiss_threads, NULL, NULL); }
#else
static inline void prepare_for_forks(void) {}
#endif
