/* Finds the kernels that this machine can run. Compiled for the baseline instruction set. */
#include "kernels.h"

extern const Kernels kernels_scalar_32, kernels_scalar_64;
extern const NarrowKernels narrow_scalar;

#if defined(__x86_64__) || defined(_M_X64)

extern const Kernels kernels_avx2_32, kernels_avx2_64, kernels_avx512_32, kernels_avx512_64;
extern const NarrowKernels narrow_avx2, narrow_avx512, narrow_avx512_vnni, narrow_avx512_bf16;

#if defined(__GNUC__)
/* The compiler's checks include whether the operating system saves the wide registers. */
static int has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
static int has_avx512(void) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}
static const NarrowKernels *best_narrow_avx512(void) {
    if (!__builtin_cpu_supports("avx512vnni")) return &narrow_avx512;
    return __builtin_cpu_supports("avx512bf16") ? &narrow_avx512_bf16 : &narrow_avx512_vnni;
}
#else
#include <isa_availability.h>
extern int __isa_available;
static int has_avx2(void) { return __isa_available >= __ISA_AVAILABLE_AVX2; }
static int has_avx512(void) { return __isa_available >= __ISA_AVAILABLE_AVX512; }
static const NarrowKernels *best_narrow_avx512(void) { return &narrow_avx512; }
#endif

static int vector_sets(InstructionSet *sets) {
    if (!has_avx2()) return 0;
    sets[0] = (InstructionSet){"avx2", &kernels_avx2_32, &kernels_avx2_64, &narrow_avx2};
    if (!has_avx512()) return 1;
    sets[1] =
        (InstructionSet){"avx512", &kernels_avx512_32, &kernels_avx512_64, best_narrow_avx512()};
    return 2;
}

#elif defined(__aarch64__) || defined(_M_ARM64)

extern const Kernels kernels_neon_32, kernels_neon_64;
extern const NarrowKernels narrow_neon, narrow_neon_dot;

#if defined(__linux__)
#include <sys/auxv.h>
#define BEST_NARROW_NEON (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? &narrow_neon_dot : &narrow_neon)
#elif defined(__APPLE__) /* every Mac with an Arm processor has the dot products */
#define BEST_NARROW_NEON &narrow_neon_dot
#else
#define BEST_NARROW_NEON &narrow_neon
#endif

static int vector_sets(InstructionSet *sets) {
    sets[0] = (InstructionSet){"neon", &kernels_neon_32, &kernels_neon_64, BEST_NARROW_NEON};
    return 1;
}

#else

static int vector_sets(InstructionSet *sets) { return (void)sets, 0; }

#endif

int usable_instruction_sets(InstructionSet *sets) {
    sets[0] = (InstructionSet){"scalar", &kernels_scalar_32, &kernels_scalar_64, &narrow_scalar};
    return 1 + vector_sets(sets + 1);
}
