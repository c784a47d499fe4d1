/* Goes through the tuples in order. Workers share the work where the shapes alone keep them apart:
 * by the outermost dimension if no index addresses it, or else by the columns of wide slices. Or
 * each takes the tuples that land in its own range of the target. */
#include "cpu/prefetch.h"
#include "cpu/scatter/apply.h"

TSF_INLINE void pick(int bytes, const char *restrict slices, const uint16_t *places, int count,
                     char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * bytes, slices + (int64_t)places[i] * bytes, (size_t)bytes);
}

/* Some columns of some tuples: those whose offsets are in [low, high). */
typedef struct Share {
    int64_t begin;
    int64_t end;
    int64_t column_begin;
    int64_t column_end;
    int64_t low;
    int64_t high;
} Share;

static Share whole_share(const ScatterProblem *problem) {
    return (Share){0,
                   problem->at.tuples,
                   0,
                   problem->at.slice.count,
                   problem->lowest,
                   problem->lowest + problem->span};
}

static void visit_tuples(Scatter *scatter, Share share, BatchFn visit) {
    const ScatterProblem *problem = scatter->problem;
    const int64_t length = problem->at.slice.count;
    int64_t offsets[TUPLE_BLOCK];
    uint16_t places[TUPLE_BLOCK + POSITION_SLACK];
    char read[TUPLE_BLOCK * NARROW_BYTES];
    union {
        char values[TUPLE_BLOCK * NARROW_BYTES];
        int64_t tuples[TUPLE_BLOCK];
    } kept;
    for (int64_t begin = share.begin; begin < share.end; begin += TUPLE_BLOCK) {
        const int count = tuple_block_length(begin, share.end);
        const bool any_skipped =
            tsf_scatter_offsets(scatter->kernels, &problem->at, begin, count, offsets);
        if (any_skipped && !problem->at.skip)
            scatter->met_bad_index = true;
        if (scatter->met_bad_index)
            return;
        Batch batch = {offsets, NULL, kept.tuples, count, share.column_begin, share.column_end};
        const bool is_wide = scatter->slice_bytes > NARROW_BYTES;
        const bool filters = any_skipped || share.high - share.low < problem->span;
        if (filters)
            batch.count =
                tsf_keep_range(scatter->kernels, offsets, count, share.low, share.high, 0, places);
        if (is_wide) {
            for (int i = 0; i < batch.count; i++)
                kept.tuples[i] = begin + (filters ? places[i] : i);
        } else if (filters) {
            batch.values = kept.values;
            WITH_SLICE_BYTES((int)scatter->slice_bytes, pick,
                             read_view(&problem->updates, begin * length, count * length, read),
                             places, batch.count, kept.values);
        } else {
            batch.values = read_view(&problem->updates, begin * length, count * length, read);
        }
        visit(scatter, &batch);
    }
}

/* Stores that miss the cache need the prefetching that a list of offsets allows. */
static bool can_fuse(const Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    const int width = scatter->combiner.element.width;
    return problem->reduce == TSF_REDUCE_NONE && layout_is_contiguous(&problem->updates.layout) &&
           tsf_can_fuse(&problem->at, width) && reaches_only_near(&problem->at, width);
}

/* The kernel reads single indices and contiguous updates where they lie. Returns how many tuples
 * come before the first whose index needs wrapping or is bad, or before ones that come in runs. */
static int64_t apply_in_place(const Scatter *scatter, Share share) {
    const ScatterProblem *problem = scatter->problem;
    const int64_t *indices = tsf_indices_in_place(&problem->at);
    const int width = scatter->combiner.element.width;
    const int64_t length = share.column_end - share.column_begin;
    if (!indices || !layout_is_contiguous(&problem->updates.layout) ||
        !layout_is_contiguous(&problem->at.slice) || (length == 1 && problem->at.step[0] != 1))
        return 0;
    const char *updates = problem->updates.data + share.column_begin * width;
    int64_t done = share.begin;
    while (done < share.end) {
        const Terms terms = {{updates + done * scatter->slice_bytes, NULL, scatter->slice_bytes},
                             TRUSTED,
                             min_i64(share.end - done, UNPICKED_TERMS),
                             length,
                             .reach = share.end - done,
                             .is_distant = has_distant_updates(scatter)};
        if (gains_from_runs(scatter, length) && tsf_has_runs(indices + done, terms.count))
            break;
        const Cells cells = {scatter->target + share.column_begin * width,
                             problem->at.step[0],
                             indices + done,
                             (uint64_t)problem->at.limit[0] - 1,
                             are_near(problem->span * width) ? 0 : share.end - done,
                             .is_settled = is_settled(scatter)};
        const int64_t count = scatter->kernels->fold(scatter->combiner, &terms, &cells).terms;
        done += count;
        if (count < terms.count)
            break;
    }
    return done - share.begin;
}

static void scatter_share(Scatter *scatter, Share share) {
    const ScatterProblem *problem = scatter->problem;
    if (share.high - share.low == problem->span && can_fuse(scatter)) {
        const FusedMove move = {&problem->at, scatter->target, problem->updates.data,
                                scatter->combiner.element.width, true};
        if (!scatter->met_bad_index && !tsf_move_fused(&move, share.begin, share.end))
            scatter->met_bad_index = true;
        return;
    }
    if (scatter->resets)
        visit_tuples(scatter, share, tsf_scatter_reset);
    if (share.high - share.low == problem->span)
        share.begin += apply_in_place(scatter, share);
    visit_tuples(scatter, share, tsf_scatter_apply);
}

static void scatter_columns(void *job, Task task) {
    Scatter *scatter = job;
    Share share = whole_share(scatter->problem);
    share.column_begin = task.begin;
    share.column_end = task.end;
    scatter_share(scatter, share);
}

/* Whether the outermost dimension cuts a new result into stretches, each with its own tuples. */
static bool origins_tile_result(const ScatterProblem *problem) {
    const Layout *origin = &problem->at.origin;
    return problem->result && origin->shape[0] * origin->stride[0] == problem->span;
}

/* A task over positions in the outermost dimension. It initialises each stretch of the result just
 * before that stretch's updates, so that the stretch is in the cache for them. */
static void scatter_origins(void *job, Task task) {
    enum { STRETCH_BYTES = 1 << 14 };
    Scatter *scatter = job;
    const Addressing *at = &scatter->problem->at;
    const int64_t tuples = at->tuples / at->origin.shape[0];
    const int64_t stride = at->origin.stride[0];
    const bool starts = origins_tile_result(scatter->problem);
    const int64_t step = starts ? divide_up(STRETCH_BYTES, stride * scatter->combiner.element.width)
                                : task.end - task.begin;
    for (; task.begin < task.end; task.begin += step) {
        const int64_t stop = min_i64(task.begin + step, task.end);
        if (starts)
            tsf_scatter_start_range(scatter, task.begin * stride, stop * stride);
        Share share = whole_share(scatter->problem);
        share.begin = task.begin * tuples;
        share.end = stop * tuples;
        scatter_share(scatter, share);
    }
}

static void scatter_by_origin(Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    int workers = scatter->workers;
    if (origins_tile_result(problem))
        workers = tsf_scatter_starting_workers(call, scatter);
    else
        tsf_scatter_start(call, scatter);
    tsf_parallel(call, workers, problem->at.origin.shape[0], 1, scatter_origins, scatter);
}

/* Each worker gets one share of the columns, since every share takes a pass over all the indices. A
 * share is at least a few cache lines, to limit false sharing. */
static void scatter_by_column(Call *call, Scatter *scatter) {
    const int64_t columns = scatter->problem->at.slice.count;
    const int64_t least = 4 * CACHE_LINE_BYTES / scatter->combiner.element.width;
    const int64_t share = divide_up(divide_up(columns, scatter->workers), least) * least;
    tsf_scatter_start(call, scatter);
    tsf_parallel(call, scatter->workers, columns, share, scatter_columns, scatter);
}

typedef struct Ranging {
    Scatter *scatter;
    bool starts; /* each worker initialises its own range */
    IdRanges ranges;
} Ranging;

static bool read_distances(const IdSource *source, int64_t begin, int count, int64_t *distances) {
    const Scatter *scatter = source->owner;
    const ScatterProblem *problem = scatter->problem;
    return tsf_tuple_distances(scatter->kernels, &problem->at, begin, count, problem->lowest,
                               problem->span, distances);
}

static void scatter_range(void *job, Step step) {
    const Ranging *ranging = job;
    Scatter *scatter = ranging->scatter;
    Share share = whole_share(scatter->problem);
    share.high = share.low + ranging->ranges.starts[step.index + 1];
    share.low += ranging->ranges.starts[step.index];
    if (share.low == share.high)
        return;
    if (ranging->starts)
        tsf_scatter_start_range(scatter, share.low, share.high);
    scatter_share(scatter, share);
}

static void scatter_by_range(Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    const int count = range_count_of(call, scatter);
    const int64_t slices = problem->span / problem->at.slice.count;
    Ranging ranging;
    ranging.scatter = scatter;
    ranging.starts =
        problem->result && slices <= problem->at.tuples / 4 && tsf_scatter_tiles_target(problem);
    tsf_cut_ranges(scatter->kernels,
                   &(IdSource){read_distances, scatter, problem->at.tuples, problem->span, NULL},
                   slices / 2 * ranging.starts, count, &ranging.ranges);
    /* Ranges start at whole slices, so that no worker initialises part of a slice that another
     * updates. */
    for (int i = 1; ranging.starts && i < count; i++)
        ranging.ranges.starts[i] -= ranging.ranges.starts[i] % problem->at.slice.count;
    if (!ranging.starts)
        tsf_scatter_start(call, scatter);
    tsf_for_each(call, count, count, 1, scatter_range, &ranging);
}

tsf_status tsf_scatter_in_order(Call *call, Scatter *scatter, bool by_range) {
    /* If the target has this many elements for each tuple, checking the indices first costs little
     * beside writing the target. */
    enum { SPARSE = 64 };
    const ScatterProblem *problem = scatter->problem;
    const bool is_idle = problem->updates.layout.count == 0 || problem->span == 0;
    if (is_idle || problem->target == TSF_TARGET_IN_PLACE ||
        problem->span / SPARSE > problem->at.tuples)
        TSF_TRY(tsf_check_indices(call, &problem->at));
    TSF_TRY(tsf_scatter_open(call, scatter));
    if (is_idle)
        tsf_scatter_start(call, scatter);
    else if (by_range)
        scatter_by_range(call, scatter);
    else if (splits_by_origin(scatter))
        scatter_by_origin(call, scatter);
    else
        scatter_by_column(call, scatter);
    return scatter->met_bad_index && problem->result ? tsf_check_indices(call, &problem->at)
                                                     : TSF_OK;
}
