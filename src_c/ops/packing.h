/* Copies a panel of a product's right operand into scratch memory, so that its rows are adjacent.
 */
#pragma once

#include "common.h"

/* Each perfect shuffle moves one bit of the row number into the lane number. */
INLINE void transpose(vec square[LANES]) {
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        vec shuffled[LANES + 1];
        UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            shuffled[2 * i] = vzip_low(square[i], square[i + LANES / 2]);
            shuffled[2 * i + 1] = vzip_high(square[i], square[i + LANES / 2]);
        }
        UNROLL
        for (int i = 0; i < LANES; i++) square[i] = shuffled[i];
    }
}

/* The transpose of a square whose rows from `rows` on are zero. */
INLINE void load_transposed(const real *from, ptrdiff_t stride, ptrdiff_t rows, vec square[LANES]) {
#ifdef HAS_LOAD_TRANSPOSED
    if (rows == LANES) {
        vload_transposed(from, stride, square);
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < LANES; i++) square[i] = i < rows ? vload(from + i * stride) : vzero();
    transpose(square);
}

INLINE void transpose_rows(Matrix from, ptrdiff_t rows, ptrdiff_t depth, Matrix to) {
    for (ptrdiff_t k = 0; k < depth; k += LANES) {
        vec square[LANES];
        load_transposed((const real *)from.data + k, from.stride, rows, square);
        UNROLL
        for (int i = 0; i < LANES; i++) vstore(row_of(to, k + i), square[i]);
    }
}

INLINE void copy_rows(Matrix from, ptrdiff_t columns, ptrdiff_t steps, Matrix to) {
    const ptrdiff_t whole = smaller(columns / LANES * LANES, to.stride);
    for (ptrdiff_t k = 0; k < steps; k++) {
        const real *row = row_of(from, k);
        ROLLED
        for (ptrdiff_t j = 0; j < whole; j += LANES) {
            PREFETCH(row + 8 * from.stride + j);
            vstore(row_of(to, k) + j, vload(row + j));
        }
        if (whole < to.stride)
            vstore(row_of(to, k) + whole, vload_first(row + whole, columns - whole));
    }
}

/* Packs `steps` of the depth from step `first` on, padded with zeros to the block's width. If the
 * operand is transposed, the panel must have room for steps rounded up to whole vectors. */
OUT_OF_LINE void pack(const RightOperand *right, ptrdiff_t first, ptrdiff_t steps,
                      const Block *block, void *panel) {
    const ptrdiff_t width = block->vectors * LANES, column = block->vector * LANES;
    const ptrdiff_t columns = right->width - column;
    const Matrix from = right->matrix;
    if (!right->transposed) {
        copy_rows((Matrix){row_of(from, first) + column, from.stride}, columns, steps,
                  (Matrix){panel, width});
        return;
    }
    for (ptrdiff_t j = 0; j < width; j += LANES) {
        const Matrix rows = {row_of(from, column + j) + first, from.stride},
                     to = {(real *)panel + j, width};
        if (j + LANES <= columns) transpose_rows(rows, LANES, steps, to);
        else transpose_rows(rows, columns - j, steps, to);
    }
}
