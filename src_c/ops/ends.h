/* What becomes of finished sums: an activation, its derivative, or a step of the optimiser. */
#pragma once

#include "activations.h"
#include "rules.h"

/* Lists the kinds of end, so that each gets code in which its kind is a constant. */
#define EACH_END(CASE) \
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) \
    CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12) CASE(13)
_Static_assert(STEP + ADAM == 13, "EACH_END lists every kind");

/* A local copy of an End. Vector stores may alias anything else, which would reload every field. */
typedef struct {
    real *out, *first, *second;
    const real *source;
    ptrdiff_t stride;
    RealRule rule;
} Ending;

INLINE Ending ending_of(const End *end, int kind) {
    Ending ending = {.out = end->out, .source = end->source, .stride = end->stride};
    if (kind >= STEP) {
        ending.first = end->moments[0];
        ending.second = end->moments[1];
        ending.rule = real_rule(&end->rule);
    }
    return ending;
}

/* Starts loading a row that the end will rewrite, so that the wait passes while multiplying. */
INLINE void prefetch_end(int kind, int vectors, const Ending *e, ptrdiff_t row, ptrdiff_t vector) {
    UNROLL
    for (int j = 0; j < vectors * LANES; j += LINE_ELEMENTS) {
        ptrdiff_t at = row * e->stride + vector * LANES + j;
        PREFETCH_TO_WRITE(e->out + at);
        if (kind >= DERIVE && kind < STEP) PREFETCH(e->source + at);
        if (kind >= STEP + MOMENTUM) PREFETCH_TO_WRITE(e->first + at);
        if (kind == STEP + ADAM) PREFETCH_TO_WRITE(e->second + at);
    }
}

INLINE vec stepped(const Ending *e, int rule, ptrdiff_t at, vec d_w, int regularised,
                   vec *squares) {
    vec w = rule == STORE ? vzero() : vload(e->out + at);
    if (regularised) {
        vec weight = vload(e->source + at);
        *squares = vmadd(weight, weight, *squares);
        d_w = vmadd(vset(e->rule.l2), weight, d_w);
        w = vmul(vset(e->rule.kept), w);
    }
    switch (rule) {
    case SGD: return sgd(&e->rule, w, d_w);
    case MOMENTUM: return momentum(&e->rule, w, d_w, e->first + at);
    case ADAM: return adam(&e->rule, w, d_w, e->first + at, e->second + at);
    default: return d_w;
    }
}

INLINE void finish(const Ending *e, int kind, int regularised, ptrdiff_t row, ptrdiff_t vector,
                   vec sum, vec *squares) {
    ptrdiff_t at = row * e->stride + vector * LANES;
    if (kind >= STEP) /* Row 0 holds the biases, which are not regularised. */
        sum = stepped(e, kind - STEP, at, sum, regularised && row > 0, squares);
    else if (kind >= DERIVE) sum = derive(kind - DERIVE, vload(e->source + at), sum);
    else sum = activate(kind - ACTIVATE, sum);
    vstore(e->out + at, sum);
}

/* Each group of sums has a slot of its own, so the total does not depend on who computed it. */
INLINE void record_squares(const End *end, ptrdiff_t row, ptrdiff_t vector, vec squares) {
    if (end->squares)
        end->squares[(row * end->stride + vector * LANES) / LANES] +=
            end->squares_scale * vsum(squares);
}

INLINE void finish_block_as(int kind, const End *end, const Block *block, Matrix sums) {
    const Ending ending = ending_of(end, kind);
    const Block b = *block;
    vec squares = vzero();
    for (ptrdiff_t row = b.row; row < b.row_end; row++)
        for (ptrdiff_t v = 0; v < b.vectors; v++)
            finish(&ending, kind, ending.rule.regularised, row, b.vector + v,
                   vload(row_of(sums, row - b.row) + v * LANES), &squares);
    if (kind >= STEP) record_squares(end, b.row, b.vector, squares);
}

/* Finishes sums that lie in memory; `sums` starts at the block's first. */
OUT_OF_LINE void finish_block(const End *end, const Block *block, Matrix sums) {
#define CASE(kind) case kind: finish_block_as(kind, end, block, sums); break;
    switch (end->kind) { EACH_END(CASE) }
#undef CASE
}

/* Adds up partial sums, which have the end's stride, in a fixed order, and finishes them. */
static void finish_parts(const void *parts, ptrdiff_t n_parts, ptrdiff_t part_stride,
                         const End *end, const Block *block) {
    real sums[PART_ROWS * STRIP_VECTORS * LANES];
    for (Block group = *block; group.row < block->row_end; group.row += PART_ROWS) {
        real *to = sums;
        group.row_end = smaller(group.row + PART_ROWS, block->row_end);
        for (ptrdiff_t row = group.row; row < group.row_end; row++)
            for (ptrdiff_t v = group.vector; v < group.vector + group.vectors; v++, to += LANES) {
                const real *from = (const real *)parts + row * end->stride + v * LANES;
                const ptrdiff_t later = 2 * PART_ROWS * end->stride; /* other cores wrote these */
                vec sum = vload(from);
                if (row + 2 * PART_ROWS < block->row_end) {
                    PREFETCH_TO_WRITE((real *)end->out + row * end->stride + v * LANES + later);
                    PREFETCH(from + (n_parts - 1) * part_stride + later);
                }
                for (ptrdiff_t part = 1; part < n_parts; part++)
                    sum = vadd(sum, vload(from + part * part_stride));
                vstore(to, sum);
            }
        finish_block(end, &group, (Matrix){sums, group.vectors * LANES});
    }
}
