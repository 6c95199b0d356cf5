/* The register tile behind all three dense products: X·W, dZ·Wᵀ and Xᵀ·dZ.
 *
 * It broadcasts the left operand, through two strides, against whole vectors of the right one.
 * Every sum runs over the depth in order, so its bits do not depend on the tile that holds it.
 */
#pragma once

#include "ends.h"

/* The sums, one row of the right operand and one broadcast must fit in the registers. Two
 * multiply-add units with a latency of four cycles need at least eight sums to stay busy. */
#define TILE_VECTORS (REGISTERS == 32 ? 4 : 2)
#define TILE_ROWS(vectors) ((vectors) == TILE_VECTORS ? 6 : 8)
#define MAX_TILE_ROWS 8

typedef vec Sums[MAX_TILE_ROWS][TILE_VECTORS];

INLINE void accumulate(int rows, int vectors, const Left *left, ptrdiff_t row, Matrix panel, Sums sums) {
    const real *a = (const real *)left->left + row * left->row_stride, *b = panel.data;
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vzero();
    for (ptrdiff_t k = left->depth; k > 0; k--, a += left->depth_stride, b += panel.stride) {
        vec right[TILE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) right[v] = vload(b + v * LANES);
        UNROLL for (int r = 0; r < rows; r++) {
            vec x = vset(a[r * left->row_stride]);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vmadd(x, right[v], sums[r][v]);
        }
    }
}

/* Starts loading what a step will rewrite, so that the wait passes during the multiplications. */
INLINE void prefetch_step(int kind, int rows, int vectors, const Ending *e, ptrdiff_t row, ptrdiff_t vector) {
    for (int r = 0; r < rows; r++)
        UNROLL for (int j = 0; j < vectors * LANES; j += LINE_ELEMENTS) {
            ptrdiff_t at = (row + r) * e->stride + vector * LANES + j;
            PREFETCH(e->out + at);
            if (kind >= STEP + MOMENTUM) PREFETCH(e->first + at);
            if (kind == STEP + ADAM) PREFETCH(e->second + at);
        }
}

/* Whole tiles are finished while they are still in the registers. */
INLINE void whole_tiles(int kind, int vectors, Left left, Matrix panel, const End *end, Block block) {
    const int rows = TILE_ROWS(vectors);
    const Ending ending = ending_of(end, kind);
    if (kind >= STEP) left.row_stride = 1; /* always so, and as a constant it frees registers */
    else left.depth_stride = 1;
    for (ptrdiff_t row = block.row; row + rows <= block.row_end; row += rows) {
        Sums sums;
        vec squares = vzero();
        if (kind >= STEP && end->prefetch) prefetch_step(kind, rows, vectors, &ending, row, block.vector);
        accumulate(rows, vectors, &left, row, panel, sums);
        UNROLL for (int r = 0; r < rows; r++)
            UNROLL for (int v = 0; v < vectors; v++)
                finish(&ending, kind, row + r, block.vector + v, sums[r][v], &squares);
        record_squares(end, kind, row, block.vector, squares);
    }
}

/* Shorter tiles pass through memory, so that all kinds of end share their code. */
INLINE void short_tile(int rows, int vectors, Left left, Matrix panel, const End *end, Block *rest) {
    if (rest->row_end - rest->row < rows) return;
    Sums sums;
    real stored[MAX_TILE_ROWS * TILE_VECTORS * LANES];
    accumulate(rows, vectors, &left, rest->row, panel, sums);
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) vstore(stored + (r * vectors + v) * LANES, sums[r][v]);
    finish_block(end, &(Block){rest->row, rest->row + rows, rest->vector, vectors}, stored);
    rest->row += rows;
}

INLINE void product_of_width(int vectors, const Left *left, Matrix panel, const End *end, const Block *block) {
    Block rest = *block;
    rest.row = block->row_end - (block->row_end - block->row) % TILE_ROWS(vectors);
#define CASE(kind) case kind: whole_tiles(kind, vectors, *left, panel, end, *block); break;
    if (rest.row > block->row) switch (end->kind) { EACH_END(CASE) }
#undef CASE
    short_tile(4, vectors, *left, panel, end, &rest);
    short_tile(3, vectors, *left, panel, end, &rest);
    short_tile(2, vectors, *left, panel, end, &rest);
    short_tile(1, vectors, *left, panel, end, &rest);
}

/* A step reads the left operand with a row stride of 1; the others with a depth stride of 1. */
static void product(const Left *left, Matrix panel, const End *end, const Block *block) {
    switch (block->vectors) {
    case 1: product_of_width(1, left, panel, end, block); break;
    case 2: product_of_width(2, left, panel, end, block); break;
#if TILE_VECTORS == 4
    case 3: product_of_width(3, left, panel, end, block); break;
    case 4: product_of_width(4, left, panel, end, block); break;
#endif
    }
}
