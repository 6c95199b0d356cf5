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

/* Asks the kernel, because LLVM's runtime reads the affinity mask only once. But if OpenMP binds
 * threads to cores, this thread's mask no longer shows what the process may use. */
static inline int usable_cores(void) {
#if defined(_OPENMP) && defined(CPU_COUNT)
    cpu_set_t mask;
    if (!omp_get_proc_bind() && sched_getaffinity(0, sizeof mask, &mask) == 0)
        return CPU_COUNT(&mask);
#endif
    return omp_get_num_procs();
}

/* In a virtual machine, Linux often wakes a thread on the core of its waker, and takes milliseconds
 * to part them. Leaving that core out of the thread's mask for a moment moves it at once. */
#ifdef CPU_COUNT
static inline int current_core(void) { return sched_getcpu(); }
static inline void step_aside_from(int core) {
    cpu_set_t allowed, others;
    if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(core, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
static inline int current_core(void) { return -1; }
static inline void step_aside_from(int core) { (void)core; }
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
 * milliseconds while the thread it waits for wants the same core. This one spins as often as it is
 * told, and then yields the core. `arrivals` has one counter for each member of the team. */
static inline void barrier(Counter *arrivals, int rank, int size, int most_spins) {
    const int64_t round = counter_read(arrivals + rank) + 1;
    counter_write(arrivals + rank, round);
    for (int other = 0, spins = 0; other < size; other++)
        while (counter_read(arrivals + other) < round) {
            if (spins < most_spins) {
                spins++;
                SPIN_PAUSE();
            } else yield_core();
        }
}

/* A forked child would wait for OpenMP's threads, which it lacks. libgomp can dismiss them first.
 * LLVM's runtime, which may also stand in for libgomp, cannot, and scikit-learn turns its own cure
 * off. So there the child of a process that has run a team keeps to one thread. */
static int ran_a_team, lost_the_team;

#if defined(_OPENMP) && !defined(_WIN32)
extern int kmp_get_blocktime(void) __attribute__((weak)); /* only LLVM's runtime has it */
static void dismiss_threads(void) { omp_pause_resource_all(omp_pause_soft); }
static void note_lost_threads(void) { lost_the_team = ran_a_team; }
static inline void prepare_for_forks(void) {
    if (&kmp_get_blocktime) pthread_atfork(NULL, NULL, note_lost_threads);
    else pthread_atfork(dismiss_threads, NULL, NULL);
}
#else
static inline void prepare_for_forks(void) {}
#endif

static inline int threads_to_launch(int wanted) {
    ran_a_team = 1;
    return lost_the_team ? 1 : wanted;
}
