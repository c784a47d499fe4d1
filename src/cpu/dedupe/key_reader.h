/* Reads items a batch at a time, as contiguous keys of the type among which they are sought. */
#ifndef TSF_CPU_DEDUPE_KEY_READER_H
#define TSF_CPU_DEDUPE_KEY_READER_H

#include "cpu/strided.h"

typedef struct KeyReader {
    View source; /* the items' elements, end to end */
    int64_t count;
    int64_t parts;
    Element element; /* of the keys */
    int workers;
    int batch_length;
    bool copies;   /* if set, batches are copies, safe from changes to the input */
    char *buffers; /* two for each worker */
} KeyReader;

typedef struct KeyBatch {
    const char *keys;
    int count;
    bool has_absent;          /* false only if `is_absent` is all zeros */
    uint8_t is_absent[BLOCK]; /* 1 for an item that no key can equal, and otherwise 0 */
} KeyBatch;

/* How many keys of so many parts go in a batch. */
static inline int batch_length(int64_t parts) {
    return (int)clamp_i64(2 * (int64_t)BLOCK / max_i64(parts, 1), 1, BLOCK);
}

int64_t tsf_reader_scratch(const Call *call, int64_t count, int64_t parts);

/* Each worker is to get at least `grain` elements. */
tsf_status tsf_reader_open(Call *call, const Slices *items, Element element, int64_t grain,
                           KeyReader *reader);

static inline void reader_for_each(Call *call, const KeyReader *reader,
                                   void (*run)(void *job, Step step), void *job) {
    tsf_for_each(call, reader->workers, reader->count, reader->batch_length, run, job);
}

/* The batch lasts until that worker reads another. */
void tsf_reader_read(const KeyReader *reader, Step step, KeyBatch *batch);

#endif
