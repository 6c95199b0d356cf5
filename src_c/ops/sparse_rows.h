/* Turns dense rows into lists of their non-zeros. */
#pragma once

#include "common.h"

INLINE void open_row(const SparseRows *to, ptrdiff_t row) {
    ((real *)to->value)[row * to->capacity] = 1;
    to->index[row * to->capacity] = 0;
}

INLINE void close_row(const SparseRows *to, ptrdiff_t row, ptrdiff_t count) {
    to->count[row] = (int32_t)count;
    to->index[row * to->capacity + count] = INT32_MAX;
}

INLINE int append(vec x, ptrdiff_t first, real *value, int32_t *index) {
    const unsigned bits = vnonzero(x);
    vcompress(bits, x, value);
    return vlist(bits, (int32_t)first, index);
}

INLINE void list_row(const real *from, ptrdiff_t width, const SparseRows *to, ptrdiff_t row) {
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

static void list_nonzeros(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                          const SparseRows *to) {
    for (; row < row_end; row++) list_row(row_of(from, row), width, to, row);
}
