/* Filling and searching a KeyIndex, for key tables and lookups alike. A key that holds a NaN is
 * never found.
 *
 * The hash table holds each hash once. A wide key whose hash belongs to another key takes the first
 * free one of hash + GOLDEN, hash + 2 GOLDEN and so on. The table holds only an id's low 31 bits,
 * and in a larger index the keys themselves tell such ids apart. */
#ifndef TSF_CPU_DEDUPE_KEY_INDEX_H
#define TSF_CPU_DEDUPE_KEY_INDEX_H

#include "cpu/dedupe/key_reader.h"
#include "cpu/kernels/table/kernels.h"

/* The fewest elements worth a worker, when each key may miss the cache. */
enum { INDEX_GRAIN = ITEM_GRAIN / 2 };

/* A key table's memory, with room_for's keys. When it is full, a bucket has four of them. */
static inline TableLayout bucket_layout(const tsf_key_table *table, int64_t size, int64_t bytes) {
    return (TableLayout){bytes, room_for(table, size) / 4 + 1, sizeof(Bucket)};
}

static inline void clear_table(Call *call, HashTable table) {
    tsf_fill_column(call, (Column){(char *)table.buckets, 1}, 0,
                    (int64_t)(table.length * sizeof(Bucket)), index_fill(-1, 1));
}

/* An index with ids below `size`. */
typedef struct IndexView {
    KeyIndex index;
    HashTable table;
    int64_t size;
    bool is_exact; /* a matching hash gives the id, with no need to compare keys */
    const Kernels *kernels;
} IndexView;

/* `room` is the size that the index may reach. */
IndexView tsf_index_view(const Call *call, const KeyIndex *index, int64_t size, int64_t room);

/* key_hashes.c. It also marks the keys that hold a NaN as absent. */
void tsf_hash_batch(const IndexView *view, KeyBatch *batch, uint64_t *hashes);

/* Makes a batch of the index's own keys, from `begin` on, and hashes it. */
static inline void hash_own_keys(const IndexView *view, int64_t begin, int count, KeyBatch *batch,
                                 uint64_t *hashes) {
    batch->keys = view->index.keys + begin * key_bytes(&view->index);
    batch->count = count;
    memset(batch->is_absent, 0, (size_t)count);
    tsf_hash_batch(view, batch, hashes);
}

/* The key's id, or a negative number. */
int64_t tsf_index_find_one(const IndexView *view, uint64_t hash, const char *key);

/* The same for a batch, whose hashes it gives too. It only reads the index. */
void tsf_index_find(const IndexView *view, KeyBatch *batch, uint64_t *hashes, int64_t *ids);

/* Returns the key's id, which is `new_id` if the key is new. */
int64_t tsf_index_add_one(const IndexView *view, uint64_t hash, const char *key, int64_t new_id);

/* Enters the index's keys from `begin` on, which must all be new if `begin` is not 0. */
void tsf_index_enter(Call *call, const IndexView *view, int64_t begin);

/* Fills the hash table, which need not have been cleared, from another table of the same keys. */
void tsf_index_move(Call *call, HashTable from, const IndexView *view);

/* Empties the hash table, and enters the index's keys. Of equal keys, the first is kept. */
void tsf_index_fill(Call *call, const IndexView *view);

/* key_filling.c does the work of tsf_index_enter, for an exact view, and of tsf_index_move. False
 * if too many hashes had to wait, or if changing keys may have filled the table. */
bool tsf_enter_by_ranges(Call *call, const IndexView *view, int64_t begin);
bool tsf_move_by_ranges(Call *call, HashTable from, const IndexView *view);

/* Indexes items that have one outer element, in scratch. They are copied only if strided. */
tsf_status tsf_index_items(Call *call, const Slices *items, IndexView *view);
int64_t tsf_index_items_scratch(int64_t count, int64_t parts, int width);

#endif
