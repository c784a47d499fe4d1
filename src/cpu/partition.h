/* Splitting words into buckets, for hashing and scattering alike.
 *
 *   input    | b a c a b c | c a a b c a |    Each chunk is ordered by bucket within its own part
 *   output   | a a b b c c | b c c a a a |    of the output, keeping the order inside a bucket. A
 *                  ^^^       ^                bucket, such as b, is then one run in each chunk.
 *
 * This reads the input once, needs no pass to count it first, and writes memory a cache-sized piece
 * at a time. */
#ifndef TSF_CPU_PARTITION_H
#define TSF_CPU_PARTITION_H

#include "cpu/strided.h"

enum {
    /* A chunk and its ordered copy about fill a second-level cache. */
    CHUNK_BITS = 15,
    CHUNK = 1 << CHUNK_BITS,
    /* More buckets would make runs shorter than a few cache lines. One extra bucket is allowed, for
     * rejected words. */
    MAX_BUCKET_BITS = 10,
    MAX_BUCKETS = 1 << MAX_BUCKET_BITS,
    MAX_PAYLOAD_BYTES = 16,
    RUNS_AHEAD = 3 /* how far to prefetch */
};

/* Makes up to a block of words, on any worker. */
typedef struct WordSource {
    void (*read)(const void *owner, int64_t begin, int count, void *out);
    const void *owner;
} WordSource;

/* Items that move along with the words. `read` gets the words' owner, and returns where up to a
 * block of items lie, which may be `buffer`. If `read` is null, each word gets its origin: a
 * uint16_t that says where in its chunk it was. */
typedef struct Payload {
    const char *(*read)(const void *owner, int64_t begin, int count, void *buffer);
    int bytes; /* of an item; 0 if there are none */
    char *to;
} Payload;

typedef struct ChunkRun {
    uint16_t begin;
    uint16_t end;
} ChunkRun;

typedef struct Partition {
    int64_t count;
    int buckets;
    WordSource source;
    uint64_t *words; /* room for `count` */
    int shift;       /* a word's bucket is word >> shift */
    Payload payload;

    int64_t chunks; /* this and the next are set by tsf_partition */
    ChunkRun *runs; /* [chunks][buckets] */
} Partition;

typedef struct Run {
    int64_t begin;
    int64_t end;
} Run;

/* Workers beyond one for each chunk would have nothing to do. */
static inline int partition_workers(const Call *call, int64_t count) {
    return (int)clamp_i64(divide_up(count, CHUNK), 1, call->threads);
}

int64_t tsf_partition_scratch(const Call *call, int64_t count);
tsf_status tsf_partition(Call *call, Partition *partition);

static inline Run partition_run(const Partition *partition, int64_t chunk, int64_t bucket) {
    const ChunkRun run = partition->runs[chunk * partition->buckets + bucket];
    return (Run){chunk * CHUNK + run.begin, chunk * CHUNK + run.end};
}

/* Prefetches a bucket's run in a chunk, if that chunk exists, from an array indexed like the words.
 * Runs are too short for the hardware prefetcher. */
static inline void prefetch_run(const Partition *partition, int64_t chunk, int64_t bucket,
                                const void *array, int width) {
    enum { RUN_HEAD_BYTES = 2048 };
    if (chunk >= partition->chunks)
        return;
    const Run run = partition_run(partition, chunk, bucket);
    const int64_t end = min_i64(run.end * width, run.begin * width + RUN_HEAD_BYTES);
    for (int64_t i = run.begin * width & -CACHE_LINE_BYTES; i < end; i += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)array + i);
}

#endif
