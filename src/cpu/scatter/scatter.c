/* Scatter: gives each tuple an id, and chooses a strategy. Two of those share out the ids. */
#include "cpu/scatter/apply.h"

enum {
    /* Workers that split columns need no partition, but each goes through every index. */
    COLUMN_SHARE_BYTES = 2048,
    /* If the target fits the last-level cache with room to spare, and an update fits a cache line,
     * one worker is as fast as this many, which must first share out the updates. */
    FEW_WORKERS = 3,
    /* The part of the target that a bucket covers, so that it is still in the cache for its updates
     * after being initialised. */
    BUCKET_BYTES = 1 << 18,
    BUCKETS_PER_WORKER = 16,
    /* If the target has this many elements for each tuple, checking the indices first costs little
     * beside writing the target. */
    SPARSE = 64
};

/* Tests can force sums of any floats this way too, to compare it with the others. */
static bool is_folded(const Call *call, const ScatterProblem *problem) {
    const Element element = problem->updates.element;
    return problem->reduce == TSF_REDUCE_MEAN || widens(operation_for(problem->reduce), element) ||
           (call->tuning->scatter == SCATTER_FOLDED && problem->reduce == TSF_REDUCE_ADD &&
            is_float(element));
}

static bool tiles_target(const ScatterProblem *problem) {
    const Addressing *at = &problem->at;
    bool tiles = problem->span == problem->base.layout.count && layout_is_contiguous(&at->slice) &&
                 problem->lowest % at->slice.count == 0;
    for (int d = 0; d < at->depth; d++)
        tiles &= at->step[d] % at->slice.count == 0;
    for (int axis = 0; axis < at->origin.rank && at->origin.count > 1; axis++)
        tiles &= at->origin.stride[axis] % at->slice.count == 0;
    return tiles;
}

static bool read_ids(const IdSource *source, int64_t begin, int count, int64_t *ids) {
    const Scatter *scatter = source->owner;
    const int64_t lowest = scatter->problem->lowest / scatter->unit;
    const bool any_skipped = tsf_tuple_offsets(&scatter->by_unit, begin, count, ids);
    for (int i = 0; (any_skipped || lowest != 0) && i < count; i++)
        ids[i] = ids[i] == SKIPPED ? source->limit : ids[i] - lowest;
    return any_skipped;
}

/* For a scatter that has updates, and a target. */
static void prepare(const Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    const int width = problem->updates.element.width;
    Addressing *at = &scatter->by_unit;
    *at = problem->at;
    scatter->is_tiled = tiles_target(problem);
    scatter->unit = scatter->is_tiled ? at->slice.count : 1;
    for (int d = 0; d < at->depth; d++)
        at->step[d] /= scatter->unit;
    for (int axis = 0; axis < at->origin.rank; axis++)
        at->origin.stride[axis] /= scatter->unit;
    const int64_t limit = problem->span / scatter->unit;
    const bool are_ids = scatter->is_tiled && at->depth == 1 && at->step[0] == 1 &&
                         at->limit[0] == limit && at->origin.rank == 1 && at->origin.stride[0] == 0;
    scatter->ids = (IdSource){read_ids,
                              scatter,
                              at->tuples,
                              limit,
                              are_ids ? list_in_place(&at->indices) : NULL,
                              .rows = &problem->updates};
    scatter->updates.has_indices = false;
    tsf_cut_into_rows(&problem->updates, at->slice.count, &scatter->updates.matrix);
    scatter->fold = (Fold){.rows = &scatter->updates,
                           .element = problem->updates.element,
                           .terms = at->tuples,
                           .segments = limit,
                           .reduce = problem->reduce,
                           .skips = at->skip};
    tsf_fold_prepare(call, &scatter->fold);
    scatter->slice_bytes = at->slice.count * width;
    scatter->workers = slice_workers(call, at->tuples * scatter->slice_bytes, at->tuples);
}

static int64_t target_bytes(const Scatter *scatter) {
    return scatter->problem->span * scatter->fold.element.width;
}

static int range_count(const Call *call, const Scatter *scatter) {
    return tsf_range_count(call, scatter->workers, scatter->slice_bytes, target_bytes(scatter));
}

/* Buckets are at least a cache line apart. */
static int64_t bucket_count(const Scatter *scatter) {
    return min_i64(max_i64(target_bytes(scatter) / BUCKET_BYTES,
                           (int64_t)scatter->workers * BUCKETS_PER_WORKER),
                   target_bytes(scatter) / CACHE_LINE_BYTES);
}

static ScatterStrategy choose_strategy(const Call *call, const Scatter *scatter) {
    const ScatterStrategy forced = call->tuning->scatter;
    const int64_t bytes = target_bytes(scatter);
    if (is_folded(call, scatter->problem))
        return SCATTER_FOLDED;
    if (scatter->ids.limit >> MAX_ID_BITS)
        return SCATTER_IN_ORDER;
    if (forced != SCATTER_AUTOMATIC && forced != SCATTER_FOLDED)
        return forced;
    const bool is_narrow = scatter->slice_bytes <= MAX_PAYLOAD_BYTES;
    if (splits_by_origin(scatter) ||
        scatter->slice_bytes >= (int64_t)scatter->workers * COLUMN_SHARE_BYTES)
        return SCATTER_IN_ORDER;
    if (scatter->slice_bytes <= CACHE_LINE_BYTES && bytes <= DISTANT_BYTES / 2 &&
        scatter->workers <= FEW_WORKERS)
        return SCATTER_IN_ORDER;
    if (range_count(call, scatter) == 1)
        return SCATTER_IN_ORDER;
    const Crowding crowding = tsf_crowding(&scatter->ids, bucket_count(scatter));
    if (crowding.has_hub)
        return SCATTER_IN_ORDER;
    /* One worker would be left with a bucket that is well over its share. */
    const int fair = CROWDING_SAMPLES / scatter->workers;
    const bool is_uneven =
        crowding.in_bucket >
        min_i64(fair + CROWDING_SAMPLES / (is_narrow ? 3 : 8), CROWDING_SAMPLES * 3 / 4);
    return is_uneven ? SCATTER_RANGED : SCATTER_PARTITIONED;
}

/* Whether each share initialises its own stretch of the result, just before its updates. */
static bool shares_start(const Scatter *scatter) {
    return scatter->problem->result && scatter->is_tiled;
}

static void scatter_share(void *job, Share share) {
    Scatter *scatter = job;
    if (shares_start(scatter))
        tsf_scatter_start_range(scatter, share.low * scatter->unit, share.high * scatter->unit);
    tsf_scatter_share(scatter, share, 0, scatter->fold.columns);
}

static tsf_status scatter_partitioned(Call *call, Scatter *scatter) {
    IdBuckets buckets;
    TSF_TRY(tsf_partition_ids(call, &scatter->ids, bucket_count(scatter), &buckets));
    if (scatter->ids.met_outside)
        TSF_TRY(tsf_check_indices(call, &scatter->problem->at));
    TSF_TRY(tsf_scatter_open(call, scatter));
    if (!shares_start(scatter))
        tsf_scatter_start(call, scatter);
    tsf_share_buckets(call, tsf_scatter_starting_workers(call, scatter), &buckets, scatter_share,
                      scatter);
    return TSF_OK;
}

static void scatter_ranged(Call *call, Scatter *scatter) {
    if (!shares_start(scatter))
        tsf_scatter_start(call, scatter);
    tsf_share_ranges(call, &scatter->ids, range_count(call, scatter),
                     shares_start(scatter) ? scatter->ids.limit / 2 : 0, scatter_share, scatter);
}

/* No strategy writes to a base in place before every index has been checked. */
tsf_status tsf_cpu_scatter(Call *call, const ScatterProblem *problem) {
    const Addressing *at = &problem->at;
    TSF_TRY(tsf_scratch_declare(call, is_folded(call, problem)
                                          ? tsf_scatter_folded_scratch(call, at)
                                          : tsf_partition_ids_scratch(call, at->tuples) +
                                                tsf_scratch_size(at->tuples, MAX_PAYLOAD_BYTES)));
    const bool is_idle = problem->updates.layout.count == 0 || problem->span == 0;
    Scatter scatter;
    scatter.problem = problem;
    if (!is_idle)
        prepare(call, &scatter);
    const ScatterStrategy strategy = is_idle ? SCATTER_IN_ORDER : choose_strategy(call, &scatter);
    call->tuning->last_scatter = strategy;
    if (strategy == SCATTER_FOLDED)
        return tsf_scatter_folded(call, &scatter);
    if (strategy == SCATTER_PARTITIONED)
        return scatter_partitioned(call, &scatter);
    const bool checks_first = is_idle || !problem->result || problem->span / SPARSE > at->tuples;
    if (checks_first)
        TSF_TRY(tsf_check_indices(call, at));
    TSF_TRY(tsf_scatter_open(call, &scatter));
    if (is_idle)
        tsf_scatter_start(call, &scatter);
    else if (strategy == SCATTER_RANGED)
        scatter_ranged(call, &scatter);
    else
        tsf_scatter_in_order(call, &scatter);
    return !is_idle && problem->result && scatter.ids.met_outside ? tsf_check_indices(call, at)
                                                                  : TSF_OK;
}
