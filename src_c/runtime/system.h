/* The operating system's clock, threads and fork, under one name each. */
#pragma once

#include <stddef.h>

#ifdef _WIN32
#include <process.h>
#include <windows.h>
typedef HANDLE ThreadHandle;
#else
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
typedef pthread_t ThreadHandle;
#endif

#ifdef __linux__
#include <sys/syscall.h>
#endif

/* It must stay in place until the thread has been joined. */
typedef struct {
    void (*body)(void *);
    void *argument;
    ThreadHandle handle;
    long linux_id;
} Thread;

#ifdef _WIN32

static inline double seconds_now(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

static inline unsigned __stdcall enter_thread(void *address) {
    const Thread *thread = address;
    thread->body(thread->argument);
    return 0;
}

static inline int start_thread(Thread *thread, size_t stack_bytes) {
    thread->handle = (HANDLE)_beginthreadex(NULL, (unsigned)stack_bytes, enter_thread, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

static inline void join_thread(Thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

static inline void on_fork(void (*before)(void), void (*in_child)(void)) {
    (void)before, (void)in_child;
}

#else

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void *enter_thread(void *address) {
    Thread *thread = address;
#ifdef __linux__
    thread->linux_id = syscall(SYS_gettid);
#endif
    thread->body(thread->argument);
    return NULL;
}

/* Returns whether it could. A stack of 0 bytes is the system's default. */
static inline int start_thread(Thread *thread, size_t stack_bytes) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return 0;
    if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
    const int error = pthread_create(&thread->handle, &attributes, enter_thread, thread);
    pthread_attr_destroy(&attributes);
    return !error;
}

static inline void join_thread(Thread *thread) {
    pthread_join(thread->handle, NULL);
#ifdef __linux__
    /* For a moment longer, Linux counts the thread against the limits on their number. */
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%ld", thread->linux_id);
    for (int looks = 0; looks < 100000 && access(path, F_OK) == 0; looks++) sched_yield();
#endif
}

static inline void on_fork(void (*before)(void), void (*in_child)(void)) {
    pthread_atfork(before, NULL, in_child);
}

#endif
