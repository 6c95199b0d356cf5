/* The dense product on operands of bfloat16 or int8, with sums of 32 bits.
 *
 * It has the float32 tile, with words for values. Its sums pass through memory on their way to the
 * epilogue, which costs little beside the depth of a layer that is worth narrowing.
 */
#pragma once

#include "../simd/words.h"
#include "epilogue.h"

/* A tile uses one of the two, and the compiler drops the other. */
typedef struct {
    vec floats;
    ivec integers;
} Sum;

INLINE Sum sum_from(vec start) { return (Sum){start, vzero_int32()}; }

INLINE Sum add_product(int operand, vec a, vec b, Sum sum) {
    if (operand == OPERAND_INT8) sum.integers = vdot_int8(a, b, sum.integers);
    else sum.floats = vdot_bfloat16(a, b, sum.floats);
    return sum;
}

INLINE vec value_of(int operand, Sum sum) {
    return operand == OPERAND_INT8 ? vfrom_int32(sum.integers) : sum.floats;
}

#include "tile.h"

/* The inputs were low + step * level, and the weights scale * integer. */
INLINE vec dequantize(const Int8Layer *layer, RowRange range, ptrdiff_t column, vec sum) {
    const vec from_low = vmul(vset(range.low), vload(layer->column_sums + column));
    const vec product = vmadd(vset(range.step), sum, from_low);
    return vmadd(product, vload(layer->scales + column), vload(layer->biases + column));
}

typedef struct {
    LeftOperand left;
    Matrix panel;
    const Int8Layer *int8;
    const RowRange *ranges;
    const Epilogue *epilogue;
    Prefetcher *prefetcher;
} Product;

/* Runs as many tiles of `rows` as fit, from the top of `rest`. */
INLINE void narrow_tiles(int operand, int rows, int vectors, const Product *p, Block *rest) {
    const int kind = p->epilogue->kind;
    const LocalEpilogue local = local_copy(p->epilogue, kind);
    for (; rest->row_end - rest->row >= rows; rest->row += rows) {
        const Block tile = {rest->row, rest->row + rows, rest->vector, vectors};
        LeftOperand left = p->left;
        real stored[MAX_TILE_ROWS * TILE_VECTORS * LANES];
        Sums sums;
        fetch_lines(p->prefetcher, 12);
        start_sums(rows, vectors, operand == OPERAND_BFLOAT16 && left.has_constant, p->panel, sums);
        if (operand == OPERAND_BFLOAT16 && kind >= STEP) {
            left.row_stride = 1; /* as a constant, a stride frees registers */
            accumulate_fetching(operand, kind, rows, vectors, &left, &tile, p->panel, &local,
                                p->prefetcher, sums);
        } else {
            left.depth_stride = 1;
            accumulate(operand, rows, vectors, &left, tile.row, p->panel, 0, left.depth, sums);
        }
        store_sums(operand, rows, vectors, sums, stored);
        for (int r = 0; operand == OPERAND_INT8 && r < rows; r++)
            for (int v = 0; v < vectors; v++) {
                real *sum = stored + (r * vectors + v) * LANES;
                const ptrdiff_t column = (tile.vector + v) * LANES;
                vstore(sum, dequantize(p->int8, p->ranges[tile.row + r], column, vload(sum)));
            }
        finish_block(p->epilogue, &tile, (Matrix){stored, vectors * LANES});
    }
}

INLINE void narrow_block(int operand, int vectors, const Product *product, Block rest) {
    /* With 16 registers, the instructions that stand in for a dot product leave room for half a
     * tile. */
    const int rows = REGISTERS == 16 && vectors > 1 ? TILE_ROWS(vectors) / 2 : TILE_ROWS(vectors);
    narrow_tiles(operand, rows, vectors, product, &rest);
    if (rows > 4) narrow_tiles(operand, 4, vectors, product, &rest);
    narrow_tiles(operand, 2, vectors, product, &rest);
    narrow_tiles(operand, 1, vectors, product, &rest);
}

#define DEFINE_BLOCK(vectors, operand) \
    static void block_##operand##_##vectors(const Product *product, const Block *block) { \
        narrow_block(operand, vectors, product, *block); \
    }
#define NAME_BLOCK(vectors, operand) block_##operand##_##vectors,
EACH_WIDTH(DEFINE_BLOCK, OPERAND_BFLOAT16)
EACH_WIDTH(DEFINE_BLOCK, OPERAND_INT8)

/* In int8 if there is an `int8` layer, with the `ranges` of the left operand's rows. */
static void narrow_gemm(const LeftOperand *left, Matrix panel, const Int8Layer *int8,
                        const RowRange *ranges, const Epilogue *epilogue, const Block *block,
                        Prefetcher *prefetcher) {
    static void (*const blocks[][TILE_VECTORS])(const Product *, const Block *) = {
        {EACH_WIDTH(NAME_BLOCK, OPERAND_BFLOAT16)},
        {EACH_WIDTH(NAME_BLOCK, OPERAND_INT8)},
    };
    const Product product = {*left, panel, int8, ranges, epilogue, prefetcher};
    blocks[int8 != NULL][block->vectors - 1](&product, block);
}
