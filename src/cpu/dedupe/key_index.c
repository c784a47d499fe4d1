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

void tsf_index_enter(Call *call, const IndexView *view, int64_t begin) {
    if (view->is_exact && tsf_enter_by_ranges(call, view, begin))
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
    if (!tsf_move_by_ranges(call, from, view))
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
