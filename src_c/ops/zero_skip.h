/* Lets a tile skip the steps of the depth at which all its rows of the left operand are zero.
 *
 * First each input gets a bit that says whether it is non-zero. From these masks comes a list of
 * steps for each tile. Adding zero changes no sum, so the results are those of the dense product.
 * That beats the sparse kernels unless non-zeros are very few, above all where neighbours tend to
 * be zero together, as in images.
 */
#pragma once

#include "common.h"

/* A row's mask is a run of 32-bit words. The last bit of word 0 stands for the constant 1, so that
 * the inputs start with word 1. */
enum { CONSTANT_BIT = 31 };

/* Word w of row r goes to masks[w][r]. */
static void mask_nonzeros(Matrix x, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                          Matrix masks) {
    for (; row < row_end; row++) {
        const real *from = row_of(x, row);
        uint32_t *to = (uint32_t *)masks.data + row;
        ptrdiff_t j = 0;
        *to = 1u << CONSTANT_BIT;
        for (; j + 32 <= width; j += 32) {
            uint32_t bits = 0;
            UNROLL
            for (int i = 0; i < 32; i += LANES) bits |= vnonzero(vload(from + j + i)) << i;
            *(to += masks.stride) = bits;
        }
        uint32_t bits = 0;
        for (int i = 0; j + i < width; i += LANES)
            bits |= vnonzero(load_within(from + j + i, width - j - i)) << i;
        to[masks.stride] = bits;
    }
}

/* For X·W: the columns in which any of a tile's rows is not zero. */
static void list_nonzero_columns(Matrix masks, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                                 Matrix lists) {
    for (; row + SKIP_ROWS <= row_end; row += SKIP_ROWS) {
        const uint32_t *words = (const uint32_t *)masks.data + row;
        int32_t *list = steps_of(lists, row), *next = list + 1;
        *next++ = 0;
        for (int32_t j = 0; j < width; j += 32) {
            uint32_t bits = 0;
            words += masks.stride;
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
static void list_nonzero_rows(Matrix masks, ptrdiff_t rows, ptrdiff_t column, ptrdiff_t column_end,
                              Matrix lists) {
    for (; column + SKIP_ROWS <= column_end; column += SKIP_ROWS) {
        const ptrdiff_t first = CONSTANT_BIT + column;
        const uint64_t wanted = (uint64_t)((1 << SKIP_ROWS) - 1) << first % 32;
        const uint32_t *low = (const uint32_t *)masks.data + first / 32 * masks.stride;
        const uint32_t *high = wanted >> 32 ? low + masks.stride : low;
        int32_t *list = steps_of(lists, column), *next = list + 1;
        for (int32_t r = 0; r < rows; r += LANES) {
            real any[LANES]; /* masks are padded to whole vectors of rows */
            for (int i = 0; i < LANES; i++)
                any[i] = (real)(int32_t)((low[r + i] & (uint32_t)wanted) |
                                         (high[r + i] & (uint32_t)(wanted >> 32)));
            next += vlist(vnonzero(fill_beyond(vload(any), rows - r, vzero())), r, next);
        }
        *list = (int32_t)(next - list - 1);
    }
}
