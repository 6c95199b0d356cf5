/* Each activation, and its derivative in terms of its output. */
#pragma once

#include "elementary.h"

#define LEAK ((real)0.01)

INLINE vec activate(int activation, vec z) {
    switch (activation) {
    case SIGMOID: return vdiv(vset(1), vadd(vset(1), vexp(vsub(vzero(), z))));
    case TANH: return vtanh(z);
    case RELU: return vmax(vzero(), z);
    case LEAKY_RELU: return vmax(vmul(vset(LEAK), z), z);
    default: return z;
    }
}

/* The chain rule: turns the gradient at the output `a` into the gradient before the activation. */
INLINE vec derive(int activation, vec a, vec d_a) {
    switch (activation) {
    case SIGMOID: return vmul(d_a, vmul(a, vsub(vset(1), a)));
    case TANH: return vmul(d_a, vmul(vsub(vset(1), a), vadd(vset(1), a)));
    case RELU: return vif_greater(a, vzero(), d_a, vzero());
    case LEAKY_RELU: return vif_greater(a, vzero(), d_a, vmul(vset(LEAK), d_a));
    default: return d_a;
    }
}
