/* Independent multiply-adds on registers, as many as a core can issue. peak.py defines the sums'
 * type SUM, LANES, CHAINS, one STEP on a chain `c`, and the flags of an instruction set. */

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

typedef SUM vector __attribute__((vector_size(LANES * sizeof(SUM))));

/* The arguments are unknown to the compiler and the result is used, so no step can be removed. */
double multiply_add(long iterations, double factor, double addend) {
    const vector zero = {0}, a = zero + (SUM)factor, b = zero + (SUM)addend;
    vector chains[CHAINS], total = zero;

    for (int c = 0; c < CHAINS; c++) chains[c] = b * (SUM)c;
    for (long i = 0; i < iterations; i++) {
#pragma GCC unroll 32
        for (int chain = 0; chain < CHAINS; chain++) {
            const vector c = chains[chain];
            chains[chain] = (vector)(STEP);
        }
    }
    for (int c = 0; c < CHAINS; c++) total += chains[c];

    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += total[lane];
    return sum;
}
