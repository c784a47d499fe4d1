/* For many distinct keys, in first-occurrence order: split the keys by hash, so that each bucket's
 * table fits the cache, and link every key to the first of its kind. If a bucket gets far more than
 * its share of distinct keys, which the secret seed makes a remote chance, start again. */
#include "cpu/dedupe/small_table.h"
#include "cpu/dedupe/strategy.h"
#include "cpu/kernels/table/kernels.h"

enum { BUCKET_KEY_BITS = 13, MIN_BUCKET_BITS = 4 };

typedef struct Linking {
    const GroupRequest *request;
    Partition partition; /* of hashes, which become the links */
    int bucket_bits;
    SmallTables tables;
    int64_t *leader_places; /* for each worker and id: the first key's position in the partition */
    atomic_bool overflowed;
} Linking;

static int bucket_bits(int64_t count) {
    return (int)clamp_i64(bit_length((uint64_t)count - 1) - BUCKET_KEY_BITS, MIN_BUCKET_BITS,
                          MAX_BUCKET_BITS);
}

/* A bucket's expected number of keys, plus a margin beyond any likely random excess. */
static int64_t with_margin(int64_t share) {
    return share + share / 8 + 256;
}

static int64_t table_room(int64_t count) {
    const int64_t share = min_i64(count, max_i64(1 << BUCKET_KEY_BITS, count / MAX_BUCKETS));
    return min_i64(with_margin(share), INT32_MAX / 2);
}

static int64_t scratch_bound(const Call *call, int64_t count) {
    const int workers = partition_workers(call, count);
    return tsf_scratch_size(count, sizeof(uint64_t)) + tsf_scratch_size(count, sizeof(uint16_t)) +
           tsf_partition_scratch(call, count) + tsf_tables_scratch(workers, table_room(count)) +
           tsf_scratch_size(workers * id_room(table_room(count)), sizeof(int64_t)) +
           tsf_links_scratch(count);
}

static void read_hashes(const void *owner, int64_t begin, int count, void *out) {
    const Linking *linking = owner;
    const Keys *keys = &linking->request->keys;
    uint64_t buffer[BLOCK];
    keys->kernels->table->hash(tsf_keys_block(keys, begin, count, buffer), linking->tables.seed,
                               count, out);
}

/* Turns up to a step of hashes, from `place` on, into links. Counts them too if `leader_places` is
 * given. */
TSF_INLINE void link_hashes(int slot_width, const Partition *partition, SmallTable *shared,
                            int64_t *leader_places, int64_t place, int count) {
    uint64_t *links = partition->words + place;
    const uint16_t *origins = (const uint16_t *)partition->payload.to + place;
    const int64_t chunk_start = place & -CHUNK;
    SmallTable table = *shared;
    for (int64_t i = 0; i < count; i++) {
        if (leader_places) {
            leader_places[table.size] = place + i;
            table.counts[table.size] = 0;
        }
        const uint64_t id = table_insert(slot_width, &table, links[i], chunk_start + origins[i]);
        links[i] = (uint64_t)table.firsts[id];
        if (leader_places)
            table.counts[id]++;
    }
    shared->size = table.size;
}

/* Kept out of line, so that the loops have the registers to themselves. */
__attribute__((noinline)) static void link_block(const Linking *linking, SmallTable *table,
                                                 int64_t *leader_places, int64_t place, int count) {
    if (linking->request->wants_counts)
        WITH_SLOT_WIDTH(table, link_hashes, &linking->partition, table, leader_places, place,
                        count);
    else
        WITH_SLOT_WIDTH(table, link_hashes, &linking->partition, table, NULL, place, count);
}

static void link_bucket(void *job, Step step) {
    Linking *linking = job;
    const int64_t bucket = step.index;
    const Partition *partition = &linking->partition;
    int64_t *leader_places = linking->leader_places + step.worker * id_room(linking->tables.room);
    const int64_t share = partition->count >> linking->bucket_bits;
    SmallTable table =
        tsf_table_open(linking->tables, step.worker,
                       min_i64(with_margin(share), linking->tables.room), linking->bucket_bits);
    for (int64_t chunk = 0; chunk < partition->chunks; chunk++) {
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, partition->words, sizeof(uint64_t));
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, partition->payload.to,
                     sizeof(uint16_t));
        for (Run run = partition_run(partition, chunk, bucket); run.begin < run.end;
             run.begin += table_step(&table)) {
            link_block(linking, &table, leader_places, run.begin,
                       (int)min_i64(run.end - run.begin, table_step(&table)));
            if (table_is_full(&table)) {
                linking->overflowed = true;
                return;
            }
        }
    }
    for (uint64_t id = 0; id < table.size && linking->request->wants_counts; id++)
        partition->words[leader_places[id]] = LEADER | (uint64_t)table.counts[id];
}

static tsf_status group_keys(Call *call, Groups *groups) {
    if (groups->request.order != TSF_ORDER_FIRST)
        return TSF_OK;
    const int64_t count = groups->request.keys.count;
    const int workers = partition_workers(call, count);
    const int bits = bucket_bits(count);
    Linking linking = {.request = &groups->request, .bucket_bits = bits};
    Partition *partition = &linking.partition;
    *partition = (Partition){.count = count,
                             .buckets = 1 << bits,
                             .source = {read_hashes, &linking},
                             .shift = 64 - bits,
                             .payload = {NULL, sizeof(uint16_t), NULL}};
    TRY_TAKE(call, partition->words, count, sizeof(uint64_t));
    TRY_TAKE(call, partition->payload.to, count, sizeof(uint16_t));
    TRY_TAKE(call, linking.leader_places, workers * id_room(table_room(count)), sizeof(int64_t));
    const ScratchMark mark = tsf_scratch_mark(call);
    do {
        linking.overflowed = false;
        TSF_TRY(tsf_tables_take(call, workers, table_room(count), &linking.tables));
        TSF_TRY(tsf_partition(call, partition));
        tsf_for_each(call, workers, partition->buckets, 1, link_bucket, &linking);
        tsf_scratch_restore(call, mark);
    } while (linking.overflowed);
    groups->links =
        (Links){.firsts = partition->words, .origins = (uint16_t *)partition->payload.to};
    return tsf_links_finish(call, groups);
}

const Strategy tsf_partitioned_strategy = {group_keys, scratch_bound, NULL};
