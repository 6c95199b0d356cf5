/* The register tile behind all three dense products: X·W, dZ·Wᵀ and Xᵀ·dZ.
 *
 * It broadcasts the left operand, through two strides, against whole vectors of the right one.
 * Every sum runs over the depth in order, so its bits do not depend on the tile that holds it.
 */
#pragma once

#include "ends.h"
#include "skips.h"

/* The sums, one row of the right operand and one broadcast must fit in the registers. Two
 * multiply-add units with a latency of four cycles need at least eight sums to stay busy. */
#define TILE_VECTORS (REGISTERS == 32 ? 4 : 2)
#define TILE_ROWS(vectors) ((vectors) == 1 ? 8 : SKIP_ROWS)
#define MAX_TILE_ROWS (TILE_ROWS(1) + 1)

/* Steps between two rounds of prefetches: one cache line of each left row. */
#define STRETCH LINE_ELEMENTS

typedef vec Sums[MAX_TILE_ROWS][TILE_VECTORS];

INLINE void clear(int rows, int vectors, Sums sums) {
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++) sums[r][v] = vzero();
    }
}

INLINE void multiply_add(int rows, int vectors, const real *a, ptrdiff_t row_stride, const real *b,
                         Sums sums) {
    vec right[TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) right[v] = vload(b + v * LANES);
    UNROLL
    for (int r = 0; r < rows; r++) {
        const vec x = vset(a[r * row_stride]);
        UNROLL
        for (int v = 0; v < vectors; v++) sums[r][v] = vmadd(x, right[v], sums[r][v]);
    }
}

/* Takes steps [k, k_end) of the depth or, if `listed`, of a list of steps. */
INLINE void accumulate(int rows, int vectors, int listed, const Left *left, ptrdiff_t row,
                       Matrix panel, ptrdiff_t k, ptrdiff_t k_end, Sums sums) {
    const real *a = (const real *)left->left + row * left->row_stride;
    const int32_t *steps = listed ? list_of(left->lists, row) + 1 : NULL;
    ROLLED
    for (; k < k_end; k++) {
        const ptrdiff_t step = listed ? steps[k] : k;
        multiply_add(rows, vectors, a + step * left->depth_stride, left->row_stride,
                     row_of(panel, step), sums);
    }
}

/* Accumulates in stretches, and before each asks for a few of the lines that come next: the end's,
 * the next tile's left operand, and the next chunk's examples. */
INLINE void accumulate_fetching(int kind, int vectors, int listed, const Left *left,
                                const Block *tile, Matrix panel, const Ending *ending,
                                Lookahead *ahead, Sums sums) {
    const int rows = TILE_ROWS(vectors);
    const ptrdiff_t depth = listed ? *list_of(left->lists, tile->row) : left->depth;
    /* A shallow tile fetches for the next one, or the lines would come too late. */
    const ptrdiff_t ending_row = depth < 32 ? tile->row + rows : tile->row;
    const real *next_tile = (const real *)left->left + (tile->row + rows) * left->row_stride;
    const ptrdiff_t early_length = depth < 8 * 8 ? depth / 8 : 8;
    /* A narrow layer has few tiles in which to fetch the next chunk. */
    const int lines = vectors < TILE_VECTORS - 1 ? 12 : 4;
    ptrdiff_t k = 0;
    ROLLED
    for (int r = 0; r < rows; r++, k += early_length) {
        prefetch_end(kind, vectors, ending, ending_row + r, tile->vector);
        accumulate(rows, vectors, listed, left, tile->row, panel, k, k + early_length, sums);
    }
    for (; k + STRETCH <= depth; k += STRETCH) {
        UNROLL
        for (int i = 0; i < lines; i++) fetch_at(ahead, i * CACHE_LINE);
        ahead->at = bytes_on(ahead, lines * CACHE_LINE);
        if (kind < STEP && !listed) {
            UNROLL
            for (int r = 0; r < rows; r++)
                PREFETCH_FOR_LATER(next_tile + r * left->row_stride + k - rows * early_length);
        }
        accumulate(rows, vectors, listed, left, tile->row, panel, k, k + STRETCH, sums);
    }
    accumulate(rows, vectors, listed, left, tile->row, panel, k, depth, sums);
}

INLINE void finish_tile(int kind, int vectors, int regularised, const End *end,
                        const Ending *ending, const Block *tile, Sums sums) {
    const int rows = TILE_ROWS(vectors);
    vec squares = vzero();
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            finish(ending, kind, regularised, tile->row + r, tile->vector + v, sums[r][v],
                   &squares);
    }
    if (regularised) record_squares(end, tile->row, tile->vector, squares);
}

/* Whole tiles are finished while they are still in the registers. */
INLINE void whole_tiles(int kind, int vectors, Left left, Matrix panel, const End *end, Block tile,
                        Lookahead *ahead) {
    const int rows = TILE_ROWS(vectors);
    const int may_skip = rows == SKIP_ROWS && (kind < DERIVE || kind >= STEP);
    const Ending ending = ending_of(end, kind);
    if (kind >= STEP) left.row_stride = 1; /* always so, and as a constant it frees registers */
    else left.depth_stride = 1;
    for (; tile.row + rows <= tile.row_end; tile.row += rows) {
        Sums sums;
        fetch_lines(ahead, 12);
        clear(rows, vectors, sums);
        if (may_skip && left.lists.data)
            accumulate_fetching(kind, vectors, 1, &left, &tile, panel, &ending, ahead, sums);
        else if (end->prefetch)
            accumulate_fetching(kind, vectors, 0, &left, &tile, panel, &ending, ahead, sums);
        else accumulate(rows, vectors, 0, &left, tile.row, panel, 0, left.depth, sums);
        if (kind >= STEP && ending.rule.regularised)
            finish_tile(kind, vectors, 1, end, &ending, &tile, sums);
        else finish_tile(kind, vectors, 0, end, &ending, &tile, sums);
    }
}

/* Shorter tiles pass through memory, so that all kinds of end share their code. */
INLINE void short_tile(int rows, int vectors, Left left, Matrix panel, const End *end,
                       Block *rest) {
    if (rest->row_end - rest->row < rows) return;
    Sums sums;
    real stored[MAX_TILE_ROWS * TILE_VECTORS * LANES];
    clear(rows, vectors, sums);
    accumulate(rows, vectors, 0, &left, rest->row, panel, 0, left.depth, sums);
    UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < vectors; v++) vstore(stored + (r * vectors + v) * LANES, sums[r][v]);
    }
    finish_block(end, &(Block){rest->row, rest->row + rows, rest->vector, vectors},
                 (Matrix){stored, vectors * LANES});
    rest->row += rows;
}

INLINE void short_tiles(int vectors, const Left *left, Matrix panel, const End *end, Block rest) {
    if (vectors == 1) short_tile(MAX_TILE_ROWS, vectors, *left, panel, end, &rest);
    short_tile(5, vectors, *left, panel, end, &rest);
    short_tile(4, vectors, *left, panel, end, &rest);
    short_tile(3, vectors, *left, panel, end, &rest);
    short_tile(2, vectors, *left, panel, end, &rest);
    short_tile(1, vectors, *left, panel, end, &rest);
}

/* Each kind and width is a function of its own: within one large function, compilers spill the
 * inner loops' pointers. */
#if TILE_VECTORS == 4
#define EACH_WIDTH(CASE, kind) CASE(kind, 1) CASE(kind, 2) CASE(kind, 3) CASE(kind, 4)
#else
#define EACH_WIDTH(CASE, kind) CASE(kind, 1) CASE(kind, 2)
#endif
#define TILE_PARAMETERS const Left *left, Matrix panel, const End *end, const Block *block
#define DEFINE_WHOLE(kind, vectors) \
    static void whole_##kind##_##vectors(TILE_PARAMETERS, Lookahead *ahead) { \
        whole_tiles(kind, vectors, *left, panel, end, *block, ahead); \
    }
#define DEFINE_SHORT(unused, vectors) \
    static void short_##vectors(TILE_PARAMETERS) { short_tiles(vectors, left, panel, end, *block); }
#define NAME_WHOLE(kind, vectors) whole_##kind##_##vectors,
#define NAME_SHORT(unused, vectors) short_##vectors,
#define DEFINE_KIND(kind) EACH_WIDTH(DEFINE_WHOLE, kind)
#define NAME_KIND(kind) {EACH_WIDTH(NAME_WHOLE, kind)},
EACH_END(DEFINE_KIND)
EACH_WIDTH(DEFINE_SHORT, 0)

/* A step reads the left operand with a row stride of 1; the others with a depth stride of 1. */
static void product(TILE_PARAMETERS, Lookahead *ahead) {
    static void (*const whole[][TILE_VECTORS])(TILE_PARAMETERS,
                                               Lookahead *) = {EACH_END(NAME_KIND)};
    static void (*const shorter[])(TILE_PARAMETERS) = {EACH_WIDTH(NAME_SHORT, 0)};
    const ptrdiff_t rows = block->row_end - block->row;
    Block rest = *block;
    rest.row = block->row_end - (block->vectors == 1 ? rows % TILE_ROWS(1) : rows % TILE_ROWS(2));
    /* The biases often leave a narrow step one row over, which alone would take as long as a tile.
     * With sums of squares, though, the tiles must not depend on how threads divide the rows. */
    if (end->kind >= STEP && !end->squares && block->vectors == 1 && rest.row + 1 == rest.row_end &&
        rows > 1)
        rest.row -= TILE_ROWS(1);
    if (rest.row > block->row)
        whole[end->kind][block->vectors - 1](
            left, panel, end, &(Block){block->row, rest.row, block->vector, block->vectors}, ahead);
    if (rest.row < rest.row_end) shorter[block->vectors - 1](left, panel, end, &rest);
}
