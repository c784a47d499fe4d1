/* segment_softmax and its gradient. Workers take stretches of whole segments, and finish each
 * segment while it is in the nearest cache. Then they share each hub. */
#include "cpu/segment/lists.h"
#include "cpu/segment/ranges.h"
#include "cpu/softmax/tiles.h"

/* Short segments share a tile of up to this size, whose copies then stay in the nearest cache. */
enum { SHARED_TILE_BYTES = 1 << 13 };

/* Rows of a smaller array come soon enough without a prefetch. */
enum { FAR_BYTES = 4 << 20 };

typedef struct Stretches {
    Softmax *softmax;
    int64_t hub_length; /* a longer segment is a hub */
} Stretches;

/* The first of segments [low, high] that starts at or past a place, or else `high`. */
static int64_t segment_from(const int64_t *offsets, int64_t low, int64_t high, int64_t place) {
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (offsets[middle] >= place)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void normalise_short(SoftmaxTile *tile, const int64_t *bounds, int64_t count) {
    const Softmax *softmax = tile->softmax;
    if (bounds[count] == bounds[0])
        return;
    const int64_t slabs = TILE_BYTES / SLAB_BYTES / (bounds[count] - bounds[0]);
    const int64_t most = max_i64(slabs, 1) * SLAB_BYTES / softmax->term.width;
    for (int64_t end = softmax->columns; end > 0; end = tile->range.column) {
        const int64_t column = (end - 1) / most * most;
        tsf_tile_open(tile, (TileRange){bounds[0], bounds[count], column, end - column});
        softmax->kernels->softmax->segments(&tile->rows, bounds, count);
        tsf_tile_store(tile);
    }
}

/* Takes the segments that start in the task's range of places, which counts from the first. */
static void normalise_stretch(void *job, Task task) {
    const Stretches *stretches = job;
    Softmax *softmax = stretches->softmax;
    const int64_t *offsets = softmax->offsets;
    const int64_t segments = softmax->problem->segments;
    const int64_t end = segment_from(offsets, 0, segments, offsets[0] + task.end);
    const int64_t shared_length = SHARED_TILE_BYTES / (softmax->columns * softmax->term.width);
    SoftmaxTile tile;
    start_tile(&tile, softmax, task.worker, offsets[end]);
    for (int64_t first = segment_from(offsets, 0, end, offsets[0] + task.begin), next = first + 1;
         first < end; first = next++) {
        const int64_t length = offsets[next] - offsets[first];
        if (length > SUM_BLOCK) {
            if (length <= stretches->hub_length)
                tsf_softmax_long(&tile, offsets[first], offsets[next]);
            continue;
        }
        while (next < end && offsets[next + 1] - offsets[first] <= shared_length &&
               offsets[next + 1] - offsets[next] <= SUM_BLOCK)
            next++;
        normalise_short(&tile, offsets + first, next - first);
    }
}

static int64_t block_row_bytes(const Softmax *softmax) {
    return min_i64(softmax->columns * softmax->term.width, SLAB_BYTES);
}

static int64_t hub_rows(const Softmax *softmax) {
    return softmax->terms / SUM_BLOCK + 1 + SOFTMAX_SLACK / sizeof(float);
}

static tsf_status normalise(Call *call, Softmax *softmax) {
    const int64_t *offsets = softmax->offsets;
    const int64_t segments = softmax->problem->segments;
    const int64_t places = offsets[segments] - offsets[0];
    const int64_t row_cost = softmax->columns * softmax->term.width + (softmax->order ? 32 : 8);
    const int64_t grain = max_i64(STREAM_GRAIN / 2 / row_cost, 1);
    const int workers = tsf_workers(call, places, grain);
    Stretches stretches = {softmax, INT64_MAX};
    char *block_rows = NULL;
    TRY_TAKE(call, softmax->buffers, workers * BUFFER_COUNT, softmax->buffer_bytes);
    if (workers > 1) {
        /* A hub wakes the workers for each pass, so it must have work for several. */
        const int64_t least =
            call->tuning->eager_threads ? SUM_BLOCK : max_i64(2 * grain, SUM_BLOCK);
        stretches.hub_length = max_i64(places / (2 * workers), least);
    }
    tsf_parallel(call, workers, places, 1, normalise_stretch, &stretches);
    /* Every hub covers a multiple of hub_length. */
    for (int64_t done = 0, last = -1; workers > 1 && done < places; done += stretches.hub_length) {
        const int64_t hub = segment_from(offsets, 0, segments, offsets[0] + done + 1) - 1;
        if (hub > last && offsets[hub + 1] - offsets[hub] > stretches.hub_length) {
            if (!block_rows)
                TRY_TAKE(call, block_rows, hub_rows(softmax), block_row_bytes(softmax));
            tsf_softmax_hub(call, workers, softmax, offsets[hub], offsets[hub + 1], block_rows);
        }
        last = hub;
    }
    return TSF_OK;
}

static bool is_packed(const Slices *operand) {
    View all;
    tsf_view_elements(&all, operand);
    return layout_is_contiguous(&all.layout);
}

/* Gives the terms that may be in no segment their result. */
static void fill_dropped(Call *call, const Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    const Column result = column_of(problem->result);
    const Fill fill = {{dropped_result(problem->kind, problem->x.element)}};
    int64_t begin = softmax->offsets[0];
    int64_t end = softmax->offsets[problem->segments];
    /* Nothing says that the caller's order lists each term. */
    if (problem->has_order || (softmax->order && end < softmax->terms))
        begin = end = 0;
    tsf_fill_column(call, result, 0, begin * softmax->columns, fill);
    tsf_fill_column(call, result, end * softmax->columns, softmax->terms * softmax->columns, fill);
}

static tsf_status normalise_grouped(Call *call, Softmax *softmax, const int64_t *offsets,
                                    const View *order) {
    const SoftmaxProblem *problem = softmax->problem;
    if (softmax->columns == 0)
        return TSF_OK;
    softmax->offsets = offsets;
    softmax->order = order;
    const int width = problem->x.element.width;
    const bool are_packed = is_packed(&problem->x) && is_packed(&problem->gradient);
    softmax->is_plain =
        are_packed && width > 2 && (!order || softmax->columns * width % SOFTMAX_SLACK == 0);
    softmax->is_far = are_packed && order && softmax->terms * softmax->columns > FAR_BYTES / width;
    fill_dropped(call, softmax);
    return normalise(call, softmax);
}

static tsf_status normalise_by_offsets(Call *call, Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    int64_t *offsets = NULL;
    TRY_TAKE(call, offsets, problem->segments + 1, sizeof *offsets);
    TSF_TRY(tsf_read_offsets(call, &problem->grouping, softmax->terms, problem->skip,
                             problem->must_end, offsets));
    const int64_t end = offsets[problem->segments];
    TSF_TRY(normalise_grouped(call, softmax, offsets, problem->has_order ? &problem->order : NULL));
    if (!problem->has_order || problem->skip || (!softmax->has_dropped && softmax->columns > 0))
        return TSF_OK;
    return tsf_check_list(call, &problem->order, offsets[0], end, softmax->terms, 1);
}

/* If the ids are in range and never fall, turns them into offsets. Otherwise it stops at the first
 * block that shows so. */
static bool bound_sorted_ids(const Softmax *softmax, int64_t *offsets) {
    const SoftmaxProblem *problem = softmax->problem;
    int64_t ids[1 + BLOCK];
    ids[0] = offsets[0] = 0;
    int64_t cleared = 0;
    for (int64_t begin = 0; begin < softmax->terms; begin += BLOCK) {
        const int count = block_length(begin, softmax->terms);
        if (tsf_read_list(softmax->kernels, &problem->grouping, begin, NULL, count,
                          problem->segments, ids + 1) ||
            !softmax->kernels->rises(ids, count, 0, 0))
            return false;
        ids[0] = ids[count];
        memset(offsets + 1 + cleared, 0, (size_t)(ids[0] + 1 - cleared) * sizeof *offsets);
        cleared = ids[0] + 1;
#pragma GCC unroll 4
        for (int i = 1; i <= count; i++)
            offsets[ids[i] + 1] = begin + i;
    }
    for (int64_t i = 1, end = 0; i <= problem->segments; i++)
        offsets[i] = end = i <= cleared ? max_i64(offsets[i], end) : end;
    return true;
}

static tsf_status normalise_by_ids(Call *call, Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    const ScratchMark mark = tsf_scratch_mark(call);
    int64_t *offsets = NULL;
    TRY_TAKE(call, offsets, problem->segments + 1, sizeof *offsets);
    if (bound_sorted_ids(softmax, offsets))
        return normalise_grouped(call, softmax, offsets, NULL);
    if (tsf_softmax_is_direct(call, softmax)) {
        tsf_scratch_restore(call, mark);
        return tsf_softmax_directly(call, softmax);
    }
    Column grouped;
    TSF_TRY(take_column(call, softmax->terms, sizeof *offsets, &grouped));
    TSF_TRY(tsf_group_ids(call, &problem->grouping, problem->segments, problem->skip, grouped,
                          (Column){(char *)offsets, sizeof *offsets}));
    view_array(&softmax->own_order, grouped.data, (Element){KIND_SIGNED, sizeof *offsets},
               softmax->terms);
    return normalise_grouped(call, softmax, offsets, &softmax->own_order);
}

tsf_status tsf_cpu_softmax(Call *call, const SoftmaxProblem *problem) {
    const int64_t terms = problem->x.along.count;
    Softmax softmax = {problem, kernels_of(call), weighted_element(problem->x.element), terms,
                       .columns = problem->x.inner.count};
    softmax.buffer_bytes = tsf_tile_buffer_bytes(terms, softmax.columns * softmax.term.width);
    int64_t bytes = tsf_scratch_size(problem->segments + 1, sizeof(int64_t)) +
                    tsf_scratch_size(call->threads * BUFFER_COUNT, softmax.buffer_bytes) +
                    tsf_scratch_size(hub_rows(&softmax), block_row_bytes(&softmax));
    if (problem->has_ids)
        bytes += tsf_scratch_size(terms, sizeof(int64_t)) + tsf_partition_ids_scratch(call, terms);
    if (problem->has_ids && call->is_query)
        tsf_softmax_query_direct(call, &softmax);
    TSF_TRY(tsf_scratch_declare(call, bytes));
    TSF_TRY(tsf_results_obtain(call, 0));
    return (problem->has_ids ? normalise_by_ids : normalise_by_offsets)(call, &softmax);
}
