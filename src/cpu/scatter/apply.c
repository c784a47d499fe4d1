#include "cpu/scatter/apply.h"

#include "cpu/gather/rows.h"
#include "cpu/prefetch.h"

tsf_status tsf_scatter_open(Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    TSF_TRY(tsf_results_obtain(call, 0));
    scatter->target = problem->result ? problem->result->view.data : problem->base.data;
    return TSF_OK;
}

void tsf_scatter_start_range(const Scatter *scatter, int64_t begin, int64_t end) {
    const View *base = &scatter->problem->base;
    const int width = base->element.width;
    if (scatter->problem->result->is_zeroed)
        return;
    if (scatter->problem->target == TSF_TARGET_ZEROS)
        tsf_fill(scatter->target + begin * width, width, end - begin, ZERO_FILL);
    else
        tsf_copy_strided(base->data, width, &base->layout, begin, end - begin,
                         scatter->target + begin * width);
}

static void start_range(void *job, Task task) {
    tsf_scatter_start_range(job, task.begin, task.end);
}

void tsf_scatter_start(Call *call, const Scatter *scatter) {
    const View *base = &scatter->problem->base;
    if (scatter->problem->result && !scatter->problem->result->is_zeroed)
        tsf_parallel(call,
                     tsf_workers(call, base->layout.count * base->element.width, STREAM_GRAIN),
                     base->layout.count, CACHE_LINE_BYTES, start_range, (void *)scatter);
}

int tsf_scatter_starting_workers(const Call *call, const Scatter *scatter) {
    const int64_t bytes = scatter->problem->span * scatter->combiner.element.width;
    return (int)max_i64(scatter->workers, tsf_workers(call, bytes, STREAM_GRAIN));
}

bool tsf_scatter_tiles_target(const ScatterProblem *problem) {
    const Addressing *at = &problem->at;
    bool tiles = problem->span == problem->base.layout.count && layout_is_contiguous(&at->slice) &&
                 problem->lowest % at->slice.count == 0;
    for (int d = 0; d < at->depth; d++)
        tiles &= at->step[d] % at->slice.count == 0;
    for (int axis = 0; axis < at->origin.rank && at->origin.count > 1; axis++)
        tiles &= at->origin.stride[axis] % at->slice.count == 0;
    return tiles;
}

TSF_INLINE void fill_points(int width, char *target, const int64_t *offsets, int count, Fill fill) {
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        store_bits(target + offsets[i] * width, width, fill.word[0]);
}

void tsf_scatter_reset(const Scatter *scatter, const Batch *batch) {
    const Layout *slice = &scatter->problem->at.slice;
    const int width = scatter->combiner.element.width;
    const Fill identity = {{identity_bits(scatter->combiner.operation, scatter->combiner.element)}};
    if (slice->count == 1) {
        WITH_WIDTH(width, fill_points, scatter->target, batch->offsets, batch->count, identity);
        return;
    }
    int64_t offsets[BLOCK];
    for (int64_t column = batch->column_begin; column < batch->column_end; column += BLOCK) {
        const int count = block_length(column, batch->column_end);
        tsf_list_offsets(slice, column, count, offsets);
        for (int i = 0; i < batch->count; i++) {
            char *cells = scatter->target + batch->offsets[i] * width;
            if (layout_is_contiguous(slice))
                tsf_fill(cells + column * width, width, count, identity);
            else
                WITH_WIDTH(width, fill_points, cells, offsets, count, identity);
        }
    }
}

static void combine(const Scatter *scatter, char *target, const int64_t *offsets, RowList rows,
                    int count, int64_t length) {
    const ScatterProblem *problem = scatter->problem;
    const Combiner combiner = scatter->combiner;
    const Terms terms = {rows,   TRUSTED,        count,
                         length, .reach = count, .is_distant = has_distant_updates(scatter)};
    Cells cells = {target,
                   1,
                   offsets,
                   TRUSTED,
                   are_near(problem->span * combiner.element.width) ? 0 : count,
                   .is_settled = is_settled(scatter)};
    int64_t run_offsets[TUPLE_BLOCK];
    int64_t lengths[TUPLE_BLOCK];
    if (gains_from_runs(scatter, length) && count <= TUPLE_BLOCK && tsf_has_runs(offsets, count)) {
        cells.runs = cells.resumed =
            tsf_list_runs(scatter->kernels, offsets, count, run_offsets, lengths);
        cells.ids = run_offsets;
        cells.lengths = lengths;
    }
    (void)scatter->kernels->fold(combiner, &terms, &cells);
}

static void combine_points(const Scatter *scatter, char *target, const int64_t *offsets,
                           const char *values, int count) {
    combine(scatter, target, offsets, (RowList){values, NULL, scatter->combiner.element.width},
            count, 1);
}

/* `rows` hold columns [column, column + length) of the slices at `offsets`. */
static void apply_columns(const Scatter *scatter, const int64_t *offsets, RowList rows, int count,
                          int64_t column, int64_t length) {
    const Layout *slice = &scatter->problem->at.slice;
    const int width = scatter->combiner.element.width;
    if (layout_is_contiguous(slice)) {
        combine(scatter, scatter->target + column * width, offsets, rows, count, length);
        return;
    }
    int64_t columns[TUPLE_BLOCK];
    for (int64_t done = 0; done < length; done += TUPLE_BLOCK) {
        const int some = tuple_block_length(done, length);
        tsf_list_offsets(slice, column + done, some, columns);
        for (int i = 0; i < count; i++)
            combine_points(scatter, scatter->target + offsets[i] * width, columns,
                           rows.data + (rows.picks ? rows.picks[i] : i) * rows.step + done * width,
                           some);
    }
}

/* Copies updates together, a tile at a time. */
static void apply_tiles(const Scatter *scatter, const Batch *batch, const Slices *updates,
                        RowList rows) {
    enum { TILE_BYTES = 1 << 14, TILE_ROW_BYTES = 256 };
    const int width = updates->element.width;
    _Alignas(CACHE_LINE_BYTES) char tile[TILE_BYTES];
    for (int64_t column = batch->column_begin; column < batch->column_end;
         column += TILE_ROW_BYTES / width) {
        const int64_t length = min_i64(batch->column_end - column, TILE_ROW_BYTES / width);
        const int most = (int)(TILE_BYTES / (length * width));
        for (int done = 0; done < batch->count; done += most) {
            const int count = (int)min_i64(batch->count - done, most);
            tsf_copy_rows((RowList){rows.data, rows.picks + done, rows.step}, count,
                          &updates->inner, width, column, length, tile);
            apply_columns(scatter, batch->offsets + done, (RowList){tile, NULL, length * width},
                          count, column, length);
        }
    }
}

static void apply_rows(const Scatter *scatter, const Batch *batch) {
    const View *view = &scatter->problem->updates;
    int64_t picks[TUPLE_BLOCK];
    RowList rows = {view->data, batch->tuples, scatter->slice_bytes};
    if (batch->values) {
        rows = (RowList){batch->values, NULL, scatter->slice_bytes};
    } else if (!layout_is_contiguous(&view->layout)) {
        Slices updates;
        tsf_cut_into_rows(view, scatter->problem->at.slice.count, &updates);
        rows = tsf_list_rows(&updates, batch->tuples, batch->count, picks);
        if (!layout_is_contiguous(&updates.inner)) {
            apply_tiles(scatter, batch, &updates, rows);
            return;
        }
    }
    rows.data += batch->column_begin * view->element.width;
    apply_columns(scatter, batch->offsets, rows, batch->count, batch->column_begin,
                  batch->column_end - batch->column_begin);
}

TSF_INLINE void apply_as_points(int length, const Scatter *scatter, const Batch *batch) {
    int64_t columns[SHORT_SLICE];
    int64_t offsets[TUPLE_BLOCK * SHORT_SLICE];
    for (int column = 0; column < length; column++)
        columns[column] = layout_offset(&scatter->problem->at.slice, column);
    for (int i = 0; i < batch->count; i++) {
        for (int column = 0; column < length; column++)
            offsets[i * length + column] = batch->offsets[i] + columns[column];
    }
    combine_points(scatter, scatter->target, offsets, batch->values, batch->count * length);
}

/* Whether a short slice is faster as one row than by columns. The kernel compares a row of floats
 * at once. */
static bool is_better_as_row(const Scatter *scatter) {
    const Layout *slice = &scatter->problem->at.slice;
    const Combiner combiner = scatter->combiner;
    return slice->count > 1 && layout_is_contiguous(slice) && compares(combiner.operation) &&
           is_wide_float(combiner.element);
}

void tsf_scatter_apply(const Scatter *scatter, const Batch *batch) {
    const Layout *slice = &scatter->problem->at.slice;
    if (!batch->values || slice->count > SHORT_SLICE || is_better_as_row(scatter))
        apply_rows(scatter, batch);
    else if (slice->count == 1 ||
             (layout_is_contiguous(slice) && takes_short_rows(scatter->combiner)))
        combine(scatter, scatter->target, batch->offsets,
                (RowList){batch->values, NULL, scatter->slice_bytes}, batch->count, slice->count);
    else if (slice->count == 2)
        apply_as_points(2, scatter, batch);
    else if (slice->count == 3)
        apply_as_points(3, scatter, batch);
    else
        apply_as_points(SHORT_SLICE, scatter, batch);
}
