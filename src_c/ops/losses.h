/* Each loss beside its gradient with respect to the logits. Padding gets a gradient of zero. */
#pragma once

#include <float.h>

#include "outputs.h"

/* One example's side of the comparison. Smoothing turns a target t into t * kept + spread. */
typedef struct {
    const real *values; /* or, if NULL, */
    ptrdiff_t label, width;
    real kept, spread;
} Wanted;

INLINE vec wanted_at(const Wanted *wanted, ptrdiff_t j) {
    static const real impulse[2 * LANES + 1] = {[LANES] = 1};
    const ptrdiff_t lane = wanted->label - j;
    vec t = wanted->values ? load_within(wanted->values + j, wanted->width - j)
                           : vload(impulse + (lane >= 0 && lane < LANES ? LANES - lane : 0));
    return vmadd(t, vset(wanted->kept), vset(wanted->spread));
}

/* The loss is the result + mass * log(sum), which leaves the logarithm to be taken of many rows at once. */
INLINE real cross_entropy(const real *z, const Wanted *wanted, real scale, real *d_z, real *mass, real *sum) {
    const ptrdiff_t n = wanted->width;
    const real largest = largest_of(z, n);
    vec sums = vzero(), masses = vzero(), gaps = vzero();
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        vec e = numerators(z + j, n - j, largest), t = fill_beyond(wanted_at(wanted, j), n - j, vzero());
        vstore(d_z + j, e);
        sums = vadd(sums, e);
        masses = vadd(masses, t);
        gaps = vmadd(t, vsub(vset(largest), load_within(z + j, n - j)), gaps);
    }
    *sum = vsum(sums);
    *mass = wanted->values ? vsum(masses) : 1;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        vec error = vsub(vmul(vload(d_z + j), vset(*mass / *sum)), wanted_at(wanted, j));
        vstore(d_z + j, fill_beyond(vmul(vset(scale), error), n - j, vzero()));
    }
    return vsum(gaps);
}

/* The losses that treat each output alone. */
INLINE vec separate_loss(int kind, int output, vec z, vec t, vec *d_z) {
    if (kind == BINARY_CROSS_ENTROPY) { /* log(1 + e^z) - t z, in a form that cannot overflow */
        *d_z = vsub(activate(SIGMOID, z), t);
        vec softplus = vlog(vadd(vset(1), vexp(vsub(vzero(), vabs(z)))));
        return vadd(vsub(vmax(vzero(), z), vmul(t, z)), softplus);
    }
    if (kind == POISSON) { /* half the deviance: t log(t / e^z) - t + e^z */
        *d_z = vsub(vexp(z), t);
        return vmadd(t, vsub(vlog(vmax(vset(BY_WIDTH(FLT_MIN, DBL_MIN)), t)), z), *d_z);
    }
    vec a = activate(output, z), error = vsub(a, t);
    if (kind == SQUARED_ERROR) {
        *d_z = derive(output, a, vadd(error, error));
        return vmul(error, error);
    }
    *d_z = derive(output, a, vif_greater(error, vzero(), vset(1), vif_greater(vzero(), error, vset(-1), vzero())));
    return vabs(error);
}

INLINE real separate_losses(int kind, int output, const real *z, const Wanted *wanted, real scale, real *d_z) {
    const ptrdiff_t n = wanted->width;
    vec sum = vzero(), d;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        vec each = separate_loss(kind, output, load_within(z + j, n - j), wanted_at(wanted, j), &d);
        sum = vadd(sum, fill_beyond(each, n - j, vzero()));
        vstore(d_z + j, fill_beyond(vmul(vset(scale), d), n - j, vzero()));
    }
    return vsum(sum);
}

INLINE void loss_as(int kind, Targets targets, Picks picks, ptrdiff_t row, ptrdiff_t row_end, Matrix z,
                    double scale, Matrix d_z, double *losses) {
    Wanted wanted = {.width = targets.width, .kept = (real)(1 - targets.smoothing)};
    wanted.spread = (real)(targets.smoothing / (kind == CROSS_ENTROPY ? (double)targets.width : 2));
    for (; row < row_end; row += LANES) {
        const ptrdiff_t rows = smaller(LANES, row_end - row);
        real masses[LANES], sums[LANES] = {0};
        double weights[LANES];
        for (ptrdiff_t i = 0; i < rows; i++) {
            const ptrdiff_t example = picked(&picks, row + i);
            if (targets.labels) wanted.label = targets.labels[example];
            else wanted.values = (const real *)targets.values + example * targets.width;
            weights[i] = targets.weights ? scale * targets.weights[example] : scale;
            const real *logits = row_of(z, row + i), weight = (real)weights[i];
            losses[row + i] = weights[i] * (kind == CROSS_ENTROPY
                ? cross_entropy(logits, &wanted, weight, row_of(d_z, row + i), masses + i, sums + i)
                : separate_losses(kind, targets.output, logits, &wanted, weight, row_of(d_z, row + i)));
        }
        if (kind != CROSS_ENTROPY) continue;
        vstore(sums, vlog(vmax(vset(1), vload(sums))));
        for (ptrdiff_t i = 0; i < rows; i++) losses[row + i] += weights[i] * masses[i] * sums[i];
    }
}

/* Writes each row's loss and gradient, both times `scale` and the row's weight. */
static void loss(const Targets *targets, const Picks *picks, ptrdiff_t row, ptrdiff_t row_end, Matrix logits,
                 double scale, Matrix d_logits, double *losses) {
#define CASE(kind) case kind: loss_as(kind, *targets, *picks, row, row_end, logits, scale, d_logits, losses); break;
    switch (targets->loss) {
        CASE(CROSS_ENTROPY) CASE(BINARY_CROSS_ENTROPY) CASE(SQUARED_ERROR) CASE(ABSOLUTE_ERROR) CASE(POISSON)
    }
#undef CASE
}
