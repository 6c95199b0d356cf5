/* Portable C: the vector interface with one lane. */
#pragma once

#include <math.h>

typedef real vec;
#define LANES 1
#define REGISTERS 16

INLINE vec vzero(void) { return 0; }
INLINE vec vset(real x) { return x; }
INLINE vec vload(const real *from) { return *from; }
INLINE void vstore(real *to, vec x) { *to = x; }
INLINE vec vload_first(const real *from, ptrdiff_t n) { return n ? *from : 0; }
INLINE void vstore_first(real *to, vec x, ptrdiff_t n) {
    if (n) *to = x;
}

INLINE vec vadd(vec a, vec b) { return a + b; }
INLINE vec vsub(vec a, vec b) { return a - b; }
INLINE vec vmul(vec a, vec b) { return a * b; }
INLINE vec vdiv(vec a, vec b) { return a / b; }
INLINE vec vreciprocal(vec x) { return vdiv(vset(1), x); }
INLINE vec vsqrt(vec x) { return BY_WIDTH(sqrtf, sqrt)(x); }
INLINE vec vmadd(vec a, vec b, vec c) { return a * b + c; }
INLINE vec vmax(vec a, vec b) { return a > b ? a : b; }
INLINE vec vmin(vec a, vec b) { return a < b ? a : b; }
INLINE vec vif_greater(vec a, vec b, vec x, vec y) { return a > b ? x : y; }
INLINE real vsum(vec x) { return x; }
INLINE real vlargest(vec x) { return x; }

INLINE vec vpow2(vec n) {
    real_bits bits;
    n += MANTISSA_SHIFT + EXPONENT_BIAS;
    memcpy(&bits, &n, sizeof bits);
    bits <<= MANTISSA_BITS;
    memcpy(&n, &bits, sizeof bits);
    return n;
}

INLINE vec vexponent(vec x) {
    real_bits bits;
    memcpy(&bits, &x, sizeof bits);
    return (real)(bits >> MANTISSA_BITS) - EXPONENT_BIAS;
}

INLINE vec vzip_low(vec a, vec b) { return (void)b, a; }
INLINE vec vzip_high(vec a, vec b) { return (void)a, b; }

INLINE unsigned vnonzero(vec x) { return x != 0; }
INLINE int vlist(unsigned bits, int32_t first, int32_t *to) { return *to = first, (int)bits; }
INLINE void vcompress(unsigned bits, vec x, real *to) { (void)bits, *to = x; }
