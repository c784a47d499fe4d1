/* Unique segments: dedupe each segment into scratch that lies where its elements do, then close the
 * gaps. */
#include "cpu/dedupe/segmenter.h"
#include "cpu/segment/lists.h"

typedef struct Segments {
    const SegmentsProblem *problem;
    int64_t count;
    int64_t *bounds;       /* [count + 1]: the offsets, checked */
    int64_t *group_starts; /* [count + 1] */
    Column values;
    Column counts;
    int64_t capacity;
} Segments;

static Segment describe_segment(const void *self, int64_t id) {
    const Segments *segments = self;
    const int64_t begin = segments->bounds[id];
    return (Segment){begin,
                     segments->bounds[id + 1],
                     {INT64_MAX, .values = column_from(segments->values, begin),
                      .counts = column_from(segments->counts, begin),
                      .inverse = column_from(column_of(segments->problem->inverse), begin)}};
}

static void note_total(const void *self, int64_t id, int64_t total, Call *call) {
    (void)call;
    ((const Segments *)self)->group_starts[id + 1] = total;
}

static void move_results(Column to, int64_t place, Column from, int64_t begin, int64_t count) {
    if (!to.data || !from.data || count <= 0)
        return;
    if (to.width == from.width) {
        memcpy(column_from(to, place).data, column_from(from, begin).data,
               (size_t)(count * to.width));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        column_set(to, place + i, column_get(from, begin + i));
}

static void close_gaps(void *job, Task task) {
    const Segments *segments = job;
    const SegmentsProblem *problem = segments->problem;
    const Column inverse = column_of(problem->inverse);
    for (int64_t id = task.begin; id < task.end; id++) {
        const int64_t start = segments->group_starts[id];
        const int64_t stop = min_i64(segments->group_starts[id + 1], segments->capacity);
        const int64_t first = segments->bounds[id];
        const int64_t last = inverse.data ? segments->bounds[id + 1] : first;
        column_set(column_of(problem->new_offsets), id + 1, stop);
        move_results(column_of(problem->values), start, segments->values, first, stop - start);
        move_results(column_of(problem->counts), start, segments->counts, first, stop - start);
        for (int64_t i = first; i < last; i++) {
            const int64_t group = start + column_get(inverse, i);
            column_set(inverse, i, group < stop ? group : -1);
        }
    }
}

static tsf_status dedupe_segments(Call *call, Segments *segments) {
    const SegmentsProblem *problem = segments->problem;
    const int64_t length = problem->x.layout.count;
    if (problem->values)
        TSF_TRY(take_column(call, length, problem->x.element.width, &segments->values));
    if (problem->counts)
        TSF_TRY(take_column(call, length, narrow_width(length), &segments->counts));
    int64_t longest = 0;
    for (int64_t id = 0; id < segments->count; id++)
        longest = max_i64(longest, segments->bounds[id + 1] - segments->bounds[id]);
    Segmenter segmenter;
    TSF_TRY(tsf_segmenter_start(call, &problem->x, longest,
                                (SegmentOwner){segments, describe_segment, note_total},
                                &segmenter));
    TSF_TRY(tsf_results_obtain_closed(call));
    tsf_parallel(call, segmenter.workers, segments->count, 1, tsf_segmenter_run, &segmenter);
    return tsf_segmenter_finish(call, &segmenter);
}

tsf_status tsf_cpu_unique_segments(Call *call, const SegmentsProblem *problem) {
    const int64_t length = problem->x.layout.count;
    Segments segments = {.problem = problem, .count = problem->offsets.layout.count - 1};
    TSF_TRY(tsf_scratch_declare(call, 2 * tsf_scratch_size(segments.count + 1, sizeof(int64_t)) +
                                          tsf_scratch_size(length, problem->x.element.width) +
                                          tsf_scratch_size(length, narrow_width(length)) +
                                          tsf_segmenter_scratch(call, length, length)));
    TRY_TAKE(call, segments.bounds, segments.count + 1, sizeof(int64_t));
    TRY_TAKE(call, segments.group_starts, segments.count + 1, sizeof(int64_t));
    TSF_TRY(tsf_read_offsets(call, &problem->offsets, length, problem->capacity != OPEN_LENGTH,
                             false, segments.bounds));
    TSF_TRY(dedupe_segments(call, &segments));

    segments.group_starts[0] = 0;
    for (int64_t id = 0; id < segments.count; id++)
        segments.group_starts[id + 1] += segments.group_starts[id];
    const int64_t total = segments.group_starts[segments.count];
    segments.capacity = problem->capacity == OPEN_LENGTH ? total : problem->capacity;
    TSF_TRY(tsf_results_obtain(call, total));
    tsf_parallel(call, tsf_workers(call, length / 2 + segments.count, ITEM_GRAIN), segments.count,
                 1, close_gaps, &segments);

    const Column inverse = column_of(problem->inverse);
    tsf_fill_column(call, inverse, 0, segments.bounds[0], index_fill(-1, inverse.width));
    tsf_fill_column(call, inverse, segments.bounds[segments.count], length,
                    index_fill(-1, inverse.width));
    tsf_fill_column(call, column_of(problem->values), total, segments.capacity, problem->fill);
    tsf_fill_column(call, column_of(problem->counts), total, segments.capacity, ZERO_FILL);
    column_set(column_of(problem->new_offsets), 0, 0);
    column_set(column_of(problem->total), 0, total);
    return TSF_OK;
}
