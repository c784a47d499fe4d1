/* scatter_nd, scatter and scatter_elements. */
#include "ops/addressing.h"
#include "ops/cast.h"
#include "ops/parts.h"

static tsf_status read_reduction(Call *call, ScatterProblem *problem,
                                 const tsf_scatter_options *options, const Input *terms) {
    TSF_TRY(tsf_read_reduce(call, options->reduce, TSF_REDUCE_MEAN, terms, &problem->reduce));
    TSF_TRY(tsf_check_optional(call, "include_base", options->include_base));
    problem->any_order = options->any_order != 0;
    problem->include_base = options->include_base.is_set ? options->include_base.value != 0
                                                         : problem->target != TSF_TARGET_ZEROS ||
                                                               problem->reduce == TSF_REDUCE_ADD;
    return TSF_OK;
}

/* Updates that are to be cast will lie in scratch, and have no data until then. */
static tsf_status broadcast_updates(Call *call, ScatterProblem *problem, const Input *updates,
                                    const Indexing *indexing, bool is_cast) {
    const Shape *moved = &indexing->moved;
    const Element element = indexing->target->view.element;
    const View *view = &updates->view;
    View cast;
    if (is_cast) {
        tsf_plan_cast(call, updates, element, &cast);
        view = &cast;
    }
    const bool is_addressable = moved->rank <= TSF_MAX_RANK &&
                                tsf_shape_bytes(moved->dims, moved->rank, element.width) >= 0;
    if (is_addressable && tsf_broadcast_view(&problem->updates, view, moved))
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "updates has shape %s, but must have shape %s, %s",
                    tsf_shape_text(view->layout.shape, view->layout.rank).text,
                    tsf_shape_text(moved->dims, moved->rank).text,
                    is_addressable ? "or broadcast to it" : "which is too large to address");
}

static tsf_status check_in_place(Call *call, const Input *base, const Result *result) {
    if (result)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "result is given, but the scatter is in place");
    if (tsf_view_overlaps_itself(&base->view))
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "base overlaps itself, so cannot be written in place");
    for (const Input *other = call->inputs; other < call->inputs + call->input_count; other++) {
        if (other != base && !call->is_query && tsf_views_overlap(&base->view, &other->view))
            return TSF_FAIL(call, TSF_ERROR_VALUE,
                            "base overlaps %s, so cannot be written in place", other->name);
    }
    return TSF_OK;
}

/* Gives the layout of the memory that updates go to. */
static tsf_status add_target(Call *call, ScatterProblem *problem, const Input *base,
                             tsf_output result, const Layout **written) {
    Shape shape;
    *written = &base->view.layout;
    TSF_TRY(tsf_add_result(call, "result", result, base->type,
                           shape_prefix(&shape, *written, (*written)->rank), &problem->result));
    if (problem->target == TSF_TARGET_IN_PLACE) {
        TSF_TRY(check_in_place(call, base, problem->result));
    } else {
        TSF_TRY(tsf_check_wanted(call, problem->result, "result"));
        TSF_TRY(tsf_settle_results(call, NO_INDEX_TYPE));
        *written = &problem->result->view.layout;
    }
    tsf_view_collapse(&problem->base, &base->view);
    problem->lowest = 0;
    int64_t highest = -1;
    if (problem->base.layout.count > 0)
        tsf_layout_reach(*written, &problem->lowest, &highest);
    problem->span = highest - problem->lowest + 1;
    return TSF_OK;
}

static void expect_zeros(const ScatterProblem *problem) {
    /* A scattered update faults in one small page. Faulting in BYTES_PER_HUGE_FAULT as small pages
     * takes about as long as faulting in one huge page. */
    enum { BYTES_PER_FAULT = 4096, BYTES_PER_HUGE_FAULT = 32 * BYTES_PER_FAULT };
    const int width = problem->base.element.width;
    const int64_t touched = min_i64(problem->at.tuples, INT32_MAX) * BYTES_PER_FAULT +
                            problem->updates.layout.count * width;
    problem->result->is_zeroed = true;
    problem->result->is_sparse = touched / BYTES_PER_HUGE_FAULT < problem->span * width / HUGE_PAGE;
}

/* A time of zero is 1970, which would look like data. */
static void start_from_nat(ScatterProblem *problem) {
    static const int64_t nat = NOT_A_TIME;
    const int64_t count = problem->base.layout.count;
    problem->target = TSF_TARGET_COPY;
    problem->base.data = (char *)&nat;
    tsf_layout_start(&problem->base.layout);
    tsf_layout_append(&problem->base.layout, count, 0);
}

static tsf_status scatter(Call *call, IndexForm form, const tsf_tensor *base,
                          const tsf_tensor *indices, const tsf_tensor *update_tensor,
                          const tsf_scatter_options *given, tsf_output result) {
    tsf_scatter_options options;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_range(call, "target", options.target, TSF_TARGET_COPY, TSF_TARGET_IN_PLACE));
    Indexing indexing = {.form = form,
                         .axis = options.axis,
                         .batch_dims = options.batch_dims,
                         .out_of_range = options.out_of_range,
                         .wrap_negative = options.wrap_negative != 0};
    const Input *updates = NULL;
    const bool onto_zeros = options.target == TSF_TARGET_ZEROS;
    TSF_TRY(tsf_read_input(call, "updates", update_tensor, ACCEPT_ANY, &updates));
    TSF_TRY(tsf_read_input(call, onto_zeros ? "the target" : "base", base,
                           onto_zeros ? ACCEPT_SHAPE_ONLY : ACCEPT_ANY, &indexing.target));
    TSF_TRY(tsf_read_input(call, "indices", indices, ACCEPT_INTEGERS, &indexing.indices));
    const bool is_cast = !same_type(updates->type, indexing.target->type);
    if (is_cast)
        TSF_TRY(tsf_check_cast(call, updates, indexing.target));
    TSF_TRY(tsf_indexing_check(call, &indexing));

    ScatterProblem problem;
    const Layout *written = NULL;
    problem.target = (tsf_target)options.target;
    TSF_TRY(broadcast_updates(call, &problem, updates, &indexing, is_cast));
    TSF_TRY(read_reduction(call, &problem, &options, is_cast ? indexing.target : updates));
    TSF_TRY(add_target(call, &problem, indexing.target, result, &written));
    tsf_indexing_address(&indexing, written, &problem.at);
    if (onto_zeros && problem.base.element.kind == KIND_TIME && problem.reduce != TSF_REDUCE_ADD)
        start_from_nat(&problem);
    else if (onto_zeros && options.zeroed)
        expect_zeros(&problem);
    tsf_split_scatter(&problem, indexing.target->type);
    if (is_cast && tsf_dry_run_begin(call))
        TSF_TRY(tsf_dry_run_end(call, call->backend->scatter(call, &problem)));
    if (is_cast)
        TSF_TRY(tsf_stage_cast(call, updates, indexing.target->type, &problem.updates.data));
    const tsf_status status = call->backend->scatter(call, &problem);
    tsf_indexing_explain(call, &indexing, &problem.at);
    return status;
}

tsf_status tsf_scatter_nd(tsf_context *context, const tsf_tensor *base, const tsf_tensor *indices,
                          const tsf_tensor *updates, const tsf_scatter_options *options,
                          tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "scatter_nd"));
    return tsf_call_end(&call, scatter(&call, BY_TUPLE, base, indices, updates, options, result));
}

tsf_status tsf_scatter(tsf_context *context, const tsf_tensor *base, const tsf_tensor *indices,
                       const tsf_tensor *updates, const tsf_scatter_options *options,
                       tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "scatter"));
    return tsf_call_end(&call, scatter(&call, BY_SLICE, base, indices, updates, options, result));
}

tsf_status tsf_scatter_elements(tsf_context *context, const tsf_tensor *base,
                                const tsf_tensor *indices, const tsf_tensor *updates,
                                const tsf_scatter_options *options, tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "scatter_elements"));
    return tsf_call_end(&call, scatter(&call, BY_ELEMENT, base, indices, updates, options, result));
}
