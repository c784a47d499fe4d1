#include "ops/grouping.h"

static tsf_status read_order(Call *call, SoftmaxProblem *problem, const tsf_tensor *tensor,
                             const Input **order) {
    Shape shape;
    problem->has_order = tensor != NULL;
    if (!tensor)
        return TSF_OK;
    if (problem->has_ids)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "order goes with offsets, not with ids");
    TSF_TRY(tsf_read_input(call, "order", tensor, ACCEPT_INTEGERS, order));
    tsf_view_collapse(&problem->order, &(*order)->view);
    return tsf_check_shape(call, "order", &(*order)->view.layout,
                           shape_vector(&shape, problem->x.along.count));
}

/* For a softmax itself, and for the sums of a gradient, the two operands are one. */
static tsf_status solve(Call *call, SoftmaxKind kind, const Input *x, const Input *gradient,
                        const tsf_segment_softmax_options *options, tsf_output result) {
    const Layout *layout = &x->view.layout;
    const Input *order = NULL;
    SoftmaxProblem problem;
    Shape shape;
    Grouping grouping;
    problem.kind = kind;
    TSF_TRY(tsf_read_skip(call, options->out_of_range, &problem.skip));
    if (layout->rank == 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has rank 0, but needs rows", x->name);
    TSF_TRY(tsf_read_grouping(call, options->ids, options->offsets, options->num_segments, x,
                              &grouping));
    tsf_view_collapse(&problem.grouping, &grouping.list->view);
    problem.segments = grouping.segments;
    problem.has_ids = grouping.has_ids;
    problem.must_end = grouping.must_end;
    tsf_slices_of(&problem.x, &x->view, 0, grouping.term_rank);
    tsf_slices_of(&problem.gradient, &gradient->view, 0, grouping.term_rank);
    TSF_TRY(read_order(call, &problem, options->order, &order));
    TSF_TRY(tsf_add_result(call, "result", result, x->type,
                           shape_prefix(&shape, layout, layout->rank), &problem.result));
    TSF_TRY(tsf_check_wanted(call, problem.result, "result"));
    TSF_TRY(tsf_settle_results(call, NO_INDEX_TYPE));

    const tsf_status status = call->backend->softmax(call, &problem);
    if (call->fault.kind == TSF_FAULT_NONE)
        return status;
    if (call->fault.argument == 1)
        tsf_explain_index(call, order, grouping.terms, "terms");
    else
        tsf_explain_grouping(call, &grouping);
    return status;
}

static tsf_status segment_softmax(Call *call, const tsf_tensor *tensor,
                                  const tsf_segment_softmax_options *given, tsf_output result) {
    tsf_segment_softmax_options options;
    const Input *x = NULL;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_FLOATS, &x));
    return solve(call, options.log ? SOFTMAX_LOG : SOFTMAX_PLAIN, x, x, &options, result);
}

static tsf_status segment_softmax_gradient(Call *call, const tsf_tensor *gradient_tensor,
                                           const tsf_tensor *softmax_tensor,
                                           const tsf_segment_softmax_options *given,
                                           tsf_output result) {
    tsf_segment_softmax_options options;
    const Input *gradient = NULL;
    const Input *softmax = NULL;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "gradient", gradient_tensor, ACCEPT_FLOATS, &gradient));
    if (!softmax_tensor)
        return solve(call, SOFTMAX_GRADIENT_SUMS, gradient, gradient, &options, result);
    const Layout *layout = &gradient->view.layout;
    TSF_TRY(tsf_read_input(call, "softmax", softmax_tensor, ACCEPT_FLOATS, &softmax));
    TSF_TRY(tsf_check_type(call, "softmax", softmax->type, gradient->type));
    TSF_TRY(tsf_check_shape(call, "softmax", &softmax->view.layout,
                            shape_prefix(&shape, layout, layout->rank)));
    return solve(call, options.log ? SOFTMAX_LOG_GRADIENT : SOFTMAX_GRADIENT, softmax, gradient,
                 &options, result);
}

tsf_status tsf_segment_softmax(tsf_context *context, const tsf_tensor *x,
                               const tsf_segment_softmax_options *options, tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "segment_softmax"));
    return tsf_call_end(&call, segment_softmax(&call, x, options, result));
}

tsf_status tsf_segment_softmax_gradient(tsf_context *context, const tsf_tensor *gradient,
                                        const tsf_tensor *softmax,
                                        const tsf_segment_softmax_options *options,
                                        tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "segment_softmax_gradient"));
    return tsf_call_end(&call, segment_softmax_gradient(&call, gradient, softmax, options, result));
}
