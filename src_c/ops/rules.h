/* The update rules. Each takes weights and their gradient, and returns the new weights. */
#pragma once

#include "common.h"

/* A Rule in the kernels' own precision. */
typedef struct {
    real step; /* minus the learning rate */
    real beta_1, rest_1, beta_2, rest_2, epsilon, l2, kept;
    int nesterov, regularised;
} RealRule;

INLINE RealRule real_rule(const Rule *rule) {
    return (RealRule){
        .step = (real)-rule->rate,
        .beta_1 = (real)rule->beta_1,
        .rest_1 = (real)(1 - rule->beta_1),
        .beta_2 = (real)rule->beta_2,
        .rest_2 = (real)(1 - rule->beta_2),
        .epsilon = (real)rule->epsilon,
        .l2 = (real)rule->l2,
        .kept = (real)(1 - rule->decay),
        .nesterov = rule->nesterov,
        .regularised = rule->l2 != 0 || rule->decay != 0,
    };
}

INLINE vec sgd(const RealRule *rule, vec w, vec d_w) { return vmadd(vset(rule->step), d_w, w); }

INLINE vec momentum(const RealRule *rule, vec w, vec d_w, real *velocity) {
    vec push = vmul(vset(rule->step), d_w);
    vec v = vmadd(vset(rule->beta_1), vload(velocity), push);
    vstore(velocity, v);
    return vadd(w, rule->nesterov ? vmadd(vset(rule->beta_1), v, push) : v);
}

/* The caller folds the correction of the moments' bias into the rate. */
INLINE vec adam(const RealRule *rule, vec w, vec d_w, real *mean, real *mean_square) {
    vec m = vmadd(vset(rule->beta_1), vload(mean), vmul(vset(rule->rest_1), d_w));
    vec v = vmadd(vset(rule->beta_2), vload(mean_square), vmul(vmul(vset(rule->rest_2), d_w), d_w));
    vstore(mean, m);
    vstore(mean_square, v);
    return vmadd(vset(rule->step), vmul(m, vreciprocal(vadd(vsqrt(v), vset(rule->epsilon)))), w);
}
