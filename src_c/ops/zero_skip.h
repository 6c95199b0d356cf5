/* A dense product that skips the zeros of its left operand, such as ReLU's outputs or an image's.
 *
 * It takes one row of the result at a time, so each multiply-add loads a vector of the right
 * operand. That is fast only from the first-level cache, so the right operand is packed a band of
 * the depth at a time, and many rows run against each band. A mask names a row's non-zeros in it.
 * Adding zero changes no sum, so if the right operand is finite the bits are those of the tile.
 */
#pragma once

#include "epilogue.h"
#include "packing.h"
#include "sparse_gemm.h"

#if defined(ISA_AVX512)
#define BAND_VECTORS 8 /* so that a band fits the cache */
#define EACH_BAND_WIDTH(X) EACH_SPARSE_WIDTH(X)
#else
#define BAND_VECTORS 13 /* so that a row's sums fit 16 registers */
#define EACH_BAND_WIDTH(X) EACH_SPARSE_WIDTH(X) X(9) X(10) X(11) X(12) X(13)
#endif

INLINE uint64_t *masks_of(Matrix masks, ptrdiff_t step) {
    return (uint64_t *)masks.data + step / BAND * masks.stride;
}

INLINE uint64_t mask_of(const real *x, ptrdiff_t steps) {
    uint64_t mask = 0;
    UNROLL
    for (int k = 0; k < BAND; k += LANES)
        if (k < steps) mask |= (uint64_t)vnonzero(load_within(x + k, steps - k)) << k;
    return mask;
}

/* Of `n` adjacent columns. Plain loops, which the compiler vectorises. */
INLINE void mask_columns(int n, const real *x, ptrdiff_t stride, ptrdiff_t steps, uint64_t *masks) {
    for (ptrdiff_t first = 0; first < steps; first += REAL_BITS) {
        real_bits bits[LINE_ELEMENTS] = {0};
        for (ptrdiff_t k = smaller(first + REAL_BITS, steps) - 1; k >= first; k--) {
            ROLLED
            for (int j = 0; j < n; j++) bits[j] = 2 * bits[j] + (x[k * stride + j] != 0);
        }
        for (int j = 0; j < n; j++) masks[j] = (first ? masks[j] : 0) | (uint64_t)bits[j] << first;
    }
}

/* Bit k of masks[b][i] says whether row i is not zero at step k of band b. */
static void mask_nonzeros(const LeftOperand *operand, ptrdiff_t row, ptrdiff_t row_end,
                          Matrix masks) {
    const LeftOperand left = *operand;
    const real *x = left.data;
    const ptrdiff_t whole = left.depth / BAND * BAND, stride = left.depth_stride;
    if (stride == 1)
        for (; row < row_end; row++) {
            const real *from = x + row * left.row_stride;
            uint64_t *to = masks_of(masks, 0) + row;
            for (ptrdiff_t k = 0; k < whole; k += BAND, to += masks.stride)
                *to = mask_of(from + k, BAND);
            if (whole < left.depth) *to = mask_of(from + whole, left.depth - whole);
        }
    else
        for (ptrdiff_t k = 0; k < left.depth; k += BAND) {
            const ptrdiff_t steps = smaller(BAND, left.depth - k);
            const real *from = x + k * stride;
            uint64_t *to = masks_of(masks, k);
            ptrdiff_t i = row;
            for (; i + LINE_ELEMENTS <= row_end; i += LINE_ELEMENTS)
                mask_columns(LINE_ELEMENTS, from + i, stride, steps, to + i);
            for (; i < row_end; i++) mask_columns(1, from + i, stride, steps, to + i);
        }
}

/* One band's part of a product, for a group of rows. */
typedef struct {
    const real *left; /* at the group's first row and the band's first step */
    ptrdiff_t row_stride, depth_stride;
    const uint64_t *masks;
    Matrix right;
    Matrix sums_so_far; /* before the first band, one row that all share */
    real *sums;
    Prefetcher *prefetcher;
} Band;

INLINE void add_band(int vectors, Band band, ptrdiff_t row, ptrdiff_t row_end) {
    const size_t width = (size_t)vectors * LANES;
    Prefetcher prefetcher = *band.prefetcher;
    for (; row < row_end; row++) {
        const real *x = band.left + row * band.row_stride;
        vec sums[BAND_VECTORS];
        fetch_lines(&prefetcher, BAND / LINE_ELEMENTS);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vload(row_of(band.sums_so_far, row) + v * LANES);
        for (uint64_t mask = band.masks[row]; mask; mask &= mask - 1) {
            const unsigned k = lowest_set_bit(mask);
            add_scaled_row(vectors, x[k * band.depth_stride], in_register(row_of(band.right, k)),
                           sums);
        }
        UNROLL
        for (int v = 0; v < vectors; v++) vstore(band.sums + row * width + v * LANES, sums[v]);
    }
    *band.prefetcher = prefetcher;
}

typedef void AddBand(const Band *, ptrdiff_t row, ptrdiff_t row_end);
#define DEFINE_BAND(vectors) \
    static void add_band_##vectors(const Band *band, ptrdiff_t row, ptrdiff_t row_end) { \
        add_band(vectors, *band, row, row_end); \
    }
#define NAME_BAND(vectors) add_band_##vectors,
EACH_BAND_WIDTH(DEFINE_BAND)
static AddBand *const add_bands[] = {NULL, EACH_BAND_WIDTH(NAME_BAND)};

/* Finishes each row as its last band is added, while the next one's lines are on their way. */
INLINE void add_last_band(const Band *band, const Epilogue *epilogue, Block group) {
    const LocalEpilogue local = local_copy(epilogue, epilogue->kind);
    for (ptrdiff_t row = group.row, i = 0; row < group.row_end; row++, i++) {
        if (epilogue->prefetch && row + 1 < group.row_end)
            prefetch_long_row(epilogue->kind, group.vectors, &local, row + 1, group.vector);
        add_bands[group.vectors](band, i, i + 1);
        finish_block(epilogue, &(Block){row, row + 1, group.vector, group.vectors},
                     (Matrix){band->sums + i * group.vectors * LANES, 0});
    }
}

/* The same for a product that is the result's transpose. BAND rows at a time are transposed into
 * `spare`, on their way to the epilogue. */
INLINE void add_last_band_transposed(const SkippingProduct *product, const Band *band,
                                     const Epilogue *epilogue, Block group, real *spare) {
    const ptrdiff_t width = group.vectors * LANES, column = group.vector * LANES;
    const ptrdiff_t height = smaller(width, product->right.width - column);
    for (ptrdiff_t first = 0; first < group.row_end - group.row; first += BAND) {
        const ptrdiff_t rows = smaller(BAND, group.row_end - group.row - first);
        const Block block = {product->top + column, product->top + column + height,
                             (group.row + first) / LANES, (rows + LANES - 1) / LANES};
        add_bands[group.vectors](band, first, first + rows);
        const RightOperand sums = {{band->sums + first * width, width}, rows, 1};
        pack(&sums, 0, height, &(Block){.vectors = block.vectors}, spare);
        finish_block(epilogue, &block, (Matrix){spare, block.vectors * LANES});
    }
}

/* The right operand's band from `step` on: where it lies if its rows are adjacent, or packed. */
INLINE Matrix band_of(const SkippingProduct *product, ptrdiff_t step, const Block *block,
                      real *packed) {
    const Matrix right = product->right.matrix;
    const ptrdiff_t width = block->vectors * LANES;
    if (!product->transposed && !product->right.transposed &&
        right.stride < width + LINE_ELEMENTS && (block->vector == 0 || right.stride == width))
        return (Matrix){row_of(right, step) + block->vector * LANES, right.stride};
    pack(&product->right, step, smaller(BAND, product->left.depth - step), block, packed);
    return (Matrix){packed, width};
}

static void skipping_gemm(const SkippingProduct *product, const Epilogue *epilogue,
                          const Block *block, Prefetcher *prefetcher) {
    static const real zeros[BAND_VECTORS * LANES];
    const LeftOperand left = product->left;
    const ptrdiff_t width = block->vectors * LANES;
    const real *start =
        left.has_constant ? row_of(product->right.matrix, -1) + block->vector * LANES : zeros;
    real *right = product->scratch, *spare = right + BAND * width, *sums = spare + BAND * width;
    for (Block group = *block; group.row < block->row_end; group.row += GROUP_ROWS) {
        group.row_end = smaller(group.row + GROUP_ROWS, block->row_end);
        for (ptrdiff_t k = 0; k < left.depth; k += BAND) {
            const Band band = {
                (const real *)left.data + group.row * left.row_stride + k * left.depth_stride,
                left.row_stride,
                left.depth_stride,
                masks_of(product->masks, k) + group.row,
                band_of(product, k, block, right),
                k == 0 ? (Matrix){(real *)start, 0} : (Matrix){sums, width},
                sums,
                prefetcher,
            };
            if (k + BAND < left.depth)
                add_bands[block->vectors](&band, 0, group.row_end - group.row);
            else if (product->transposed)
                add_last_band_transposed(product, &band, epilogue, group, spare);
            else add_last_band(&band, epilogue, group);
        }
    }
}
