/* AVX2 with FMA. */
#pragma once

#include <immintrin.h>

#include "set_bits.h"

typedef BY_WIDTH(__m256, __m256d) vec;
#define LANES (256 / REAL_BITS)
#define REGISTERS 16
#define OP(name) BY_WIDTH(_mm256_##name##_ps, _mm256_##name##_pd)
#define TO_BITS BY_WIDTH(_mm256_castps_si256, _mm256_castpd_si256)
#define FROM_BITS BY_WIDTH(_mm256_castsi256_ps, _mm256_castsi256_pd)

INLINE __m256i first_lanes(ptrdiff_t n) {
    __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n * (REAL_BITS / 32)), words);
}

INLINE vec vzero(void) { return OP(setzero)(); }
INLINE vec vset(real x) { return OP(set1)(x); }
INLINE vec vload(const real *from) { return OP(loadu)(from); }
INLINE void vstore(real *to, vec x) { OP(storeu)(to, x); }
INLINE vec vload_first(const real *from, ptrdiff_t n) { return OP(maskload)(from, first_lanes(n)); }

/* In pieces, because a masked store takes AMD's cores a dozen cycles. */
INLINE void vstore_first(real *to, vec x, ptrdiff_t n) {
    const size_t bytes = (size_t)n * sizeof(real);
    char *at = (char *)to;
    __m128i rest = _mm256_castsi256_si128(TO_BITS(x));
    if (bytes & 32) vstore(to, x);
    if (bytes & 16) {
        _mm_storeu_si128((__m128i *)at, rest);
        rest = _mm256_extracti128_si256(TO_BITS(x), 1), at += 16;
    }
    if (bytes & 8) {
        _mm_storel_epi64((__m128i *)at, rest);
        rest = _mm_unpackhi_epi64(rest, rest), at += 8;
    }
    if (bytes & 4) _mm_store_ss((float *)at, _mm_castsi128_ps(rest));
}

#if REAL_BITS == 32
INLINE vec load_every_fourth(const real *const *rows) {
    return _mm256_loadu2_m128(rows[4], rows[0]);
}
#define QUAD_SHUFFLE _mm256_shuffle_ps
#include "quads.h"
#endif

INLINE vec vadd(vec a, vec b) { return OP(add)(a, b); }
INLINE vec vsub(vec a, vec b) { return OP(sub)(a, b); }
INLINE vec vmul(vec a, vec b) { return OP(mul)(a, b); }
INLINE vec vdiv(vec a, vec b) { return OP(div)(a, b); }
INLINE vec vreciprocal(vec x) { return vdiv(vset(1), x); }
INLINE vec vsqrt(vec x) { return OP(sqrt)(x); }
INLINE vec vmadd(vec a, vec b, vec c) { return OP(fmadd)(a, b, c); }
INLINE vec vmax(vec a, vec b) { return OP(max)(a, b); }
INLINE vec vmin(vec a, vec b) { return OP(min)(a, b); }
INLINE vec vif_greater(vec a, vec b, vec x, vec y) {
    return OP(blendv)(y, x, OP(cmp)(a, b, _CMP_GT_OQ));
}

INLINE real across_lanes(vec x, vec (*combine)(vec, vec)) {
    x = combine(x, OP(permute2f128)(x, x, 1));
#if REAL_BITS == 32
    x = combine(x, _mm256_permute_ps(x, 0x4e));
    return _mm256_cvtss_f32(combine(x, _mm256_permute_ps(x, 0xb1)));
#else
    return _mm256_cvtsd_f64(combine(x, _mm256_permute_pd(x, 5)));
#endif
}
INLINE real vsum(vec x) { return across_lanes(x, vadd); }
INLINE real vlargest(vec x) { return across_lanes(x, vmax); }

INLINE vec vpow2(vec n) {
    __m256i biased = TO_BITS(vadd(n, vset(MANTISSA_SHIFT + EXPONENT_BIAS)));
    return FROM_BITS(BY_WIDTH(_mm256_slli_epi32, _mm256_slli_epi64)(biased, MANTISSA_BITS));
}

INLINE vec vexponent(vec x) {
    __m256i biased = BY_WIDTH(_mm256_srli_epi32, _mm256_srli_epi64)(TO_BITS(x), MANTISSA_BITS);
    vec shifted = OP(or)(FROM_BITS(biased), vset(MANTISSA_SHIFT));
    return vsub(shifted, vset(MANTISSA_SHIFT + EXPONENT_BIAS));
}

INLINE vec vzip_low(vec a, vec b) {
    return OP(permute2f128)(OP(unpacklo)(a, b), OP(unpackhi)(a, b), 0x20);
}
INLINE vec vzip_high(vec a, vec b) {
    return OP(permute2f128)(OP(unpacklo)(a, b), OP(unpackhi)(a, b), 0x31);
}

INLINE unsigned vnonzero(vec x) { return (unsigned)OP(movemask)(OP(cmp)(x, vzero(), _CMP_NEQ_UQ)); }

INLINE __m256i lanes_of(unsigned bits) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set_bits[bits]));
}

INLINE int vlist(unsigned bits, int32_t first, int32_t *to) {
    const __m256i numbers = _mm256_add_epi32(lanes_of(bits), _mm256_set1_epi32(first));
    if (LANES == 8) _mm256_storeu_si256((__m256i *)to, numbers);
    else _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(numbers));
    return _mm_popcnt_u32(bits);
}

INLINE void vcompress(unsigned bits, vec x, real *to) {
    /* A double is a pair of 32-bit words, so each of its bits is doubled. */
    static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                        0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
    const __m256i words = lanes_of(LANES == 8 ? bits : doubled[bits]);
    vstore(to, FROM_BITS(_mm256_permutevar8x32_epi32(TO_BITS(x), words)));
}
