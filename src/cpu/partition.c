/* A worker stages a chunk's words while it counts their buckets, and then moves each to its place.
 * Stores are what these loops wait for, so a word's bucket is worked out twice and not kept. */
#include "cpu/partition.h"

typedef struct Staging {
    const Partition *partition;
    uint64_t *memory; /* for each worker, a chunk of words */
} Staging;

/* Up to a block of a chunk. */
typedef struct Piece {
    int64_t start; /* of the chunk */
    int64_t begin; /* within it */
    int count;
    const uint64_t *words;
    const char *items; /* of payload */
} Piece;

static int64_t staged_count(int64_t count) {
    return min_i64(divide_up(count, CACHE_LINE_BYTES) * CACHE_LINE_BYTES, CHUNK);
}

int64_t tsf_partition_scratch(const Call *call, int64_t count) {
    return tsf_scratch_size(divide_up(count, CHUNK), (MAX_BUCKETS + 1) * sizeof(ChunkRun)) +
           tsf_scratch_size(partition_workers(call, count) * staged_count(count), sizeof(uint64_t));
}

/* Prefetches the outputs, which are about to be written in random order. Kept out of line, as is
 * `distribute_piece`, so that its loops have the registers to themselves. */
__attribute__((noinline)) static void count_buckets(Partition partition, Piece piece,
                                                    uint32_t *restrict counts) {
    enum { STRIP = 8 };
    const int64_t first = piece.start + piece.begin;
    const Payload payload = partition.payload;
    int64_t i = 0;
    for (; i + STRIP <= piece.count; i += STRIP) {
        __builtin_prefetch(partition.words + first + i, 1);
        if (payload.bytes > 0)
            __builtin_prefetch(payload.to + (first + i) * payload.bytes, 1);
#pragma GCC unroll 8
        for (int j = 0; j < STRIP; j++)
            counts[piece.words[i + j] >> partition.shift]++;
    }
    for (; i < piece.count; i++)
        counts[piece.words[i] >> partition.shift]++;
}

TSF_INLINE void distribute(int bytes, bool has_origins, Partition partition, Piece piece,
                           uint32_t *restrict next) {
    uint64_t *out = partition.words + piece.start;
#pragma GCC unroll 4
    for (int64_t i = 0; i < piece.count; i++) {
        const uint64_t word = piece.words[i];
        const int64_t place = next[word >> partition.shift]++;
        out[place] = word;
        if (has_origins)
            ((uint16_t *)partition.payload.to)[piece.start + place] = (uint16_t)(piece.begin + i);
        else if (bytes > 0)
            memcpy(partition.payload.to + (piece.start + place) * bytes, piece.items + i * bytes,
                   (size_t)bytes);
    }
}

__attribute__((noinline)) static void distribute_piece(const Partition *partition, Piece piece,
                                                       uint32_t *next) {
    const int bytes = partition->payload.bytes;
    if (bytes > 0 && !partition->payload.read)
        distribute(0, true, *partition, piece, next);
    else if (bytes > 0)
        WITH_SLICE_BYTES(bytes, distribute, false, *partition, piece, next);
    else
        distribute(0, false, *partition, piece, next);
}

/* Turns each bucket's size into its first place. Chunks start from different buckets, or a bucket's
 * runs would lie a power of two apart, and evict each other from the caches. */
static void place_buckets(const Partition *partition, int64_t chunk, uint32_t *next) {
    const int buckets = partition->buckets;
    ChunkRun *runs = partition->runs + chunk * buckets;
    int bucket = (int)((mix_key((uint64_t)chunk) >> 32) % (uint64_t)buckets);
    uint32_t total = 0;
    for (int done = 0; done < buckets; done++, bucket = bucket + 1 < buckets ? bucket + 1 : 0) {
        const uint32_t end = total + next[bucket];
        runs[bucket] = (ChunkRun){(uint16_t)total, (uint16_t)end};
        next[bucket] = total;
        total = end;
    }
}

static void partition_chunk(void *job, Step chunk) {
    const Staging *staging = job;
    const Partition *partition = staging->partition;
    const void *owner = partition->source.owner;
    uint64_t *words = staging->memory + chunk.worker * staged_count(partition->count);
    uint32_t next[MAX_BUCKETS + 1];
    memset(next, 0, sizeof *next * (size_t)partition->buckets);
    _Alignas(CACHE_LINE_BYTES) char buffer[BLOCK * MAX_PAYLOAD_BYTES];
    for (int64_t begin = 0; begin < chunk.count; begin += BLOCK) {
        const int count = block_length(begin, chunk.count);
        partition->source.read(owner, chunk.begin + begin, count, words + begin);
        count_buckets(*partition, (Piece){chunk.begin, begin, count, words + begin, NULL}, next);
    }
    place_buckets(partition, chunk.index, next);
    for (int64_t begin = 0; begin < chunk.count; begin += BLOCK) {
        const int count = block_length(begin, chunk.count);
        const char *items = partition->payload.read
                                ? partition->payload.read(owner, chunk.begin + begin, count, buffer)
                                : NULL;
        distribute_piece(partition, (Piece){chunk.begin, begin, count, words + begin, items}, next);
    }
}

tsf_status tsf_partition(Call *call, Partition *partition) {
    const int workers = partition_workers(call, partition->count);
    partition->chunks = divide_up(partition->count, CHUNK);
    TRY_TAKE(call, partition->runs, partition->chunks * partition->buckets, sizeof(ChunkRun));
    const ScratchMark mark = tsf_scratch_mark(call);
    Staging staging = {partition, NULL};
    TRY_TAKE(call, staging.memory, workers * staged_count(partition->count), sizeof(uint64_t));
    tsf_for_each(call, workers, partition->count, CHUNK, partition_chunk, &staging);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}
