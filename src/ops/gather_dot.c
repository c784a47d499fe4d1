/* The gradient of segment_reduce's weights. */
#include "ops/picked_rows.h"

static tsf_status read_factors(Call *call, const tsf_tensor *a, const tsf_tensor *b,
                               const Input *factors[2]) {
    TSF_TRY(tsf_read_input(call, "a", a, ACCEPT_FLOATS, &factors[0]));
    TSF_TRY(tsf_read_input(call, "b", b, ACCEPT_FLOATS, &factors[1]));
    return tsf_check_type(call, "b", factors[1]->type, factors[0]->type);
}

static tsf_status gather_dot(Call *call, const tsf_tensor *a, const tsf_tensor *a_indices,
                             const tsf_tensor *b, const tsf_tensor *b_indices,
                             const tsf_gather_dot_options *given, tsf_output result) {
    tsf_gather_dot_options options;
    const Input *factors[2] = {NULL, NULL};
    const Input *indices[2] = {NULL, NULL};
    DotProblem problem;
    Shape shape;
    int64_t b_count = 0;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_skip(call, options.out_of_range, &problem.skip));
    TSF_TRY(read_factors(call, a, b, factors));
    TSF_TRY(tsf_pick_rows(call, factors[0], "a_indices", a_indices, &problem.a, &indices[0],
                          &problem.pairs));
    TSF_TRY(
        tsf_pick_rows(call, factors[1], "b_indices", b_indices, &problem.b, &indices[1], &b_count));
    if (b_count != problem.pairs)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "a gives %" PRId64 " rows, but b gives %" PRId64,
                        problem.pairs, b_count);
    const Layout *layout = &factors[0]->view.layout;
    shape_extend(shape_vector(&shape, problem.b.matrix.along.count), layout, 1, layout->rank);
    TSF_TRY(tsf_check_shape(call, "b", &factors[1]->view.layout, &shape));
    TSF_TRY(tsf_check_range(call, "unsummed_dims", options.unsummed_dims, 0, layout->rank - 1));
    problem.heads = extent_product(layout, 1, 1 + options.unsummed_dims);

    shape_extend(shape_vector(&shape, problem.pairs), layout, 1, 1 + options.unsummed_dims);
    TSF_TRY(tsf_add_result(call, "result", result, is_half(factors[0]) ? FLOAT32 : factors[0]->type,
                           &shape, &problem.result));
    TSF_TRY(tsf_check_wanted(call, problem.result, "result"));
    TSF_TRY(tsf_settle_results(call, NO_INDEX_TYPE));
    const tsf_status status = call->backend->dot(call, &problem);
    const int side = call->fault.argument;
    if (call->fault.kind != TSF_FAULT_NONE)
        tsf_explain_index(call, indices[side], factors[side]->view.layout.shape[0], "rows");
    return status;
}

tsf_status tsf_gather_dot(tsf_context *context, const tsf_tensor *a, const tsf_tensor *a_indices,
                          const tsf_tensor *b, const tsf_tensor *b_indices,
                          const tsf_gather_dot_options *options, tsf_output result) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "gather_dot"));
    return tsf_call_end(&call, gather_dot(&call, a, a_indices, b, b_indices, options, result));
}
