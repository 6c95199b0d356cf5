/* What Cython cannot say about OpenMP: its limits, the threads that it keeps, and fork. */
#pragma once

#include <stdlib.h>

#include "cores.h"

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_threads() 1
#endif

/* Asks the system, because LLVM's runtime reads the affinity mask only once. But if OpenMP binds
 * threads to cores, this thread's mask no longer shows what the process may use. */
static inline int usable_cores(void) {
#if defined(_OPENMP) && defined(__linux__)
    if (omp_get_proc_bind()) return omp_get_num_procs();
#endif
    return allowed_cores();
}

/* OpenMP keeps the threads of each calling thread's last team, for its next one. */
#ifdef _MSC_VER
static __declspec(thread) int last_team_size = 1;
#else
static _Thread_local int last_team_size = 1;
#endif

static int openmp_has_run, openmp_is_usable = HAS_OPENMP;

#if defined(_OPENMP) && !defined(_WIN32)
extern int kmp_get_blocktime(void) __attribute__((weak)); /* only LLVM's runtime has it */

/* A forked child would wait for OpenMP's threads, which it lacks. libgomp can dismiss them first.
 * LLVM's runtime, which may also stand in for libgomp, cannot, and scikit-learn turns its own cure
 * off. So there the child of a process that has run a team does without OpenMP. */
static void dismiss_openmp_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
    last_team_size = 1;
}
static void give_up_openmp(void) { openmp_is_usable = !openmp_has_run; }

static inline void prepare_openmp(void) {
    if (!&kmp_get_blocktime) {
        on_fork(dismiss_openmp_threads, NULL);
        return;
    }
    on_fork(NULL, give_up_openmp);
    /* LLVM's runtime sets affinities as it starts, even if it is to bind nothing. */
    if (!may_set_affinity()) setenv("KMP_AFFINITY", "disabled", 0);
}
#else
static inline void prepare_openmp(void) {}
#endif
