/* Each activation, and its derivative. */
#pragma once

#include "elementary.h"

#define LEAK ((real)0.01)

INLINE vec sigmoid(vec z) { return vdiv(vset(1), vadd(vset(1), vexp(vsub(vzero(), z)))); }

/* z Φ(z), where Φ is the normal distribution function. */
INLINE vec gelu(vec z, vec *slope) {
    vec density;
    const vec tail = normal_tail(vabs(z), &density);
    const vec probability = vif_greater(z, vzero(), vsub(vset(1), tail), tail);
    *slope = vmadd(z, density, probability);
    return vmul(z, probability);
}

/* z sigmoid(z), in terms of e^-|z| so that nothing overflows or cancels. */
INLINE vec silu(vec z, vec *slope) {
    const vec e = vexp(vsub(vzero(), vabs(z))), greater = vreciprocal(vadd(vset(1), e));
    const vec lesser = vmul(e, greater), gate = vif_greater(z, vzero(), greater, lesser);
    *slope = vmadd(z, vmul(greater, lesser), gate);
    return vmul(z, gate);
}

/* log(1 + e^z), in a form that cannot overflow. As in PyTorch, it is z itself above 20. */
INLINE vec softplus(vec z, vec *slope) {
    const vec e = vif_greater(z, vset(20), vzero(), vexp(vsub(vzero(), vabs(z))));
    const vec sum = vadd(vset(1), e), reciprocal = vdiv(vset(1), sum);
    const vec rounded_off = vsub(e, vsub(sum, vset(1)));
    *slope = vmul(vif_greater(z, vzero(), vset(1), e), reciprocal);
    return vadd(vmax(vzero(), z), vmadd(rounded_off, reciprocal, vlog(sum)));
}

/* Also gives what `derive` will need: the slope if the activation `keeps_slope`, or the output. */
INLINE vec activate_and_keep(int activation, vec z, vec *kept) {
    switch (activation) {
    case SIGMOID: return *kept = sigmoid(z);
    case TANH: return *kept = vtanh(z);
    case RELU: return *kept = vmax(vzero(), z);
    case LEAKY_RELU: return *kept = vmax(vmul(vset(LEAK), z), z);
    case GELU: return gelu(z, kept);
    case SILU: return silu(z, kept);
    case SOFTPLUS: return softplus(z, kept);
    default: return *kept = z;
    }
}

INLINE vec activate(int activation, vec z) {
    vec unused;
    return activate_and_keep(activation, z, &unused);
}

/* The chain rule: turns the gradient at the output into the gradient before the activation. */
INLINE vec derive(int activation, vec kept, vec d_a) {
    if (keeps_slope(activation)) return vmul(d_a, kept);
    const vec a = kept;
    switch (activation) {
    case SIGMOID: return vmul(d_a, vmul(a, vsub(vset(1), a)));
    case TANH: return vmul(d_a, vmul(vsub(vset(1), a), vadd(vset(1), a)));
    case RELU: return vif_greater(a, vzero(), d_a, vzero());
    case LEAKY_RELU: return vif_greater(a, vzero(), d_a, vmul(vset(LEAK), d_a));
    default: return d_a;
    }
}
