/* Sums that several threads or slices computed apart. */
#pragma once

#include "epilogue.h"

/* Adds up `count` matrices of partial sums in a fixed order, and applies the epilogue. They have
 * the epilogue's stride, and start `distance` elements apart. */
static void reduce_partial_sums(const void *partial_sums, ptrdiff_t count, ptrdiff_t distance,
                                const Epilogue *epilogue, const Block *block) {
    real sums[REDUCED_ROWS * SPARSE_PANEL_VECTORS * LANES];
    for (Block group = *block; group.row < block->row_end; group.row += REDUCED_ROWS) {
        real *to = sums;
        group.row_end = smaller(group.row + REDUCED_ROWS, block->row_end);
        for (ptrdiff_t row = group.row; row < group.row_end; row++)
            for (ptrdiff_t v = group.vector; v < group.vector + group.vectors; v++, to += LANES) {
                const real *from = (const real *)partial_sums + row * epilogue->stride + v * LANES;
                const ptrdiff_t later =
                    2 * REDUCED_ROWS * epilogue->stride; /* other cores wrote these */
                vec sum = vload(from);
                if (row + 2 * REDUCED_ROWS < block->row_end) {
                    PREFETCH_TO_WRITE((real *)epilogue->out + row * epilogue->stride + v * LANES +
                                      later);
                    PREFETCH(from + (count - 1) * distance + later);
                }
                for (ptrdiff_t i = 1; i < count; i++) sum = vadd(sum, vload(from + i * distance));
                vstore(to, sum);
            }
        finish_block(epilogue, &group, (Matrix){sums, group.vectors * LANES});
    }
}
