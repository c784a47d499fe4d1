/* count_nonzero: a select with a batch for each total, and no other result. */
#include "ops/mask.h"

/* A bit for each dimension that is counted along. */
static tsf_status read_axes(Call *call, const tsf_count_nonzero_options *options, const Input *x,
                            uint64_t *counted) {
    const int rank = x->view.layout.rank;
    *counted = options->axes ? 0 : low_bits(rank);
    TSF_TRY(tsf_check_range(call, "the number of axes", options->axis_count, 0,
                            options->axes ? TSF_MAX_RANK : 0));
    for (int i = 0; options->axes && i < options->axis_count; i++) {
        int axis = 0;
        TSF_TRY(tsf_read_axis(call, options->axes[i], x, &axis));
        if (*counted >> axis & 1)
            return TSF_FAIL(call, TSF_ERROR_VALUE, "axis names dimension %d twice", axis);
        *counted |= UINT64_C(1) << axis;
    }
    return TSF_OK;
}

/* Puts the counted dimensions last, in the order in which they lie in memory. Returns the number of
 * the others. */
static int put_counted_last(View *view, const View *source, uint64_t counted) {
    const Layout *given = &source->layout;
    Layout *layout = &view->layout;
    const int kept = given->rank - __builtin_popcountll(counted);
    TSF_ASSUME(kept >= 0);
    view->data = source->data;
    view->element = source->element;
    layout->rank = given->rank;
    for (int axis = 0, before = 0, after = kept; axis < given->rank; axis++) {
        const int64_t extent = given->shape[axis];
        int64_t stride = given->stride[axis];
        int place = counted >> axis & 1 ? after++ : before++;
        if (place >= kept && stride < 0) {
            if (view->data)
                view->data += (extent - 1) * stride * view->element.width;
            stride = -stride;
        }
        for (; place > kept && stride > layout->stride[place - 1]; place--) {
            layout->shape[place] = layout->shape[place - 1];
            layout->stride[place] = layout->stride[place - 1];
        }
        layout->shape[place] = extent;
        layout->stride[place] = stride;
    }
    return kept;
}

static tsf_status count_nonzero(Call *call, const tsf_tensor *tensor,
                                const tsf_count_nonzero_options *given, tsf_output total) {
    tsf_count_nonzero_options options;
    const Input *x = NULL;
    uint64_t counted = 0;
    Mask mask;
    View ordered;
    SelectProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_ORDERED, &x));
    TSF_TRY(read_axes(call, &options, x, &counted));
    TSF_TRY(tsf_read_nonzero_mask(call, x, 0, &mask));
    tsf_start_select(&problem, &ordered, put_counted_last(&ordered, mask.view, counted));
    problem.capacity = 0;

    shape_scalar(&shape);
    for (int axis = 0; axis < x->view.layout.rank; axis++) {
        if (!(counted >> axis & 1))
            shape_append(&shape, x->view.layout.shape[axis]);
        else if (options.keepdims)
            shape_append(&shape, 1);
    }
    TSF_TRY(tsf_add_index_result(call, "total", total, problem.length, &shape, &problem.total));
    TSF_TRY(tsf_check_wanted(call, problem.total, "total"));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return tsf_solve_select(call, &problem, &mask);
}

tsf_status tsf_count_nonzero(tsf_context *context, const tsf_tensor *x,
                             const tsf_count_nonzero_options *options, tsf_output total) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "count_nonzero"));
    return tsf_call_end(&call, count_nonzero(&call, x, options, total));
}
