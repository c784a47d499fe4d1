/* For many distinct keys, in first-occurrence order: split the keys by hash, so that each bucket
 * fits the cache, and link every key to the first of its kind.
 *
 * In a bucket, each key first claims a slot, last key first, so that the earliest claim stands. A
 * key that equals its slot's owner has then found its first, with no probing, branching or
 * clearing. The few that lost their slot to another key go through a hash table. */
#include "cpu/dedupe/groups.h"

enum {
    BUCKET_KEY_BITS = 13,
    MIN_BUCKET_BITS = 4,
    /* With four slots for each key, at most one key in eight loses its slot. */
    SPARE_SLOT_BITS = 2,
    KEYS_PER_LOSER = 4
};

typedef struct Linking {
    Partition partition; /* of hashes */
    uint32_t *links;
    bool counted;
    int bucket_bits;
    int slot_bits;
    uint32_t *claims; /* for each lane: the place of each slot's owner */
    KeyTables tables;
    atomic_bool gave_up;
} Linking;

/* One bucket's keys that lost their slots, and are yet to go through the table. */
typedef struct Losers {
    KeyTable table;
    int count;
    uint32_t places[2 * BLOCK];
} Losers;

static int bucket_bits(int64_t count) {
    return (int)clamp_i64(bit_length((uint64_t)count - 1) - BUCKET_KEY_BITS, MIN_BUCKET_BITS,
                          MAX_BUCKET_BITS);
}

/* No bucket's fair share is larger, for this many keys or fewer. */
static int64_t largest_share(int64_t count) {
    return clamp_i64(count / MAX_BUCKETS + 1, min_i64(count, 1 << BUCKET_KEY_BITS), INT32_MAX);
}

static int slot_bits(int64_t share) {
    return bit_length((uint64_t)max_i64(share, 1) - 1) + SPARE_SLOT_BITS;
}

static int64_t loser_limit(int64_t share) {
    return share / KEYS_PER_LOSER + 64;
}

int64_t tsf_partitioned_scratch(const Call *call, int64_t count) {
    const int64_t lanes = partition_lanes(call, count);
    const int64_t share = largest_share(count);
    return tsf_scratch_size(count, sizeof(uint64_t)) + tsf_scratch_size(count, sizeof(uint32_t)) +
           tsf_scratch_size(count, sizeof(uint16_t)) + tsf_partition_scratch(call, count) +
           tsf_scratch_size(lanes << slot_bits(share), sizeof(uint32_t)) +
           tsf_tables_scratch((int)lanes, loser_limit(share)) + tsf_bitmap_scratch(count);
}

static void read_hashes(const void *keys, int64_t begin, int count, void *out) {
    tsf_keys_read_hashed(keys, begin, count, out);
}

/* The bits of a hash below its bucket's. */
typedef struct SlotBits {
    int shift;
    uint64_t mask;
} SlotBits;

static SlotBits slot_bits_of(const Linking *linking) {
    return (SlotBits){64 - linking->bucket_bits - linking->slot_bits, low_bits(linking->slot_bits)};
}

static void claim_slots(const Linking *linking, int bucket, uint32_t *restrict claims) {
    const Partition *partition = &linking->partition;
    const uint64_t *hashes = (const uint64_t *)partition->words;
    const SlotBits slot = slot_bits_of(linking);
    for (int64_t chunk = partition->chunks - 1; chunk >= 0; chunk--) {
        const Run run = partition_run(partition, chunk, bucket);
        prefetch_run(partition, chunk - RUNS_AHEAD, bucket, hashes, sizeof *hashes);
#pragma GCC unroll 4
        for (int64_t place = run.end - 1; place >= run.begin; place--)
            claims[hashes[place] >> slot.shift & slot.mask] = (uint32_t)place;
    }
}

TSF_INLINE void link_key(uint32_t *links, int64_t place, uint32_t first, bool counts_for_first) {
    links[place] = first == place ? (uint32_t)leader_bit(sizeof *links) : first;
    if (counts_for_first)
        links[first]++;
}

/* Up to a block. A loser is linked wrongly for now. */
TSF_INLINE void link_owners(bool counted, const Linking *linking, const uint32_t *claims, Run run,
                            Losers *losers) {
    const uint64_t *hashes = (const uint64_t *)linking->partition.words;
    const SlotBits slot = slot_bits_of(linking);
    uint32_t *links = linking->links;
    uint32_t *next_loser = losers->places + losers->count;
#pragma GCC unroll 2
    for (int64_t place = run.begin; place < run.end; place++) {
        const uint32_t owner = claims[hashes[place] >> slot.shift & slot.mask];
        const bool lost = hashes[owner] != hashes[place];
        link_key(links, place, owner, counted && !lost);
        *next_loser = (uint32_t)place;
        next_loser += lost;
    }
    losers->count = (int)(next_loser - losers->places);
}

TSF_INLINE bool link_losers(int slot_width, const Linking *linking, Losers *losers) {
    const uint64_t *hashes = (const uint64_t *)linking->partition.words;
    KeyTable table = losers->table;
    table_allow(&table, losers->count);
    for (int i = 0; i < losers->count; i++) {
        const uint32_t place = losers->places[i];
        uint64_t id = 0;
        if (!table_insert(slot_width, &table, hashes[place], place, &id) || table_is_full(&table))
            return false;
        link_key(linking->links, place, (uint32_t)table.firsts[id], linking->counted);
    }
    losers->table = table;
    losers->count = 0;
    return true;
}

/* Not inlined, so that the loop over a run has the registers to itself. */
__attribute__((noinline)) static bool flush_losers(const Linking *linking, Losers *losers) {
    return WITH_SLOT_WIDTH(&losers->table, link_losers, linking, losers);
}

static bool link_bucket(const Linking *linking, int bucket, int lane) {
    const Partition *partition = &linking->partition;
    uint32_t *claims = linking->claims + ((int64_t)lane << linking->slot_bits);
    claim_slots(linking, bucket, claims);
    Losers losers;
    losers.table =
        tsf_table_open(linking->tables, lane, linking->tables.room, linking->bucket_bits);
    losers.count = 0;
    for (int64_t chunk = 0; chunk < partition->chunks; chunk++) {
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, linking->links, sizeof(uint32_t));
        for (Run run = partition_run(partition, chunk, bucket); run.begin < run.end;
             run.begin += BLOCK) {
            const Run block = {run.begin, min_i64(run.begin + BLOCK, run.end)};
            if (linking->counted)
                link_owners(true, linking, claims, block, &losers);
            else
                link_owners(false, linking, claims, block, &losers);
            if (losers.count >= BLOCK && !flush_losers(linking, &losers))
                return false;
        }
    }
    return flush_losers(linking, &losers);
}

static void link_buckets(void *job, int64_t begin, int64_t end, int lane) {
    Linking *linking = job;
    for (int64_t bucket = begin; bucket < end && !linking->gave_up; bucket++) {
        if (!link_bucket(linking, (int)bucket, lane))
            linking->gave_up = true;
    }
}

tsf_status tsf_group_partitioned(Call *call, Groups *groups) {
    const int64_t count = groups->request.keys.count;
    /* Links of 32 bits halve what the later passes read. */
    if (groups->request.order != TSF_ORDER_FIRST || count > INT32_MAX)
        return TSF_OK;
    const int64_t lanes = partition_lanes(call, count);
    const int bits = bucket_bits(count);
    const int64_t share = divide_up(count, INT64_C(1) << bits);
    Linking linking = {.counted = groups->request.wants_counts,
                       .bucket_bits = bits,
                       .slot_bits = slot_bits(share)};
    Partition *partition = &linking.partition;
    *partition = (Partition){count,
                             1 << bits,
                             {read_hashes, &groups->request.keys},
                             .width = sizeof(uint64_t),
                             .shift = 64 - bits};
    partition->words = tsf_scratch_take(call, count, sizeof(uint64_t));
    partition->places = tsf_scratch_take(call, count, sizeof *partition->places);
    linking.links = tsf_scratch_take(call, count, sizeof *linking.links);
    linking.claims = tsf_scratch_take(call, lanes << linking.slot_bits, sizeof *linking.claims);
    if (!partition->words || !partition->places || !linking.links || !linking.claims)
        return TSF_ERROR_MEMORY;
    TSF_TRY(tsf_tables_take(call, (int)lanes, loser_limit(share), &linking.tables));
    TSF_TRY(tsf_partition(call, partition));
    tsf_parallel(call, (int)lanes, partition->buckets, 1, link_buckets, &linking);
    if (linking.gave_up)
        return TSF_OK;
    groups->links = (Links){.targets = {(char *)linking.links, sizeof *linking.links},
                            .places = partition->places,
                            .ranks = (uint16_t *)partition->words};
    return tsf_links_finish(call, groups);
}
