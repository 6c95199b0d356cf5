/* The few things that C compilers spell differently. */
#pragma once

#include <stdint.h>

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define PREFETCH(address) __builtin_prefetch(address)
#define PREFETCH_FOR_LATER(address) __builtin_prefetch(address, 0, 2)
/* Also takes the line from any other core's cache, which a store would have to wait for. */
#define PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1)
INLINE unsigned lowest_set_bit(uint64_t bits) { return (unsigned)__builtin_ctzll(bits); }
/* Keeps an address from being split in two registers, which costs Intel's cores an operation for
 * each load through it. */
INLINE const void *in_register(const void *address) {
    __asm__("" : "+r"(address));
    return address;
}
#else
#include <intrin.h>
#define INLINE static __forceinline
#define OUT_OF_LINE static __declspec(noinline)
#if defined(_M_X64)
#define PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define PREFETCH(address) __prefetch(address)
#endif
#define PREFETCH_FOR_LATER PREFETCH
#define PREFETCH_TO_WRITE PREFETCH
INLINE unsigned lowest_set_bit(uint64_t bits) {
    unsigned long bit;
    _BitScanForward64(&bit, bits);
    return bit;
}
INLINE const void *in_register(const void *address) { return address; }
#endif

/* Arrays of vectors live in registers only if every loop over them is unrolled. */
#if defined(__clang__)
#define UNROLL _Pragma("unroll")
#elif defined(__GNUC__)
#define UNROLL _Pragma("GCC unroll 16")
#else
#define UNROLL
#endif

/* For loops whose unrolling would only crowd the instruction cache. */
#if defined(__GNUC__)
#define ROLLED _Pragma("GCC unroll 1")
#else
#define ROLLED
#endif
