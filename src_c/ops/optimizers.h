/* The optimisers. Each takes weights and their gradient, and returns the new weights. */
#pragma once

#include "common.h"

/* An OptimizerStep in the kernels' own precision. */
typedef struct {
    real minus_rate;
    real beta_1, one_minus_beta_1, beta_2, one_minus_beta_2, epsilon, l2, one_minus_decay;
    int nesterov, regularised;
} RealStep;

INLINE RealStep real_step(const OptimizerStep *step) {
    return (RealStep){
        .minus_rate = (real)-step->rate,
        .beta_1 = (real)step->beta_1,
        .one_minus_beta_1 = (real)(1 - step->beta_1),
        .beta_2 = (real)step->beta_2,
        .one_minus_beta_2 = (real)(1 - step->beta_2),
        .epsilon = (real)step->epsilon,
        .l2 = (real)step->l2,
        .one_minus_decay = (real)(1 - step->decay),
        .nesterov = step->nesterov,
        .regularised = step->l2 != 0 || step->decay != 0,
    };
}

INLINE vec sgd(const RealStep *step, vec w, vec d_w) {
    return vmadd(vset(step->minus_rate), d_w, w);
}

INLINE vec momentum(const RealStep *step, vec w, vec d_w, real *velocity) {
    vec push = vmul(vset(step->minus_rate), d_w);
    vec v = vmadd(vset(step->beta_1), vload(velocity), push);
    vstore(velocity, v);
    return vadd(w, step->nesterov ? vmadd(vset(step->beta_1), v, push) : v);
}

/* The caller folds the correction of the moments' bias into the rate. */
INLINE vec adam(const RealStep *step, vec w, vec d_w, real *mean, real *mean_square) {
    vec m = vmadd(vset(step->beta_1), vload(mean), vmul(vset(step->one_minus_beta_1), d_w));
    vec v = vmadd(vset(step->beta_2), vload(mean_square),
                  vmul(vmul(vset(step->one_minus_beta_2), d_w), d_w));
    vstore(mean, m);
    vstore(mean_square, v);
    return vmadd(vset(step->minus_rate), vmul(m, vreciprocal(vadd(vsqrt(v), vset(step->epsilon)))),
                 w);
}
