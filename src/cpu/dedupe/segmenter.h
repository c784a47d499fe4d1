/* Dedupes many stretches of one array, each by first occurrence and with every NaN distinct.
 *
 * A worker does a short segment whole, in its own hash table. Longer segments wait until the end.
 * Medium segments then get larger tables, and each remaining segment goes through the dedupe
 * engine. */
#ifndef TSF_CPU_DEDUPE_SEGMENTER_H
#define TSF_CPU_DEDUPE_SEGMENTER_H

#include "cpu/dedupe/engine.h"
#include "cpu/dedupe/small_table.h"

typedef struct Segment {
    int64_t begin;
    int64_t end;
    GroupSink sink; /* whose positions count from `begin` */
} Segment;

typedef struct SegmentOwner {
    void *self;
    Segment (*describe)(const void *self, int64_t id);
    /* Is told a segment's number of groups. `call` is null inside a task, which cannot start a
     * parallel loop. */
    void (*finish)(const void *self, int64_t id, int64_t total, Call *call);
} SegmentOwner;

typedef struct Segmenter {
    SegmentOwner owner;
    Keys keys;
    int workers;
    SmallTables tables;
    int64_t *waiting;
    atomic_int_least64_t waiting_count;
} Segmenter;

int64_t tsf_segmenter_scratch(const Call *call, int64_t count, int64_t longest);

/* No two segments may overlap, and none may be longer than `longest`. */
tsf_status tsf_segmenter_start(Call *call, const View *x, int64_t longest, SegmentOwner owner,
                               Segmenter *segmenter);

/* A tsf_parallel task over segment ids. `job` is the Segmenter, and at most its `workers` may
 * run. */
void tsf_segmenter_run(void *job, Task task);

tsf_status tsf_segmenter_finish(Call *call, const Segmenter *segmenter);

#endif
