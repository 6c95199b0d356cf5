/* The backward product dZ·Wᵀ for a few rows, where dot products with W's rows cost less than
 * transposing it. */
#pragma once

#include "epilogue.h"

/* Lane i of the result is the product of d with row i of `from`, or 0 from row `height` on.
 * `rows` is a constant no less than the height. */
INLINE vec dot_rows(int rows, Matrix from, ptrdiff_t height, ptrdiff_t depth, const real *d) {
    vec sums[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++) sums[i] = vzero();
    for (ptrdiff_t k = 0; k < depth; k += LANES) {
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i] = vmadd(vload(d + k), vload(row_of(from, smaller(i, height - 1)) + k), sums[i]);
    }
    UNROLL
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL
        for (int i = 0; i < half; i++)
            sums[i] = vadd(vzip_low(sums[i], sums[i + half]), vzip_high(sums[i], sums[i + half]));
    }
    return fill_beyond(sums[0], height, vzero());
}

/* d · fromᵀ by dot products. Both have zeros in their padding. */
static void gemm_transposed(Matrix d, Matrix from, ptrdiff_t height, ptrdiff_t depth,
                            const Epilogue *epilogue, const Block *block) {
    const LocalEpilogue local = local_copy(epilogue, DERIVE);
    for (ptrdiff_t v = block->vector; v < block->vector + block->vectors; v++)
        for (ptrdiff_t row = block->row; row < block->row_end; row++) {
            const ptrdiff_t left = height - v * LANES, at = row * local.stride + v * LANES;
            const Matrix rows = from_row(from, v * LANES);
            const real *d_row = row_of(d, row);
            const vec sums = left >= LANES       ? dot_rows(LANES, rows, LANES, depth, d_row)
                             : left <= LANES / 4 ? dot_rows(LANES / 4, rows, left, depth, d_row)
                             : left <= LANES / 2 ? dot_rows(LANES / 2, rows, left, depth, d_row)
                                                 : dot_rows(LANES, rows, left, depth, d_row);
            vstore(local.out + at, derive(epilogue->kind - DERIVE, vload(local.source + at), sums));
        }
}
