/* X·W and Xᵀ·dZ over the non-zeros of X alone, a strip of up to STRIP_VECTORS at a time. */
#pragma once

#include "ends.h"

#define EACH_STRIP_WIDTH(CASE) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)

/* Each non-zero fetches this much of the next examples, which is about as fast as memory gives it.
 */
enum { FETCHED_BYTES = 16, ROWS_AHEAD = 4 };

/* A row's non-zeros from some position on. */
typedef struct {
    const real *value;
    const int32_t *index;
} Entries;

INLINE Entries entries_of(const Compressed *x, ptrdiff_t row, int32_t position) {
    const ptrdiff_t at = row * x->capacity + position;
    return (Entries){(const real *)x->value + at, x->index + at};
}

/* A band's share of a row is short and far from the next row's, which the processor cannot foresee.
 */
INLINE void prefetch_entries(const Compressed *x, const int32_t *cursors, ptrdiff_t row,
                             ptrdiff_t row_end) {
    if (row + ROWS_AHEAD >= row_end) return;
    const Entries later = entries_of(x, row + ROWS_AHEAD, cursors[row + ROWS_AHEAD]);
    PREFETCH(later.index);
    PREFETCH(later.value);
}

INLINE void add_scaled_row(int vectors, real x, const real *row, vec *sums) {
    UNROLL
    for (int v = 0; v < vectors; v++) sums[v] = vmadd(vset(x), vload(row + v * LANES), sums[v]);
}

/* A narrow strip keeps several chains of sums, or it would wait on each multiply-add in turn. */
INLINE void sparse_row(int vectors, Entries x, int32_t count, Matrix strip, real *out,
                       Lookahead *ahead) {
    const int chains = vectors <= 2 ? 4 : vectors <= 4 ? 2 : 1;
    const Lookahead from = *ahead;
    vec sums[STRIP_VECTORS];
    ptrdiff_t k = 0;
    UNROLL
    for (int v = 0; v < chains * vectors; v++) sums[v] = vzero();
    for (; k + chains <= count; k += chains) {
        fetch_at(&from, k * FETCHED_BYTES);
        UNROLL
        for (int c = 0; c < chains; c++)
            add_scaled_row(vectors, x.value[k + c], row_of(strip, x.index[k + c]),
                           sums + c * vectors);
    }
    for (; k < count; k++) add_scaled_row(vectors, x.value[k], row_of(strip, x.index[k]), sums);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int c = 1; c < chains; c++) sums[v] = vadd(sums[v], sums[c * vectors + v]);
        vstore(out + v * LANES, sums[v]);
    }
    ahead->at = bytes_on(&from, k * FETCHED_BYTES);
}

static void sparse_product(const Compressed *x, Matrix right, const End *end, const Block *block,
                           Lookahead *ahead) {
    const Matrix strip = {(real *)right.data + block->vector * LANES, right.stride};
    real sums[STRIP_VECTORS * LANES];
    for (ptrdiff_t row = block->row; row < block->row_end; row++) {
        reach_next_row(ahead);
#define CASE(vectors) \
    case vectors: sparse_row(vectors, entries_of(x, row, 0), x->count[row], strip, sums, ahead); break;
        switch (block->vectors) {
            EACH_STRIP_WIDTH(CASE)
        default: return;
        }
#undef CASE
        finish_block(end, &(Block){row, row + 1, block->vector, block->vectors}, (Matrix){sums, 0});
    }
}

/* Adds scale * x[r][i] * right[r] to row i - block.row of `to`, for each i in the block.
 * A row's cursor points at its first index in the block, and moves on past the last. */
INLINE void scatter_strip(int vectors, SparseLeft left, Matrix right, real scale, Block block,
                          Matrix to, const End *end, Lookahead *ahead) {
    const Compressed x = *left.x;
    const Ending ending = ending_of(end, STEP);
    const ptrdiff_t row_bytes = to.stride * (ptrdiff_t)sizeof(real);
    const uintptr_t origin = (uintptr_t)to.data - (uintptr_t)(block.row * row_bytes);
    for (ptrdiff_t r = 0; r < left.rows; r++) {
        prefetch_entries(&x, left.cursors, r, left.rows);
        if (end->prefetch && block.row + r < block.row_end)
            prefetch_end(end->kind, vectors, &ending, block.row + r, block.vector);
        const Entries entries = entries_of(&x, r, left.cursors[r]);
        if (entries.index[0] >= block.row_end) continue;
        vec d[STRIP_VECTORS];
        ptrdiff_t k = 0;
        UNROLL
        for (int v = 0; v < vectors; v++)
            d[v] = vmul(vset(scale), vload(row_of(right, r) + (block.vector + v) * LANES));
        reach_next_row(ahead);
        const Lookahead from = *ahead;
        for (ptrdiff_t i = entries.index[0]; i < block.row_end; i = entries.index[++k]) {
            real *sums = (real *)(origin + (uintptr_t)(i * row_bytes));
            const vec input = vset(entries.value[k]);
            fetch_at(&from, k * 2 * FETCHED_BYTES);
            UNROLL
            for (int v = 0; v < vectors; v++)
                vstore(sums + v * LANES, vmadd(input, d[v], vload(sums + v * LANES)));
        }
        ahead->at = bytes_on(&from, k * 2 * FETCHED_BYTES);
        left.cursors[r] += (int32_t)k;
    }
}

OUT_OF_LINE void scatter(const SparseLeft *left, Matrix right, real scale, const Block *block,
                         Matrix to, const End *end, Lookahead *ahead) {
#define CASE(vectors) \
    case vectors: scatter_strip(vectors, *left, right, scale, *block, to, end, ahead); break;
    switch (block->vectors) { EACH_STRIP_WIDTH(CASE) }
#undef CASE
}

INLINE int32_t first_at_least(const int32_t *index, int32_t count, ptrdiff_t wanted) {
    int32_t below = 0; /* index[0] is 0, and index[count] is beyond everything */
    if (wanted == 0) return 0;
    for (; count > 1; count -= count / 2)
        below += index[below + count / 2] < wanted ? count / 2 : 0;
    return below + 1;
}

/* Plain SGD adds straight into the weights, and touches only those of non-zero inputs. Any other
 * rule moves every weight, so each band's gradient is summed first. */
static void sparse_step(const SparseLeft *left, Matrix right, const End *end, const Block *block,
                        Lookahead *ahead) {
    const Compressed *x = left->x;
    const Matrix sums = {left->sums, block->vectors * LANES};
    for (ptrdiff_t r = 0; r < left->rows; r++)
        left->cursors[r] = first_at_least(x->index + r * x->capacity, x->count[r], block->row);
    for (Block band = *block; band.row < block->row_end; band.row += left->band) {
        band.row_end = smaller(band.row + left->band, block->row_end);
        if (is_plain_sgd(&end->rule)) {
            const Matrix weights = {(real *)end->out + band.row * end->stride + band.vector * LANES,
                                    end->stride};
            scatter(left, right, (real)-end->rule.rate, &band, weights, end, ahead);
        } else {
            memset(sums.data, 0, (size_t)((band.row_end - band.row) * sums.stride) * sizeof(real));
            scatter(left, right, 1, &band, sums, end, ahead);
            finish_block(end, &band, sums);
        }
    }
}
