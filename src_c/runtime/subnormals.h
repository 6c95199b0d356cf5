/* Subnormal numbers are many times slower, and Adam's moments decay into them. The mode that
 * flushes them belongs to a thread, so each sets it for its work and then puts the old one back. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#define FLUSH_BITS 0x8040 /* flush results, and read subnormal operands as zero */
static inline uint64_t float_mode(void) { return _mm_getcsr(); }
static inline void set_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__)
#define FLUSH_BITS (1 << 24)
static inline uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#define FLUSH_BITS 0
static inline uint64_t float_mode(void) { return 0; }
static inline void set_float_mode(uint64_t mode) { (void)mode; }
#endif

/* Returns the mode to restore. */
static inline uint64_t flush_subnormals(void) {
    const uint64_t mode = float_mode();
    set_float_mode(mode | FLUSH_BITS);
    return mode;
}
