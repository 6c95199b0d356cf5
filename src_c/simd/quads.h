/* Transposing loads for float32 on x86, whose cheap shuffles stay within 128 bits: a quad.
 * The file that includes this defines load_every_fourth(rows): the quads at rows[0], rows[4]...
 */
#pragma once

/* Lane i of q[k] is rows[i][k], for k < 4. */
INLINE void quads_of(const real *const rows[LANES], vec q[4]) {
    const vec a = load_every_fourth(rows), b = load_every_fourth(rows + 1);
    const vec c = load_every_fourth(rows + 2), d = load_every_fourth(rows + 3);
    const vec low_ab = OP(unpacklo)(a, b), high_ab = OP(unpackhi)(a, b);
    const vec low_cd = OP(unpacklo)(c, d), high_cd = OP(unpackhi)(c, d);
    q[0] = QUAD_SHUFFLE(low_ab, low_cd, 0x44), q[1] = QUAD_SHUFFLE(low_ab, low_cd, 0xee);
    q[2] = QUAD_SHUFFLE(high_ab, high_cd, 0x44), q[3] = QUAD_SHUFFLE(high_ab, high_cd, 0xee);
}

#define HAS_LOAD_QUADS
INLINE void vload_quads(const real *from, const int32_t *index, vec q[4]) {
    const real *rows[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++) rows[i] = from + 2 * (ptrdiff_t)index[i];
    quads_of(rows, q);
}

/* Under half of the shuffles that vzip would take. */
#define HAS_LOAD_TRANSPOSED
INLINE void vload_transposed(const real *from, ptrdiff_t stride, vec square[LANES]) {
    UNROLL
    for (int k = 0; k < LANES; k += 4) {
        const real *rows[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) rows[i] = from + i * stride + k;
        quads_of(rows, square + k);
    }
}
