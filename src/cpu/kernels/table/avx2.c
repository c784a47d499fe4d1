#include <immintrin.h>

#include "cpu/kernels/table/buckets.h"

/* The lanes past the hashes hold ids, whose matches the bit for STATE hides. */
static inline int64_t avx2_slot(const Bucket *bucket, uint64_t hash) {
    const __m256i sought = _mm256_set1_epi64x((int64_t)hash);
    const __m256i *halves = (const __m256i *)bucket;
    const __m256i low = _mm256_cmpeq_epi64(sought, _mm256_loadu_si256(halves));
    const __m256i high = _mm256_cmpeq_epi64(sought, _mm256_loadu_si256(halves + 1));
    const __m256i all =
        _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), _MM_SHUFFLE(3, 1, 2, 0));
    return __builtin_ctzll((unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(all)) | 1U << STATE);
}

#define TIER_SLOT avx2_slot
#include "cpu/kernels/table/loops.h"

/* hash_key of 8-byte keys. Left to the compiler, its 32-bit product costs several shuffles. */
static void avx2_hash(KeyBlock keys, HashSeed seed, int count, uint64_t *out) {
    typedef uint64_t Words __attribute__((vector_size(32), aligned(1), may_alias));
    typedef uint32_t Halves __attribute__((vector_size(32)));
    for (; keys.width == 8 && count >= 4; count -= 4, keys.data += sizeof(Words), out += 4) {
        prefetch_stream(keys.data);
        const Words key = *(const Words *)keys.data ^ keys.flip;
        const Words from_top = (Words)((Halves)(key >> 32) * (uint32_t)seed.offset);
        const Words product = (key ^ from_top ^ seed.offset) * seed.multiplier;
        *(Words *)out = (product ^ product >> 32) * GOLDEN;
    }
    tier_hash(keys, seed, count, out);
}

const TableKernels tsf_table_avx2 = TIER_KERNELS(avx2_hash);
