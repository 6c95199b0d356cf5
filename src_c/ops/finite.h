/* Looks for NaN and infinity, without a branch for each element. */
#pragma once

#include "gather.h"

/* x - x is 0 for a finite x and NaN for any other. */
INLINE vec zero_if_finite(const real *x, ptrdiff_t n) {
    vec even = vzero(), odd = vzero();
    ptrdiff_t j = 0;
    for (; j + 2 * LANES <= n; j += 2 * LANES) {
        even = vadd(even, vsub(vload(x + j), vload(x + j)));
        odd = vadd(odd, vsub(vload(x + j + LANES), vload(x + j + LANES)));
    }
    for (; j < n; j += LANES) {
        vec last = load_within(x + j, n - j);
        even = vadd(even, vsub(last, last));
    }
    return vadd(even, odd);
}

static int all_finite(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end) {
    vec found = vzero();
    for (; row < row_end; row++) found = vadd(found, zero_if_finite(row_of(x, row), width));
    return vsum(found) == 0;
}

static int all_finite_sparse(const SparseRows *x, ptrdiff_t row, ptrdiff_t row_end) {
    vec found = vzero();
    for (; row < row_end; row++)
        found = vadd(found, zero_if_finite((real *)x->value + row * x->capacity, x->count[row]));
    return vsum(found) == 0;
}

/* Of the caller's rows, as they would be once converted and scaled. */
static int all_inputs_finite(const InputView *from, ptrdiff_t row, ptrdiff_t row_end,
                             void *spare_row) {
    const InputView source = *from;
    vec found = vzero();
    if (source.starts && !source.offset)
        for (int64_t k = source.starts[row]; k < source.starts[row_end]; k++) {
            const vec x = vset(csr_value(&source, k));
            found = vadd(found, vsub(x, x));
        }
    else if (needs_no_conversion(&source))
        for (; row < row_end; row++)
            found = vadd(found, zero_if_finite(plain_row(&source, row), source.width));
    else
        for (; row < row_end; row++) {
            convert_row(from, row, spare_row);
            found = vadd(found, zero_if_finite(spare_row, source.width));
        }
    return vsum(found) == 0;
}
