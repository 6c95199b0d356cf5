/* Independent multiply-adds on registers, as many as a core can issue.
 * peak.py defines REAL, LANES and CHAINS, and the flags of an instruction set. */

typedef REAL vector __attribute__((vector_size(LANES * sizeof(REAL))));

/* The arguments are unknown to the compiler and the result is used, so no step can be removed. */
double multiply_add(long iterations, double factor, double addend) {
    const vector zero = {0}, a = zero + (REAL)factor, b = zero + (REAL)addend;
    vector chains[CHAINS], total = zero;

    for (int c = 0; c < CHAINS; c++) chains[c] = b * (REAL)c;
    for (long i = 0; i < iterations; i++) {
#pragma GCC unroll 32
        for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * a + b;
    }
    for (int c = 0; c < CHAINS; c++) total += chains[c];

    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += total[lane];
    return sum;
}
