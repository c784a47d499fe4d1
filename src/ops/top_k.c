#include "ops/arguments.h"

static tsf_status top_k(Call *call, const tsf_tensor *tensor, int64_t k,
                        const tsf_top_k_options *given, tsf_output values, tsf_output indices) {
    tsf_top_k_options options;
    const Input *x = NULL;
    TopKProblem problem;
    Shape shape;
    int axis = 0;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_REALS, &x));
    TSF_TRY(tsf_check_optional(call, "axis", options.axis));
    TSF_TRY(tsf_read_axis(call, options.axis.is_set ? options.axis.value : -1, x, &axis));
    const Layout *layout = &x->view.layout;
    TSF_TRY(tsf_check_range(call, "k", k, 0, layout->shape[axis]));
    tsf_slices_of(&problem.x, &x->view, axis, axis + 1);
    problem.k = k;
    problem.smallest = options.smallest != 0;

    shape_prefix(&shape, layout, layout->rank)->dims[axis] = k;
    TSF_TRY(tsf_add_result(call, "values", values, x->type, &shape, &problem.values));
    TSF_TRY(tsf_add_index_result(call, "indices", indices, layout->shape[axis] - 1, &shape,
                                 &problem.indices));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return call->backend->top_k(call, &problem);
}

tsf_status tsf_top_k(tsf_context *context, const tsf_tensor *x, int64_t k,
                     const tsf_top_k_options *options, tsf_output values, tsf_output indices) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "top_k"));
    return tsf_call_end(&call, top_k(&call, x, k, options, values, indices));
}
