/* Small pieces that every kernel uses. */
#pragma once

#include "../kernels.h"
#include "../simd/simd.h"

enum { LINE_ELEMENTS = CACHE_LINE / sizeof(real) };

INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

INLINE real *row_of(Matrix matrix, ptrdiff_t row) {
    return (real *)matrix.data + row * matrix.stride;
}

INLINE Matrix from_row(Matrix matrix, ptrdiff_t row) {
    return (Matrix){row_of(matrix, row), matrix.stride};
}

INLINE ptrdiff_t example_at(const RowIndices *indices, ptrdiff_t row) {
    return indices->order ? (ptrdiff_t)indices->order[indices->first + row] : indices->first + row;
}

/* The next three take how many elements of a row are left, and touch none beyond. */
INLINE vec load_within(const real *from, ptrdiff_t left) {
    return left >= LANES ? vload(from) : vload_first(from, left);
}

INLINE void store_within(real *to, vec x, ptrdiff_t left) {
    if (left >= LANES) vstore(to, x);
    else vstore_first(to, x, left);
}

INLINE vec fill_beyond(vec x, ptrdiff_t left, vec filler) {
    static const real lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return left >= LANES ? x : vif_greater(vset((real)left), vload(lane_numbers), x, filler);
}
