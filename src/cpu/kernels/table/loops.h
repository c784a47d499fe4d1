/* The table's kernels, written once. A tier first defines TIER_SLOT, like portable_slot. */
#ifndef TSF_CPU_KERNELS_TABLE_LOOPS_H
#define TSF_CPU_KERNELS_TABLE_LOOPS_H

#include "cpu/kernels/table/kernels.h"
#include "cpu/prefetch.h"

TSF_INLINE void hash_block(int width, KeyBlock keys, HashSeed seed, int count,
                           uint64_t *restrict out) {
    enum { STRIP = 64 };
    /* Shows the compiler that a narrow key has no top half to mix. */
    keys.flip &= all_ones(width);
    int64_t i = 0;
    for (; i + STRIP <= count; i += STRIP) {
        for (int line = 0; line < STRIP * width; line += CACHE_LINE_BYTES)
            prefetch_stream(keys.data + i * width + line);
        for (int j = 0; j < STRIP; j++)
            out[i + j] = hash_key(seed, key_at(width, keys, i + j));
    }
    for (; i < count; i++)
        out[i] = hash_key(seed, key_at(width, keys, i));
}

static inline void tier_hash(KeyBlock keys, HashSeed seed, int count, uint64_t *out) {
    WITH_WIDTH(keys.width, hash_block, keys, seed, count, out);
}

/* Returns whether the table needs prefetching. If so it starts that, and pads `homes` for it. */
TSF_INLINE bool find_homes(HashTable table, const uint64_t *hashes, int64_t count, Bucket **homes) {
    const bool is_far = table.length > NEAR_BUCKETS;
    for (int64_t i = 0; i < count; i++)
        homes[i] = home_bucket(table, hashes[i]);
    for (int64_t i = 0; i < BUCKETS_AHEAD && is_far; i++) {
        homes[count + i] = table.buckets;
        __builtin_prefetch(homes[i]);
    }
    return is_far;
}

/* No branch depends on a key, and no store address on a search's result: either would stall the
 * next search. */
TSF_INLINE void search_homes(bool is_far, const uint64_t *hashes, Bucket *const *homes,
                             int64_t count, int64_t *restrict ids) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        if (is_far)
            __builtin_prefetch(homes[i + BUCKETS_AHEAD]);
        ids[i] = homes[i]->ids[TIER_SLOT(homes[i], hashes[i])];
    }
}

static inline void tier_find(const Kernels *kernels, HashTable table, const uint64_t *hashes,
                             int count, int64_t *ids) {
    _Alignas(CACHE_LINE_BYTES) Bucket *homes[BLOCK + BUCKETS_AHEAD];
    const bool is_far = find_homes(table, hashes, count, homes);
    int64_t answers[BLOCK];
    uint16_t places[BLOCK + POSITION_SLACK];
    uint16_t again[BLOCK + POSITION_SLACK];
    const RangeTest is_open = {.low = (uint64_t)SPILLED};
    if (is_far)
        search_homes(true, hashes, homes, count, ids);
    else
        search_homes(false, hashes, homes, count, ids);
    /* Each round takes every open search one bucket further. */
    for (int64_t open = list_passing(kernels, ids, count, is_open, places); open > 0;) {
        const int64_t waiting = open;
        for (int64_t j = 0; j < waiting && is_far; j++)
            __builtin_prefetch(homes[places[j]] + 1);
        for (int64_t j = 0; j < waiting; j++) {
            const int i = places[j];
            homes[i] = next_bucket(table, homes[i]);
            ids[i] = answers[j] = homes[i]->ids[TIER_SLOT(homes[i], hashes[i])];
        }
        open = list_passing(kernels, answers, (int)waiting, is_open, again);
        for (int64_t j = 0; j < open; j++)
            places[j] = places[again[j]];
    }
}

static inline int tier_enter(HashTable table, const Bucket *stop, uint64_t *hashes, int32_t *ids,
                             int count) {
    int stopped = 0;
    for (int64_t i = 0; i < count; i++) {
        prefetch_homes(table, hashes, i, count);
        Bucket *bucket = home_bucket(table, hashes[i]);
        while (bucket != stop && bucket->ids[TIER_SLOT(bucket, hashes[i])] < 0 &&
               !bucket_add(bucket, hashes[i], ids[i]))
            bucket++;
        if (TSF_UNLIKELY(bucket == stop)) {
            hashes[stopped] = hashes[i];
            ids[stopped++] = ids[i];
        }
    }
    return stopped;
}

/* Each round takes every open hash one bucket further. Whether a bucket is full takes no branch: a
 * hash that finds no room is written to a spare bucket. */
static inline int tier_append(HashTable table, const Bucket *stop, uint64_t *hashes, int32_t *ids,
                              int count) {
    _Alignas(CACHE_LINE_BYTES) Bucket *homes[BLOCK + BUCKETS_AHEAD];
    const bool is_far = find_homes(table, hashes, count, homes);
    Bucket spare;
    for (int64_t stopped = 0, open = 0; count > stopped; count = (int)open) {
        stopped = open = 0;
        for (int64_t i = 0; i < count; i++) {
            if (is_far)
                __builtin_prefetch(homes[i + BUCKETS_AHEAD], 1);
            Bucket *bucket = homes[i];
            const uint64_t hash = hashes[open] = hashes[i];
            const int32_t id = ids[open] = ids[i];
            if (TSF_UNLIKELY(bucket == stop)) {
                homes[open++] = bucket;
                stopped++;
                continue;
            }
            const int64_t used = min_i64(~bucket->ids[STATE], BUCKET_SLOTS);
            const bool is_full = used == BUCKET_SLOTS;
            Bucket *target = is_full ? &spare : bucket;
            memcpy((char *)target + used * sizeof hash, &hash, sizeof hash);
            target->ids[used] = id;
            bucket->ids[STATE] = (int32_t)~(used + 1);
            __builtin_prefetch(bucket + is_full, 1);
            homes[open] = bucket + 1;
            open += is_full;
        }
    }
    return count;
}

TSF_INLINE void store_ids_as(int width, const int64_t *ids, int count, char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * width, width, (uint64_t)max_i64(ids[i], -1));
}

static inline void tier_store_ids(const int64_t *ids, int count, char *out, int width) {
    WITH_INDEX_WIDTH(width, store_ids_as, ids, count, out);
}

static inline void tier_mark_found(const int64_t *ids, int count, bool invert, char *restrict out) {
    for (int i = 0; i < count; i++)
        out[i] = (char)((ids[i] >= 0) != invert);
}

#define TIER_KERNELS(hash)                                                                         \
    {hash, tier_find, tier_enter, tier_append, tier_store_ids, tier_mark_found}

#endif
