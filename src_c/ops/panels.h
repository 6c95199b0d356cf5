/* Copies a block's columns of a product's right operand into a panel without gaps. */
#pragma once

#include "common.h"

static void pack(Matrix from, ptrdiff_t depth, const Block *block, void *panel) {
    const ptrdiff_t width = block->vectors * LANES, column = block->vector * LANES;
    real *to = panel;
    for (ptrdiff_t k = 0; k < depth; k++, to += width)
        for (ptrdiff_t j = 0; j < width; j += LANES) vstore(to + j, vload(row_of(from, k) + column + j));
}

/* Each perfect shuffle moves one bit of the row number into the lane number. */
INLINE void transpose(vec square[LANES]) {
    UNROLL for (int round = 1; round < LANES; round *= 2) {
        vec shuffled[LANES + 1];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            shuffled[2 * i] = vzip_low(square[i], square[i + LANES / 2]);
            shuffled[2 * i + 1] = vzip_high(square[i], square[i + LANES / 2]);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = shuffled[i];
    }
}

/* The operand is the transpose of `from`, which is height by depth. The panel is padded with
 * zeros, and must have room for a depth rounded up to whole vectors. */
static void pack_transposed(Matrix from, ptrdiff_t height, ptrdiff_t depth, const Block *block, void *panel) {
    const ptrdiff_t width = block->vectors * LANES, first = block->vector * LANES;
    for (ptrdiff_t j = 0; j < width; j += LANES)
        for (ptrdiff_t k = 0; k < depth; k += LANES) {
            vec square[LANES];
            UNROLL for (int i = 0; i < LANES; i++)
                square[i] = first + j + i < height ? vload(row_of(from, first + j + i) + k) : vzero();
            transpose(square);
            UNROLL for (int i = 0; i < LANES; i++) vstore((real *)panel + (k + i) * width + j, square[i]);
        }
}
