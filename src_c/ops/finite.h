/* Looks for NaN and infinity, without a branch for each element. */
#pragma once

#include "gather.h"

/* 0 * x is 0 for a finite x and NaN for any other. */
INLINE vec zero_if_finite(const real *x, ptrdiff_t n) {
    vec found[4] = {vzero(), vzero(), vzero(), vzero()};
    ptrdiff_t j = 0;
    for (; j + 4 * LANES <= n; j += 4 * LANES) {
        UNROLL
        for (int i = 0; i < 4; i++) found[i] = vmadd(vzero(), vload(x + j + i * LANES), found[i]);
    }
    vec all = vadd(vadd(found[0], found[1]), vadd(found[2], found[3]));
    for (; j < n; j += LANES) all = vmadd(vzero(), load_within(x + j, n - j), all);
    return all;
}

static int all_finite(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end) {
    if (x.stride == width) /* quicker as one long row */
        return vsum(zero_if_finite(row_of(x, row), (row_end - row) * width)) == 0;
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
    else if (is_plain(&source, sizeof(real)))
        for (; row < row_end; row++)
            found = vadd(found, zero_if_finite(plain_row(&source, row), source.width));
    else
        for (; row < row_end; row++) {
            convert_row(from, row, spare_row);
            found = vadd(found, zero_if_finite(spare_row, source.width));
        }
    return vsum(found) == 0;
}
