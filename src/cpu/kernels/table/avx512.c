#include <immintrin.h>

#include "cpu/kernels/table/buckets.h"

/* The lanes past the hashes hold ids, whose matches the bit for STATE hides. */
static inline int64_t avx512_slot(const Bucket *bucket, uint64_t hash) {
    const uint64_t matches =
        _mm512_cmpeq_epi64_mask(_mm512_set1_epi64((int64_t)hash), _mm512_loadu_si512(bucket));
    return __builtin_ctzll(matches | 1U << STATE);
}

#define TIER_SLOT avx512_slot
#include "cpu/kernels/table/loops.h"

const TableKernels tsf_table_avx512 = TIER_KERNELS(tier_hash);
