/* NEON on 64-bit Arm. */
#pragma once

#include <arm_neon.h>

#include "set_bits.h"

typedef BY_WIDTH(float32x4_t, float64x2_t) vec;
#define LANES (128 / REAL_BITS)
#define REGISTERS 32
#define OP(name) BY_WIDTH(name##_f32, name##_f64)
#define ON_BITS(name) BY_WIDTH(name##_u32, name##_u64)
#define TO_BITS BY_WIDTH(vreinterpretq_u32_f32, vreinterpretq_u64_f64)
#define FROM_BITS BY_WIDTH(vreinterpretq_f32_u32, vreinterpretq_f64_u64)

INLINE vec vzero(void) { return OP(vdupq_n)(0); }
INLINE vec vset(real x) { return OP(vdupq_n)(x); }
INLINE vec vload(const real *from) { return OP(vld1q)(from); }
INLINE void vstore(real *to, vec x) { OP(vst1q)(to, x); }

INLINE vec vload_first(const real *from, ptrdiff_t n) {
    real lanes[LANES];
    for (int i = 0; i < LANES; i++) lanes[i] = i < n ? from[i] : 0;
    return vload(lanes);
}

INLINE void vstore_first(real *to, vec x, ptrdiff_t n) {
    real lanes[LANES];
    vstore(lanes, x);
    for (int i = 0; i < LANES; i++)
        if (i < n) to[i] = lanes[i];
}

INLINE vec vadd(vec a, vec b) { return OP(vaddq)(a, b); }
INLINE vec vsub(vec a, vec b) { return OP(vsubq)(a, b); }
INLINE vec vmul(vec a, vec b) { return OP(vmulq)(a, b); }
INLINE vec vdiv(vec a, vec b) { return OP(vdivq)(a, b); }
INLINE vec vreciprocal(vec x) { return vdiv(vset(1), x); }
INLINE vec vsqrt(vec x) { return OP(vsqrtq)(x); }
INLINE vec vmadd(vec a, vec b, vec c) { return OP(vfmaq)(c, a, b); }
INLINE vec vmax(vec a, vec b) { return OP(vmaxq)(a, b); }
INLINE vec vmin(vec a, vec b) { return OP(vminq)(a, b); }
INLINE vec vif_greater(vec a, vec b, vec x, vec y) { return OP(vbslq)(OP(vcgtq)(a, b), x, y); }
INLINE real vsum(vec x) { return OP(vaddvq)(x); }
INLINE real vlargest(vec x) { return OP(vmaxvq)(x); }

INLINE vec vpow2(vec n) {
    vec biased = vadd(n, vset(MANTISSA_SHIFT + EXPONENT_BIAS));
    return FROM_BITS(ON_BITS(vshlq_n)(TO_BITS(biased), MANTISSA_BITS));
}

INLINE vec vexponent(vec x) {
    vec biased =
        BY_WIDTH(vcvtq_f32_u32, vcvtq_f64_u64)(ON_BITS(vshrq_n)(TO_BITS(x), MANTISSA_BITS));
    return vsub(biased, vset(EXPONENT_BIAS));
}

INLINE vec vzip_low(vec a, vec b) { return OP(vzip1q)(a, b); }
INLINE vec vzip_high(vec a, vec b) { return OP(vzip2q)(a, b); }

INLINE unsigned vnonzero(vec x) {
    static const real_bits lane_bits[4] = {1, 2, 4, 8};
    return (unsigned)ON_BITS(vaddvq)(ON_BITS(vbicq)(ON_BITS(vld1q)(lane_bits), OP(vceqzq)(x)));
}

INLINE int vlist(unsigned bits, int32_t first, int32_t *to) {
    for (int i = 0; i < LANES; i++) to[i] = first + (uint8_t)(set_bits[bits] >> 8 * i);
    return vaddv_u8(vcnt_u8(vcreate_u8(bits)));
}

INLINE void vcompress(unsigned bits, vec x, real *to) {
    real lanes[LANES];
    vstore(lanes, x);
    for (int i = 0; i < LANES; i++) to[i] = lanes[(uint8_t)(set_bits[bits] >> 8 * i)];
}
