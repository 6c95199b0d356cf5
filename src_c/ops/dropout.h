/* Dropout. The mask is never stored: the same key gives it again on the way back. */
#pragma once

#include "../random.h"
#include "common.h"

/* MurmurHash3's finaliser; 32-bit multiplications vectorise on every instruction set. */
INLINE uint32_t scramble(uint32_t x) {
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
}

/* Zeroes each element with probability `rate` and scales up the rest, so that means stay as they
 * were. */
static void dropout(Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                    double rate, uint64_t key) {
    const uint32_t threshold = (uint32_t)(rate * 4294967296.0);
    const real boost = (real)(1 / (1 - rate));
    for (; row < row_end; row++) {
        const uint32_t start = (uint32_t)random_at(key, (uint64_t)row);
        for (ptrdiff_t j = 0; j < width; j += LANES) {
            real mask[LANES];
            for (uint32_t i = 0; i < LANES; i++)
                mask[i] = scramble(start + ((uint32_t)j + i) * 0x9e3779b9u) < threshold ? 0 : boost;
            vstore(row_of(to, row) + j, vmul(vload(mask), vload(row_of(from, row) + j)));
        }
    }
}
