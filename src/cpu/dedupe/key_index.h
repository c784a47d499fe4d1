/* Filling and searching a KeyIndex, for key tables and lookups alike. A key that holds a NaN is
 * never added, and never found. */
#ifndef TSF_CPU_DEDUPE_KEY_INDEX_H
#define TSF_CPU_DEDUPE_KEY_INDEX_H

#include "cpu/dedupe/key_reader.h"

/* Elements for a worker, when each key may miss the cache twice. */
enum { INDEX_GRAIN = ITEM_GRAIN / 4 };

/* Calls body(bytes, ...) with a constant for a key of one word, and otherwise with 0. */
#define WITH_WORD_BYTES(bytes, body, ...)                                                          \
    ((bytes) > 0 && (bytes) <= 8 && ((bytes) & ((bytes) - 1)) == 0                                 \
         ? WITH_WIDTH(bytes, body, __VA_ARGS__)                                                    \
         : body(0, __VA_ARGS__))

/* key_hashes.c. It also marks the keys that hold a NaN as absent. */
void tsf_hash_batch(const KeyIndex *index, KeyBatch *batch, uint64_t *hashes);

void tsf_index_clear(Call *call, const KeyIndex *index);

/* Enters the index's keys [begin, end). Of equal keys, the first is kept. `links`, if given, gets
 * each first's own id, and for every other key that of an earlier one that equals it. */
void tsf_index_add(Call *call, const KeyIndex *index, int64_t begin, int64_t end, int64_t *links);

/* Gives each key's id, or -1, and marks those with a NaN as absent. It only reads the index. */
void tsf_index_find(const KeyIndex *index, KeyBatch *batch, int64_t *ids);

/* Takes entries from scratch for an index whose other fields are set, and adds its keys. */
tsf_status tsf_index_build(Call *call, KeyIndex *index, int64_t count, int64_t *links);

/* The same for items that have one outer element. They are copied only if they are strided. */
tsf_status tsf_index_items(Call *call, const Slices *items, KeyIndex *index);
int64_t tsf_index_items_scratch(int64_t count, int64_t parts, int width);

#endif
