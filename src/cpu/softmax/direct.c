/* Narrow rows by ids are not grouped. Their tops and totals are two reductions by ids, and each
 * term then looks up its segment's. The result holds the addends in between. */
#include "cpu/gather/rows.h"
#include "cpu/prefetch.h"
#include "cpu/segment/lists.h"
#include "cpu/softmax/tiles.h"

enum {
    /* Wider rows cost more to read so often than to group. */
    WIDEST_ROW_BYTES = 32,
    /* With shorter segments, the tops and the totals could each take over 8 bytes for a term. */
    LEAST_MEAN_LENGTH = 4,
    STEP_BYTES = 1 << 12
};

typedef struct Direct {
    const Softmax *softmax;
    SoftmaxPass pass;
    View x;
    View gradient;
    /* [segments + 1, columns]. The last row is for the terms that are skipped. */
    char *tops;
    char *totals;
} Direct;

static int64_t row_bytes(const Softmax *softmax) {
    return softmax->columns * softmax->term.width;
}

bool tsf_softmax_is_direct(const Call *call, const Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    return call->tuning->fold != FOLD_GROUPED && problem->x.element.width > 2 &&
           softmax->columns > 0 && row_bytes(softmax) <= WIDEST_ROW_BYTES &&
           problem->segments < softmax->terms / LEAST_MEAN_LENGTH;
}

static void visit_terms(void *job, Step step) {
    const Direct *direct = job;
    const Softmax *softmax = direct->softmax;
    const SoftmaxProblem *problem = softmax->problem;
    const int width = softmax->term.width;
    const int64_t bytes = row_bytes(softmax);
    const int64_t first = step.begin * softmax->columns;
    const int64_t count = step.count * softmax->columns;
    _Alignas(CACHE_LINE_BYTES) char x[STEP_BYTES], gradient[STEP_BYTES], tops[STEP_BYTES],
        totals[STEP_BYTES];
    int64_t ids[STEP_BYTES / sizeof(float)];
    const bool needs_tops =
        !is_gradient(problem->kind) && (direct->pass == PASS_SUMS || problem->kind == SOFTMAX_LOG);
    const bool any_skipped = (needs_tops || direct->pass == PASS_RESULTS) &&
                             tsf_read_list(softmax->kernels, &problem->grouping, step.begin, NULL,
                                           step.count, problem->segments, ids);
    if (layout_is_contiguous(&problem->grouping.layout))
        prefetch_lines(element_at(&problem->grouping, step.begin + step.count),
                       step.count * problem->grouping.element.width);
    Layout row;
    tsf_layout_start(&row);
    tsf_layout_append(&row, softmax->columns, 1);
    if (needs_tops)
        tsf_copy_rows((RowList){direct->tops, ids, bytes}, step.count, &row, width, 0, row.count,
                      tops);
    if (direct->pass == PASS_RESULTS)
        tsf_copy_rows((RowList){direct->totals, ids, bytes}, step.count, &row, width, 0, row.count,
                      totals);
    SoftmaxRows rows = {problem->kind, width, read_view(&direct->x, first, count, x),
                        .result = problem->result->view.data + first * width,
                        .bytes = count * width};
    rows.gradient = has_two_operands(problem->kind)
                        ? read_view(&direct->gradient, first, count, gradient)
                        : rows.x;
    softmax->kernels->softmax->elements(&rows, needs_tops ? tops : NULL,
                                        direct->pass == PASS_RESULTS ? totals : NULL);
    const Fill dropped = {{dropped_result(problem->kind, softmax->term)}};
    for (int i = 0; any_skipped && i < step.count; i++) {
        if (ids[i] == problem->segments)
            tsf_fill(rows.result + i * bytes, width, softmax->columns, dropped);
    }
}

static void take_pass(Call *call, Direct *direct, SoftmaxPass pass) {
    const Softmax *softmax = direct->softmax;
    direct->pass = pass;
    tsf_for_each(call, tsf_workers(call, softmax->terms * (row_bytes(softmax) + 8), STREAM_GRAIN),
                 softmax->terms, (int)(STEP_BYTES / row_bytes(softmax)), visit_terms, direct);
}

/* Reduces into a new array, which has one more row, of zeros. */
static tsf_status reduce(Call *call, const SoftmaxProblem *problem, tsf_reduce how,
                         const Slices *terms, int64_t segments, char **rows) {
    const int64_t bytes = terms->inner.count * terms->element.width;
    Result result;
    TSF_TRY(tsf_stage_array(call, terms->element, (segments + 1) * terms->inner.count, &result));
    *rows = result.view.data;
    if (*rows)
        memset(*rows + segments * bytes, 0, (size_t)bytes);
    view_array(&result.view, *rows, terms->element, segments * terms->inner.count);
    const SegmentReduceProblem reduction = {.rows.matrix = *terms,
                                            .terms = terms->along.count,
                                            .segments = segments,
                                            .has_ids = true,
                                            .grouping = problem->grouping,
                                            .reduce = how,
                                            .skip = problem->skip,
                                            .fill_width = terms->element.width,
                                            .result = &result};
    Stage stage;
    tsf_stage_begin(&stage, call);
    const tsf_status status = tsf_cpu_segment_reduce(&stage.call, &reduction);
    call->fault = stage.call.fault;
    return tsf_stage_end(&stage, status);
}

void tsf_softmax_query_direct(Call *call, const Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    const int64_t segments = min_i64(problem->segments, softmax->terms / LEAST_MEAN_LENGTH);
    Slices terms = problem->x;
    char *rows = NULL;
    tsf_layout_start(&terms.inner);
    tsf_layout_append(&terms.inner,
                      min_i64(softmax->columns, WIDEST_ROW_BYTES / softmax->term.width), 1);
    (void)reduce(call, problem, TSF_REDUCE_MAX, &terms, segments, &rows);
    (void)reduce(call, problem, TSF_REDUCE_ADD, &terms, segments, &rows);
    call->staged_bytes = 0;
}

tsf_status tsf_softmax_directly(Call *call, const Softmax *softmax) {
    const SoftmaxProblem *problem = softmax->problem;
    Direct direct = {.softmax = softmax};
    tsf_view_elements(&direct.x, &problem->x);
    tsf_view_elements(&direct.gradient, &problem->gradient);
    View result;
    Slices addends;
    view_array(&result, problem->result->view.data, softmax->term, direct.x.layout.count);
    tsf_cut_into_rows(&result, softmax->columns, &addends);
    if (!is_gradient(problem->kind))
        TSF_TRY(
            reduce(call, problem, TSF_REDUCE_MAX, &problem->x, problem->segments, &direct.tops));
    take_pass(call, &direct, PASS_SUMS);
    TSF_TRY(reduce(call, problem, TSF_REDUCE_ADD, &addends, problem->segments, &direct.totals));
    take_pass(call, &direct, PASS_RESULTS);
    return TSF_OK;
}
