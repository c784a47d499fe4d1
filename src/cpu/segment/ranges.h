/* Sharing out items by ranges of their ids. Either each worker goes through all the items, and
 * takes those in its own range; or, which costs more for few workers, the ids are partitioned
 * first. Both ways keep the order of the items of one id. */
#ifndef TSF_CPU_SEGMENT_RANGES_H
#define TSF_CPU_SEGMENT_RANGES_H

#include "cpu/partition.h"

enum { ITEM_BATCH = 1024, MAX_ID_BITS = 62 - CHUNK_BITS, CROWDING_SAMPLES = 64 };

/* Each of `count` items has an id in [0, limit), or else `limit`. */
typedef struct IdSource {
    /* Reads up to ITEM_BATCH ids, and returns whether any is `limit`. */
    bool (*read)(const struct IdSource *source, int64_t begin, int count, int64_t *ids);
    const void *owner;
    int64_t count;
    int64_t limit;
    const int64_t *in_place; /* optional: the ids, unchecked, where they lie */
    const View *rows;        /* optional: a row for each item, which moves with its id if narrow */
    atomic_bool met_outside; /* set on meeting an item that has no id */
} IdSource;

/* Some items: those at `numbers`, or if that is null, those from `first` on. */
typedef struct Batch {
    int64_t first;
    int64_t count;
    const int64_t *numbers;
    const char *rows; /* if not null, the items' rows, end to end; the numbers are then unknown */
    const int64_t *ids;
    int64_t reach; /* how many ids may be read, for prefetching */
} Batch;

/* Bucket b has the ids whose bits above the lowest `bits` are b. A word is an id above its item's
 * place in its chunk, or above its row if that fits. One more bucket, the last, takes the items
 * that have no id. */
typedef struct IdBuckets {
    IdSource *source;
    int bits;
    int count;
    int packed_bytes; /* of the row in each word; 0 if words hold places */
    Partition partition;
} IdBuckets;

/* Of items [begin, end), those whose ids are in [low, high). */
typedef struct Share {
    IdSource *source;
    int64_t begin;
    int64_t end;
    int64_t low;
    int64_t high;
    const IdBuckets *buckets; /* if the share is one of those */
} Share;

typedef void (*ShareFn)(void *job, Share share);

/* Only ids that lie in place can be bad. Returns how many items come before the first such. */
typedef int64_t (*BatchFn)(void *job, Batch batch);

void tsf_visit_share(const Kernels *kernels, Share share, BatchFn visit, void *job);

/* How many ranges are worth having, given the workers available, the bytes of one item, and the
 * bytes of the whole target. */
int tsf_range_count(const Call *call, int workers, int64_t item_bytes, int64_t target_bytes);

/* Runs `count` ranges of about equal cost, going by a sample. Each item costs one, and all the ids
 * together cost `id_cost`. */
void tsf_share_ranges(Call *call, IdSource *source, int count, int64_t id_cost, ShareFn run,
                      void *job);

/* The bits of an id within its bucket, for at most `wanted` buckets. */
static inline int bucket_bits(const IdSource *source, int64_t wanted) {
    const int64_t ids = divide_up(source->limit, clamp_i64(wanted, 1, MAX_BUCKETS));
    return bit_length((uint64_t)max_i64(ids, 1) - 1);
}

/* Narrow rows take their own size in scratch, beyond tsf_partition_ids_scratch. */
tsf_status tsf_partition_ids(Call *call, IdSource *source, int64_t wanted, IdBuckets *buckets);
int64_t tsf_partition_ids_scratch(const Call *call, int64_t count);
void tsf_share_buckets(Call *call, int workers, const IdBuckets *buckets, ShareFn run, void *job);

/* From CROWDING_SAMPLES evenly spread items: the most that fall in one of `wanted` buckets, and
 * whether most have one id. */
typedef struct Crowding {
    int in_bucket;
    bool has_hub;
} Crowding;

Crowding tsf_crowding(const IdSource *source, int64_t wanted);

#endif
