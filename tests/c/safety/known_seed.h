/* What one who knew a table's seed could do. */
#ifndef TESTS_SAFETY_KNOWN_SEED_H
#define TESTS_SAFETY_KNOWN_SEED_H

#include "core/hash.h"
#include "cpu_support.h"

static inline uint64_t inverse_of_odd(uint64_t odd) {
    uint64_t inverse = odd; /* each step of Newton's doubles its three good bits */
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

static inline uint64_t key_with_hash(HashSeed seed, uint64_t hash) {
    const uint64_t folded = hash * inverse_of_odd(GOLDEN);
    const uint64_t mixed = (folded ^ folded >> 32) * inverse_of_odd(seed.multiplier) ^ seed.offset;
    const uint64_t key = mixed ^ (uint32_t)((uint32_t)(mixed >> 32) * (uint32_t)seed.offset);
    CHECK(hash_key(seed, key) == hash);
    return key;
}

#endif
