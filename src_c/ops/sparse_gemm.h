/* X·W and Xᵀ·dZ over the non-zeros of X alone, a panel of up to SPARSE_PANEL_VECTORS at a time. */
#pragma once

#include "epilogue.h"

#define EACH_SPARSE_WIDTH(CASE) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)

/* Each non-zero prefetches FETCHED_BYTES of the next chunk: about as fast as memory delivers. */
enum { FETCHED_BYTES = 16, ROWS_AHEAD = 4 };

/* A row's non-zeros from some position on. */
typedef struct {
    const real *value;
    const int32_t *index;
} Entries;

INLINE Entries entries_of(const SparseRows *x, ptrdiff_t row, int32_t position) {
    const ptrdiff_t at = row * x->capacity + position;
    return (Entries){(const real *)x->value + at, x->index + at};
}

/* A block needs only a few entries of each row, far from those of the next row. The processor's
 * own prefetcher cannot foresee that. */
INLINE void prefetch_entries(const SparseRows *x, const int32_t *cursors, ptrdiff_t row,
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

/* A narrow panel keeps several chains of sums, or it would wait on each multiply-add in turn. */
INLINE void sparse_row(int vectors, Entries x, int32_t count, Matrix panel, real *out,
                       Prefetcher *prefetcher) {
    const int chains = vectors <= 2 ? 4 : vectors <= 4 ? 2 : 1;
    const Prefetcher from = *prefetcher;
    vec sums[SPARSE_PANEL_VECTORS];
    ptrdiff_t k = 0;
    UNROLL
    for (int v = 0; v < chains * vectors; v++) sums[v] = vzero();
    for (; k + chains <= count; k += chains) {
        fetch_at(&from, k * FETCHED_BYTES);
        UNROLL
        for (int c = 0; c < chains; c++)
            add_scaled_row(vectors, x.value[k + c], row_of(panel, x.index[k + c]),
                           sums + c * vectors);
    }
    for (; k < count; k++) add_scaled_row(vectors, x.value[k], row_of(panel, x.index[k]), sums);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int c = 1; c < chains; c++) sums[v] = vadd(sums[v], sums[c * vectors + v]);
        vstore(out + v * LANES, sums[v]);
    }
    prefetcher->at = address_after(&from, k * FETCHED_BYTES);
}

static void sparse_gemm(const SparseRows *x, Matrix right, const Epilogue *epilogue,
                        const Block *block, Prefetcher *prefetcher) {
    const Matrix panel = {(real *)right.data + block->vector * LANES, right.stride};
    real sums[SPARSE_PANEL_VECTORS * LANES];
    for (ptrdiff_t row = block->row; row < block->row_end; row++) {
        reach_next_row(prefetcher);
#define CASE(vectors) \
    case vectors: sparse_row(vectors, entries_of(x, row, 0), x->count[row], panel, sums, prefetcher); break;
        switch (block->vectors) {
            EACH_SPARSE_WIDTH(CASE)
        default: return;
        }
#undef CASE
        finish_block(epilogue, &(Block){row, row + 1, block->vector, block->vectors},
                     (Matrix){sums, 0});
    }
}

/* Adds scale * x[r][i] * right[r] to row i - block.row of `to`, for each i in the block.
 * A row's cursor points at its first index in the block, and moves on past the last. */
INLINE void scatter_panel(int vectors, SparseLeftOperand left, Matrix right, real scale,
                          Block block, Matrix to, const Epilogue *epilogue,
                          Prefetcher *prefetcher) {
    const SparseRows x = *left.x;
    const LocalEpilogue local = local_copy(epilogue, STEP);
    const ptrdiff_t row_bytes = to.stride * (ptrdiff_t)sizeof(real);
    const uintptr_t origin = (uintptr_t)to.data - (uintptr_t)(block.row * row_bytes);
    for (ptrdiff_t r = 0; r < left.rows; r++) {
        prefetch_entries(&x, left.cursors, r, left.rows);
        if (epilogue->prefetch && block.row + r < block.row_end)
            prefetch_for_epilogue(epilogue->kind, vectors, &local, block.row + r, block.vector);
        const Entries entries = entries_of(&x, r, left.cursors[r]);
        if (entries.index[0] >= block.row_end) continue;
        vec d[SPARSE_PANEL_VECTORS];
        ptrdiff_t k = 0;
        UNROLL
        for (int v = 0; v < vectors; v++)
            d[v] = vmul(vset(scale), vload(row_of(right, r) + (block.vector + v) * LANES));
        reach_next_row(prefetcher);
        const Prefetcher from = *prefetcher;
        for (ptrdiff_t i = entries.index[0]; i < block.row_end; i = entries.index[++k]) {
            real *sums = (real *)(origin + (uintptr_t)(i * row_bytes));
            const vec input = vset(entries.value[k]);
            fetch_at(&from, k * 2 * FETCHED_BYTES);
            UNROLL
            for (int v = 0; v < vectors; v++)
                vstore(sums + v * LANES, vmadd(input, d[v], vload(sums + v * LANES)));
        }
        prefetcher->at = address_after(&from, k * 2 * FETCHED_BYTES);
        left.cursors[r] += (int32_t)k;
    }
}

OUT_OF_LINE void scatter(const SparseLeftOperand *left, Matrix right, real scale,
                         const Block *block, Matrix to, const Epilogue *epilogue,
                         Prefetcher *prefetcher) {
#define CASE(vectors) \
    case vectors: scatter_panel(vectors, *left, right, scale, *block, to, epilogue, prefetcher); break;
    switch (block->vectors) { EACH_SPARSE_WIDTH(CASE) }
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
 * optimiser moves every weight, so the gradient is summed first, `block_rows` at a time. */
static void sparse_update(const SparseLeftOperand *left, Matrix right, const Epilogue *epilogue,
                          const Block *block, Prefetcher *prefetcher) {
    const SparseRows *x = left->x;
    const Matrix sums = {left->sums, block->vectors * LANES};
    for (ptrdiff_t r = 0; r < left->rows; r++)
        left->cursors[r] = first_at_least(x->index + r * x->capacity, x->count[r], block->row);
    for (Block inner = *block; inner.row < block->row_end; inner.row += left->block_rows) {
        inner.row_end = smaller(inner.row + left->block_rows, block->row_end);
        if (is_plain_sgd(&epilogue->step)) {
            const Matrix weights = {(real *)epilogue->out + inner.row * epilogue->stride +
                                        inner.vector * LANES,
                                    epilogue->stride};
            scatter(left, right, (real)-epilogue->step.rate, &inner, weights, epilogue, prefetcher);
        } else {
            memset(sums.data, 0,
                   (size_t)((inner.row_end - inner.row) * sums.stride) * sizeof(real));
            scatter(left, right, 1, &inner, sums, epilogue, prefetcher);
            finish_block(epilogue, &inner, sums);
        }
    }
}

/* Steps only the rows of W whose inputs are not all zero. `columns` is X transposed, with the rows
 * of X for indices. Each row of W is read once, and far from the last, so later ones are
 * prefetched. */
static void lazy_update(const SparseColumns *columns, Matrix right, const Epilogue *epilogue,
                        ptrdiff_t vectors) {
    const LocalEpilogue local = local_copy(epilogue, STEP);
    real sums[SPARSE_PANEL_VECTORS * LANES];
    Prefetcher idle = idle_at(sums);
    for (ptrdiff_t i = 0; i < columns->count; i++) {
        const ptrdiff_t row = columns->numbers[i], start = columns->starts[i];
        const Entries entries = {(const real *)columns->values + start, columns->rows + start};
        const int32_t count = (int32_t)(columns->starts[i + 1] - start);
        const ptrdiff_t later = columns->numbers[smaller(i + ROWS_AHEAD, columns->count - 1)];
        prefetch_long_row(epilogue->kind, vectors, &local, later, 0);
        for (ptrdiff_t v = 0; v < vectors; v += SPARSE_PANEL_VECTORS) {
            const Block block = {row, row + 1, v, smaller(SPARSE_PANEL_VECTORS, vectors - v)};
            const Matrix panel = {(real *)right.data + v * LANES, right.stride};
#define CASE(vectors) case vectors: sparse_row(vectors, entries, count, panel, sums, &idle); break;
            switch (block.vectors) {
                EACH_SPARSE_WIDTH(CASE)
            default: return;
            }
#undef CASE
            finish_block(epilogue, &block, (Matrix){sums, 0});
        }
    }
}
