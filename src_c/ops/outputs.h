/* Functions of whole rows that have no padding: what follows the last layer. */
#pragma once

#include <math.h>

#include "activations.h"

INLINE real largest_of(const real *z, ptrdiff_t n) {
    vec largest = vset(-(real)INFINITY);
    for (ptrdiff_t j = 0; j < n; j += LANES) largest = vmax(largest, fill_beyond(load_within(z + j, n - j), n - j, largest));
    return vlargest(largest);
}

/* One vector of softmax's numerators. Taking off the largest logit keeps them from overflowing. */
INLINE vec numerators(const real *z, ptrdiff_t left, real largest) {
    return fill_beyond(vexp(vsub(load_within(z, left), vset(largest))), left, vzero());
}

INLINE void softmax(const real *z, real *out, ptrdiff_t n) {
    const real largest = largest_of(z, n);
    const ptrdiff_t last = (n - 1) / LANES * LANES;
    /* The last vector stays in a register: reading back a partial store would stall. */
    const vec tail = numerators(z + last, n - last, largest);
    vec sum = tail;
    for (ptrdiff_t j = 0; j < last; j += LANES) {
        vec e = numerators(z + j, LANES, largest);
        sum = vadd(sum, e);
        vstore(out + j, e);
    }
    const vec share = vset(1 / vsum(sum));
    for (ptrdiff_t j = 0; j < last; j += LANES) vstore(out + j, vmul(share, vload(out + j)));
    store_within(out + last, vmul(share, tail), n - last);
}

INLINE vec elementwise(int function, vec z) {
    return function == EXP ? vexp(z) : function == LOG ? vlog(z) : activate(function, z);
}

static void apply(int function, Matrix from, Matrix to, ptrdiff_t width, ptrdiff_t row, ptrdiff_t row_end) {
    for (; row < row_end; row++) {
        const real *z = row_of(from, row);
        real *out = row_of(to, row);
        if (function == SOFTMAX) softmax(z, out, width);
        else
            for (ptrdiff_t j = 0; j < width; j += LANES)
                store_within(out + j, elementwise(function, load_within(z + j, width - j)), width - j);
    }
}

/* Carries `n` gradients back through an activation, in place. */
static void derive_row(int activation, const void *outputs, void *gradients, ptrdiff_t n) {
    const real *a = outputs;
    real *d = gradients;
    for (ptrdiff_t j = 0; j < n; j += LANES)
        store_within(d + j, derive(activation, load_within(a + j, n - j), load_within(d + j, n - j)), n - j);
}
