/* A counting sort. Many ids are first partitioned by their high bits, and each bucket is then
 * counted and placed on its own, while its counters and its part of the order are in the cache. */
#include "cpu/segment/lists.h"
#include "cpu/segment/ranges.h"
#include "cpu/sort/keys.h"

enum { BUCKET_IDS = 1 << 14, BUCKETS_PER_WORKER = 8, CACHED_IDS = 1 << 17 };

typedef struct Grouping {
    const Kernels *kernels;
    const View *ids;
    Column order;
    Column offsets;
    IdBuckets buckets;
    int64_t bucket_starts[MAX_BUCKETS + 1];
} Grouping;

static bool read_ids(const IdSource *source, int64_t begin, int count, int64_t *ids) {
    const Grouping *grouping = source->owner;
    return tsf_read_list(grouping->kernels, grouping->ids, begin, NULL, count, source->limit, ids);
}

/* Adds to a counter, and returns what it held. */
TSF_INLINE int64_t advance(int width, char *counters, uint64_t group, int64_t step) {
    const uint64_t old = load_bits(counters + group * width, width);
    store_bits(counters + group * width, width, old + (uint64_t)step);
    return (int64_t)old;
}

/* Group g counts in offsets[g + 1], which goes from its size to its start, and then to its end. */
TSF_INLINE void place_bucket(int width, const Grouping *grouping, int64_t bucket) {
    const Partition *partition = &grouping->buckets.partition;
    const uint64_t *words = (const uint64_t *)partition->words;
    char *counters = grouping->offsets.data + width;
    char *order = grouping->order.data;
    const int64_t first = bucket << grouping->buckets.bits;
    const int64_t end =
        min_i64((bucket + 1) << grouping->buckets.bits, grouping->buckets.source->limit);
    memset(counters + first * width, 0, (size_t)((end - first) * width));
    for (int64_t chunk = 0, counted = grouping->bucket_starts[bucket]; chunk < partition->chunks;
         chunk++) {
        const Run run = partition_run(partition, chunk, bucket);
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, words, sizeof *words);
        /* Prefetch the bucket's part of `order`, which is about to be written at random. */
        for (int64_t i = 0; order && i < run.end - run.begin; i += CACHE_LINE_BYTES / width)
            __builtin_prefetch(order + (counted + i) * width, 1, 2);
        counted += run.end - run.begin;
#pragma GCC unroll 4
        for (int64_t i = run.begin; i < run.end; i++)
            (void)advance(width, counters, words[i] >> CHUNK_BITS, 1);
    }
    for (int64_t group = first, total = grouping->bucket_starts[bucket]; group < end; group++) {
        const int64_t size = (int64_t)load_bits(counters + group * width, width);
        store_bits(counters + group * width, width, (uint64_t)(order ? total : total + size));
        total += size;
    }
    for (int64_t chunk = 0; order && chunk < partition->chunks; chunk++) {
        const Run run = partition_run(partition, chunk, bucket);
#pragma GCC unroll 4
        for (int64_t i = run.begin; i < run.end; i++) {
            const uint64_t word = words[i];
            store_bits(order + advance(width, counters, word >> CHUNK_BITS, 1) * width, width,
                       (uint64_t)chunk * CHUNK + word % CHUNK);
        }
    }
}

/* A bucket of one group is in order already. */
TSF_INLINE void copy_bucket(int width, const Grouping *grouping, int64_t bucket) {
    const Partition *partition = &grouping->buckets.partition;
    const uint64_t *words = (const uint64_t *)partition->words;
    char *restrict out = column_from(grouping->order, grouping->bucket_starts[bucket]).data;
    column_set(grouping->offsets, bucket + 1, grouping->bucket_starts[bucket + 1]);
    for (int64_t chunk = 0; out && chunk < partition->chunks; chunk++) {
        const Run run = partition_run(partition, chunk, bucket);
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, words, sizeof *words);
        for (int64_t i = run.begin; i < run.end; i++, out += width)
            store_bits(out, width, (uint64_t)chunk * CHUNK + words[i] % CHUNK);
    }
}

static void place_any_bucket(void *job, Step bucket) {
    const Grouping *grouping = job;
    if (grouping->buckets.bits == 0)
        WITH_INDEX_WIDTH(grouping->offsets.width, copy_bucket, grouping, bucket.index);
    else
        WITH_INDEX_WIDTH(grouping->offsets.width, place_bucket, grouping, bucket.index);
}

TSF_INLINE void place_ids(int width, const uint32_t *ids, int64_t count, uint32_t *restrict next,
                          char *restrict order) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        store_bits(order + (int64_t)next[ids[i]]++ * width, width, (uint64_t)i);
}

static int64_t bucket_count(int64_t count, int64_t groups, int workers) {
    if (groups <= min_i64(count / CACHE_LINE_BYTES, MAX_BUCKETS / 4))
        return groups;
    return max_i64((count + groups) / BUCKET_IDS, (int64_t)(workers - 1) * BUCKETS_PER_WORKER);
}

/* Ids that fit the cache need no partition. The skipped ones make a last group. */
static tsf_status group_in_cache(Call *call, const Grouping *grouping, int64_t groups, bool skip) {
    const int64_t count = grouping->ids->layout.count;
    uint32_t *ids = NULL;
    TRY_TAKE(call, ids, count + groups + 1, sizeof *ids);
    uint32_t *next = memset(ids + count, 0, (size_t)(groups + 1) * sizeof *ids);
    for (int64_t begin = 0; begin < count; begin += BLOCK) {
        int64_t block[BLOCK];
        const int length = block_length(begin, count);
        (void)tsf_read_list(grouping->kernels, grouping->ids, begin, NULL, length, groups, block);
#pragma GCC unroll 4
        for (int i = 0; i < length; i++)
            next[ids[begin + i] = (uint32_t)block[i]]++;
    }
    if (!skip && next[groups] > 0)
        TSF_TRY(tsf_check_list(call, grouping->ids, 0, count, groups, 0));
    for (uint32_t group = 0, start = 0; group <= groups; group++) {
        const uint32_t size = next[group];
        column_set(grouping->offsets, group, next[group] = start);
        start += size;
    }
    if (grouping->order.data)
        WITH_INDEX_WIDTH(grouping->order.width, place_ids, ids, count, next, grouping->order.data);
    return TSF_OK;
}

static tsf_status group_by_buckets(Call *call, Grouping *grouping, int64_t groups, bool skip,
                                   int workers) {
    const int64_t count = grouping->ids->layout.count;
    IdSource source = {read_ids, grouping, count, .limit = groups};
    TSF_TRY(
        tsf_partition_ids(call, &source, bucket_count(count, groups, workers), &grouping->buckets));
    const Partition *partition = &grouping->buckets.partition;
    const int buckets = grouping->buckets.count;
    for (int64_t chunk = 0; chunk < partition->chunks; chunk++) {
        for (int bucket = 0; bucket < buckets; bucket++) {
            const Run run = partition_run(partition, chunk, bucket);
            grouping->bucket_starts[bucket + 1] += run.end - run.begin;
        }
    }
    for (int bucket = 0; bucket < buckets; bucket++)
        grouping->bucket_starts[bucket + 1] += grouping->bucket_starts[bucket];
    if (!skip && grouping->bucket_starts[buckets] < count)
        TSF_TRY(tsf_check_list(call, grouping->ids, 0, count, groups, 0));
    column_set(grouping->offsets, 0, 0);
    tsf_for_each(call, workers, buckets, 1, place_any_bucket, grouping);
    return TSF_OK;
}

tsf_status tsf_group_ids(Call *call, const View *ids, int64_t groups, bool skip, Column order,
                         Column offsets) {
    const int64_t count = ids->layout.count;
    const int workers = tsf_workers(call, count + groups, ITEM_GRAIN);
    const ScratchMark mark = tsf_scratch_mark(call);
    Grouping grouping = {kernels_of(call), ids, order, .offsets = offsets};
    /* With fewer groups than ids, their counters fit a partition's scratch. */
    TSF_TRY(count <= CACHED_IDS && groups < count && workers <= 2
                ? group_in_cache(call, &grouping, groups, skip)
                : group_by_buckets(call, &grouping, groups, skip, workers));
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

/* With no offsets wanted, time and scratch must not grow with the number of groups. */
static tsf_status sort_ids(Call *call, const GroupProblem *problem) {
    const int64_t count = problem->ids.layout.count;
    int64_t *ids = NULL;
    Order order;
    TRY_TAKE(call, ids, count, sizeof *ids);
    for (int64_t begin = 0; begin < count; begin += BLOCK)
        (void)tsf_read_list(kernels_of(call), &problem->ids, begin, NULL,
                            block_length(begin, count), problem->groups, ids + begin);
    TSF_TRY(tsf_order_array(call, ids, count, &order));
    for (int64_t place = 0; place < count; place++) {
        const int64_t position = order_position(&order, place);
        column_set(column_of(problem->order), place,
                   ids[position] < problem->groups ? position : -1);
    }
    return TSF_OK;
}

tsf_status tsf_cpu_group(Call *call, const GroupProblem *problem) {
    const int64_t count = problem->ids.layout.count;
    TSF_TRY(tsf_scratch_declare(call, problem->offsets ? tsf_partition_ids_scratch(call, count)
                                                       : tsf_scratch_size(count, sizeof(int64_t)) +
                                                             tsf_order_scratch(call, count)));
    TSF_TRY(tsf_results_obtain(call, 0));
    if (!problem->skip && !problem->offsets)
        TSF_TRY(tsf_check_list(call, &problem->ids, 0, count, problem->groups, 0));
    if (!problem->offsets)
        return problem->order && count > 0 ? sort_ids(call, problem) : TSF_OK;
    const Column order = column_of(problem->order);
    const Column offsets = column_of(problem->offsets);
    TSF_TRY(tsf_group_ids(call, &problem->ids, problem->groups, problem->skip, order, offsets));
    tsf_fill_column(call, order, column_get(offsets, problem->groups), count,
                    index_fill(-1, offsets.width));
    return TSF_OK;
}
