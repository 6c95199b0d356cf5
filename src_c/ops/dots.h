/* A product as dot products along the depth, with a right operand that is stored transposed.
 *
 * It serves where the tile would leave most lanes empty, and where few rows would not pay for
 * transposing W. Each sum is added up in the same order, whichever group of dots holds it.
 */
#pragma once

#include "epilogue.h"

/* Beyond their `end`, the last of these rows stands in. */
typedef struct {
    Matrix matrix;
    ptrdiff_t first, end;
} Rows;

INLINE const real *row_within(Rows rows, int i) {
    return row_of(rows.matrix, smaller(rows.first + i, rows.end - 1));
}

INLINE void add_dots(int rows, int columns, const real **x, const real **w, ptrdiff_t k,
                     ptrdiff_t steps, vec *sums) {
    UNROLL
    for (int r = 0; r < rows; r++) {
        const vec values = load_within(x[r] + k, steps);
        UNROLL
        for (int c = 0; c < columns; c++)
            sums[r * columns + c] = vmadd(values, vload(w[c] + k), sums[r * columns + c]);
    }
}

/* A group of up to LANES dot products: `rows` of `left`, each with `columns` rows of `right`. */
INLINE vec dot_group(int rows, int columns, Rows left, Rows right, ptrdiff_t depth) {
    const real *x[LANES], *w[LANES];
    vec sums[LANES];
    ptrdiff_t k = 0;
    UNROLL
    for (int i = 0; i < LANES; i++)
        sums[i] = vzero(), x[i] = row_within(left, i), w[i] = row_within(right, i);
    ROLLED
    for (; k + LANES <= depth; k += LANES) add_dots(rows, columns, x, w, k, LANES, sums);
    if (k < depth) add_dots(rows, columns, x, w, k, depth % LANES, sums);
    UNROLL
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL
        for (int i = 0; i < half; i++)
            sums[i] = vadd(vzip_low(sums[i], sums[i + half]), vzip_high(sums[i], sums[i + half]));
    }
    return sums[0];
}

/* The backward pass of one row, or of a few with little depth, would wait for sums that pass
 * through memory.
 */
INLINE void derive_one_row(Rows left, Rows right, ptrdiff_t depth, const Epilogue *epilogue,
                           ptrdiff_t vector) {
    const ptrdiff_t width = right.end - right.first,
                    at = left.first * epilogue->stride + vector * LANES;
    const vec sums = width <= LANES / 4 ? dot_group(1, LANES / 4, left, right, depth)
                                        : dot_group(1, LANES, left, right, depth);
    const vec kept = vload((const real *)epilogue->source + at);
    vstore((real *)epilogue->out + at,
           derive(epilogue->kind - DERIVE, kept, fill_beyond(sums, width, vzero())));
}

/* Up to LANES rows by LANES columns, in groups of `columns` columns, written a vector apart. */
INLINE void dot_square(int columns, Rows left, Rows right, ptrdiff_t depth, real *to) {
    const int rows = LANES / columns;
    real totals[LANES];
    for (; right.first < right.end; right.first += columns, to += columns)
        for (Rows some = left; some.first < left.end; some.first += rows) {
            real *first = to + (some.first - left.first) * LANES;
            vstore(totals, dot_group(rows, columns, some, right, depth));
            UNROLL
            for (int r = 0; r < rows; r++)
                memcpy(first + r * LANES, totals + r * columns, columns * sizeof(real));
        }
}

/* Of the shape that wastes the fewest dots and, among equals, loads the fewest vectors. */
INLINE int columns_of_group(ptrdiff_t rows, ptrdiff_t width) {
    ptrdiff_t least = PTRDIFF_MAX;
    int best = 1;
    UNROLL
    for (int shift = 0; shift <= 4; shift++) {
        const int columns = 1 << shift, height = LANES >> shift;
        if (height == 0) break;
        const ptrdiff_t groups = (rows + height - 1) / height * ((width + columns - 1) / columns);
        const ptrdiff_t cost = groups * (2 * LANES + height + columns);
        if (cost < least) least = cost, best = columns;
    }
    return best;
}

OUT_OF_LINE void dots(Rows left, Rows right, ptrdiff_t depth, real *to) {
#define CASE(columns) \
    case columns: if (columns <= LANES) dot_square(columns, left, right, depth, to); break;
    switch (columns_of_group(left.end - left.first, right.end - right.first)) {
        CASE(1)
        CASE(2)
        CASE(4)
        CASE(8)
        CASE(16)
    }
#undef CASE
}

/* Row j of `right` is column j of the block, for j < width; it has zeros in its padding. The sums
 * start from `biases`, which count like the columns, unless that is NULL. */
static void gemm_by_dots(const LeftOperand *left, Matrix right, ptrdiff_t width, const void *biases,
                         const Epilogue *epilogue, const Block *block) {
    const Matrix x = {(void *)left->data, left->row_stride};
    real sums[LANES * LANES];
    for (ptrdiff_t j = 0; j < block->vectors * LANES; j += LANES)
        for (ptrdiff_t row = block->row; row < block->row_end; row += LANES) {
            const ptrdiff_t end = smaller(row + LANES, block->row_end),
                            vector = block->vector + j / LANES;
            const Rows rows = {x, row, end}, columns = {right, j, smaller(j + LANES, width)};
            if (epilogue->kind >= DERIVE && end - row <= (left->depth <= 4 * LANES ? 4 : 1)) {
                for (Rows one = rows; one.first < end; one.first++)
                    derive_one_row(one, columns, left->depth, epilogue, vector);
                continue;
            }
            const vec start = biases ? vload((const real *)biases + j) : vzero();
            dots(rows, columns, left->depth, sums);
            for (real *sum = sums; sum < sums + (end - row) * LANES; sum += LANES)
                vstore(sum, vadd(start, load_within(sum, width - j)));
            finish_block(epilogue, &(Block){row, end, vector, 1}, (Matrix){sums, LANES});
        }
}
