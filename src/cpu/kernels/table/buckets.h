/* The hash table of lookups and key tables, which maps 64-bit hashes to ids. A bucket is one cache
 * line, and is searched with one compare. A hash whose home bucket is full goes into the next
 * bucket that has room.
 *
 *   | hash | hash | hash | free | free | id | id | id | -1 | -1 | state |
 *
 * The table knows no keys. A key of one word has a hash that no other key has, and the user of a
 * wider key compares the key itself afterwards. The user also keeps the table from filling up. */
#ifndef TSF_CPU_KERNELS_TABLE_BUCKETS_H
#define TSF_CPU_KERNELS_TABLE_BUCKETS_H

#include "cpu/kernels.h"

enum {
    BUCKET_SLOTS = 5,
    /* A bucket's state is ~(slots in use), or SPILLED once a hash has had to pass the bucket. The
     * state lies where a sixth id would, so a search that misses reads it as its answer. */
    STATE = BUCKET_SLOTS,
    SPILLED = ~(BUCKET_SLOTS + 1),
    /* How many hashes ahead a loop prefetches buckets. */
    BUCKETS_AHEAD = 192,
    /* A table of up to so many buckets fits the second-level cache, and needs no prefetch. */
    NEAR_BUCKETS = 1 << 13
};

/* Every bit of an empty bucket is set. No hash is reserved: a free slot's id means "absent". */
typedef struct Bucket {
    uint64_t hashes[BUCKET_SLOTS];
    int32_t ids[BUCKET_SLOTS + 1];
} Bucket;

_Static_assert(sizeof(Bucket) == CACHE_LINE_BYTES, "a bucket is a cache line");

typedef struct HashTable {
    Bucket *buckets;
    uint64_t length;
} HashTable;

/* The first slot that holds the hash, or STATE. A tier may have its own. */
static inline int64_t portable_slot(const Bucket *bucket, uint64_t hash) {
    unsigned matches = 1;
#pragma GCC unroll 5
    for (int slot = BUCKET_SLOTS - 1; slot >= 0; slot--)
        matches = 2 * matches + (bucket->hashes[slot] == hash);
    return __builtin_ctz(matches);
}

/* A hash's first bucket, which rises with the hash. The 32-bit product vectorises. */
TSF_INLINE Bucket *home_bucket(HashTable table, uint64_t hash) {
    return table.buckets + (TSF_UNLIKELY(table.length > UINT32_MAX)
                                ? high_product(hash, table.length)
                                : (hash >> 32) * table.length >> 32);
}

TSF_INLINE Bucket *next_bucket(HashTable table, Bucket *bucket) {
    return bucket + 1 < table.buckets + table.length ? bucket + 1 : table.buckets;
}

/* The hash's id, or a negative number. */
TSF_INLINE int64_t table_find(HashTable table, uint64_t hash) {
    for (Bucket *bucket = home_bucket(table, hash);; bucket = next_bucket(table, bucket)) {
        const int64_t id = bucket->ids[portable_slot(bucket, hash)];
        if (id != SPILLED)
            return id;
    }
}

typedef struct Entry {
    int32_t id;
    bool is_new;
} Entry;

/* False if the bucket is full, and the hash has to pass it. */
TSF_INLINE bool bucket_add(Bucket *bucket, uint64_t hash, int32_t id) {
    const int64_t used = ~bucket->ids[STATE];
    if (TSF_UNLIKELY(used >= BUCKET_SLOTS)) {
        bucket->ids[STATE] = SPILLED;
        return false;
    }
    bucket->hashes[used] = hash;
    bucket->ids[used] = id;
    bucket->ids[STATE]--;
    return true;
}

/* Finds the hash, or enters it with `new_id`. */
TSF_INLINE Entry table_add(HashTable table, uint64_t hash, int32_t new_id) {
    for (Bucket *bucket = home_bucket(table, hash);; bucket = next_bucket(table, bucket)) {
        const int32_t held = bucket->ids[portable_slot(bucket, hash)];
        if (held >= 0)
            return (Entry){held, false};
        if (bucket_add(bucket, hash, new_id))
            return (Entry){new_id, true};
    }
}

/* For step i of a loop that adds hashes. */
TSF_INLINE void prefetch_homes(HashTable table, const uint64_t *hashes, int64_t i, int64_t count) {
    if (table.length <= NEAR_BUCKETS)
        return;
    for (int64_t j = 0; TSF_UNLIKELY(i == 0) && j < min_i64(count, BUCKETS_AHEAD); j++)
        __builtin_prefetch(home_bucket(table, hashes[j]), 1);
    if (i + BUCKETS_AHEAD < count)
        __builtin_prefetch(home_bucket(table, hashes[i + BUCKETS_AHEAD]), 1);
}

#endif
