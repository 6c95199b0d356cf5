// clang-format off
/* Float32 vectors as 32-bit words, each of which holds two bfloat16 or four int8:
 *
 *   vset_bits(bits)
 *   vand_bits(a, b), vadd_bits(a, b)
 *   vshift_left(x, n), vshift_right(x, n)  zeros are shifted in
 *   ivec, vzero_int32(), vfrom_int32(x)    a vector of integers, and its conversion to floats
 *   vdot_int8(a, b, sum)                   adds the four products of each word to an ivec; a's
 *                                          bytes are from 0 to 127, and b's from -127 to 127
 *   vdot_bfloat16(a, b, sum)               adds the two products of each word to a float
 *   vpair_bfloat16(low, high)              rounds two floats into the halves of each word
 *
 * With seven bits on one side, AVX2's sums of two products cannot saturate, and that side is the
 * same whether an instruction takes it as signed or not. So every processor gets the same integers.
 */
// clang-format on
#pragma once

#include "simd.h"

#if defined(ISA_AVX512) || defined(ISA_AVX2)

#if defined(ISA_AVX512)
typedef __m512i words;
#define ON_INTEGERS(name) _mm512_##name
#define TO_WORDS _mm512_castps_si512
#define FROM_WORDS _mm512_castsi512_ps
#else
typedef __m256i words;
#define ON_INTEGERS(name) _mm256_##name
#define TO_WORDS _mm256_castps_si256
#define FROM_WORDS _mm256_castsi256_ps
#endif

/* gcc takes `words` for 64-bit lanes, and would keep each sum in both forms, spilling the tile. */
#if defined(__GNUC__)
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
#define AS(type, x) ((type)(x))
#else
typedef words ivec;
#define AS(type, x) (x)
#endif

INLINE vec vset_bits(uint32_t bits) { return FROM_WORDS(ON_INTEGERS(set1_epi32)((int)bits)); }
INLINE vec vand_bits(vec a, vec b) { return OP (and)(a, b); }
INLINE vec vadd_bits(vec a, vec b) {
    return FROM_WORDS(ON_INTEGERS(add_epi32)(TO_WORDS(a), TO_WORDS(b)));
}
#define vshift_left(x, n) FROM_WORDS(ON_INTEGERS(slli_epi32)(TO_WORDS(x), n))
#define vshift_right(x, n) FROM_WORDS(ON_INTEGERS(srli_epi32)(TO_WORDS(x), n))
INLINE ivec vzero_int32(void) { return AS(ivec, ON_INTEGERS(set1_epi32)(0)); }
INLINE vec vfrom_int32(ivec x) { return ON_INTEGERS(cvtepi32_ps)(AS(words, x)); }

INLINE ivec vdot_int8(vec a, vec b, ivec sum) {
#if defined(HAS_INT8_DOT)
    return AS(ivec, ON_INTEGERS(dpbusd_epi32)(AS(words, sum), TO_WORDS(a), TO_WORDS(b)));
#else
    const words pairs = ON_INTEGERS(maddubs_epi16)(TO_WORDS(a), TO_WORDS(b));
    const words fours = ON_INTEGERS(madd_epi16)(pairs, ON_INTEGERS(set1_epi16)(1));
#if defined(__GNUC__)
    return sum + (ivec)fours;
#else
    return ON_INTEGERS(add_epi32)(sum, fours);
#endif
#endif
}

#elif defined(ISA_NEON)

INLINE vec vset_bits(uint32_t bits) { return FROM_BITS(vdupq_n_u32(bits)); }
INLINE vec vand_bits(vec a, vec b) { return FROM_BITS(vandq_u32(TO_BITS(a), TO_BITS(b))); }
INLINE vec vadd_bits(vec a, vec b) { return FROM_BITS(vaddq_u32(TO_BITS(a), TO_BITS(b))); }
#define vshift_left(x, n) FROM_BITS(vshlq_n_u32(TO_BITS(x), n))
#define vshift_right(x, n) FROM_BITS(vshrq_n_u32(TO_BITS(x), n))
typedef int32x4_t ivec;
INLINE ivec vzero_int32(void) { return vdupq_n_s32(0); }
INLINE vec vfrom_int32(ivec x) { return vcvtq_f32_s32(x); }

INLINE ivec vdot_int8(vec a, vec b, ivec sum) {
    const int8x16_t x = vreinterpretq_s8_f32(a), y = vreinterpretq_s8_f32(b);
#if defined(HAS_INT8_DOT)
    return vdotq_s32(sum, x, y);
#else
    const int16x8_t pairs =
        vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
    return vpadalq_s16(sum, pairs);
#endif
}

#else

INLINE uint32_t bits_of(vec x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE vec vset_bits(uint32_t bits) {
    vec x;
    memcpy(&x, &bits, sizeof x);
    return x;
}
INLINE vec vand_bits(vec a, vec b) { return vset_bits(bits_of(a) & bits_of(b)); }
INLINE vec vadd_bits(vec a, vec b) { return vset_bits(bits_of(a) + bits_of(b)); }
INLINE vec vshift_left(vec x, int n) { return vset_bits(bits_of(x) << n); }
INLINE vec vshift_right(vec x, int n) { return vset_bits(bits_of(x) >> n); }
typedef int32_t ivec;
INLINE ivec vzero_int32(void) { return 0; }
INLINE vec vfrom_int32(ivec x) { return (vec)x; }

INLINE ivec vdot_int8(vec a, vec b, ivec sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(bits_of(a) >> shift) * (int8_t)(bits_of(b) >> shift);
    return sum;
}

#endif

/* A bfloat16 is the upper half of a float32. */
INLINE vec vdot_bfloat16(vec a, vec b, vec sum) {
#if defined(HAS_BFLOAT16_DOT)
    return _mm512_dpbf16_ps(sum, (__m512bh)TO_WORDS(a), (__m512bh)TO_WORDS(b));
#else
    const vec upper = vset_bits(0xffff0000);
    sum = vmadd(vand_bits(a, upper), vand_bits(b, upper), sum);
    return vmadd(vshift_left(a, 16), vshift_left(b, 16), sum);
#endif
}

/* To the nearest, and ties to even. What is not finite becomes NaN, where the carry could have
 * turned a NaN into zero. */
INLINE vec round_to_bfloat16(vec x) {
    const vec odd = vand_bits(vshift_right(x, 16), vset_bits(1)), upper = vset_bits(0xffff0000);
    const vec rounded = vand_bits(vadd_bits(vadd_bits(x, vset_bits(0x7fff)), odd), upper);
    return vand_bits(vmadd(x, vzero(), rounded), upper);
}

INLINE vec vpair_bfloat16(vec low, vec high) {
#if defined(HAS_BFLOAT16_DOT)
    const words lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const words order = _mm512_or_si512(_mm512_or_si512(lanes, _mm512_slli_epi32(lanes, 16)),
                                        _mm512_set1_epi32(16 << 16));
    return FROM_WORDS(_mm512_permutexvar_epi16(order, (words)_mm512_cvtne2ps_pbh(high, low)));
#else
    return vadd_bits(vshift_right(round_to_bfloat16(low), 16), round_to_bfloat16(high));
#endif
}
