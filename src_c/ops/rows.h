/* Checks rows, and lists their non-zeros. */
#pragma once

#include "common.h"

INLINE void open_row(const Compressed *to, ptrdiff_t row) {
    ((real *)to->value)[row * to->capacity] = 1;
    to->index[row * to->capacity] = 0;
}

INLINE void close_row(const Compressed *to, ptrdiff_t row, ptrdiff_t count) {
    to->count[row] = (int32_t)count;
    to->index[row * to->capacity + count] = INT32_MAX;
}

INLINE int append(vec x, ptrdiff_t first, real *value, int32_t *index) {
    const unsigned bits = vnonzero(x);
    vcompress(bits, x, value);
    return vlist(bits, (int32_t)first, index);
}

INLINE void compress_row(const real *from, ptrdiff_t width, const Compressed *to, ptrdiff_t row) {
    real *value = (real *)to->value + row * to->capacity;
    int32_t *index = to->index + row * to->capacity;
    ptrdiff_t count = 1, j = 0;
    open_row(to, row);
    for (; j + LANES <= width; j += LANES)
        count += append(vload(from + j), j + 1, value + count, index + count);
    if (j < width)
        count += append(vload_first(from + j, width - j), j + 1, value + count, index + count);
    close_row(to, row, count);
}

static void compress(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                     const Compressed *to) {
    for (; row < row_end; row++) compress_row(row_of(from, row), width, to, row);
}

/* x - x is 0 for a finite x and NaN for any other. */
INLINE vec flaws(const real *x, ptrdiff_t n) {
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

static int finite_rows(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end) {
    vec found = vzero();
    for (; row < row_end; row++) found = vadd(found, flaws(row_of(x, row), width));
    return vsum(found) == 0;
}

static int finite_compressed(const Compressed *x, ptrdiff_t row, ptrdiff_t row_end) {
    vec found = vzero();
    for (; row < row_end; row++)
        found = vadd(found, flaws((real *)x->value + row * x->capacity, x->count[row]));
    return vsum(found) == 0;
}
