/* top_k, and sort, which keeps every element. */
#include "ops/arguments.h"

/* A null `k` is the axis's length. */
static tsf_status rank_lines(Call *call, const Input *x, const int64_t *k,
                             tsf_top_k_options options, tsf_output values, tsf_output indices) {
    TopKProblem problem;
    Shape shape;
    int axis = 0;
    TSF_TRY(tsf_check_optional(call, "axis", options.axis));
    TSF_TRY(tsf_read_axis(call, options.axis.is_set ? options.axis.value : -1, x, &axis));
    const Layout *layout = &x->view.layout;
    problem.k = k ? *k : layout->shape[axis];
    TSF_TRY(tsf_check_range(call, "k", problem.k, 0, layout->shape[axis]));
    tsf_slices_of(&problem.x, &x->view, axis, axis + 1);
    problem.smallest = options.smallest != 0;

    shape_prefix(&shape, layout, layout->rank)->dims[axis] = problem.k;
    TSF_TRY(tsf_add_result(call, "values", values, x->type, &shape, &problem.values));
    TSF_TRY(tsf_add_index_result(call, "indices", indices, layout->shape[axis] - 1, &shape,
                                 &problem.indices));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return call->backend->top_k(call, &problem);
}

static tsf_status top_k(Call *call, const tsf_tensor *tensor, int64_t k,
                        const tsf_top_k_options *given, tsf_output values, tsf_output indices) {
    tsf_top_k_options options;
    const Input *x = NULL;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_REALS, &x));
    return rank_lines(call, x, &k, options, values, indices);
}

static tsf_status sort(Call *call, const tsf_tensor *tensor, const tsf_sort_options *given,
                       tsf_output values, tsf_output indices) {
    tsf_sort_options options;
    const Input *x = NULL;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_SORTABLE, &x));
    const tsf_top_k_options ranking = {
        .axis = options.axis, .smallest = !options.descending, .index_dtype = options.index_dtype};
    return rank_lines(call, x, NULL, ranking, values, indices);
}

tsf_status tsf_top_k(tsf_context *context, const tsf_tensor *x, int64_t k,
                     const tsf_top_k_options *options, tsf_output values, tsf_output indices) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "top_k"));
    return tsf_call_end(&call, top_k(&call, x, k, options, values, indices));
}

tsf_status tsf_sort(tsf_context *context, const tsf_tensor *x, const tsf_sort_options *options,
                    tsf_output values, tsf_output indices) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "sort"));
    return tsf_call_end(&call, sort(&call, x, options, values, indices));
}
