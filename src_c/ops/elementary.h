/* Elementary functions on vectors. docs/architecture.md states their errors. */
#pragma once

#include "common.h"

/* ln 2 in two parts; the first has so few bits that its multiples are exact. */
#define LN2_HIGH ((real)BY_WIDTH(0x1.62e4p-1, 0x1.62e42feep-1))
#define LN2_LOW ((real)BY_WIDTH(0x1.7f7d1cf79abcap-20, 0x1.a39ef35793c76p-33))
#define LOG2_E ((real)1.4426950408889634)

INLINE vec vabs(vec x) { return vmax(vsub(vzero(), x), x); }

INLINE vec clamp(vec x, real low, real high) { return vmin(vset(high), vmax(vset(low), x)); }

/* An even number of terms, in pairs, which halves the chain of dependent multiply-adds. */
INLINE vec polynomial(vec x, const double *coefficients, int terms) {
    const vec square = vmul(x, x);
    vec sum = vzero();
    UNROLL
    for (int i = terms - 2; i >= 0; i -= 2) {
        const vec pair = vmadd(vset((real)coefficients[i + 1]), x, vset((real)coefficients[i]));
        sum = i == terms - 2 ? pair : vmadd(sum, square, pair);
    }
    return sum;
}

/* Splits e^x into power * (1 + the result), where power is 2^n. */
INLINE vec exp_fraction(vec x, vec *power) {
    static const double taylor[] = {
        1. / 2,     1. / 6,      1. / 24,      1. / 120,      1. / 720,       1. / 5040,
        1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800,
    };
    vec rounder = vset((real)1.5 * MANTISSA_SHIFT);
    vec n = vsub(vmadd(x, vset(LOG2_E), rounder), rounder);
    vec rest = vmadd(n, vset(-LN2_LOW), vmadd(n, vset(-LN2_HIGH), x));
    *power = vpow2(n);
    return vmadd(vmul(rest, rest), polynomial(rest, taylor, BY_WIDTH(6, 12)), rest);
}

/* Gives 0 below the normal numbers, and infinity from 0.7 of the largest one. */
INLINE vec vexp(vec x) {
    vec power, fraction = exp_fraction(clamp(x, BY_WIDTH(-88, -709), BY_WIDTH(89, 710)), &power);
    return vmul(power, vadd(fraction, vset(1)));
}

/* (e^2x - 1) / (e^2x + 1), with the numerator formed so that nothing cancels near 0. */
INLINE vec vtanh(vec x) {
    vec power, fraction = exp_fraction(clamp(vadd(x, x), -40, 40), &power);
    vec numerator = vmadd(power, fraction, vsub(power, vset(1)));
    return vdiv(numerator, vadd(numerator, vset(2)));
}

/* For normal x up to a quarter of the largest number: n ln 2 + 2 atanh((m - 1) / (m + 1)),
 * where x = m 2^n and m is within a factor of the root of 2 from 1. */
INLINE vec vlog(vec x) {
    static const double taylor[] = {
        2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21,
    };
    vec n = vexponent(vmul(x, vset((real)1.4142135623730951)));
    vec m = vmul(x, vpow2(vsub(vzero(), n)));
    vec s = vdiv(vsub(m, vset(1)), vadd(m, vset(1))), square = vmul(s, s);
    vec small =
        vmadd(vmul(s, square), polynomial(square, taylor, BY_WIDTH(4, 10)), vmul(n, vset(LN2_LOW)));
    return vmadd(n, vset(LN2_HIGH), vmadd(s, vset(2), small));
}

/* For x >= 0, the probability that a standard normal number exceeds x; also the density at x.
 * It is e^(-x²/2) t P(t - 1/2) with t = 1 / (1 + c x), where P interpolates at Chebyshev's nodes.
 */
INLINE vec normal_tail(vec x, vec *density) {
#if REAL_BITS == 32
    static const double c = 0.296875,
                        p[] = {0.2199536725,  0.3279305853,   0.3494766288,   0.2315242364,
                               0.03927374864, -0.07587357776, -0.03846914052, 0.03697719283};
#else
    static const double c = 0.25,
                        p[] = {0.18882128260393788,   0.30394832098594554,    0.38713740074220454,
                               0.37304371591952096,   0.2415862995655165,     0.060321511707720064,
                               -0.055675077994264896, -0.052186189120590434,  0.008534039510029954,
                               0.029580102738213026,  -0.000488562844069399,  -0.017993133524085544,
                               0.0007339558424115504, 0.012113143703489903,   -0.002572715357948674,
                               -0.008283724457629399, 0.004357963550901405,   0.0047059996737141225,
                               -0.004976809874676629, -0.0009445569848677524, 0.003128763705770617,
                               -0.0011845146849972508};
#endif
    const vec bell = vexp(vmul(vmul(x, vset((real)-0.5)), x));
    const vec t = vdiv(vset(1), vmadd(x, vset((real)c), vset(1)));
    *density = vmul(bell, vset((real)0.3989422804014327));
    return vmul(vmul(bell, t), polynomial(vsub(t, vset((real)0.5)), p, sizeof p / sizeof *p));
}
