/* Builds the kernel table of each tier that this processor can run. */
#include <pthread.h>

#include "cpu/kernels/softmax/kernels.h"
#include "cpu/kernels/sort/kernels.h"
#include "cpu/kernels/table/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Older versions of Clang's __builtin_cpu_supports do not know F16C. */
static bool has_f16c(void) {
    unsigned other = 0;
    unsigned features = 0;
    return __get_cpuid(1, &other, &other, &features, &other) && (features & bit_F16C);
}
#endif

static Kernels tiers[ISA_LEVEL_COUNT];
static pthread_once_t tiers_built = PTHREAD_ONCE_INIT;

/* Builds a tier from the one below it, and copies it to every higher level. */
static void add_tier(IsaLevel level, void (*overwrite)(Kernels *), const SortKernels *sort,
                     const TableKernels *table, const SoftmaxKernels *softmax) {
    overwrite(&tiers[level]);
    tiers[level].sort = sort;
    tiers[level].table = table;
    tiers[level].softmax = softmax;
    for (IsaLevel above = level + 1; above < ISA_LEVEL_COUNT; above++)
        tiers[above] = tiers[level];
}

static void build_tiers(void) {
    add_tier(ISA_SCALAR, tsf_kernels_scalar, &tsf_sort_scalar, &tsf_table_scalar,
             &tsf_softmax_scalar);
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && has_f16c())
        add_tier(ISA_SIMD, tsf_kernels_avx2, &tsf_sort_avx2, &tsf_table_avx2, &tsf_softmax_avx2);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi2"))
        add_tier(ISA_WIDE_SIMD, tsf_kernels_avx512, &tsf_sort_avx512, &tsf_table_avx512,
                 &tsf_softmax_avx512);
#else
    add_tier(ISA_SIMD, tsf_kernels_neon, &tsf_sort_neon, &tsf_table_neon, &tsf_softmax_scalar);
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
