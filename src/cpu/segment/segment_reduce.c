/* segment_reduce: checks its lists, chooses a way to fold, and writes the results. */
#include "core/moments.h"
#include "cpu/segment/fold.h"

static bool read_ids(const IdSource *source, int64_t begin, int count, int64_t *ids) {
    const Fold *fold = source->owner;
    const SegmentReduceProblem *problem = fold->owner;
    return tsf_read_list(fold->kernels, &problem->grouping, begin, NULL, count, source->limit, ids);
}

TSF_INLINE void fill_rows(int width, char *out, int64_t step, const uint16_t *rows, int count,
                          int64_t bytes, Fill fill) {
    for (int i = 0; i < count; i++) {
        if (bytes == width)
            memcpy(out + rows[i] * step, &fill, (size_t)width);
        else
            tsf_fill(out + rows[i] * step, width, bytes / width, fill);
    }
}

static void write_elements(const Fold *fold, Window window) {
    const SegmentReduceProblem *problem = fold->owner;
    const Tally *tally = window.tally;
    const int width = problem->result->view.element.width;
    const int64_t step = problem->rows.matrix.inner.count * width;
    const int64_t bytes = (int64_t)tally->columns * width;
    char *out = problem->result->view.data + tally->first * step + tally->column * width;
    if (bytes < step) {
        for (int64_t i = 0; i < tally->segments; i++)
            memcpy(out + i * step, window.elements + i * bytes, (size_t)bytes);
    } else if (out != window.elements) {
        memcpy(out, window.elements, (size_t)(tally->segments * bytes));
    }
    if (window.empty_count == 0 || (tally->are_empty_zero && fold->fills_zero))
        return;
    uint16_t empty[WINDOW_SEGMENTS + POSITION_SLACK];
    fold->kernels->positions(window.empty, (int)divide_up(tally->segments, 64), window.empty_count,
                             empty);
    WITH_ANY_WIDTH(problem->fill_width, fill_rows, out, step, empty, window.empty_count, bytes,
                   problem->fill);
}

TSF_INLINE void copy_winners(int width, int to_width, const char *restrict winners, int64_t count,
                             char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * to_width, to_width,
                   (uint64_t)column_get((Column){(char *)winners, width}, i));
}

static void write_window(const Fold *fold, Window window) {
    const SegmentReduceProblem *problem = fold->owner;
    const Tally *tally = window.tally;
    if (problem->result)
        write_elements(fold, window);
    const int64_t columns = problem->rows.matrix.inner.count;
    const int64_t together = tally->columns == columns ? tally->segments : 1;
    for (int64_t i = 0; problem->positions && i < tally->segments; i += together) {
        const Column from = column_from(tally->winners, i * tally->columns);
        const Column to = column_from(column_of(problem->positions),
                                      (tally->first + i) * columns + tally->column);
        TSF_ASSUME(from.data && to.data);
        if (to.width == 8)
            WITH_INDEX_WIDTH(from.width, copy_winners, 8, from.data, together * tally->columns,
                             to.data);
        else
            WITH_INDEX_WIDTH(from.width, copy_winners, 4, from.data, together * tally->columns,
                             to.data);
    }
}

/* Checks the ids, and the indices of terms [begin, end). */
static tsf_status check_lists(Call *call, const SegmentReduceProblem *problem, int64_t begin,
                              int64_t end) {
    const PickedRows *rows = &problem->rows;
    if (problem->has_ids && !problem->skip)
        TSF_TRY(tsf_check_list(call, &problem->grouping, begin, end, problem->segments, 0));
    if (rows->has_indices && !problem->skip)
        TSF_TRY(tsf_check_list(call, &rows->indices, begin, end, rows->matrix.along.count, 1));
    return TSF_OK;
}

static tsf_status check_all(Call *call, const Fold *fold) {
    return check_lists(call, fold->owner, 0, fold->terms);
}

static tsf_status reduce_by_offsets(Call *call, const SegmentReduceProblem *problem, Fold *fold) {
    const int64_t hub_bytes = tsf_hub_scratch(call, fold->terms, fold->columns);
    int64_t *offsets = NULL;
    GroupedTerms groups = {0};
    TSF_TRY(tsf_scratch_declare(call, tsf_scratch_size(problem->segments + 1, sizeof *offsets) +
                                          tsf_scratch_size(hub_bytes, 1)));
    TSF_TRY(tsf_results_obtain(call, 0));
    TRY_TAKE(call, offsets, problem->segments + 1, sizeof *offsets);
    TRY_TAKE(call, groups.hub_room, hub_bytes, 1);
    TSF_TRY(tsf_read_offsets(call, &problem->grouping, problem->terms, problem->skip,
                             problem->must_end, offsets));
    const int64_t end = offsets[problem->segments];
    groups.offsets = (Column){(char *)offsets, sizeof *offsets};
    tsf_fold_grouped(call, fold, groups);
    return fold->has_dropped || fold->segments == 0 || fold->columns == 0
               ? check_lists(call, problem, offsets[0], end)
               : TSF_OK;
}

/* The data, if a term is just its row, and rows may therefore move with their ids; or null. */
static const View *view_bare_rows(const Fold *fold, View *view) {
    const Slices *matrix = &fold->rows->matrix;
    if (fold->rows->has_indices || fold->heads > 0 || fold->has_winners)
        return NULL;
    *view = (View){(char *)matrix->data, matrix->element, matrix->along};
    tsf_layout_extend(&view->layout, &matrix->inner, 0, matrix->inner.rank);
    return view;
}

static tsf_status reduce_by_ids(Call *call, const SegmentReduceProblem *problem, Fold *fold) {
    const int64_t terms = problem->terms;
    const int width = narrow_width(terms);
    const int64_t hub_bytes = tsf_hub_scratch(call, terms, fold->columns);
    fold->scratch = tsf_scratch_size(problem->segments + 1, sizeof(int64_t)) +
                    tsf_scratch_size(terms, width) + tsf_partition_ids_scratch(call, terms) +
                    tsf_scratch_size(hub_bytes, 1);
    TSF_TRY(tsf_scratch_declare(call, fold->scratch));
    TSF_TRY(tsf_results_obtain(call, 0));
    const bool is_idle = fold->segments == 0 || fold->columns == 0;
    View rows;
    IdSource ids = {read_ids,
                    fold,
                    terms,
                    fold->segments,
                    list_in_place(&problem->grouping),
                    .rows = view_bare_rows(fold, &rows)};
    call->tuning->last_fold =
        !is_idle && tsf_prefers_direct(call, fold, &ids) ? FOLD_DIRECT : FOLD_GROUPED;
    if (call->tuning->last_fold == FOLD_DIRECT)
        return tsf_fold_directly(call, fold, &ids, check_all);
    if (is_idle)
        return check_all(call, fold);
    GroupedTerms groups = {.number_bits = 64};
    TSF_TRY(take_column(call, problem->segments + 1, width, &groups.offsets));
    TSF_TRY(take_column(call, terms, width, &groups.order));
    TRY_TAKE(call, groups.hub_room, hub_bytes, 1);
    TSF_TRY(tsf_group_ids(call, &problem->grouping, problem->segments, problem->skip, groups.order,
                          groups.offsets));
    tsf_fold_grouped(call, fold, groups);
    return fold->has_dropped ? check_all(call, fold) : TSF_OK;
}

static Planes planes_for(const SegmentReduceProblem *problem) {
    if (is_spread(problem->reduce))
        return PLANES_MOMENTS;
    if (term_element(problem).kind == KIND_TIME && operation_for(problem->reduce) == OPERATION_ADD)
        return PLANES_LIMBS;
    return problem->skips_nan ? PLANES_FLAGGED : PLANES_ONE;
}

tsf_status tsf_cpu_segment_reduce(Call *call, const SegmentReduceProblem *problem) {
    /* A count of every term is a sum of ones. */
    static const int64_t wide_one = 1;
    static const int32_t narrow_one = 1;
    const PickedRows *rows = &problem->rows;
    Element element = term_element(problem);
    PickedRows ones;
    if (problem->reduce == TSF_REDUCE_COUNT && !problem->skips_nan) {
        ones = problem->rows;
        element = ones.matrix.element = (Element){KIND_SIGNED, problem->fill_width};
        ones.matrix.data = element.width == 8 ? (char *)&wide_one : (char *)&narrow_one;
        rows = &ones;
    }
    Fold fold = {.rows = rows,
                 .element = element,
                 .planes = planes_for(problem),
                 .skips_nan = problem->skips_nan,
                 .correction = problem->correction,
                 .fill = problem->fill,
                 .weights = &problem->weights,
                 .heads = problem->heads,
                 .terms = problem->terms,
                 .segments = problem->result || problem->positions ? problem->segments : 0,
                 .reduce = problem->reduce,
                 .in_blocks = is_float_sum(operation_for(problem->reduce), element),
                 .skips = problem->skip,
                 .has_winners = problem->positions != NULL,
                 .fills_zero = is_zero_fill(problem->fill),
                 .result = problem->result,
                 .owner = problem,
                 .write = write_window};
    tsf_fold_prepare(call, &fold);
    return problem->has_ids ? reduce_by_ids(call, problem, &fold)
                            : reduce_by_offsets(call, problem, &fold);
}
