/* Builds the kernel table of each tier that this processor can run. */
#include <pthread.h>

#include "cpu/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Clang's __builtin_cpu_supports learnt of it late. */
static bool has_f16c(void) {
    unsigned other = 0;
    unsigned features = 0;
    return __get_cpuid(1, &other, &other, &features, &other) && (features & bit_F16C);
}
#endif

static Kernels tiers[ISA_LEVEL_COUNT];
static pthread_once_t tiers_built = PTHREAD_ONCE_INIT;

static void build_tiers(void) {
    tsf_kernels_scalar(&tiers[ISA_SCALAR]);
    tiers[ISA_SIMD] = tiers[ISA_SCALAR];
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && has_f16c())
        tsf_kernels_avx2(&tiers[ISA_SIMD]);
    tiers[ISA_WIDE_SIMD] = tiers[ISA_SIMD];
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi2"))
        tsf_kernels_avx512(&tiers[ISA_WIDE_SIMD]);
#else
    tsf_kernels_neon(&tiers[ISA_SIMD]);
    tiers[ISA_WIDE_SIMD] = tiers[ISA_SIMD];
#endif
}

const Kernels *tsf_kernels_up_to(IsaLevel limit) {
    (void)pthread_once(&tiers_built, build_tiers);
    return &tiers[limit];
}

const char *tsf_context_isa(const tsf_context *context) {
    return context ? tsf_kernels_up_to(tsf_context_tuning((tsf_context *)context)->isa_limit)->name
                   : "";
}
