#include "cpu/dedupe/key_index.h"
#include "cpu/prefetch.h"

/* For keys that all have one length. The last word may overlap the one before. */
TSF_INLINE uint64_t hash_bytes(HashSeed seed, const char *key, int64_t bytes) {
    uint64_t sum = 0;
    for (int64_t at = 0; at + 8 < bytes; at += 8)
        sum += hash_element(seed, load_bits(key + at, 8), at);
    uint64_t last = bytes >= 8 ? load_bits(key + bytes - 8, 8) : 0;
    for (int64_t at = 0; bytes < 8 && at < bytes; at++)
        last = last << 8 | (uint8_t)key[at];
    return sum + hash_key(seed, last);
}

TSF_INLINE void hash_elements(int width, const KeyIndex *index, KeyBatch *batch,
                              uint64_t *restrict hashes) {
    const HashSeed seed = index->seed;
    const Element element = {index->element.kind, width};
    const int64_t parts = index->parts;
    const int count = batch->count;
    const char *part = batch->keys;
    for (int i = 0; i < count; i++) {
        uint64_t sum = 0;
        bool has_nan = false;
        for (int64_t at = 0; at < parts; at++, part += width) {
            const uint64_t key = element_key(element, load_bits(part, width));
            has_nan |= key == all_ones(width);
            sum += at == 0 ? hash_key(seed, key) : hash_element(seed, key, at);
        }
        hashes[i] = sum;
        batch->is_absent[i] |= has_nan;
    }
}

static void hash_single_elements(const IndexView *view, KeyBatch *batch, uint64_t *hashes) {
    const uint64_t nan_key = UINT64_MAX;
    const int count = batch->count;
    uint64_t keys[BLOCK];
    uint64_t nans[BLOCK_WORDS];
    view->kernels->keys(batch->keys, view->index.element, count, nan_key, 0, (char *)keys,
                        sizeof *keys);
    view->kernels->table->hash((KeyBlock){(const char *)keys, sizeof *keys, 0}, view->index.seed,
                               count, hashes);
    if (view->kernels->test((const char *)keys, sizeof *keys, count, &(RangeTest){.low = nan_key},
                            nans) == 0)
        return;
    batch->has_absent = true;
    for (int i = 0; i < count; i++)
        batch->is_absent[i] |= keys[i] == nan_key;
}

/* Integers are equal only if their bytes are, so they are hashed a word at a time. */
void tsf_hash_batch(const IndexView *view, KeyBatch *batch, uint64_t *hashes) {
    const KeyIndex *index = &view->index;
    const int64_t bytes = key_bytes(index);
    if (is_integer(index->element) && (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8)) {
        view->kernels->table->hash((KeyBlock){batch->keys, (int)bytes, 0}, index->seed,
                                   batch->count, hashes);
    } else if (is_integer(index->element)) {
        for (int i = 0; i < batch->count; i++) {
            prefetch_stream(batch->keys + i * bytes);
            hashes[i] = hash_bytes(index->seed, batch->keys + i * bytes, bytes);
        }
    } else if (index->parts == 1) {
        hash_single_elements(view, batch, hashes);
    } else {
        WITH_WIDTH(index->element.width, hash_elements, index, batch, hashes);
        batch->has_absent = true;
    }
}
