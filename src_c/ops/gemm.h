/* The three dense products, X·W, dZ·Wᵀ and Xᵀ·dZ, in the network's own dtype. */
#pragma once

#include "epilogue.h"

typedef vec Sum;
INLINE Sum sum_from(vec start) { return start; }
INLINE Sum add_product(int operand, vec a, vec b, Sum sum) {
    return (void)operand, vmadd(a, b, sum);
}
INLINE vec value_of(int operand, Sum sum) { return (void)operand, sum; }
#include "tile.h"

INLINE void finish_tile(int kind, int vectors, int regularised, const Epilogue *epilogue,
                        const LocalEpilogue *local, const Block *tile, Sums sums) {
    const int rows = TILE_ROWS(vectors);
    vec squares = vzero();
    if (kind < DERIVE && epilogue->flaws && tile->vector == 0) {
        vec total = sums[0][0];
        UNROLL
        for (int r = 1; r < rows; r++) total = vadd(total, sums[r][0]);
        note_flaws(epilogue, total);
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            finish(local, kind, regularised, tile->row + r, tile->vector + v, sums[r][v], &squares);
    }
    if (regularised) record_squares(epilogue, tile->row, tile->vector, squares);
}

/* Whole tiles get their epilogue while they are still in the registers. */
INLINE void whole_tiles(int kind, int vectors, LeftOperand left, Matrix panel,
                        const Epilogue *epilogue, Block tile, Prefetcher *prefetcher) {
    const int rows = TILE_ROWS(vectors);
    const LocalEpilogue local = local_copy(epilogue, kind);
    if (kind >= STEP) left.row_stride = 1; /* always so, and as a constant it frees registers */
    else left.depth_stride = 1;
    for (; tile.row + rows <= tile.row_end; tile.row += rows) {
        Sums sums;
        fetch_lines(prefetcher, 12);
        start_sums(rows, vectors, kind < DERIVE && left.has_constant, panel, sums);
        if (epilogue->prefetch)
            accumulate_fetching(OPERAND_REAL, kind, rows, vectors, &left, &tile, panel, &local,
                                prefetcher, sums);
        else accumulate(OPERAND_REAL, rows, vectors, &left, tile.row, panel, 0, left.depth, sums);
        if (kind >= STEP && local.step.regularised)
            finish_tile(kind, vectors, 1, epilogue, &local, &tile, sums);
        else finish_tile(kind, vectors, 0, epilogue, &local, &tile, sums);
    }
}

/* The rows left over at a block's edge pass through memory, so that one function serves every
 * kind of epilogue. */
INLINE void edge_tile(int rows, int vectors, LeftOperand left, Matrix panel,
                      const Epilogue *epilogue, Block *rest) {
    if (rest->row_end - rest->row < rows) return;
    Sums sums;
    real stored[MAX_TILE_ROWS * TILE_VECTORS * LANES];
    start_sums(rows, vectors, left.has_constant, panel, sums);
    accumulate(OPERAND_REAL, rows, vectors, &left, rest->row, panel, 0, left.depth, sums);
    store_sums(OPERAND_REAL, rows, vectors, sums, stored);
    finish_block(epilogue, &(Block){rest->row, rest->row + rows, rest->vector, vectors},
                 (Matrix){stored, vectors * LANES});
    rest->row += rows;
}

INLINE void edge_tiles(int vectors, const LeftOperand *left, Matrix panel, const Epilogue *epilogue,
                       Block rest) {
    if (vectors == 1) edge_tile(MAX_TILE_ROWS, vectors, *left, panel, epilogue, &rest);
    if (vectors == 1 || rest.row_end - rest.row == 5)
        edge_tile(5, vectors, *left, panel, epilogue, &rest);
    while (rest.row_end - rest.row >= 4) edge_tile(4, vectors, *left, panel, epilogue, &rest);
    edge_tile(3, vectors, *left, panel, epilogue, &rest);
    edge_tile(2, vectors, *left, panel, epilogue, &rest);
    edge_tile(1, vectors, *left, panel, epilogue, &rest);
}

/* Each kind and width is a function of its own: within one large function, compilers spill the
 * inner loops' pointers. */
#define TILE_PARAMETERS \
    const LeftOperand *left, Matrix panel, const Epilogue *epilogue, const Block *block
#define DEFINE_WHOLE(vectors, stage, variant) \
    static void whole_##stage##_##variant##_##vectors(TILE_PARAMETERS, Prefetcher *prefetcher) { \
        whole_tiles(stage + variant, vectors, *left, panel, epilogue, *block, prefetcher); \
    }
#define DEFINE_EDGE(vectors, unused) \
    static void edge_##vectors(TILE_PARAMETERS) { \
        edge_tiles(vectors, left, panel, epilogue, *block); \
    }
#define NAME_WHOLE(vectors, stage, variant) whole_##stage##_##variant##_##vectors,
#define NAME_EDGE(vectors, unused) edge_##vectors,
#define DEFINE_KIND(stage, variant) EACH_WIDTH(DEFINE_WHOLE, stage, variant)
#define NAME_KIND(stage, variant) {EACH_WIDTH(NAME_WHOLE, stage, variant)},
EACH_EPILOGUE(DEFINE_KIND)
EACH_WIDTH(DEFINE_EDGE, 0)

/* With an optimiser's step as the epilogue, the left operand must have a row stride of 1; with any
 * other, a depth stride of 1. */
static void gemm(TILE_PARAMETERS, Prefetcher *prefetcher) {
    typedef void (*WholeTiles)(TILE_PARAMETERS, Prefetcher *);
    static const WholeTiles whole[][TILE_VECTORS] = {EACH_EPILOGUE(NAME_KIND)};
    static void (*const edge[])(TILE_PARAMETERS) = {EACH_WIDTH(NAME_EDGE, 0)};
    const ptrdiff_t rows = block->row_end - block->row;
    Block rest = *block;
    rest.row = block->row_end - (block->vectors == 1 ? rows % TILE_ROWS(1) : rows % TILE_ROWS(2));
    /* A tile of few sums waits for each multiply-add, so the last whole tile shares its rows with
     * it. Not with an L2 penalty, whose sum would then depend on how threads divide the rows. */
    const ptrdiff_t over = rest.row_end - rest.row;
    if (over > 0 && over < rows && over <= (block->vectors == 2 ? 2 : 1) &&
        !(epilogue->kind >= STEP && epilogue->squares))
        rest.row -= TILE_ROWS(block->vectors);
    if (rest.row > block->row)
        whole[epilogue->kind][block->vectors - 1](
            left, panel, epilogue, &(Block){block->row, rest.row, block->vector, block->vectors},
            prefetcher);
    if (rest.row < rest.row_end) edge[block->vectors - 1](left, panel, epilogue, &rest);
}
