/* The GPU's use of core/hash.h. Each table draws a seed of its own. */
#ifndef TSF_CUDA_DEDUPE_HASH_CUH
#define TSF_CUDA_DEDUPE_HASH_CUH

#include "cuda/gpu.cuh"

namespace tsf {

static inline HashSeed draw_seed(const Gpu *gpu) {
    return is_live(gpu) ? tsf_draw_seed() : HashSeed{};
}

/* Where the search for a key starts, among so many slots. */
ON_DEVICE uint32_t home_slot(HashSeed seed, uint64_t key, uint32_t slots) {
    return __umulhi((uint32_t)(hash_key(seed, key) >> 32), slots);
}

} // namespace tsf

#endif
