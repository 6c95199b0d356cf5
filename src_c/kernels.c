/* The one kernel source. The build compiles it once per instruction set and dtype, naming each
 * table through KERNELS. */
#include "ops/dropout.h"
#include "ops/gather.h"
#include "ops/losses.h"
#include "ops/outputs.h"
#include "ops/sparse.h"
#include "ops/tile.h"
#include "ops/transposed.h"

const Kernels KERNELS = {
    .lanes = LANES,
    .element_bytes = sizeof(real),
    .tile_vectors = TILE_VECTORS,
    .tile_rows = {0, TILE_ROWS(1), TILE_ROWS(2), TILE_ROWS(3), TILE_ROWS(4)},
    .product = product,
    .mark_nonzeros = mark_nonzeros,
    .list_columns = list_columns,
    .list_rows = list_rows,
    .pack_transposed = pack_transposed,
    .product_transposed = product_transposed,
    .sparse_product = sparse_product,
    .sparse_step = sparse_step,
    .finish_parts = finish_parts,
    .gather = gather,
    .gather_compressed = gather_compressed,
    .compress = compress,
    .finite = finite_rows,
    .finite_compressed = finite_compressed,
    .dropout = dropout,
    .apply = apply,
    .derive = derive_row,
    .loss = loss,
};
