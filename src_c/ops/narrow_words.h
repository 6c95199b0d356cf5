/* Turns float32 operands into words of bfloat16 or int8, for the tile.
 *
 * A word holds `per` = 2 or 4 values from along the depth. Which ones is free, as long as both
 * operands agree. So a group of `per` vectors becomes one vector of words, lane by lane, and
 * nothing is shuffled: word i of a group holds its values i, i + LANES, and so on.
 */
#pragma once

#include <float.h>

#include "../simd/words.h"
#include "common.h"

INLINE int values_per_word(int operand) { return operand == OPERAND_INT8 ? 4 : 2; }

/* For int8, each value must be from -127 to 127. */
INLINE vec to_words(int operand, const vec *values) {
    if (operand == OPERAND_BFLOAT16) return vpair_bfloat16(values[0], values[1]);
    vec bytes[4];
    UNROLL
    for (int i = 0; i < 4; i++) /* the sum has the nearest integer in its lowest bits */
        bytes[i] = vand_bits(vadd(values[i], vset((real)1.5 * MANTISSA_SHIFT)), vset_bits(0xff));
    return vadd_bits(vadd_bits(bytes[0], vshift_left(bytes[1], 8)),
                     vadd_bits(vshift_left(bytes[2], 16), vshift_left(bytes[3], 24)));
}

/* Elements j to j + LANES of a row of n, with zeros beyond its end. */
INLINE vec load_padded(const real *row, ptrdiff_t j, ptrdiff_t n) {
    return j < n ? load_within(row + j, n - j) : vzero();
}

/* Rows [row, row_end) as left operands whose depth runs along each row. */
static void rows_to_bfloat16(Matrix from, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end,
                             Matrix to) {
    for (; row < row_end; row++) {
        const real *x = row_of(from, row);
        real *paired = row_of(to, row);
        ptrdiff_t j = 0;
        for (; j + 2 * LANES <= width; j += 2 * LANES, paired += LANES)
            vstore(paired, vpair_bfloat16(vload(x + j), vload(x + j + LANES)));
        if (j < width)
            vstore(paired,
                   vpair_bfloat16(load_padded(x, j, width), load_padded(x, j + LANES, width)));
    }
}

/* Columns [column, column_end) as an operand whose depth runs down the rows. The columns start on
 * a vector, and those of the result count from there. */
INLINE void columns_to_words_as(int operand, Matrix from, ptrdiff_t depth, ptrdiff_t column,
                                ptrdiff_t column_end, Matrix to) {
    const int per = values_per_word(operand);
    const int is_large = depth * from.stride > 1 << 19; /* beyond a core's cache */
    for (ptrdiff_t word = 0; word < depth_in_words(depth, per, LANES); word++) {
        const ptrdiff_t k = word / LANES * per * LANES + word % LANES;
        ptrdiff_t j = column;
        if (operand == OPERAND_BFLOAT16 && k + LANES < depth) /* the usual case, without checks */
            for (; j + LANES <= column_end; j += LANES) {
                const real *low = row_of(from, k) + j, *high = row_of(from, k + LANES) + j;
                if (is_large) {
                    PREFETCH_FOR_LATER(low + 2 * LANES * from.stride);
                    PREFETCH_FOR_LATER(high + 2 * LANES * from.stride);
                }
                vstore(row_of(to, word) + j - column, vpair_bfloat16(vload(low), vload(high)));
            }
        for (; j < column_end; j += LANES) {
            vec values[4];
            UNROLL
            for (int i = 0; i < per; i++) {
                const ptrdiff_t row = k + i * LANES;
                values[i] =
                    row < depth ? load_within(row_of(from, row) + j, column_end - j) : vzero();
            }
            vstore(row_of(to, word) + j - column, to_words(operand, values));
        }
    }
}

static void columns_to_words(int operand, Matrix from, ptrdiff_t depth, ptrdiff_t column,
                             ptrdiff_t column_end, Matrix to) {
    if (operand == OPERAND_INT8)
        columns_to_words_as(OPERAND_INT8, from, depth, column, column_end, to);
    else columns_to_words_as(OPERAND_BFLOAT16, from, depth, column, column_end, to);
}

typedef struct {
    vec low, high, flaws;
} Extremes;

INLINE void include(Extremes *extremes, vec x, const real *factors) {
    const vec value = vmul(x, vload(factors));
    extremes->low = vmin(extremes->low, value);
    extremes->high = vmax(extremes->high, value);
    extremes->flaws = vmadd(value, vzero(), extremes->flaws);
}

/* The range of x times `factors`, stretched to include 0. If a value is not finite the step is NaN,
 * so that the row does not come out as ordinary integers. */
INLINE RowRange range_of(const real *x, const real *factors, ptrdiff_t width) {
    Extremes even = {vzero(), vzero(), vzero()}, odd = even;
    ptrdiff_t j = 0;
    for (; j + 2 * LANES <= width; j += 2 * LANES) {
        include(&even, vload(x + j), factors + j);
        include(&odd, vload(x + j + LANES), factors + j + LANES);
    }
    for (; j < width; j += LANES) include(&even, load_within(x + j, width - j), factors + j);
    const real low = -vlargest(vsub(vzero(), vmin(even.low, odd.low)));
    const real step = (vlargest(vmax(even.high, odd.high)) - low) / INT8_LEVELS;
    return (RowRange){low, step + vsum(vadd(even.flaws, odd.flaws))};
}

/* Each row gets a range of its own, so no value is ever clipped, however far from those seen in
 * calibration. `factors` is padded with zeros to whole words. */
static void rows_to_int8(Matrix from, const float *factors, ptrdiff_t width, ptrdiff_t row,
                         ptrdiff_t row_end, Matrix to, RowRange *ranges) {
    for (ptrdiff_t r = row; r < row_end; r++) ranges[r] = range_of(row_of(from, r), factors, width);
    for (; row < row_end; row++) {
        const real *x = row_of(from, row), step = ranges[row].step;
        const real per_unit = step > FLT_MIN ? 1 / step : 0;
        const vec gain = vset(per_unit), offset = vset(-ranges[row].low * per_unit);
        for (ptrdiff_t j = 0; j < width; j += 4 * LANES) {
            const int is_whole = j + 4 * LANES <= width;
            vec levels[4];
            UNROLL
            for (int i = 0; i < 4; i++) {
                const ptrdiff_t at = j + i * LANES;
                const vec value = is_whole ? vload(x + at) : load_padded(x, at, width);
                levels[i] = vadd(vmul(vmul(value, vload(factors + at)), gain), offset);
            }
            vstore(row_of(to, row) + j / 4, to_words(OPERAND_INT8, levels));
        }
    }
}
