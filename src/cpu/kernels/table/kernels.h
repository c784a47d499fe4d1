/* The inner loops of hashing, each for up to a block. cpu/kernels.h has the rules. */
#ifndef TSF_CPU_KERNELS_TABLE_KERNELS_H
#define TSF_CPU_KERNELS_TABLE_KERNELS_H

#include "cpu/kernels/table/buckets.h"

typedef struct TableKernels {
    /* out[i] = hash_key(seed, key i) */
    void (*hash)(KeyBlock keys, HashSeed seed, int count, uint64_t *out);

    /* Gives each hash its id, or a negative number. */
    void (*find)(const Kernels *kernels, HashTable table, const uint64_t *hashes, int count,
                 int64_t *ids);

    /* Enters each new hash with its id, unless its search reaches `stop`. That is at most the
     * table's end, and before no hash's home. Moves those that reach it, and their ids, to the
     * front in order, and returns how many. */
    int (*enter)(HashTable table, const Bucket *stop, uint64_t *hashes, int32_t *ids, int count);

    /* The same with no search: a hash that is not new takes another slot, and is never found there.
     */
    int (*append)(HashTable table, const Bucket *stop, uint64_t *hashes, int32_t *ids, int count);

    /* out[i] = ids[i], or -1 if that is negative */
    void (*store_ids)(const int64_t *ids, int count, char *out, int width);

    /* out[i] = (ids[i] >= 0) != invert */
    void (*mark_found)(const int64_t *ids, int count, bool invert, char *out);
} TableKernels;

/* Lists the places of up to a block of 8-byte words that pass, and returns how many. */
static inline int list_passing(const Kernels *kernels, const void *words, int count, RangeTest test,
                               uint16_t *places) {
    uint64_t bits[BLOCK_WORDS];
    const int listed = kernels->test(words, sizeof(uint64_t), count, &test, bits);
    if (listed > 0)
        kernels->positions(bits, (int)divide_up(count, 64), listed, places);
    return listed;
}

extern const TableKernels tsf_table_scalar, tsf_table_avx2, tsf_table_avx512, tsf_table_neon;

#endif
