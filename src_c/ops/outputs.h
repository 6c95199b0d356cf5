/* Functions of whole rows that have no padding: what follows the last layer. */
#pragma once

#include <math.h>

#include "activations.h"

INLINE real largest_of(const real *z, ptrdiff_t n) {
    vec largest = vset(-(real)INFINITY);
    for (ptrdiff_t j = 0; j < n; j += LANES)
        largest = vmax(largest, fill_beyond(load_within(z + j, n - j), n - j, largest));
    return vlargest(largest);
}

/* Each stage of a softmax waits for the one before. Taking a group of rows through one stage at a
 * time gives the processor independent work. */
enum { GROUP = 16 };

/* Of up to GROUP rows. Taking off each row's `largest` logit keeps its `sum` from overflowing. */
INLINE void softmax(Matrix z, Matrix out, ptrdiff_t n, ptrdiff_t rows, real *largest, real *sum) {
    for (ptrdiff_t i = 0; i < rows; i++) largest[i] = largest_of(row_of(z, i), n);
    for (ptrdiff_t i = 0; i < rows; i++) {
        vec sums = vzero();
        for (ptrdiff_t j = 0; j < n; j += LANES) {
            const vec e = vexp(vsub(load_within(row_of(z, i) + j, n - j), vset(largest[i])));
            if (n > LANES) PREFETCH_TO_WRITE(row_of(out, i + 1) + j);
            store_within(row_of(out, i) + j, e, n - j);
            sums = vadd(sums, fill_beyond(e, n - j, vzero()));
        }
        sum[i] = vsum(sums);
    }
    for (ptrdiff_t i = 0; i < rows; i++) {
        const vec reciprocal = vset(1 / sum[i]);
        real *p = row_of(out, i);
        for (ptrdiff_t j = 0; j < n; j += LANES)
            store_within(p + j, vmul(reciprocal, load_within(p + j, n - j)), n - j);
    }
}

OUT_OF_LINE void softmax_group(Matrix z, Matrix out, ptrdiff_t n, ptrdiff_t rows, real *largest,
                               real *sum) {
    if (n > 0 && n < LANES)
        softmax(z, out, n, rows, largest, sum); /* compiled without the loops over j */
    else softmax(z, out, n, rows, largest, sum);
}

INLINE vec elementwise(int function, vec z) {
    return function == EXP ? vexp(z) : function == LOG ? vlog(z) : activate(function, z);
}

INLINE void apply_to_each(int function, Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row,
                          ptrdiff_t row_end) {
    for (; row < row_end; row++)
        for (ptrdiff_t j = 0; j < width; j += LANES) {
            const vec z = load_within(row_of(from, row) + j, width - j);
            store_within(row_of(to, row) + j, elementwise(function, z), width - j);
        }
}

static void apply(int function, Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row,
                  ptrdiff_t row_end) {
    real largest[GROUP], sum[GROUP];
    if (function == SOFTMAX)
        for (; row < row_end; row += GROUP)
            softmax_group(from_row(from, row), from_row(to, row), width,
                          smaller(GROUP, row_end - row), largest, sum);
    else if (function == IDENTITY) /* a copy, compiled without the choice in its loop */
        apply_to_each(IDENTITY, from, to, width, row, row_end);
    else apply_to_each(function, from, to, width, row, row_end);
}

/* Carries `n` gradients back, in place, through an activation that keeps no slope. */
static void derive_row(int activation, const void *outputs, void *gradients, ptrdiff_t n) {
    const real *a = outputs;
    real *d = gradients;
    for (ptrdiff_t j = 0; j < n; j += LANES)
        store_within(
            d + j, derive(activation, load_within(a + j, n - j), load_within(d + j, n - j)), n - j);
}
