/* Private switches with which tests and benchmarks reach every path. None may change a result. */
#ifndef TSF_CORE_TUNING_H
#define TSF_CORE_TUNING_H

#include "core/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How far up the instruction sets to go. AVX2 and NEON are both ISA_SIMD. */
typedef enum IsaLevel { ISA_SCALAR, ISA_SIMD, ISA_WIDE_SIMD, ISA_LEVEL_COUNT } IsaLevel;

/* In the order in which the CPU tries them. */
typedef enum DedupeStrategy {
    DEDUPE_AUTOMATIC,
    DEDUPE_DIRECT,
    DEDUPE_HASHED,
    DEDUPE_RANKED,
    DEDUPE_THINNED,
    DEDUPE_PARTITIONED,
    DEDUPE_SORTED,
    DEDUPE_STRATEGY_COUNT
} DedupeStrategy;

typedef enum ScatterStrategy {
    SCATTER_AUTOMATIC,
    SCATTER_IN_ORDER,
    SCATTER_RANGED,
    SCATTER_PARTITIONED,
    SCATTER_FOLDED,
    SCATTER_STRATEGY_COUNT
} ScatterStrategy;

/* For segment_reduce with ids, and for a scatter that folds. */
typedef enum FoldStrategy {
    FOLD_AUTOMATIC,
    FOLD_DIRECT, /* wherever its scratch allows */
    FOLD_GROUPED,
    FOLD_STRATEGY_COUNT
} FoldStrategy;

typedef enum TopKStrategy {
    TOP_K_AUTOMATIC,
    TOP_K_INSERTED, /* wherever k is small enough */
    TOP_K_FILTERED,
    TOP_K_STRATEGY_COUNT
} TopKStrategy;

typedef struct Tuning {
    IsaLevel isa_limit;
    bool eager_threads;    /* use every thread, however small the job */
    DedupeStrategy dedupe; /* the first to try, even on few keys; it may still hand the job on */
    DedupeStrategy skipped_dedupe; /* any but the last two, which take what is left */
    ScatterStrategy scatter;
    FoldStrategy fold;
    TopKStrategy top_k;
    int64_t gpu_block_items;    /* if not zero, only so many items fit one block */
    int64_t gpu_wave_items;     /* if not zero, a job is large when it has more items than this */
    bool gpu_underestimates;    /* a survey finds one distinct key, so that tables fill up */
    DedupeStrategy last_dedupe; /* the library sets each last_ field to the strategy that ran */
    ScatterStrategy last_scatter;
    FoldStrategy last_fold;
    TopKStrategy last_top_k;
} Tuning;

static inline bool may_try(const Tuning *tuning, DedupeStrategy strategy) {
    return strategy >= tuning->dedupe && strategy != tuning->skipped_dedupe;
}

Tuning *tsf_context_tuning(tsf_context *context);

#ifdef __cplusplus
}
#endif

#endif
