/* Finds the steps of a tile's depth at which its whole left operand is zero, for it to skip.
 *
 * A tile keeps its speed, and its results their bits. That beats taking non-zeros one by one unless
 * they are very few, above all where neighbours tend to be zero together, as in images.
 */
#pragma once

#include "common.h"

/* Word 0 is for the constant 1, so that the inputs start on a word of their own. */
enum { FIRST_MARK = 31 };

/* Word w of row r goes to marks[w][r]. */
static void mark_nonzeros(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                          Matrix marks) {
    for (; row < row_end; row++) {
        const real *from = row_of(x, row);
        uint32_t *to = (uint32_t *)marks.data + row;
        ptrdiff_t j = 0;
        *to = 1u << FIRST_MARK;
        for (; j + 32 <= width; j += 32) {
            uint32_t bits = 0;
            UNROLL
            for (int i = 0; i < 32; i += LANES) bits |= vnonzero(vload(from + j + i)) << i;
            *(to += marks.stride) = bits;
        }
        uint32_t bits = 0;
        for (int i = 0; j + i < width; i += LANES)
            bits |= vnonzero(load_within(from + j + i, width - j - i)) << i;
        to[marks.stride] = bits;
    }
}

/* A list is its length, then the steps to take. */
INLINE int32_t *list_of(Matrix lists, ptrdiff_t row) {
    return (int32_t *)lists.data + row / SKIP_ROWS * lists.stride;
}

/* For X·W: the columns in which any of a tile's rows is not zero. */
static void list_columns(Matrix marks, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                         Matrix lists) {
    for (; row + SKIP_ROWS <= row_end; row += SKIP_ROWS) {
        const uint32_t *words = (const uint32_t *)marks.data + row;
        int32_t *list = list_of(lists, row), *next = list + 1;
        *next++ = 0;
        for (int32_t j = 0; j < width; j += 32) {
            uint32_t bits = 0;
            words += marks.stride;
            UNROLL
            for (int r = 0; r < SKIP_ROWS; r++) bits |= words[r];
            UNROLL
            for (int i = 0; i < 32; i += LANES)
                next += vlist(bits >> i & ((1u << LANES) - 1), 1 + j + i, next);
        }
        *list = (int32_t)(next - list - 1);
    }
}

/* For Xᵀ·dZ: the rows of X in which any of a tile's columns is not zero. */
static void list_rows(Matrix marks, ptrdiff_t rows, ptrdiff_t column, ptrdiff_t column_end,
                      Matrix lists) {
    for (; column + SKIP_ROWS <= column_end; column += SKIP_ROWS) {
        const ptrdiff_t first = FIRST_MARK + column;
        const uint64_t wanted = (uint64_t)((1 << SKIP_ROWS) - 1) << first % 32;
        const uint32_t *low = (const uint32_t *)marks.data + first / 32 * marks.stride;
        const uint32_t *high = wanted >> 32 ? low + marks.stride : low;
        int32_t *list = list_of(lists, column), *next = list + 1;
        for (int32_t r = 0; r < rows; r += LANES) {
            real any[LANES]; /* marks are padded to whole vectors of rows */
            for (int i = 0; i < LANES; i++)
                any[i] = (real)(int32_t)((low[r + i] & (uint32_t)wanted) |
                                         (high[r + i] & (uint32_t)(wanted >> 32)));
            next += vlist(vnonzero(fill_beyond(vload(any), rows - r, vzero())), r, next);
        }
        *list = (int32_t)(next - list - 1);
    }
}
