/* Goes through the tuples in order. Workers share the work where the shapes alone keep them apart:
 * by the outermost dimension if no index addresses it, or else by the columns of wide slices. */
#include "cpu/scatter/apply.h"

/* Stores that miss the cache need the prefetching that a list of offsets allows. */
static bool can_fuse(const Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    const int width = scatter->fold.element.width;
    return problem->reduce == TSF_REDUCE_NONE && layout_is_contiguous(&problem->updates.layout) &&
           tsf_can_fuse(&problem->at, width) && reaches_only_near(&problem->at, width);
}

static void scatter_tuples(Scatter *scatter, int64_t begin, int64_t end, Task columns) {
    const ScatterProblem *problem = scatter->problem;
    const FusedMove move = {&problem->at, scatter->target, problem->updates.data,
                            scatter->fold.element.width, true};
    if (!can_fuse(scatter))
        tsf_scatter_share(scatter, (Share){&scatter->ids, begin, end, 0, scatter->ids.limit, NULL},
                          columns.begin, columns.end);
    else if (!tsf_move_fused(&move, begin, end))
        scatter->ids.met_outside = true;
}

static void scatter_columns(void *job, Task columns) {
    Scatter *scatter = job;
    scatter_tuples(scatter, 0, scatter->ids.count, columns);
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
    const int64_t step = starts ? divide_up(STRETCH_BYTES, stride * scatter->fold.element.width)
                                : task.end - task.begin;
    for (; task.begin < task.end; task.begin += step) {
        const int64_t stop = min_i64(task.begin + step, task.end);
        if (starts)
            tsf_scatter_start_range(scatter, task.begin * stride, stop * stride);
        scatter_tuples(scatter, task.begin * tuples, stop * tuples, (Task){.end = at->slice.count});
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
    const int64_t least = 4 * CACHE_LINE_BYTES / scatter->fold.element.width;
    const int64_t share = divide_up(divide_up(columns, scatter->workers), least) * least;
    tsf_scatter_start(call, scatter);
    tsf_parallel(call, scatter->workers, columns, share, scatter_columns, scatter);
}

void tsf_scatter_in_order(Call *call, Scatter *scatter) {
    if (splits_by_origin(scatter))
        scatter_by_origin(call, scatter);
    else
        scatter_by_column(call, scatter);
}
