/* Each loss beside its gradient with respect to the logits. Padding gets a gradient of zero. */
#pragma once

#include <float.h>

#include "outputs.h"

/* One example's targets. Label smoothing turns a target t into t * kept + spread. */
typedef struct {
    const real *values, *next_values; /* this example's and the next one's; or, if NULL, */
    ptrdiff_t label, width;
    const real *settings;
    real kept, spread;
} RowTargets;

INLINE vec targets_at(const RowTargets *row, ptrdiff_t j) {
    static const real impulse[2 * LANES + 1] = {[LANES] = 1};
    const ptrdiff_t lane = row->label - j;
    if (row->values && row->width > LANES) PREFETCH(row->next_values + j);
    vec t = row->values ? load_within(row->values + j, row->width - j)
                        : vload(impulse + (lane >= 0 && lane < LANES ? LANES - lane : 0));
    return vmadd(t, vset(row->kept), vset(row->spread));
}

/* Turns softmax's outputs, in d_z, into the gradient. The loss is the result + mass * log(sum),
 * which leaves the logarithm to be taken of many rows at once. */
INLINE real cross_entropy(const real *z, real largest, const RowTargets *row, real scale, real *d_z,
                          real *mass) {
    const ptrdiff_t n = row->width;
    vec masses = vzero(), gaps = vzero();
    for (ptrdiff_t j = 0; row->values && j < n; j += LANES)
        masses = vadd(masses, fill_beyond(targets_at(row, j), n - j, vzero()));
    *mass = row->values ? vsum(masses) : 1;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        const vec t = fill_beyond(targets_at(row, j), n - j, vzero());
        gaps = vmadd(t, vsub(vset(largest), load_within(z + j, n - j)), gaps);
        vstore(d_z + j, vmul(vset(scale), vsub(vmul(vset(*mass), load_within(d_z + j, n - j)), t)));
    }
    return vsum(gaps);
}

/* The same for LINEAR after a softmax. */
INLINE real softmax_linear(const RowTargets *row, real scale, real *d_z) {
    const ptrdiff_t n = row->width;
    vec sum = vzero();
    for (ptrdiff_t j = 0; j < n; j += LANES)
        sum = vmadd(targets_at(row, j), load_within(d_z + j, n - j), sum);
    const real loss = vsum(sum);
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        const vec above_mean = vsub(targets_at(row, j), vset(loss));
        vstore(d_z + j, vmul(vmul(vset(scale), load_within(d_z + j, n - j)), above_mean));
    }
    return loss;
}

/* `above` where x > 0, `below` where x < 0, and otherwise 0. */
INLINE vec by_sign(vec x, vec above, vec below) {
    return vif_greater(x, vzero(), above, vif_greater(vzero(), x, below, vzero()));
}

/* The losses of an output `a`, with their gradient there. */
INLINE vec loss_of_output(int kind, vec a, vec t, vec setting, vec *d_a) {
    const vec error = vsub(a, t);
    switch (kind) {
    case SQUARED_ERROR: *d_a = vadd(error, error); return vmul(error, error);
    case ABSOLUTE_ERROR: *d_a = by_sign(error, vset(1), vset(-1)); return vabs(error);
    case HUBER: /* error² / 2 up to ±delta, and straight from there on */
        *d_a = vmin(setting, vmax(vsub(vzero(), setting), error));
        return vmul(*d_a, vmadd(vset((real)-0.5), *d_a, error));
    case QUANTILE:
        *d_a = by_sign(error, vsub(vset(1), setting), vsub(vzero(), setting));
        return vmul(*d_a, error);
    default: *d_a = t; return vmul(a, t);
    }
}

/* The losses that treat each output alone. `output` is the function after the logits z. */
INLINE vec elementwise_loss(int kind, int output, vec z, vec t, vec setting, vec *d_z) {
    if (kind == BINARY_CROSS_ENTROPY) { /* log(1 + e^z) - t z, in a form that cannot overflow */
        *d_z = vsub(sigmoid(z), t);
        const vec small = vlog(vadd(vset(1), vexp(vsub(vzero(), vabs(z)))));
        return vadd(vsub(vmax(vzero(), z), vmul(t, z)), small);
    }
    if (kind == POISSON) { /* half the deviance: t log(t / e^z) - t + e^z */
        *d_z = vsub(vexp(z), t);
        return vmadd(t, vsub(vlog(vmax(vset(BY_WIDTH(FLT_MIN, DBL_MIN)), t)), z), *d_z);
    }
    if (kind == LINEAR && output == EXP) return *d_z = vmul(t, vexp(z));
    vec kept, d_a;
    const vec loss = loss_of_output(kind, activate_and_keep(output, z, &kept), t, setting, &d_a);
    *d_z = derive(output, kept, d_a);
    return loss;
}

INLINE real elementwise_losses(int kind, int output, const real *z, const RowTargets *row,
                               real scale, real *d_z) {
    const ptrdiff_t n = row->width;
    vec sum = vzero(), d;
    for (ptrdiff_t j = 0; j < n; j += LANES) {
        const int has_settings = kind == HUBER || kind == QUANTILE;
        const vec setting = has_settings ? load_within(row->settings + j, n - j) : vzero();
        const vec logits = load_within(z + j, n - j);
        const vec each = elementwise_loss(kind, output, logits, targets_at(row, j), setting, &d);
        sum = vadd(sum, fill_beyond(each, n - j, vzero()));
        vstore(d_z + j, fill_beyond(vmul(vset(scale), d), n - j, vzero()));
    }
    return vsum(sum);
}

INLINE void prefetch_target(const TargetView *targets, ptrdiff_t example) {
    if (targets->labels) PREFETCH(targets->labels + example);
    else PREFETCH((const real *)targets->values + example * targets->width);
}

INLINE void loss_of_group(int kind, const TargetView *targets, const RowIndices *indices,
                          ptrdiff_t rows, Matrix z, double scale, Matrix d_z, double *losses) {
    const ptrdiff_t n = targets->width;
    RowTargets row = {
        .width = n, .settings = targets->settings, .kept = (real)(1 - targets->smoothing)};
    row.spread = (real)(targets->smoothing / (kind == CROSS_ENTROPY ? (double)n : 2));
    real largest[GROUP], masses[GROUP], sums[GROUP] = {0};
    ptrdiff_t places[GROUP];
    double weights[GROUP];
    for (ptrdiff_t i = 0; i < rows; i++) {
        const ptrdiff_t example = example_at(indices, i);
        if (indices->order && indices->first + i + GROUP < indices->end)
            prefetch_target(targets, example_at(indices, i + GROUP));
        places[i] = targets->labels ? targets->labels[example] : example * n;
        weights[i] = targets->weights ? scale * targets->weights[example] : scale;
    }
    const int has_softmax = kind == CROSS_ENTROPY || (kind == LINEAR && targets->output == SOFTMAX);
    if (has_softmax) softmax_group(z, d_z, n, rows, largest, sums);
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *logits = row_of(z, i), weight = (real)weights[i];
        if (targets->labels) row.label = places[i];
        else {
            row.values = (const real *)targets->values + places[i];
            row.next_values = (const real *)targets->values + places[smaller(i + 1, rows - 1)];
        }
        real *d = row_of(d_z, i), loss;
        if (kind == CROSS_ENTROPY)
            loss = cross_entropy(logits, largest[i], &row, weight, d, masses + i);
        else if (has_softmax) loss = softmax_linear(&row, weight, d);
        else loss = elementwise_losses(kind, targets->output, logits, &row, weight, d);
        losses[i] = weights[i] * loss;
    }
    if (kind != CROSS_ENTROPY) return;
    for (ptrdiff_t i = 0; i < rows; i += LANES)
        vstore(sums + i, vlog(vmax(vset(1), vload(sums + i))));
    for (ptrdiff_t i = 0; i < rows; i++) losses[i] += weights[i] * masses[i] * sums[i];
}

INLINE void loss_as(int kind, TargetView targets, RowIndices indices, ptrdiff_t row,
                    ptrdiff_t row_end, Matrix z, double scale, Matrix d_z, double *losses) {
    for (indices.first += row; row < row_end; row += GROUP, indices.first += GROUP) {
        const ptrdiff_t rows = smaller(GROUP, row_end - row);
        const Matrix logits = from_row(z, row), d_logits = from_row(d_z, row);
        if (targets.width > 0 && targets.width < LANES) /* compiled without the loops over j */
            loss_of_group(kind, &targets, &indices, rows, logits, scale, d_logits, losses + row);
        else loss_of_group(kind, &targets, &indices, rows, logits, scale, d_logits, losses + row);
    }
}

/* Writes each row's loss and gradient, both times `scale` and the row's weight. */
static void loss_and_gradient(const TargetView *targets, const RowIndices *indices, ptrdiff_t row,
                              ptrdiff_t row_end, Matrix logits, double scale, Matrix d_logits,
                              double *losses) {
#define CASE(unused, kind) \
    case kind: \
        loss_as(kind, *targets, *indices, row, row_end, logits, scale, d_logits, losses); \
        break;
    switch (targets->loss) { EACH_LOSS(CASE, ) }
#undef CASE
}
