/* X·W and Xᵀ·dZ over the non-zeros of X alone, a strip of up to STRIP_VECTORS at a time. */
#pragma once

#include "ends.h"

#define EACH_STRIP_WIDTH(CASE) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)

INLINE void add_scaled_row(int vectors, real x, const real *row, vec *sums) {
    UNROLL for (int v = 0; v < vectors; v++) sums[v] = vmadd(vset(x), vload(row + v * LANES), sums[v]);
}

/* A narrow strip keeps several chains of sums, or it would wait on each multiply-add in turn. */
INLINE void sparse_row(int vectors, const real *value, const int32_t *index, int32_t count, Matrix strip,
                       real *out) {
    const int chains = vectors <= 2 ? 4 : vectors <= 4 ? 2 : 1;
    vec sums[STRIP_VECTORS];
    int32_t k = 0;
    UNROLL for (int v = 0; v < chains * vectors; v++) sums[v] = vzero();
    for (; k + chains <= count; k += chains)
        UNROLL for (int c = 0; c < chains; c++)
            add_scaled_row(vectors, value[k + c], row_of(strip, index[k + c]), sums + c * vectors);
    for (; k < count; k++) add_scaled_row(vectors, value[k], row_of(strip, index[k]), sums);
    UNROLL for (int v = 0; v < vectors; v++) {
        UNROLL for (int c = 1; c < chains; c++) sums[v] = vadd(sums[v], sums[c * vectors + v]);
        vstore(out + v * LANES, sums[v]);
    }
}

static void sparse_product(const Compressed *x, Matrix right, const End *end, const Block *block) {
    const Matrix strip = {(real *)right.data + block->vector * LANES, right.stride};
    real sums[STRIP_VECTORS * LANES];
    for (ptrdiff_t row = block->row; row < block->row_end; row++) {
        const real *value = (const real *)x->value + row * x->capacity;
        const int32_t *index = x->index + row * x->capacity;
#define CASE(vectors) case vectors: sparse_row(vectors, value, index, x->count[row], strip, sums); break;
        switch (block->vectors) { EACH_STRIP_WIDTH(CASE) default: return; }
#undef CASE
        finish_block(end, &(Block){row, row + 1, block->vector, block->vectors}, sums);
    }
}

/* Adds scale * x[r][i] * right[r] to row i - block->row of `to`, for each i in the block.
 * A row's cursor points at its first index in the block, and moves on past the last. */
INLINE void scatter_of_width(int vectors, Compressed x, ptrdiff_t rows, Matrix right, real scale,
                             Block block, Matrix to, int32_t *cursors) {
    for (ptrdiff_t r = 0; r < rows; r++) {
        const real *value = (const real *)x.value + r * x.capacity;
        const int32_t *index = x.index + r * x.capacity;
        ptrdiff_t k = cursors[r];
        if (index[k] >= block.row_end) continue;
        vec d[STRIP_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++)
            d[v] = vmul(vset(scale), vload(row_of(right, r) + (block.vector + v) * LANES));
        do {
            real *sums = row_of(to, index[k] - block.row);
            vec input = vset(value[k]);
            UNROLL for (int v = 0; v < vectors; v++)
                vstore(sums + v * LANES, vmadd(input, d[v], vload(sums + v * LANES)));
        } while (index[++k] < block.row_end);
        cursors[r] = (int32_t)k;
    }
}

OUT_OF_LINE void scatter(const Compressed *x, ptrdiff_t rows, Matrix right, real scale, const Block *block,
                         Matrix to, int32_t *cursors) {
#define CASE(vectors) case vectors: scatter_of_width(vectors, *x, rows, right, scale, *block, to, cursors); break;
    switch (block->vectors) { EACH_STRIP_WIDTH(CASE) }
#undef CASE
}

INLINE int32_t first_at_least(const int32_t *index, int32_t count, ptrdiff_t wanted) {
    int32_t below = 0; /* index[0] is 0, and index[count] is beyond everything */
    if (wanted == 0) return 0;
    for (; count > 1; count -= count / 2) below += index[below + count / 2] < wanted ? count / 2 : 0;
    return below + 1;
}

/* Plain SGD adds straight into the weights, and touches only those of non-zero inputs. Any other
 * rule moves every weight, so its gradient is gathered in `sums`, `sums_rows` rows at a time. */
static void sparse_step(const Compressed *x, ptrdiff_t rows, Matrix right, const End *end, const Block *block,
                        void *sums, ptrdiff_t sums_rows, int32_t *cursors) {
    const ptrdiff_t width = block->vectors * LANES;
    for (ptrdiff_t r = 0; r < rows; r++)
        cursors[r] = first_at_least(x->index + r * x->capacity, x->count[r], block->row);
    if (is_plain_sgd(&end->rule)) {
        Matrix weights = {(real *)end->out + block->row * end->stride + block->vector * LANES, end->stride};
        scatter(x, rows, right, (real)-end->rule.rate, block, weights, cursors);
        return;
    }
    for (Block group = *block; group.row < block->row_end; group.row += sums_rows) {
        group.row_end = smaller(group.row + sums_rows, block->row_end);
        memset(sums, 0, (size_t)((group.row_end - group.row) * width) * sizeof(real));
        scatter(x, rows, right, 1, &group, (Matrix){sums, width}, cursors);
        finish_block(end, &group, sums);
    }
}
