/* index_of and isin. */
#include "ops/parts.h"
#include "ops/strings.h"

/* Those of a call on strings of any length. */
typedef struct LookupStrings {
    Strings x;
    Strings keys;
} LookupStrings;

/* Sets up all but the results, and gives the shape that they take. */
static tsf_status start_problem(Call *call, LookupProblem *problem, LookupStrings *strings,
                                const tsf_tensor *tensor, const tsf_tensor *key_tensor, bool rows,
                                Shape *shape) {
    const Input *x = NULL;
    const Input *keys = NULL;
    TSF_TRY(tsf_read_compared(call, "x", tensor, &x, &strings->x));
    TSF_TRY(tsf_read_compared(call, "keys", key_tensor, &keys, &strings->keys));
    TSF_TRY(tsf_check_no_rows(call, x, "rows", rows));
    TSF_TRY(check_comparable(call, keys, x));
    const Layout *layout = &x->view.layout;
    const Layout *key_layout = &keys->view.layout;
    if (rows) {
        TSF_TRY(tsf_check_has_axis(call, x));
        TSF_TRY(tsf_check_rank(call, keys, 2));
        shape_append(shape_prefix(shape, key_layout, 1), layout->shape[layout->rank - 1]);
        TSF_TRY(tsf_check_shape(call, "keys", key_layout, shape));
    }
    tsf_read_items(&problem->x, x, 0, layout->rank - rows);
    tsf_read_items(&problem->keys, keys, 0, key_layout->rank - rows);
    problem->invert = false;
    problem->positions = NULL;
    problem->found = NULL;
    shape_prefix(shape, layout, layout->rank - rows);
    return TSF_OK;
}

static tsf_status solve(Call *call, const LookupProblem *problem, const LookupStrings *strings) {
    return is_string(call->inputs[0].type)
               ? tsf_cpu_lookup_strings(call, problem, &strings->x, &strings->keys)
               : call->backend->lookup(call, problem);
}

static tsf_status index_of(Call *call, const tsf_tensor *x, const tsf_tensor *keys,
                           const tsf_index_of_options *given, tsf_output positions) {
    tsf_index_of_options options;
    LookupProblem problem;
    LookupStrings strings;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(start_problem(call, &problem, &strings, x, keys, options.rows != 0, &shape));
    TSF_TRY(tsf_add_index_result(call, "positions", positions, problem.keys.along.count - 1, &shape,
                                 &problem.positions));
    TSF_TRY(tsf_check_wanted(call, problem.positions, "positions"));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return solve(call, &problem, &strings);
}

static tsf_status isin(Call *call, const tsf_tensor *x, const tsf_tensor *keys,
                       const tsf_isin_options *given, tsf_output found) {
    tsf_isin_options options;
    LookupProblem problem;
    LookupStrings strings;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(start_problem(call, &problem, &strings, x, keys, false, &shape));
    problem.invert = options.invert != 0;
    const tsf_dtype boolean = {TSF_TYPE_BOOL, 8, 1};
    TSF_TRY(tsf_add_result(call, "found", found, boolean, &shape, &problem.found));
    TSF_TRY(tsf_check_wanted(call, problem.found, "found"));
    TSF_TRY(tsf_settle_results(call, NO_INDEX_TYPE));
    return solve(call, &problem, &strings);
}

tsf_status tsf_index_of(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                        const tsf_index_of_options *options, tsf_output positions) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "index_of"));
    return tsf_call_end(&call, index_of(&call, x, keys, options, positions));
}

tsf_status tsf_isin(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                    const tsf_isin_options *options, tsf_output found) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "isin"));
    return tsf_call_end(&call, isin(&call, x, keys, options, found));
}
