/* A lane stages a chunk's words while it counts their buckets, and then moves each to its place.
 * Stores are what these loops wait for, so a word's bucket is worked out twice and not kept. */
#include "cpu/partition.h"

typedef struct Staging {
    const Partition *partition;
    const Kernels *kernels;
    char *memory; /* for each lane, a chunk of words and then one of cells */
} Staging;

enum { STAGED_BYTES = sizeof(uint64_t) + sizeof(uint16_t) };

/* Up to a block of a chunk. */
typedef struct Piece {
    int64_t start; /* of the chunk */
    int64_t begin; /* within it */
    int count;
    const char *words;
    const uint16_t *cells;
    const char *items; /* of cargo */
} Piece;

static int64_t staged_count(int64_t count) {
    return min_i64(divide_up(count, CACHE_LINE_BYTES) * CACHE_LINE_BYTES, CHUNK);
}

int64_t tsf_partition_scratch(const Call *call, int64_t count) {
    return tsf_scratch_size(divide_up(count, CHUNK), (MAX_BUCKETS + 2) * sizeof(uint16_t)) +
           tsf_scratch_size(partition_lanes(call, count) * staged_count(count), STAGED_BYTES);
}

static int cargo_bytes(const Partition *partition) {
    return partition->cargo.to ? partition->cargo.length * partition->cargo.from->element.width : 0;
}

TSF_INLINE uint64_t bucket_at(bool by_cell, const Partition *partition, Piece piece, int64_t i) {
    return by_cell ? partition->cell_buckets[piece.cells[i]]
                   : load_bits(piece.words + 8 * i, 8) >> partition->shift;
}

/* The outputs are about to be written in no order, so they are fetched meanwhile. */
TSF_INLINE void count_buckets(bool by_cell, Partition partition, Piece piece,
                              uint32_t *restrict counts) {
    enum { STRIP = 8 };
    const int64_t first = piece.start + piece.begin;
    const int bytes = cargo_bytes(&partition);
    int64_t i = 0;
    for (; i + STRIP <= piece.count; i += STRIP) {
        __builtin_prefetch(partition.words + (first + i) * partition.width, 1);
        if (!by_cell && bytes > 0)
            __builtin_prefetch(partition.cargo.to + (first + i) * bytes, 1);
#pragma GCC unroll 8
        for (int j = 0; j < STRIP; j++)
            counts[bucket_at(by_cell, &partition, piece, i + j)]++;
    }
    for (; i < piece.count; i++)
        counts[bucket_at(by_cell, &partition, piece, i)]++;
}

typedef enum Extra { NOTHING, PLACES, CARGO } Extra;

TSF_INLINE void distribute(int bytes, Extra extra, int width, bool by_cell, Partition partition,
                           Piece piece, uint32_t *restrict next) {
    char *out = partition.words + piece.start * width;
#pragma GCC unroll 4
    for (int64_t i = 0; i < piece.count; i++) {
        const uint64_t word = load_bits(piece.words + i * width, width);
        const int64_t place = next[bucket_at(by_cell, &partition, piece, i)]++;
        store_bits(out + place * width, width, word);
        if (extra == PLACES)
            partition.places[piece.start + piece.begin + i] = (uint16_t)place;
        if (extra == CARGO)
            memcpy(partition.cargo.to + (piece.start + place) * bytes, piece.items + i * bytes,
                   (size_t)bytes);
    }
}

/* This and the next are kept out of line, so that their loops have the registers to themselves. */
__attribute__((noinline)) static void count_piece(const Partition *partition, Piece piece,
                                                  uint32_t *counts) {
    if (partition->cell_buckets)
        count_buckets(true, *partition, piece, counts);
    else
        count_buckets(false, *partition, piece, counts);
}

__attribute__((noinline)) static void distribute_piece(const Partition *partition, Piece piece,
                                                       uint32_t *next) {
    const int bytes = cargo_bytes(partition);
    if (partition->cell_buckets && partition->width == 4)
        distribute(0, NOTHING, 4, true, *partition, piece, next);
    else if (partition->cell_buckets)
        distribute(0, NOTHING, 8, true, *partition, piece, next);
    else if (partition->places)
        distribute(0, PLACES, 8, false, *partition, piece, next);
    else if (bytes > 0)
        WITH_SLICE_BYTES(bytes, distribute, CARGO, 8, false, *partition, piece, next);
    else
        distribute(0, NOTHING, 8, false, *partition, piece, next);
}

/* Turns each bucket's size into its first place. */
static void place_buckets(const Partition *partition, int64_t chunk, uint32_t *next) {
    const int buckets = partition->buckets;
    uint16_t *starts = partition->starts + chunk * (buckets + 1);
    uint32_t total = 0;
    for (int bucket = 0; bucket < buckets; bucket++) {
        const uint32_t size = next[bucket];
        starts[bucket] = (uint16_t)total;
        next[bucket] = total;
        total += size;
    }
    starts[buckets] = (uint16_t)total;
}

static void partition_chunk(const Staging *staging, int64_t chunk, int lane) {
    const Partition *partition = staging->partition;
    const int64_t room = staged_count(partition->count);
    char *words = staging->memory + lane * room * STAGED_BYTES;
    uint16_t *cells = (uint16_t *)(words + room * partition->width);
    const int length = chunk_length(partition->count, chunk);
    const int64_t start = chunk * CHUNK;
    uint32_t next[MAX_BUCKETS + 1];
    memset(next, 0, sizeof *next * (size_t)partition->buckets);
    for (int64_t begin = 0; begin < length; begin += BLOCK) {
        const int count = block_length(begin, length);
        char *block = words + begin * partition->width;
        partition->source.read(partition->source.owner, start + begin, count, block);
        if (partition->cell_buckets)
            staging->kernels->cells(block, partition->width, count, partition->cells,
                                    cells + begin);
        count_piece(partition, (Piece){start, begin, count, block, cells + begin, NULL}, next);
    }
    place_buckets(partition, chunk, next);
    const Cargo cargo = partition->cargo;
    char buffer[BLOCK * MAX_CARGO_BYTES];
    for (int64_t begin = 0; begin < length; begin += BLOCK) {
        Piece piece = {
            start,         begin, block_length(begin, length), words + begin * partition->width,
            cells + begin, NULL};
        if (cargo.to)
            piece.items = read_view(cargo.from, (start + begin) * cargo.length,
                                    (int64_t)piece.count * cargo.length, buffer);
        distribute_piece(partition, piece, next);
    }
}

static void partition_chunks(void *job, int64_t begin, int64_t end, int lane) {
    for (int64_t chunk = begin; chunk < end; chunk++)
        partition_chunk(job, chunk, lane);
}

tsf_status tsf_partition(Call *call, Partition *partition) {
    const int lanes = partition_lanes(call, partition->count);
    partition->chunks = divide_up(partition->count, CHUNK);
    partition->starts = tsf_scratch_take(call, partition->chunks * (partition->buckets + 1),
                                         sizeof *partition->starts);
    const ScratchMark mark = tsf_scratch_mark(call);
    Staging staging = {
        partition, kernels_of(call),
        tsf_scratch_take(call, lanes * staged_count(partition->count), STAGED_BYTES)};
    if (!partition->starts || !staging.memory)
        return TSF_ERROR_MEMORY;
    tsf_parallel(call, lanes, partition->chunks, 1, partition_chunks, &staging);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}
