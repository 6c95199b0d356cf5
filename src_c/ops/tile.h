/* The register tile behind every dense product, whatever the type of its operands.
 *
 * It broadcasts the left operand, through two strides, against whole vectors of the right one.
 * The depth is the dimension that is summed over. Every sum runs over it in order, so its bits do
 * not depend on the tile that holds it.
 *
 * The file that includes this defines the accumulator: the type Sum,
 * add_product(operand, a, b, sum) and value_of(operand, sum).
 */
#pragma once

#include "common.h"

/* The sums, one row of the right operand and one broadcast must fit in the registers. Two
 * multiply-add units with a latency of four cycles need at least eight sums to stay busy. */
#define TILE_VECTORS (REGISTERS == 32 ? 4 : 2)
#define TILE_ROWS(vectors) ((vectors) == 1 ? 8 : 6)
#define MAX_TILE_ROWS (TILE_ROWS(1) + 1)

/* Calls X(vectors, ...) for each width that a tile can have. */
#if TILE_VECTORS == 4
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
#else
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__)
#endif

typedef Sum Sums[MAX_TILE_ROWS][TILE_VECTORS];

INLINE void multiply_add(int operand, int rows, int vectors, const real *a, ptrdiff_t row_stride,
                         const real *b, Sums sums) {
    vec right[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) right[v] = vload(b + v * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        const vec x = vset(a[r * row_stride]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[r][v] = add_product(operand, x, right[v], sums[r][v]);
    }
}

/* Takes steps [k, k_end) of the depth. */
INLINE void accumulate(int operand, int rows, int vectors, const LeftOperand *left, ptrdiff_t row,
                       Matrix panel, ptrdiff_t k, ptrdiff_t k_end, Sums sums) {
    const real *a = (const real *)left->data + row * left->row_stride;
    ROLLED
    for (; k < k_end; k++)
        multiply_add(operand, rows, vectors, a + k * left->depth_stride, left->row_stride,
                     row_of(panel, k), sums);
}

INLINE void store_sums(int operand, int rows, int vectors, Sums sums, real *to) {
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            vstore(to + (r * vectors + v) * LANES, value_of(operand, sums[r][v]));
    }
}
