#include "cpu/dedupe/key_index.h"

#include "cpu/prefetch.h"

/* Stands for the buckets of a key table that has no memory yet, and is only read. */
static Bucket no_keys = {.ids = {-1, -1, -1, -1, -1, -1}};

IndexView tsf_index_view(const Call *call, const KeyIndex *index, int64_t size, int64_t room) {
    const bool is_word = index->parts == 1 || (is_integer(index->element) && key_bytes(index) <= 8);
    return (IndexView){*index,
                       index->entries
                           ? (HashTable){(Bucket *)index->entries, (uint64_t)index->slots}
                           : (HashTable){&no_keys, 1},
                       size, is_word && room <= INT32_MAX, kernels_of(call)};
}

/* Zeros of either sign are equal, and so are bools with different bytes. */
static bool same_values(Element element, const char *held, const char *key, int64_t bytes) {
    bool is_same = true;
    for (int64_t at = 0; at < bytes && is_same; at += element.width)
        is_same = element_key(element, load_bits(held + at, element.width)) ==
                  element_key(element, load_bits(key + at, element.width));
    return is_same;
}

/* The id of the key that equals `key`, among the ids whose low 31 bits are `low_id`; or -1. */
static int64_t confirm(const IndexView *view, int64_t low_id, const char *key) {
    const int64_t bytes = key_bytes(&view->index);
    if (view->is_exact)
        return low_id;
    for (int64_t id = low_id; id < view->size; id += INT64_C(1) << 31) {
        const char *held = view->index.keys + id * bytes;
        if (memcmp(held, key, (size_t)bytes) == 0 ||
            same_values(view->index.element, held, key, bytes))
            return id;
    }
    return -1;
}

int64_t tsf_index_find_one(const IndexView *view, uint64_t hash, const char *key) {
    for (;; hash += GOLDEN) {
        const int64_t low_id = table_find(view->table, hash);
        if (low_id < 0)
            return low_id;
        const int64_t id = confirm(view, low_id, key);
        if (id >= 0)
            return id;
    }
}

static void verify(const IndexView *view, const KeyBatch *batch, const uint64_t *hashes,
                   int64_t *ids) {
    const int64_t bytes = key_bytes(&view->index);
    const char *held = view->index.keys;
    uint16_t hits[BLOCK + POSITION_SLACK];
    const int count =
        list_passing(view->kernels, ids, batch->count, (RangeTest){.span = INT64_MAX}, hits);
    for (int j = 0; j < count; j++) {
        if (j + POINTS_AHEAD < count)
            prefetch_row(held + ids[hits[j + POINTS_AHEAD]] * bytes, max_i64(bytes, 1));
        const int i = hits[j];
        const char *key = batch->keys + i * bytes;
        if (TSF_UNLIKELY(memcmp(held + ids[i] * bytes, key, (size_t)bytes) != 0))
            ids[i] = tsf_index_find_one(view, hashes[i], key);
    }
}

void tsf_index_find(const IndexView *view, KeyBatch *batch, uint64_t *hashes, int64_t *ids) {
    tsf_hash_batch(view, batch, hashes);
    view->kernels->table->find(view->kernels, view->table, hashes, batch->count, ids);
    for (int i = 0, count = batch->has_absent ? batch->count : 0; i < count; i++)
        ids[i] |= -(int64_t)batch->is_absent[i];
    if (!view->is_exact)
        verify(view, batch, hashes, ids);
}

int64_t tsf_index_add_one(const IndexView *view, uint64_t hash, const char *key, int64_t new_id) {
    for (;; hash += GOLDEN) {
        const Entry entry = table_add(view->table, hash, (int32_t)(new_id & INT32_MAX));
        const int64_t id = entry.is_new ? new_id : confirm(view, entry.id, key);
        if (id >= 0)
            return id;
    }
}

static void hash_own_keys(const IndexView *view, int64_t begin, int count, KeyBatch *batch,
                          uint64_t *hashes) {
    batch->keys = view->index.keys + begin * key_bytes(&view->index);
    batch->count = count;
    memset(batch->is_absent, 0, (size_t)count);
    tsf_hash_batch(view, batch, hashes);
}

static void enter_in_turn(const IndexView *view, int64_t begin) {
    const int length = batch_length(view->index.parts);
    KeyBatch batch;
    uint64_t hashes[BLOCK];
    for (; begin < view->size; begin += length) {
        hash_own_keys(view, begin, (int)min_i64(view->size - begin, length), &batch, hashes);
        for (int i = 0; i < batch.count; i++) {
            prefetch_homes(view->table, hashes, i, batch.count);
            if (!batch.is_absent[i])
                (void)tsf_index_add_one(view, hashes[i], batch.keys + i * key_bytes(&view->index),
                                        begin + i);
        }
    }
}

/* Each worker owns the buckets of one range of hashes. A hash that has to go into another range's
 * buckets, or around the table's end, waits until the workers are done. */
enum { MOST_RANGES = 16, MOST_WAITING = 512, RANGE_GRAIN = ITEM_GRAIN / 8 };

/* So few keys cannot make long chains of repeats, and are entered with no search. */
enum { FEW_APPENDED = 256 };

typedef struct Filling {
    const IndexView *view;
    int64_t begin;  /* the first key to enter, */
    HashTable from; /* or the table to move */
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

/* False if too many hashes had to wait, or if changing keys may have filled the table. */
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

static void clear_table(Call *call, HashTable table) {
    tsf_fill_column(call, (Column){(char *)table.buckets, 1}, 0,
                    (int64_t)(table.length * sizeof(Bucket)), index_fill(-1, 1));
}

void tsf_index_enter(Call *call, const IndexView *view, int64_t begin) {
    if (view->is_exact && fill_by_ranges(call, view, begin, (HashTable){NULL, 0}, enter_range))
        return;
    if (begin == 0)
        clear_table(call, view->table);
    enter_in_turn(view, begin);
}

void tsf_index_fill(Call *call, const IndexView *view) {
    if (view->is_exact)
        clear_table(call, view->table);
    tsf_index_enter(call, view, 0);
}

void tsf_index_move(Call *call, HashTable from, const IndexView *view) {
    if (!fill_by_ranges(call, view, 0, from, move_range))
        tsf_index_fill(call, view);
}

/* A table that fits the cache is kept emptier, so that fewer searches need a second bucket. */
static int64_t scratch_buckets(int64_t count) {
    return max_i64(count / 3, min_i64(count - count / 3, NEAR_BUCKETS - 1)) + 1;
}

int64_t tsf_index_items_scratch(int64_t count, int64_t parts, int width) {
    return tsf_scratch_size(count, parts * width) +
           tsf_scratch_size(scratch_buckets(count), sizeof(Bucket));
}

tsf_status tsf_index_items(Call *call, const Slices *items, IndexView *view) {
    View elements;
    tsf_view_elements(&elements, items);
    const int width = elements.element.width;
    const int64_t count = items->along.count;
    KeyIndex index = {elements.element, items->inner.count, elements.data,
                      .slots = scratch_buckets(count), .seed = tsf_next_seed()};
    if (elements.layout.count == 0 || !layout_is_contiguous(&elements.layout)) {
        TRY_TAKE(call, index.keys, elements.layout.count, width);
        tsf_copy_strided(elements.data, width, &elements.layout, 0, elements.layout.count,
                         index.keys);
    }
    TRY_TAKE(call, index.entries, index.slots, sizeof(Bucket));
    *view = tsf_index_view(call, &index, count, count);
    tsf_index_fill(call, view);
    return TSF_OK;
}
