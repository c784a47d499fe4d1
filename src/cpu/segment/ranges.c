#include "cpu/segment/ranges.h"

#include "cpu/gather/slices.h"
#include "cpu/sort/words.h"

/* The bytes that move with each id. One repeated element need not move. */
static int carried_bytes(const IdSource *source) {
    const View *rows = source->rows;
    const int64_t bytes =
        rows && source->count > 0 ? rows->layout.count / source->count * rows->element.width : 0;
    const bool repeats = bytes > 0 && rows->layout.rank == 1 && rows->layout.stride[0] == 0;
    return bytes <= MAX_PAYLOAD_BYTES && !repeats ? (int)bytes : 0;
}

static const char *read_rows(const IdSource *source, int64_t begin, int64_t count, void *buffer) {
    const int64_t length = source->rows->layout.count / source->count;
    return read_view(source->rows, begin * length, count * length, buffer);
}

/* Room for a batch's lists. */
typedef struct Lists {
    int64_t ids[ITEM_BATCH];
    union {
        int64_t numbers[ITEM_BATCH];
        char rows[ITEM_BATCH * MAX_PAYLOAD_BYTES];
    };
} Lists;

/* Keeps the items of a batch that belong to a share. */
static Batch keep_share(const Kernels *kernels, Share share, Batch batch, int bytes, Lists *kept) {
    const RangeTest test = {.low = (uint64_t)share.low,
                            .span = (uint64_t)(share.high - share.low) - 1};
    uint64_t bits[ITEM_BATCH / 64];
    const int count =
        kernels->test((const char *)batch.ids, sizeof(int64_t), (int)batch.count, &test, bits);
    kernels->compress((const char *)batch.ids, sizeof(int64_t), bits, count, (char *)kept->ids);
    if (fits_register(bytes)) {
        kernels->compress(batch.rows, bytes, bits, count, kept->rows);
        return (Batch){0, count, NULL, kept->rows, kept->ids, count};
    }
    uint16_t places[ITEM_BATCH + POSITION_SLACK];
    kernels->positions(bits, (int)divide_up(batch.count, 64), count, places);
    kernels->widen(places, count, (uint64_t)batch.first, (char *)kept->numbers, sizeof(int64_t));
    return (Batch){0, count, kept->numbers, NULL, kept->ids, count};
}

/* A share of every id reads the ids in place, except for a batch that starts with a bad one. */
static void visit_range(const Kernels *kernels, Share share, BatchFn visit, void *job) {
    IdSource *source = share.source;
    const int bytes = carried_bytes(source);
    const bool has_every_id = share.high - share.low == source->limit;
    const bool is_in_place = has_every_id && source->in_place &&
                             (bytes == 0 || layout_is_contiguous(&source->rows->layout));
    Lists read;
    Lists kept;
    for (int64_t first = share.begin; first < share.end; first += ITEM_BATCH) {
        if (is_in_place)
            first += visit(job, (Batch){first, share.end - first, .ids = source->in_place + first,
                                        .reach = share.end - first});
        const int count = (int)min_i64(share.end - first, ITEM_BATCH);
        if (count == 0)
            return;
        const bool any_outside = source->read(source, first, count, read.ids);
        if (any_outside)
            source->met_outside = true;
        const char *rows = bytes ? read_rows(source, first, count, read.rows) : NULL;
        const Batch all = {first, count, NULL, rows, read.ids, count};
        (void)visit(job, has_every_id && !any_outside
                             ? all
                             : keep_share(kernels, share, all, bytes, &kept));
    }
}

enum { PACKED_BITS = 32 };

static int bits_below_id(const IdBuckets *buckets) {
    return buckets->packed_bytes ? PACKED_BITS : CHUNK_BITS;
}

TSF_INLINE void pack_rows(int bytes, const char *restrict rows, int count,
                          uint64_t *restrict words) {
    for (int64_t i = 0; i < count; i++)
        words[i] = words[i] << PACKED_BITS | load_bits(rows + i * bytes, bytes);
}

TSF_INLINE void unpack_rows(int bytes, const uint64_t *restrict words, int64_t count,
                            char *restrict rows) {
    for (int64_t i = 0; i < count; i++)
        store_bits(rows + i * bytes, bytes, words[i]);
}

/* A bucket's runs are short, so a batch collects several. */
static void visit_bucket(const IdBuckets *buckets, int64_t bucket, BatchFn visit, void *job) {
    const Partition *partition = &buckets->partition;
    const uint64_t *words = (const uint64_t *)partition->words;
    const int bytes = carried_bytes(buckets->source);
    const int id_shift = bits_below_id(buckets);
    Lists lists;
    Batch batch = {0, 0, bytes ? NULL : lists.numbers, bytes ? lists.rows : NULL, lists.ids, 0};
    for (int64_t chunk = 0; chunk < partition->chunks; chunk++) {
        prefetch_run(partition, chunk + RUNS_AHEAD, bucket, words, sizeof *words);
        if (partition->payload.to)
            prefetch_run(partition, chunk + RUNS_AHEAD, bucket, partition->payload.to, bytes);
        for (Run run = partition_run(partition, chunk, bucket); run.begin < run.end;) {
            const int64_t done = batch.count;
            TSF_ASSUME(done >= 0 && done < ITEM_BATCH);
            const int64_t count = min_i64(run.end - run.begin, ITEM_BATCH - done);
            for (int64_t i = 0; i < count; i++)
                lists.ids[done + i] = (int64_t)(words[run.begin + i] >> id_shift);
            for (int64_t i = 0; !bytes && i < count; i++)
                lists.numbers[done + i] = chunk * CHUNK + (int64_t)(words[run.begin + i] % CHUNK);
            if (buckets->packed_bytes)
                WITH_WIDTH(bytes, unpack_rows, words + run.begin, count, lists.rows + done * bytes);
            else if (bytes)
                memcpy(lists.rows + done * bytes, partition->payload.to + run.begin * bytes,
                       (size_t)(count * bytes));
            run.begin += count;
            batch.reach = batch.count += count;
            if (batch.count == ITEM_BATCH) {
                (void)visit(job, batch);
                batch.count = 0;
            }
        }
    }
    (void)visit(job, batch);
}

void tsf_visit_share(const Kernels *kernels, Share share, BatchFn visit, void *job) {
    if (share.buckets)
        visit_bucket(share.buckets, share.low >> share.buckets->bits, visit, job);
    else
        visit_range(kernels, share, visit, job);
}

typedef struct Sharing {
    IdSource *source;
    const IdBuckets *buckets;
    const int64_t *starts; /* of the ranges, if there are no buckets */
    ShareFn run;
    void *job;
} Sharing;

static void run_share(void *job, Step step) {
    const Sharing *sharing = job;
    const IdBuckets *buckets = sharing->buckets;
    IdSource *source = sharing->source;
    const int64_t low = buckets ? step.index << buckets->bits : sharing->starts[step.index];
    const int64_t high = buckets ? min_i64((step.index + 1) << buckets->bits, source->limit)
                                 : sharing->starts[step.index + 1];
    if (low < high)
        sharing->run(sharing->job, (Share){source, 0, source->count, low, high, buckets});
}

void tsf_share_buckets(Call *call, int workers, const IdBuckets *buckets, ShareFn run, void *job) {
    tsf_for_each(call, workers, buckets->count, 1, run_share,
                 &(Sharing){buckets->source, buckets, NULL, run, job});
}

int tsf_range_count(const Call *call, int workers, int64_t item_bytes, int64_t target_bytes) {
    /* For tiny items and a target in the cache, one worker is about as fast as this many that each
     * pick out their own items. */
    enum { WORKERS_TO_MATCH = 3 };
    if (item_bytes <= 8 && target_bytes <= NEAR_BYTES && workers <= WORKERS_TO_MATCH &&
        !call->tuning->eager_threads)
        return 1;
    /* With more workers, scanning the ids would be most of each worker's time. */
    return (int)min_i64(workers, 8 + item_bytes / 4);
}

static void cut_ranges(const Kernels *kernels, const IdSource *source, int64_t id_cost, int count,
                       int64_t *starts) {
    enum { MIN_SAMPLES = 64, MAX_SAMPLES = 1024, ITEMS_PER_SAMPLE = 512 };
    const int total = (int)clamp_i64(source->count / ITEMS_PER_SAMPLE, MIN_SAMPLES, MAX_SAMPLES);
    const int of_items = (int)(total * (double)source->count / (double)(source->count + id_cost));
    int64_t samples[MAX_SAMPLES];
    for (int i = 0; i < total; i++) {
        const uint64_t random = mix_key((uint64_t)i) >> 8;
        if (i < of_items)
            (void)source->read(source, (int64_t)(random % (uint64_t)source->count), 1, &samples[i]);
        else
            samples[i] = (int64_t)(random % (uint64_t)source->limit);
    }
    tsf_sort_in_place(
        (WordSort){kernels, (char *)samples, (char *)samples, total, sizeof *samples, 0});
    int kept = total;
    while (kept > 1 && samples[kept - 1] == source->limit)
        kept--;
    for (int range = 1; range < count; range++)
        starts[range] = samples[kept * range / count];
}

void tsf_share_ranges(Call *call, IdSource *source, int count, int64_t id_cost, ShareFn run,
                      void *job) {
    int64_t starts[TSF_MAX_THREADS + 1];
    starts[0] = 0;
    starts[count] = source->limit;
    if (count > 1)
        cut_ranges(kernels_of(call), source, id_cost, count, starts);
    tsf_for_each(call, count, count, 1, run_share, &(Sharing){source, NULL, starts, run, job});
}

int64_t tsf_partition_ids_scratch(const Call *call, int64_t count) {
    return tsf_scratch_size(count, sizeof(uint64_t)) + tsf_partition_scratch(call, count);
}

static void read_words(const void *owner, int64_t begin, int count, void *out) {
    const IdBuckets *buckets = owner;
    IdSource *source = buckets->source;
    const int64_t beyond = (int64_t)buckets->count << buckets->bits;
    const int64_t first = begin % CHUNK;
    int64_t *words = out;
    bool any_outside = false;
    for (int done = 0; done < count; done += ITEM_BATCH)
        any_outside |= source->read(source, begin + done, (int)min_i64(count - done, ITEM_BATCH),
                                    words + done);
    if (any_outside)
        source->met_outside = true;
    for (int i = 0; any_outside && i < count; i++)
        words[i] = words[i] == source->limit ? beyond : words[i];
    uint32_t rows[BLOCK];
    if (buckets->packed_bytes)
        WITH_WIDTH(buckets->packed_bytes, pack_rows, read_rows(source, begin, count, rows), count,
                   out);
    for (int64_t i = 0; !buckets->packed_bytes && i < count; i++)
        words[i] = words[i] << CHUNK_BITS | (first + i);
}

static const char *read_payload(const void *owner, int64_t begin, int count, void *buffer) {
    return read_rows(((const IdBuckets *)owner)->source, begin, count, buffer);
}

tsf_status tsf_partition_ids(Call *call, IdSource *source, int64_t wanted, IdBuckets *buckets) {
    if (bit_length((uint64_t)source->limit) > MAX_ID_BITS)
        return TSF_FAIL(call, TSF_ERROR_MEMORY, "no memory holds so many groups");
    const int bytes = carried_bytes(source);
    buckets->source = source;
    buckets->packed_bytes =
        fits_register(bytes) && bytes <= PACKED_BITS / 8 && source->limit <= INT32_MAX ? bytes : 0;
    buckets->bits = bucket_bits(source, wanted);
    buckets->count = (int)divide_up(source->limit, INT64_C(1) << buckets->bits);
    buckets->partition = (Partition){.count = source->count,
                                     .buckets = buckets->count + 1,
                                     .source = {read_words, buckets},
                                     .shift = bits_below_id(buckets) + buckets->bits};
    TRY_TAKE(call, buckets->partition.words, source->count, sizeof(uint64_t));
    if (bytes > buckets->packed_bytes) {
        buckets->partition.payload = (Payload){read_payload, bytes, NULL};
        TRY_TAKE(call, buckets->partition.payload.to, source->count, bytes);
    }
    return tsf_partition(call, &buckets->partition);
}

Crowding tsf_crowding(const IdSource *source, int64_t wanted) {
    const int bits = bucket_bits(source, wanted);
    uint8_t hits[MAX_BUCKETS] = {0};
    int most = 0;
    int repeats = 0;
    for (int64_t i = 0, id = 0, previous = -1; i < CROWDING_SAMPLES; i++, previous = id) {
        if (source->read(source, source->count / CROWDING_SAMPLES * i, 1, &id))
            continue;
        most = (int)max_i64(most, ++hits[id >> bits]);
        repeats += id == previous;
    }
    return (Crowding){most, 2 * repeats > CROWDING_SAMPLES};
}
