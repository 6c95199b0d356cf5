// clang-format off
/* The vector type that the kernels are written over.
 *
 * The build defines REAL_BITS (32 or 64) and one ISA_* name. Each instruction set gives:
 *
 *   vec, LANES, REGISTERS
 *   vzero, vset, vload, vstore       loads and stores need no alignment
 *   vload_first, vstore_first        the first n <= LANES elements; other lanes load as zero
 *   vload_quads(from, index, q)      lane i of q[k] is from[2 * index[i] + k], for k < 4
 *   vadd, vsub, vmul, vdiv, vsqrt
 *   vreciprocal(x)                   1 / x to within 1 ULP, for finite x other than 0
 *   vmadd(a, b, c)                   a * b + c
 *   vmax(a, b), vmin(a, b)           a NaN in b comes through
 *   vif_greater(a, b, x, y)          a > b ? x : y
 *   vsum(x), vlargest(x)             across the lanes
 *   vpow2(n)                         2^n for whole n; 0 at -EXPONENT_BIAS, infinite at
 *                                    EXPONENT_BIAS + 1
 *   vexponent(x)                     floor(log2(x)) for positive, normal x
 *   vzip_low(a, b), vzip_high(a, b)  the first or second halves of a and b, interleaved
 *   vnonzero(x)                      an integer with one bit for each lane that is not zero
 *   vlist(bits, first, to)           writes first + the number of each set bit; returns how many
 *   vcompress(bits, x, to)           writes the lanes whose bits are set
 *
 * vload_quads has a default below. On x86, quads.h gives it, and vload_transposed for
 * ops/packing.h. vlist and vcompress may write LANES entries, whatever the bits.
 */
// clang-format on
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "../compiler.h"

#if REAL_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_WIDTH(single, double_) single
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_WIDTH(single, double_) double_
#endif

#define MANTISSA_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
/* Adding this to a small whole number leaves that number in the lowest bits of the mantissa. */
#define MANTISSA_SHIFT ((real)((real_bits)1 << MANTISSA_BITS))

#if defined(ISA_AVX512)
#include "avx512.h"
#elif defined(ISA_AVX2)
#include "avx2.h"
#elif defined(ISA_NEON)
#include "neon.h"
#else
#include "scalar.h"
#endif

#ifndef HAS_LOAD_QUADS
INLINE void vload_quads(const real *from, const int32_t *index, vec q[4]) {
    real quads[4 * LANES];
    for (int i = 0; i < LANES; i++) memcpy(quads + 4 * i, from + 2 * index[i], 4 * sizeof(real));
    for (int k = 0; k < 4; k++) q[k] = vload(quads + k * LANES);
    /* Each perfect shuffle moves one bit of the lane number into the vector number. */
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        const vec a = q[0], b = q[1], c = q[2], d = q[3];
        q[0] = vzip_low(a, c), q[1] = vzip_high(a, c), q[2] = vzip_low(b, d),
        q[3] = vzip_high(b, d);
    }
}
#endif
