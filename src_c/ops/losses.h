/* Each loss beside its gradient with respect to the logits. Padding gets a gradient of zero. */
#pragma once

#include <float.h>

#include "outputs.h"

/* One example's side of the comparison. Smoothing turns a target t into t * kept + spread. */
typedef struct {
    const real *values, *next_values; /* this example's and the next one's; or, if NULL, */
    ptrdiff_t label, width;
    real kept, spread;
} Wanted;

INLINE vec wanted_at(const Wanted *wanted, ptrdiff_t j) {
    static const real impulse[2 * LANES + 1] = {[LANES] = 1};
    const ptrdiff_t lane = wanted->label - j;
    if (wanted->values && wanted->width > LANES) PREFETCH(wanted->next_values + j);
    vec t = wanted->values ? load_within(wanted->values + j, wanted->width - j)
                           : vload(impulse + (lane >= 0 && lane < LANES ? LANES - lane : 0));
    return vmadd(t, vset(wanted->kept), vset(wanted->spread));
}

/* Turns softmax's outputs, in d_z, into the gradient. The loss is the result + mass * log(sum),
 * which leaves the logarithm to be taken of many rows at once. */
INLINE real cross_entropy(const real *z, real largest, const Wanted *wanted, real scale, real *d_z,
                          real *mass) {
    const ptrdiff_t n = wanted->width;
    vec masses = vzero(), gaps = vzero();
    for (ptrdiff_t j = 0; wanted->values && j < n; j += LANES)
        masses = vadd(masses, fill_beyond(wanted_at(wanted, j), n - j, vzero()));
    *mass = wanted->values ? vsum(masses) : 1;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        const vec t = fill_beyond(wanted_at(wanted, j), n - j, vzero());
        gaps = vmadd(t, vsub(vset(largest), load_within(z + j, n - j)), gaps);
        vstore(d_z + j, vmul(vset(scale), vsub(vmul(vset(*mass), load_within(d_z + j, n - j)), t)));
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
    *d_z = derive(
        output, a,
        vif_greater(error, vzero(), vset(1), vif_greater(vzero(), error, vset(-1), vzero())));
    return vabs(error);
}

INLINE real separate_losses(int kind, int output, const real *z, const Wanted *wanted, real scale,
                            real *d_z) {
    const ptrdiff_t n = wanted->width;
    vec sum = vzero(), d;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        vec each = separate_loss(kind, output, load_within(z + j, n - j), wanted_at(wanted, j), &d);
        sum = vadd(sum, fill_beyond(each, n - j, vzero()));
        vstore(d_z + j, fill_beyond(vmul(vset(scale), d), n - j, vzero()));
    }
    return vsum(sum);
}

INLINE void prefetch_target(const Targets *targets, ptrdiff_t example) {
    if (targets->labels) PREFETCH(targets->labels + example);
    else PREFETCH((const real *)targets->values + example * targets->width);
}

INLINE void loss_of_group(int kind, const Targets *targets, const Picks *picks, ptrdiff_t rows,
                          Matrix z, double scale, Matrix d_z, double *losses) {
    const ptrdiff_t n = targets->width;
    Wanted wanted = {.width = n, .kept = (real)(1 - targets->smoothing)};
    wanted.spread = (real)(targets->smoothing / (kind == CROSS_ENTROPY ? (double)n : 2));
    real largest[GROUP], masses[GROUP], sums[GROUP] = {0};
    ptrdiff_t places[GROUP];
    double weights[GROUP];
    for (ptrdiff_t i = 0; i < rows; i++) {
        const ptrdiff_t example = picked(picks, i);
        if (picks->order && picks->first + i + GROUP < picks->end)
            prefetch_target(targets, picked(picks, i + GROUP));
        places[i] = targets->labels ? targets->labels[example] : example * n;
        weights[i] = targets->weights ? scale * targets->weights[example] : scale;
    }
    if (kind == CROSS_ENTROPY) softmax_group(z, d_z, n, rows, largest, sums);
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *logits = row_of(z, i), weight = (real)weights[i];
        if (targets->labels) wanted.label = places[i];
        else {
            wanted.values = (const real *)targets->values + places[i];
            wanted.next_values = (const real *)targets->values + places[smaller(i + 1, rows - 1)];
        }
        losses[i] =
            weights[i] *
            (kind == CROSS_ENTROPY
                 ? cross_entropy(logits, largest[i], &wanted, weight, row_of(d_z, i), masses + i)
                 : separate_losses(kind, targets->output, logits, &wanted, weight, row_of(d_z, i)));
    }
    if (kind != CROSS_ENTROPY) return;
    for (ptrdiff_t i = 0; i < rows; i += LANES)
        vstore(sums + i, vlog(vmax(vset(1), vload(sums + i))));
    for (ptrdiff_t i = 0; i < rows; i++) losses[i] += weights[i] * masses[i] * sums[i];
}

INLINE void loss_as(int kind, Targets targets, Picks picks, ptrdiff_t row, ptrdiff_t row_end,
                    Matrix z, double scale, Matrix d_z, double *losses) {
    for (picks.first += row; row < row_end; row += GROUP, picks.first += GROUP) {
        const ptrdiff_t rows = smaller(GROUP, row_end - row);
        const Matrix logits = from_row(z, row), d_logits = from_row(d_z, row);
        if (targets.width > 0 && targets.width < LANES) /* compiled without the loops over j */
            loss_of_group(kind, &targets, &picks, rows, logits, scale, d_logits, losses + row);
        else loss_of_group(kind, &targets, &picks, rows, logits, scale, d_logits, losses + row);
    }
}

/* Writes each row's loss and gradient, both times `scale` and the row's weight. */
static void loss(const Targets *targets, const Picks *picks, ptrdiff_t row, ptrdiff_t row_end,
                 Matrix logits, double scale, Matrix d_logits, double *losses) {
#define CASE(kind) \
    case kind: loss_as(kind, *targets, *picks, row, row_end, logits, scale, d_logits, losses); break;
    switch (targets->loss) {
        CASE(CROSS_ENTROPY)
        CASE(BINARY_CROSS_ENTROPY)
        CASE(SQUARED_ERROR)
        CASE(ABSOLUTE_ERROR)
        CASE(POISSON)
    }
#undef CASE
}
