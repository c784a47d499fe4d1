#include "cpu/dedupe/segmenter.h"

enum {
    SHORT_SEGMENT = ITEM_GRAIN / 2,
    /* A longer segment's table would not fit the caches near the core. */
    MEDIUM_SEGMENT = 4 * ITEM_GRAIN,
    /* A table takes up to 48 bytes for each key. With room for a third of the elements, all the
     * tables together take 16 bytes for each element. */
    ELEMENTS_PER_ROOM = 3,
    MEDIUM_BYTES_PER_ELEMENT = 16,
    /* In place of a waiting segment's id. */
    DONE = -1
};

int64_t tsf_segmenter_scratch(const Call *call, int64_t count, int64_t longest) {
    const int workers = tsf_workers(call, count, ITEM_GRAIN);
    const int64_t medium =
        min_i64(tsf_tables_scratch(workers, min_i64(longest, MEDIUM_SEGMENT)),
                tsf_tables_scratch(workers, 1) + tsf_scratch_size(count, MEDIUM_BYTES_PER_ELEMENT));
    return tsf_tables_scratch(workers, min_i64(longest, SHORT_SEGMENT)) +
           tsf_scratch_size(count / SHORT_SEGMENT, sizeof(int64_t)) +
           max_i64(longest > SHORT_SEGMENT ? medium : 0, tsf_group_scratch(call, longest, false));
}

tsf_status tsf_segmenter_start(Call *call, const View *x, int64_t longest, SegmentOwner owner,
                               Segmenter *segmenter) {
    segmenter->owner = owner;
    segmenter->keys = keys_of(call, x, true);
    segmenter->workers = tsf_workers(call, x->layout.count, ITEM_GRAIN);
    atomic_init(&segmenter->waiting_count, 0);
    TRY_TAKE(call, segmenter->waiting, x->layout.count / SHORT_SEGMENT, sizeof(int64_t));
    return tsf_tables_take(call, segmenter->workers, min_i64(longest, SHORT_SEGMENT),
                           &segmenter->tables);
}

static Keys keys_in(const Segmenter *segmenter, const Segment *segment) {
    Keys keys = segmenter->keys;
    keys.begin = segment->begin;
    keys.count = segment->end - segment->begin;
    return keys;
}

static bool dedupe_in_table(const Segmenter *segmenter, SmallTables tables, int64_t id,
                            int worker) {
    const SegmentOwner *owner = &segmenter->owner;
    const Segment segment = owner->describe(owner->self, id);
    const Keys keys = keys_in(segmenter, &segment);
    if (keys.count > tables.room)
        return false;
    SmallTable table = tsf_table_open(tables, worker, keys.count, 0);
    tsf_table_add_keys(&table, &keys, 0, keys.count, segment.sink.counts.data != NULL,
                       segment.sink.inverse);
    sink_groups(&segment.sink, &keys, 0, (int)table.size, table.firsts, table.counts);
    owner->finish(owner->self, id, (int64_t)table.size, NULL);
    return true;
}

void tsf_segmenter_run(void *job, Task task) {
    Segmenter *segmenter = job;
    for (int64_t id = task.begin; id < task.end; id++) {
        if (!dedupe_in_table(segmenter, segmenter->tables, id, task.worker))
            segmenter->waiting[segmenter->waiting_count++] = id;
    }
}

typedef struct Round {
    const Segmenter *segmenter;
    SmallTables tables;
} Round;

static void dedupe_waiting(void *job, Step step) {
    const Round *round = job;
    int64_t *id = &round->segmenter->waiting[step.index];
    if (*id != DONE && dedupe_in_table(round->segmenter, round->tables, *id, step.worker))
        *id = DONE;
}

/* Shares out the waiting segments of up to `limit` elements, if that keeps more workers busy than
 * running the dedupe engine on each segment would. */
static tsf_status share_waiting(Call *call, const Segmenter *segmenter, int64_t limit) {
    const SegmentOwner *owner = &segmenter->owner;
    int64_t members = 0;
    int64_t longest = SHORT_SEGMENT;
    for (int64_t i = 0; i < segmenter->waiting_count; i++) {
        if (segmenter->waiting[i] == DONE)
            continue;
        const Segment segment = owner->describe(owner->self, segmenter->waiting[i]);
        if (segment.end - segment.begin <= limit) {
            members++;
            longest = max_i64(longest, segment.end - segment.begin);
        }
    }
    const int workers = (int)min_i64(min_i64(segmenter->workers, members),
                                     segmenter->keys.count / (ELEMENTS_PER_ROOM * longest));
    if (longest == SHORT_SEGMENT || workers <= partition_workers(call, longest))
        return TSF_OK;
    const ScratchMark mark = tsf_scratch_mark(call);
    Round round = {.segmenter = segmenter};
    TSF_TRY(tsf_tables_take(call, workers, longest, &round.tables));
    tsf_for_each(call, workers, segmenter->waiting_count, 1, dedupe_waiting, &round);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

tsf_status tsf_segmenter_finish(Call *call, const Segmenter *segmenter) {
    const SegmentOwner *owner = &segmenter->owner;
    for (int limit = 2 * SHORT_SEGMENT; limit <= MEDIUM_SEGMENT; limit *= 2)
        TSF_TRY(share_waiting(call, segmenter, limit));
    for (int64_t i = 0; i < segmenter->waiting_count; i++) {
        if (segmenter->waiting[i] == DONE)
            continue;
        const Segment segment = owner->describe(owner->self, segmenter->waiting[i]);
        int64_t total = 0;
        TSF_TRY(tsf_group_into(call, keys_in(segmenter, &segment), &segment.sink, &total));
        owner->finish(owner->self, segmenter->waiting[i], total, call);
    }
    return TSF_OK;
}
