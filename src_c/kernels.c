/* The one kernel source. The build compiles it once per instruction set and dtype, naming each
 * table through KERNELS. */
#include "ops/distortion.h"
#include "ops/dots.h"
#include "ops/dropout.h"
#include "ops/finite.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/losses.h"
#include "ops/outputs.h"
#include "ops/reduction.h"
#include "ops/sparse_gemm.h"
#include "ops/zero_skip.h"

const Kernels KERNELS = {
    .lanes = LANES,
    .element_bytes = sizeof(real),
    .tile_vectors = TILE_VECTORS,
    .band_vectors = BAND_VECTORS,
    .tile_rows = {0, TILE_ROWS(1), TILE_ROWS(2), TILE_ROWS(3), TILE_ROWS(4)},
    .gemm = gemm,
    .mask_nonzeros = mask_nonzeros,
    .skipping_gemm = skipping_gemm,
    .pack = pack,
    .gemm_by_dots = gemm_by_dots,
    .sparse_gemm = sparse_gemm,
    .sparse_update = sparse_update,
    .lazy_update = lazy_update,
    .reduce_partial_sums = reduce_partial_sums,
    .gather = gather,
    .gather_sparse = gather_sparse,
    .list_nonzeros = list_nonzeros,
    .all_finite = all_finite,
    .all_finite_sparse = all_finite_sparse,
    .all_inputs_finite = all_inputs_finite,
    .distort = distort,
    .dropout = dropout,
    .apply = apply,
    .derive = derive_row,
    .loss_and_gradient = loss_and_gradient,
};
