#include "cpu/scatter/apply.h"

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
    const int64_t bytes = scatter->problem->span * scatter->fold.element.width;
    return (int)max_i64(scatter->workers, tsf_workers(call, bytes, STREAM_GRAIN));
}

/* Some columns of the updates. */
typedef struct Columns {
    Scatter *scatter;
    int64_t begin;
    int64_t end;
} Columns;

TSF_INLINE void fill_points(int width, char *cells, int64_t step, Batch batch, Fill fill) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < batch.count; i++)
        store_bits(cells + batch.ids[i] * step, width, fill.word[0]);
}

/* Gives the cells that a batch touches the identity. The batch's ids must be valid. */
static int64_t reset_batch(void *job, Batch batch) {
    const Columns *columns = job;
    const Scatter *scatter = columns->scatter;
    const Layout *slice = &scatter->problem->at.slice;
    const Combiner combiner = scatter->fold.combiner;
    const int width = combiner.element.width;
    const Fill identity = {{identity_bits(combiner.operation, combiner.element)}};
    const bool by_rows = layout_is_contiguous(slice) && slice->count * width > VECTOR_BYTES;
    for (int64_t i = 0; by_rows && i < batch.count; i++)
        tsf_fill(slice_of(scatter, batch.ids[i]) + columns->begin * width, width,
                 columns->end - columns->begin, identity);
    for (int64_t c = columns->begin; !by_rows && c < columns->end; c++)
        WITH_WIDTH(width, fill_points, slice_of(scatter, 0) + layout_offset(slice, c) * width,
                   scatter->unit * width, batch, identity);
    return batch.count;
}

/* A few long strided slices go one at a time, each element as a term whose id is its offset. */
static int64_t apply_by_slices(const Columns *columns, Batch batch) {
    const Scatter *scatter = columns->scatter;
    const ScatterProblem *problem = scatter->problem;
    const int width = scatter->fold.element.width;
    int64_t offsets[ITEM_BATCH];
    Fill values[ITEM_BATCH];
    for (int64_t c = columns->begin; c < columns->end; c += ITEM_BATCH) {
        const int count = (int)min_i64(columns->end - c, ITEM_BATCH);
        tsf_list_offsets(&problem->at.slice, c, count, offsets);
        for (int64_t i = 0; i < batch.count; i++) {
            const int64_t tuple = batch.numbers ? batch.numbers[i] : batch.first + i;
            const char *row =
                read_view(&problem->updates, tuple * scatter->fold.columns + c, count, values);
            (void)scatter->fold.kernels->fold(
                scatter->fold.combiner, &(Terms){{row, NULL, width}, TRUSTED, count, .length = 1},
                &(Cells){slice_of(scatter, batch.ids[i]), 1, offsets, .last_id = TRUSTED});
        }
    }
    return batch.count;
}

/* The target serves as the tally. Many strided slices go a column at a time. */
static int64_t apply_batch(void *job, Batch batch) {
    const Columns *columns = job;
    Scatter *scatter = columns->scatter;
    const Layout *slice = &scatter->problem->at.slice;
    const int most = layout_is_contiguous(slice) ? TALLY_COLUMNS : 1;
    /* A target that is not tiled has no ids in place, so this batch's ids are valid. */
    if (most == 1 && !batch.rows && batch.count < slice->count)
        return apply_by_slices(columns, batch);
    for (int64_t c = columns->begin; c < columns->end; c += most) {
        const Tally tally = {.segments = scatter->ids.limit,
                             .column = c,
                             .columns = (int)min_i64(columns->end - c, most),
                             .terms = slice_of(scatter, 0) +
                                      layout_offset(slice, c) * scatter->fold.element.width};
        batch.count =
            tsf_tally_add_by_id(&scatter->fold, &tally, batch, (Cells){.step = scatter->unit});
    }
    return batch.count;
}

void tsf_scatter_share(Scatter *scatter, Share share, int64_t begin, int64_t end) {
    const ScatterProblem *problem = scatter->problem;
    Columns columns = {scatter, begin, end};
    if (problem->reduce != TSF_REDUCE_NONE && !problem->include_base) {
        const IdSource *ids = share.source;
        IdSource checked = {ids->read, ids->owner, ids->count, .limit = ids->limit};
        Share touched = share;
        touched.source = &checked;
        tsf_visit_share(scatter->fold.kernels, touched, reset_batch, &columns);
    }
    tsf_visit_share(scatter->fold.kernels, share, apply_batch, &columns);
}
