#include "ops/arguments.h"

static tsf_status searchsorted(Call *call, const tsf_tensor *x1, const tsf_tensor *x2,
                               const tsf_searchsorted_options *given, tsf_output positions) {
    tsf_searchsorted_options options;
    const Input *sorted = NULL;
    const Input *sought = NULL;
    SearchProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x1", x1, ACCEPT_SORTABLE, &sorted));
    TSF_TRY(tsf_read_input(call, "x2", x2, ACCEPT_SORTABLE, &sought));
    TSF_TRY(check_comparable(call, sought, sorted));
    TSF_TRY(tsf_check_rank(call, sorted, 1));
    tsf_view_collapse(&problem.sorted, &sorted->view);
    tsf_view_collapse(&problem.x, &sought->view);
    problem.right = options.right != 0;

    shape_prefix(&shape, &sought->view.layout, sought->view.layout.rank);
    TSF_TRY(tsf_add_index_result(call, "positions", positions, problem.sorted.layout.count, &shape,
                                 &problem.positions));
    TSF_TRY(tsf_check_wanted(call, problem.positions, "positions"));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return call->backend->search(call, &problem);
}

tsf_status tsf_searchsorted(tsf_context *context, const tsf_tensor *x1, const tsf_tensor *x2,
                            const tsf_searchsorted_options *options, tsf_output positions) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "searchsorted"));
    return tsf_call_end(&call, searchsorted(&call, x1, x2, options, positions));
}
