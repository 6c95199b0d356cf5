/* Random numbers by position, so that they do not depend on which thread asks. */
#pragma once

#include <stdint.h>

/* Number `position` of the SplitMix64 stream that starts at `key` (Steele, Lea and Flood, 2014). */
static inline uint64_t random_at(uint64_t key, uint64_t position) {
    uint64_t z = key + (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

/* The key of the same stream, `positions` further on. */
static inline uint64_t random_skip(uint64_t key, uint64_t positions) {
    return key + positions * UINT64_C(0x9e3779b97f4a7c15);
}
