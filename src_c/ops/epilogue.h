/* The epilogue: what is applied to a tile's accumulators before they are stored. It is an
 * activation, an activation's derivative, or a step of the optimiser. */
#pragma once

#include "activations.h"
#include "optimizers.h"

/* Calls X(stage, variant) for every kind of epilogue, in the order of their numbers, so that each
 * can get code in which its kind is a constant. */
#define EACH_EPILOGUE(X) \
    EACH_ACTIVATION(X, ACTIVATE) EACH_ACTIVATION(X, DERIVE) EACH_OPTIMIZER(X, STEP)

/* An Epilogue copied to the stack. The compiler must assume that a vector store changes anything
 * else, and would load every field again. */
typedef struct {
    real *out, *slopes, *first_moment, *second_moment;
    const real *source;
    ptrdiff_t stride;
    RealStep step;
} LocalEpilogue;

INLINE LocalEpilogue local_copy(const Epilogue *epilogue, int kind) {
    LocalEpilogue local = {
        .out = epilogue->out, .source = epilogue->source, .stride = epilogue->stride};
    if (kind < DERIVE && keeps_slope(kind - ACTIVATE)) local.slopes = epilogue->slopes;
    if (kind >= STEP) {
        local.first_moment = epilogue->moments[0];
        local.second_moment = epilogue->moments[1];
        local.step = real_step(&epilogue->step);
    }
    return local;
}

/* Starts loading a row that the epilogue will rewrite, so that the wait passes while multiplying.
 */
INLINE void prefetch_for_epilogue(int kind, int vectors, const LocalEpilogue *e, ptrdiff_t row,
                                  ptrdiff_t vector) {
    UNROLL
    for (int j = 0; j < vectors * LANES; j += LINE_ELEMENTS) {
        ptrdiff_t at = row * e->stride + vector * LANES + j;
        PREFETCH_TO_WRITE(e->out + at);
        if (kind >= DERIVE && kind < STEP) PREFETCH(e->source + at);
        if (kind >= STEP + MOMENTUM) PREFETCH_TO_WRITE(e->first_moment + at);
        if (kind == STEP + ADAM) PREFETCH_TO_WRITE(e->second_moment + at);
    }
}

/* The same for a number of vectors that is not a constant. */
INLINE void prefetch_long_row(int kind, ptrdiff_t vectors, const LocalEpilogue *e, ptrdiff_t row,
                              ptrdiff_t vector) {
    for (ptrdiff_t j = 0; j < vectors * LANES; j += LINE_ELEMENTS)
        prefetch_for_epilogue(kind, 1, e, row, vector + j / LANES);
}

INLINE vec apply_optimizer(const LocalEpilogue *e, int optimizer, ptrdiff_t at, vec d_w,
                           int regularised, vec *squares) {
    vec w = optimizer == STORE ? vzero() : vload(e->out + at);
    if (regularised) {
        vec weight = vload(e->source + at);
        *squares = vmadd(weight, weight, *squares);
        d_w = vmadd(vset(e->step.l2), weight, d_w);
        w = vmul(vset(e->step.one_minus_decay), w);
    }
    switch (optimizer) {
    case SGD: return sgd(&e->step, w, d_w);
    case MOMENTUM: return momentum(&e->step, w, d_w, e->first_moment + at);
    case ADAM: return adam(&e->step, w, d_w, e->first_moment + at, e->second_moment + at);
    default: return d_w;
    }
}

/* Applies the epilogue to one vector of sums, and stores it. */
INLINE void finish(const LocalEpilogue *e, int kind, int regularised, ptrdiff_t row,
                   ptrdiff_t vector, vec sum, vec *squares) {
    ptrdiff_t at = row * e->stride + vector * LANES;
    if (kind >= STEP) /* Row 0 holds the biases, which are not regularised. */
        sum = apply_optimizer(e, kind - STEP, at, sum, regularised && row > 0, squares);
    else if (kind >= DERIVE) sum = derive(kind - DERIVE, vload(e->source + at), sum);
    else {
        vec kept;
        sum = activate_and_keep(kind - ACTIVATE, sum, &kept);
        if (keeps_slope(kind - ACTIVATE) && e->slopes) vstore(e->slopes + at, kept);
    }
    vstore(e->out + at, sum);
}

/* Adds up squared weights, for the L2 penalty. Each block has a slot of its own, so that the total
 * does not depend on which thread computed what. */
INLINE void record_squares(const Epilogue *epilogue, ptrdiff_t row, ptrdiff_t vector, vec squares) {
    if (epilogue->squares)
        epilogue->squares[(row * epilogue->stride + vector * LANES) / LANES] +=
            epilogue->squares_scale * vsum(squares);
}

/* One input that is not finite spoils all its row's sums, so one vector of each row tells. */
INLINE void note_flaws(const Epilogue *epilogue, vec sums) {
    vstore(epilogue->flaws, vmadd(vzero(), sums, vload(epilogue->flaws)));
}

INLINE void finish_block_as(int kind, const Epilogue *epilogue, const Block *block, Matrix sums) {
    const LocalEpilogue local = local_copy(epilogue, kind);
    const Block b = *block;
    vec squares = vzero();
    for (ptrdiff_t row = b.row; row < b.row_end; row++)
        for (ptrdiff_t v = 0; v < b.vectors; v++)
            finish(&local, kind, local.step.regularised, row, b.vector + v,
                   vload(row_of(sums, row - b.row) + v * LANES), &squares);
    if (kind >= STEP) record_squares(epilogue, b.row, b.vector, squares);
}

/* Applies the epilogue to sums that lie in memory; `sums` starts at the block's first. */
OUT_OF_LINE void finish_block(const Epilogue *epilogue, const Block *block, Matrix sums) {
    if (epilogue->kind < DERIVE && epilogue->flaws && block->vector == 0) {
        vec total = vzero();
        for (ptrdiff_t row = 0; row < block->row_end - block->row; row++)
            total = vadd(total, vload(row_of(sums, row)));
        note_flaws(epilogue, total);
    }
#define CASE(stage, variant) \
    case stage + variant: finish_block_as(stage + variant, epilogue, block, sums); break;
    switch (epilogue->kind) { EACH_EPILOGUE(CASE) }
#undef CASE
}
