/* The kernels for bfloat16 and int8. The build compiles them for each instruction set, with and
 * without its dot products, naming each table through KERNELS. */
#define REAL_BITS 32

#include "ops/narrow_gemm.h"
#include "ops/narrow_words.h"

const NarrowKernels KERNELS = {
#if defined(HAS_BFLOAT16_DOT)
    .has_bfloat16_dot = 1,
#endif
#if defined(HAS_INT8_DOT)
    .has_int8_dot = 1,
#endif
    .gemm = narrow_gemm,
    .rows_to_bfloat16 = rows_to_bfloat16,
    .rows_to_int8 = rows_to_int8,
    .columns_to_words = columns_to_words,
};
