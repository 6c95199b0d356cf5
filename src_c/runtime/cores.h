/* How many cores a thread may run on, and how it leaves one that is taken. */
#pragma once

#include "system.h"

#if defined(__linux__)

#include <fcntl.h>
#include <string.h>

static inline int allowed_cores(void) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* A seccomp filter may answer sched_setaffinity by killing the process, as systemd's do. Its rules
 * cannot be read, and it can be added at any time. */
static inline int may_set_affinity(void) {
    char status[4096] = {0};
    const int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    const ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    return length > 0 && strstr(status, "\nSeccomp:\t0") != NULL;
}

static inline int current_core(void) { return sched_getcpu(); }

/* In a virtual machine, Linux often wakes a thread on the core of its waker, and takes milliseconds
 * to part them. Leaving that core out of the thread's mask for a moment moves it at once. */
static inline void step_aside_from(int core) {
    cpu_set_t allowed, others;
    if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(core, &others);
    if (CPU_COUNT(&others) && may_set_affinity() &&
        sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

#else

static inline int may_set_affinity(void) { return 1; }
static inline int current_core(void) { return -1; }
static inline void step_aside_from(int core) { (void)core; }

#if defined(_WIN32)
static inline int allowed_cores(void) {
    DWORD_PTR mask = 0, all;
    int cores = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &mask, &all);
    for (; mask; mask &= mask - 1) cores++;
    /* A process that spans several groups of processors has no mask. */
    return cores ? cores : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}
#elif defined(__APPLE__)
#include <sys/sysctl.h>
/* The performance cores only: at each barrier, a team waits for its slowest member. */
static inline int allowed_cores(void) {
    int cores;
    size_t size = sizeof cores;
    if (sysctlbyname("hw.perflevel0.logicalcpu", &cores, &size, NULL, 0) == 0) return cores;
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
#else
static inline int allowed_cores(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }
#endif

#endif
