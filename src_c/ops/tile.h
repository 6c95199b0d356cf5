/* The register tile behind every dense product, whatever the type of its operands.
 *
 * It broadcasts the left operand, through two strides, against whole vectors of the right one.
 * The depth is the dimension that is summed over. Every sum runs over it in order, so its bits do
 * not depend on the tile that holds it.
 *
 * The file that includes this defines the accumulator: the type Sum, sum_from(start),
 * add_product(operand, a, b, sum) and value_of(operand, sum).
 */
#pragma once

#include "epilogue.h"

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

INLINE void start_sums(int rows, int vectors, int from_biases, Matrix panel, Sums sums) {
    UNROLL
    for (int v = 0; v < vectors; v++) {
        const vec start = from_biases ? vload(row_of(panel, -1) + v * LANES) : vzero();
        UNROLL
        for (int r = 0; r < rows; r++) sums[r][v] = sum_from(start);
    }
}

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

/* Steps of the depth between two rounds of prefetches: one cache line of each left row. */
#define PREFETCH_INTERVAL LINE_ELEMENTS

/* Accumulates the whole depth, pausing now and then to prefetch a few of the lines that come next:
 * those that the epilogue writes, the next tile's left operand, and the next chunk's examples. */
INLINE void accumulate_fetching(int operand, int kind, int rows, int vectors,
                                const LeftOperand *left, const Block *tile, Matrix panel,
                                const LocalEpilogue *local, Prefetcher *prefetcher, Sums sums) {
    const ptrdiff_t depth = left->depth;
    /* With little depth the epilogue's lines would come too late, so fetch the next tile's. */
    const ptrdiff_t epilogue_row = depth < 32 ? tile->row + rows : tile->row;
    const real *next_tile = (const real *)left->data + (tile->row + rows) * left->row_stride;
    const ptrdiff_t early_length = depth < 8 * 8 ? depth / 8 : 8;
    /* A narrow layer has few tiles in which to fetch the next chunk. */
    const int lines = vectors < TILE_VECTORS - 1 ? 12 : 4;
    ptrdiff_t k = 0;
    ROLLED
    for (int r = 0; r < rows; r++, k += early_length) {
        prefetch_for_epilogue(kind, vectors, local, epilogue_row + r, tile->vector);
        accumulate(operand, rows, vectors, left, tile->row, panel, k, k + early_length, sums);
    }
    for (; k + PREFETCH_INTERVAL <= depth; k += PREFETCH_INTERVAL) {
        UNROLL
        for (int i = 0; i < lines; i++) fetch_at(prefetcher, i * CACHE_LINE);
        prefetcher->at = address_after(prefetcher, lines * CACHE_LINE);
        if (kind < STEP) {
            UNROLL
            for (int r = 0; r < rows; r++)
                PREFETCH_FOR_LATER(next_tile + r * left->row_stride + k - rows * early_length);
        }
        accumulate(operand, rows, vectors, left, tile->row, panel, k, k + PREFETCH_INTERVAL, sums);
    }
    accumulate(operand, rows, vectors, left, tile->row, panel, k, depth, sums);
}

INLINE void store_sums(int operand, int rows, int vectors, Sums sums, real *to) {
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            vstore(to + (r * vectors + v) * LANES, value_of(operand, sums[r][v]));
    }
}
