#include "cpu/dedupe/key_index.h"

#include "cpu/prefetch.h"

#define EMPTY UINT64_MAX

/* Further than for other points, since the common keys among them are in the cache already. */
enum { KEYS_AHEAD = 3 * POINTS_AHEAD, RIVALS_AHEAD = POINTS_AHEAD };

/* A scratch index is kept emptier while it stays in the cache, so that fewer searches go on. */
enum { CACHED_SLOTS = 1 << 16, CACHED_SLOTS_PER_KEY = 8 };

/* Zeros of either sign are equal, and so are bools with different bytes. */
static bool same_values(Element element, const char *held, const char *key, int64_t bytes) {
    bool is_same = true;
    for (int64_t at = 0; at < bytes && is_same; at += element.width)
        is_same = element_key(element, load_bits(held + at, element.width)) ==
                  element_key(element, load_bits(key + at, element.width));
    return is_same;
}

TSF_INLINE bool same_key(int64_t bytes, const KeyIndex *index, uint64_t id, const char *key) {
    const char *held = index->keys + (int64_t)id * bytes;
    return memcmp(held, key, (size_t)bytes) == 0 || same_values(index->element, held, key, bytes);
}

TSF_INLINE uint64_t home_slot(const KeyIndex *index, uint64_t hash) {
    return high_product(hash, (uint64_t)index->slots);
}

TSF_INLINE uint64_t wrapped(const KeyIndex *index, uint64_t slot) {
    return slot < (uint64_t)index->slots ? slot : slot - (uint64_t)index->slots;
}

/* It is no id if the entry is empty, or has another tag. */
TSF_INLINE uint64_t id_in(const KeyIndex *index, uint64_t entry, uint64_t hash) {
    return entry ^ hash << index->id_bits;
}

TSF_INLINE bool is_id(const KeyIndex *index, uint64_t id) {
    return id < low_bits(index->id_bits);
}

static int64_t find_one(const KeyIndex *index, uint64_t hash, const char *key) {
    for (uint64_t slot = home_slot(index, hash);; slot = wrapped(index, slot + 1)) {
        const uint64_t id = id_in(index, index->entries[slot], hash);
        if (index->entries[slot] == EMPTY)
            return -1;
        if (is_id(index, id) && same_key(key_bytes(index), index, id, key))
            return (int64_t)id;
    }
}

/* Some of a batch's keys, by their places in it. Prefetching reads past the last. */
typedef struct Chosen {
    int count;
    uint16_t places[BLOCK + KEYS_AHEAD];
} Chosen;

static inline void finish_choosing(Chosen *chosen, int count) {
    chosen->count = count;
    memset(chosen->places + count, 0, KEYS_AHEAD * sizeof *chosen->places);
}

typedef struct Searches {
    Chosen open;
    Chosen candidates; /* they have met an entry with their tag */
} Searches;

typedef struct Counts {
    int open;
    int candidates;
} Counts;

TSF_INLINE void visit(const KeyIndex *index, uint64_t entry, uint64_t hash, int place,
                      int64_t *restrict ids, Searches *searches, Counts *counts) {
    const uint64_t id = id_in(index, entry, hash);
    const bool has_tag = is_id(index, id);
    ids[place] = (int64_t)id | -(int64_t)!has_tag;
    searches->candidates.places[counts->candidates] = (uint16_t)place;
    searches->open.places[counts->open] = (uint16_t)place;
    counts->candidates += has_tag;
    counts->open += (entry != EMPTY) & !has_tag;
}

/* Each round takes every open search one slot further, so no branch depends on a key. */
static void find_candidates(const KeyIndex *shared, const KeyBatch *batch, uint64_t *hashes,
                            int64_t *restrict ids, Searches *searches) {
    const KeyIndex index = *shared;
    const int count = batch->count;
    Counts counts = {0, 0};
    memset(hashes + count, 0, KEYS_AHEAD * sizeof *hashes);
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(index.entries + home_slot(&index, hashes[i + KEYS_AHEAD]));
        const uint64_t entry = index.entries[home_slot(&index, hashes[i])];
        visit(&index, entry | -(uint64_t)batch->is_absent[i], hashes[i], i, ids, searches, &counts);
    }
    const Chosen *open = &searches->open;
    for (uint64_t distance = 1; counts.open > 0; distance++) {
        const int waiting = counts.open;
        counts.open = 0;
        for (int j = 0; j < waiting; j++) {
            const int i = open->places[j];
            const uint64_t slot = wrapped(&index, home_slot(&index, hashes[i]) + distance);
            visit(&index, index.entries[slot], hashes[i], i, ids, searches, &counts);
        }
    }
    finish_choosing(&searches->candidates, counts.candidates);
}

TSF_INLINE void verify(int word_bytes, const KeyIndex *index, const char *keys,
                       const uint64_t *hashes, const Chosen *candidates, int64_t *restrict ids) {
    const int64_t bytes = word_bytes ? word_bytes : key_bytes(index);
    const char *held = index->keys;
    const int ahead = word_bytes ? KEYS_AHEAD : rows_ahead(bytes);
    for (int j = 0; j < candidates->count; j++) {
        const char *later = held + max_i64(ids[candidates->places[j + ahead]], 0) * bytes;
        prefetch_row(later, word_bytes ? 1 : max_i64(bytes, 1));
        const int i = candidates->places[j];
        if (TSF_UNLIKELY(memcmp(held + ids[i] * bytes, keys + i * bytes, (size_t)bytes) != 0))
            ids[i] = find_one(index, hashes[i], keys + i * bytes);
    }
}

void tsf_index_find(const KeyIndex *index, KeyBatch *batch, int64_t *ids) {
    uint64_t hashes[BLOCK + KEYS_AHEAD];
    Searches searches;
    tsf_hash_batch(index, batch, hashes);
    if (index->slots == 0) {
        memset(ids, 0xff, sizeof *ids * (size_t)batch->count);
        return;
    }
    find_candidates(index, batch, hashes, ids, &searches);
    WITH_WORD_BYTES(key_bytes(index), verify, index, batch->keys, hashes, &searches.candidates,
                    ids);
}

typedef struct Adding {
    const KeyIndex *index;
    int64_t first;
    int64_t *links; /* may be null */
    bool is_shared; /* among workers */
} Adding;

/* If it fails, `*seen` becomes what the entry holds. */
TSF_INLINE bool replace(bool is_shared, _Atomic uint64_t *entry, uint64_t *seen, uint64_t own) {
    if (is_shared)
        return atomic_compare_exchange_strong_explicit(entry, seen, own, memory_order_acq_rel,
                                                       memory_order_relaxed);
    atomic_store_explicit(entry, own, memory_order_relaxed);
    return true;
}

/* A key's link is its own to write until it holds an entry, and then that of whoever takes it. */
TSF_INLINE void set_link(const Adding *adding, uint64_t id, uint64_t earlier) {
    if (adding->links)
        adding->links[id] = (int64_t)earlier;
}

TSF_INLINE void add_one(int64_t bytes, const KeyIndex *index, const Adding *adding, uint64_t hash,
                        uint64_t id) {
    const bool is_shared = adding->is_shared;
    set_link(adding, id, id);
    const uint64_t own = hash << index->id_bits | id;
    for (uint64_t slot = home_slot(index, hash);; slot = wrapped(index, slot + 1)) {
        _Atomic uint64_t *entry = (_Atomic uint64_t *)&index->entries[slot];
        uint64_t seen = atomic_load_explicit(entry, memory_order_relaxed);
        if (seen == EMPTY && replace(is_shared, entry, &seen, own))
            return;
        const uint64_t other = id_in(index, seen, hash);
        if (is_id(index, other) &&
            same_key(bytes, index, other, index->keys + (int64_t)id * bytes)) {
            while (own < seen && !replace(is_shared, entry, &seen, own))
                continue;
            const uint64_t rival = id_in(index, seen, hash);
            set_link(adding, own < seen ? rival : id, own < seen ? id : rival);
            return;
        }
    }
}

/* A key that repeats will be compared with its first, which is mostly in the home slot. */
TSF_INLINE void prefetch_rival(int64_t bytes, const KeyIndex *index, uint64_t hash) {
    _Atomic uint64_t *entry = (_Atomic uint64_t *)&index->entries[home_slot(index, hash)];
    const uint64_t id = id_in(index, atomic_load_explicit(entry, memory_order_relaxed), hash);
    __builtin_prefetch(index->keys + (int64_t)(id & -(uint64_t)is_id(index, id)) * bytes);
}

TSF_INLINE void add_keys(int word_bytes, Adding adding, Step step) {
    const KeyIndex index = *adding.index;
    const int64_t bytes = word_bytes ? word_bytes : key_bytes(&index);
    const int64_t begin = adding.first + step.begin;
    KeyBatch batch;
    uint64_t hashes[BLOCK];
    batch.keys = index.keys + begin * bytes;
    batch.count = step.count;
    memset(batch.is_absent, 0, (size_t)step.count);
    tsf_hash_batch(adding.index, &batch, hashes);
    for (int i = -KEYS_AHEAD; i < step.count; i++) {
        if (i + KEYS_AHEAD < step.count)
            __builtin_prefetch(index.entries + home_slot(&index, hashes[i + KEYS_AHEAD]), 1);
        if (i + RIVALS_AHEAD >= 0 && i + RIVALS_AHEAD < step.count)
            prefetch_rival(bytes, &index, hashes[i + RIVALS_AHEAD]);
        if (i >= 0 && !batch.is_absent[i])
            add_one(bytes, &index, &adding, hashes[i], (uint64_t)(begin + i));
    }
}

static void add_batch(void *job, Step step) {
    const Adding *adding = job;
    WITH_WORD_BYTES(key_bytes(adding->index), add_keys, *adding, step);
}

void tsf_index_add(Call *call, const KeyIndex *index, int64_t begin, int64_t end, int64_t *links) {
    const int workers = tsf_workers(call, (end - begin) * index->parts, INDEX_GRAIN);
    tsf_for_each(call, workers, end - begin, batch_length(index->parts), add_batch,
                 &(Adding){index, begin, links, workers > 1});
}

void tsf_index_clear(Call *call, const KeyIndex *index) {
    tsf_fill_column(call, (Column){(char *)index->entries, sizeof(uint64_t)}, 0, index->slots,
                    index_fill(-1, sizeof(uint64_t)));
}

static int64_t scratch_slots(int64_t count) {
    return max_i64(slots_for(count),
                   min_i64(count, CACHED_SLOTS / CACHED_SLOTS_PER_KEY) * CACHED_SLOTS_PER_KEY);
}

static int64_t build_scratch(int64_t count) {
    return tsf_scratch_size(scratch_slots(count), sizeof(uint64_t));
}

tsf_status tsf_index_build(Call *call, KeyIndex *index, int64_t count, int64_t *links) {
    index->slots = scratch_slots(count);
    index->id_bits = bit_length((uint64_t)count);
    TRY_TAKE(call, index->entries, index->slots, sizeof(uint64_t));
    tsf_index_clear(call, index);
    tsf_index_add(call, index, 0, count, links);
    return TSF_OK;
}

int64_t tsf_index_items_scratch(int64_t count, int64_t parts, int width) {
    return tsf_scratch_size(count, parts * width) + build_scratch(count);
}

tsf_status tsf_index_items(Call *call, const Slices *items, KeyIndex *index) {
    View view;
    tsf_view_elements(&view, items);
    const int width = view.element.width;
    *index = (KeyIndex){.element = view.element, .parts = items->inner.count, .keys = view.data};
    if (view.layout.count == 0 || !layout_is_contiguous(&view.layout)) {
        TRY_TAKE(call, index->keys, view.layout.count, width);
        tsf_copy_strided(view.data, width, &view.layout, 0, view.layout.count, index->keys);
    }
    index->seed = tsf_draw_seed();
    return tsf_index_build(call, index, items->along.count, NULL);
}
