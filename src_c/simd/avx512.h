/* AVX-512 (F, DQ, BW and VL). */
#pragma once

#include <immintrin.h>

typedef BY_WIDTH(__m512, __m512d) vec;
typedef BY_WIDTH(__mmask16, __mmask8) lane_mask;
#define LANES (512 / REAL_BITS)
#define REGISTERS 32
#define OP(name) BY_WIDTH(_mm512_##name##_ps, _mm512_##name##_pd)
#define COMPARE BY_WIDTH(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)

INLINE lane_mask first_lanes(ptrdiff_t n) { return (lane_mask)((1u << n) - 1); }

INLINE vec vzero(void) { return OP(setzero)(); }
INLINE vec vset(real x) { return OP(set1)(x); }
INLINE vec vload(const real *from) { return OP(loadu)(from); }
INLINE void vstore(real *to, vec x) { OP(storeu)(to, x); }
INLINE vec vload_first(const real *from, ptrdiff_t n) {
    return OP(maskz_loadu)(first_lanes(n), from);
}
INLINE void vstore_first(real *to, vec x, ptrdiff_t n) { OP(mask_storeu)(to, first_lanes(n), x); }

#if REAL_BITS == 32
INLINE vec load_every_fourth(const real *const *rows) {
    vec quads = _mm512_broadcast_f32x4(_mm_loadu_ps(rows[0]));
    UNROLL
    for (int i = 4; i < LANES; i += 4)
        quads = _mm512_mask_broadcast_f32x4(quads, (lane_mask)(0xf << i), _mm_loadu_ps(rows[i]));
    return quads;
}
#define QUAD_SHUFFLE _mm512_shuffle_ps
#include "quads.h"
#endif

INLINE vec vadd(vec a, vec b) { return OP(add)(a, b); }
INLINE vec vsub(vec a, vec b) { return OP(sub)(a, b); }
INLINE vec vmul(vec a, vec b) { return OP(mul)(a, b); }
INLINE vec vdiv(vec a, vec b) { return OP(div)(a, b); }
INLINE vec vsqrt(vec x) { return OP(sqrt)(x); }
INLINE vec vmadd(vec a, vec b, vec c) { return OP(fmadd)(a, b, c); }
INLINE vec vmax(vec a, vec b) { return OP(max)(a, b); }
INLINE vec vmin(vec a, vec b) { return OP(min)(a, b); }
INLINE vec vif_greater(vec a, vec b, vec x, vec y) {
    return OP(mask_blend)(COMPARE(a, b, _CMP_GT_OQ), y, x);
}

/* An estimate and Newton's steps, which leave the divider free for square roots. */
INLINE vec vreciprocal(vec x) {
    vec estimate = OP(rcp14)(x);
    for (int step = 0; step < BY_WIDTH(1, 2); step++)
        estimate = vmadd(OP(fnmadd)(x, estimate, vset(1)), estimate, estimate);
    return estimate;
}

INLINE real vsum(vec x) { return OP(reduce_add)(x); }
INLINE real vlargest(vec x) { return OP(reduce_max)(x); }

INLINE vec vpow2(vec n) {
    vec biased = vadd(n, vset(MANTISSA_SHIFT + EXPONENT_BIAS));
    return BY_WIDTH(_mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(biased), 23)),
                    _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(biased), 52)));
}
INLINE vec vexponent(vec x) { return OP(getexp)(x); }

INLINE vec zip_from(vec a, vec b, int lane) {
#if REAL_BITS == 32
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(lane)), b);
#else
    __m512i order = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    return _mm512_permutex2var_pd(a, _mm512_add_epi64(order, _mm512_set1_epi64(lane)), b);
#endif
}
INLINE vec vzip_low(vec a, vec b) { return zip_from(a, b, 0); }
INLINE vec vzip_high(vec a, vec b) { return zip_from(a, b, LANES / 2); }

INLINE unsigned vnonzero(vec x) { return COMPARE(x, vzero(), _CMP_NEQ_UQ); }

/* These merge into a register. The form that writes to memory is microcoded on Zen 4, and the
 * one that zeroes waits for whatever was in its register before. */
INLINE int vlist(unsigned bits, int32_t first, int32_t *to) {
#if REAL_BITS == 32
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    lanes = _mm512_add_epi32(lanes, _mm512_set1_epi32(first));
    _mm512_storeu_si512(to, _mm512_mask_compress_epi32(lanes, (lane_mask)bits, lanes));
#else
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    lanes = _mm256_add_epi32(lanes, _mm256_set1_epi32(first));
    _mm256_storeu_si256((__m256i *)to, _mm256_mask_compress_epi32(lanes, (lane_mask)bits, lanes));
#endif
    return _mm_popcnt_u32(bits);
}
INLINE void vcompress(unsigned bits, vec x, real *to) {
    vstore(to, OP(mask_compress)(x, (lane_mask)bits, x));
}
