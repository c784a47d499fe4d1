/* Fills a KeyIndex's hash table in parallel. Each worker owns the buckets of one range of hashes. A
 * hash that has to go into another range's buckets, or around the table's end, waits until the
 * workers are done. */
#include "cpu/dedupe/key_index.h"

enum { MOST_RANGES = 16, MOST_WAITING = 512, RANGE_GRAIN = ITEM_GRAIN / 8 };

/* So few keys cannot make long chains of repeats, and are entered with no search. */
enum { FEW_APPENDED = 256 };

typedef struct Filling {
    const IndexView *view;
    int64_t begin;  /* for enter_range: the first key */
    HashTable from; /* for move_range */
    int ranges;
    atomic_int_least64_t
        taken; /* by all workers, which is each key once unless the input changes */
    atomic_int_least64_t waiting;
    uint64_t waiting_hashes[MOST_WAITING];
    int32_t waiting_ids[MOST_WAITING];
} Filling;

static uint64_t first_hash(const Filling *filling, int64_t range) {
    return range == filling->ranges ? 0 : UINT64_MAX / (uint64_t)filling->ranges * (uint64_t)range;
}

static Bucket *first_bucket(const Filling *filling, HashTable table, int64_t range) {
    return range == filling->ranges ? table.buckets + table.length
                                    : home_bucket(table, first_hash(filling, range));
}

static void put_off(Filling *filling, uint64_t hash, int32_t id) {
    const int64_t place = filling->waiting++;
    if (place < MOST_WAITING) {
        filling->waiting_hashes[place] = hash;
        filling->waiting_ids[place] = id;
    }
}

static bool fill_by_ranges(Call *call, const IndexView *view, int64_t begin, HashTable from,
                           void (*fill_range)(void *job, Step range)) {
    Filling filling;
    filling.view = view;
    filling.begin = begin;
    filling.from = from;
    filling.ranges = (int)min_i64(tsf_workers(call, view->size - begin, RANGE_GRAIN), MOST_RANGES);
    atomic_init(&filling.taken, 0);
    atomic_init(&filling.waiting, 0);
    tsf_for_each(call, filling.ranges, filling.ranges, 1, fill_range, &filling);
    if (filling.waiting > MOST_WAITING || filling.taken > view->size - begin)
        return false;
    for (int i = 0; i < filling.waiting; i++)
        (void)table_add(view->table, filling.waiting_hashes[i], filling.waiting_ids[i]);
    return true;
}

/* Reads all the keys, and enters those in the range. */
static void enter_range(void *job, Step range) {
    Filling *filling = job;
    const IndexView *view = filling->view;
    const Kernels *kernels = view->kernels;
    const uint64_t low = first_hash(filling, range.index);
    const RangeTest is_own = {.low = low, .span = first_hash(filling, range.index + 1) - 1 - low};
    const Bucket *stop = first_bucket(filling, view->table, range.index + 1);
    /* A key table's later keys are all new. */
    const bool may_append = filling->begin > 0 || view->size <= FEW_APPENDED;
    KeyBatch batch;
    uint64_t hashes[BLOCK];
    uint64_t own[BLOCK];
    int32_t ids[BLOCK];
    uint64_t bits[BLOCK_WORDS];
    uint16_t places[BLOCK + POSITION_SLACK];
    int64_t taken = 0;
    for (int64_t begin = filling->begin; begin < view->size; begin += BLOCK) {
        hash_own_keys(view, begin, block_length(begin, view->size), &batch, hashes);
        const int count = kernels->test((const char *)hashes, 8, batch.count, &is_own, bits);
        kernels->positions(bits, (int)divide_up(batch.count, 64), count, places);
        kernels->compress((const char *)hashes, 8, bits, count, (char *)own);
        kernels->widen(places, count, (uint64_t)begin, (char *)ids, sizeof *ids);
        const int left = (may_append ? kernels->table->append
                                     : kernels->table->enter)(view->table, stop, own, ids, count);
        for (int i = 0; i < left; i++)
            put_off(filling, own[i], ids[i]);
        taken += count;
    }
    filling->taken += taken;
}

/* Clears the buckets from `cleared` to `wanted`, if any, and returns the end of the clear ones. */
static Bucket *clear_until(Bucket *cleared, const Bucket *wanted) {
    const int64_t count = max_i64(wanted - cleared, 0);
    memset(cleared, 0xff, (size_t)count * sizeof *cleared);
    return cleared + count;
}

/* Entries are gathered with no branch on a bucket's state. Both tables are walked in order, and the
 * new one is cleared just ahead of its use. */
static void move_range(void *job, Step range) {
    enum { STRETCH = 64 };
    Filling *filling = job;
    const HashTable from = filling->from;
    const HashTable to = filling->view->table;
    Bucket *const start = first_bucket(filling, to, range.index);
    const Bucket *stop = first_bucket(filling, to, range.index + 1);
    const Bucket *end = first_bucket(filling, from, range.index + 1);
    Bucket *cleared = start;
    uint64_t hashes[STRETCH * BUCKET_SLOTS];
    int32_t ids[STRETCH * BUCKET_SLOTS];
    for (const Bucket *next = first_bucket(filling, from, range.index); next < end;) {
        int64_t count = 0;
        for (int i = 0; i < STRETCH && next < end; i++, next++) {
            memcpy(hashes + count, next->hashes, sizeof next->hashes);
            memcpy(ids + count, next->ids, BUCKET_SLOTS * sizeof *ids);
            count += min_i64(~next->ids[STATE], BUCKET_SLOTS);
        }
        const Bucket *last =
            home_bucket(to, UINT64_MAX / from.length * (uint64_t)(next - from.buckets));
        cleared = clear_until(cleared, stop - last > STRETCH ? last + STRETCH : stop);
        for (int64_t i = 0; i < count; i++) {
            Bucket *bucket = home_bucket(to, hashes[i]);
            while (bucket >= start && bucket < cleared && !bucket_add(bucket, hashes[i], ids[i]))
                bucket++;
            if (TSF_UNLIKELY(bucket < start || bucket >= cleared))
                put_off(filling, hashes[i], ids[i]);
        }
    }
    (void)clear_until(cleared, stop);
}

bool tsf_enter_by_ranges(Call *call, const IndexView *view, int64_t begin) {
    return fill_by_ranges(call, view, begin, (HashTable){NULL, 0}, enter_range);
}

bool tsf_move_by_ranges(Call *call, HashTable from, const IndexView *view) {
    return fill_by_ranges(call, view, 0, from, move_range);
}
