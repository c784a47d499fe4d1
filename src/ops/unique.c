/* unique, unique_with_pad and unique_segments. */
#include "ops/by_ids.h"
#include "ops/parts.h"
#include "ops/scalar.h"
#include "ops/strings.h"

static tsf_status unique(Call *call, const tsf_tensor *tensor, const tsf_unique_options *given,
                         tsf_output values, tsf_output index, tsf_output inverse, tsf_output counts,
                         tsf_output total) {
    tsf_unique_options options;
    const Input *x = NULL;
    Strings strings;
    UniqueProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(tsf_check_range(call, "order", options.order, TSF_ORDER_SORTED, TSF_ORDER_CONSECUTIVE));
    TSF_TRY(tsf_read_compared(call, "x", tensor, &x, &strings));
    TSF_TRY(tsf_check_no_rows(call, x, "axis", options.axis.is_set && x->view.layout.rank > 1));
    int begin = 0;
    int end = 0;
    TSF_TRY(tsf_read_item_axes(call, options.axis, x, &begin, &end));
    tsf_read_items(&problem.items, x, begin, end);
    problem.order = (tsf_order)options.order;
    problem.distinct_nan = options.distinct_nan != 0;
    TSF_TRY(tsf_read_marker(call, "fill", options.fill, x->type, &problem.fill));

    const int64_t items = problem.items.along.count;
    shape_extend(shape_scalar(&shape), &x->view.layout, begin, end);
    TSF_TRY(tsf_read_where(call, options.where, &shape, &problem.has_where, &problem.where));
    TSF_TRY(tsf_add_index_result(call, "inverse", inverse, items - 1, &shape, &problem.inverse));
    shape_opened(&shape, &x->view.layout, begin, end);
    TSF_TRY(tsf_add_result(call, "values", values, x->type, &shape, &problem.values));
    shape_vector(&shape, OPEN_LENGTH);
    TSF_TRY(tsf_add_index_result(call, "index", index, items - 1, &shape, &problem.index));
    TSF_TRY(tsf_add_index_result(call, "counts", counts, items, &shape, &problem.counts));
    TSF_TRY(
        tsf_add_index_result(call, "total", total, items, shape_scalar(&shape), &problem.total));
    TSF_TRY(tsf_settle_sized_results(call, options.size, options.index_dtype, &problem.capacity));
    if (x->type.code == TSF_TYPE_TEXT)
        TSF_TRY(tsf_split_padded(call, problem.values, tsf_compared_parts(x->type), &options.fill,
                                 &problem.fill));
    return is_string(x->type) ? tsf_cpu_unique_strings(call, &problem, &strings)
                              : call->backend->unique(call, &problem);
}

static tsf_status read_row_pads(Call *call, PaddedProblem *problem, const tsf_tensor *tensor,
                                const Input *x, const Shape *row_shape) {
    problem->has_row_pads = tensor != NULL;
    if (!tensor)
        return TSF_OK;
    const Input *pads = NULL;
    TSF_TRY(tsf_read_input(call, "pad", tensor, ACCEPT_ANY, &pads));
    TSF_TRY(tsf_check_type(call, "pad", pads->type, x->type));
    tsf_view_collapse(&problem->row_pads, &pads->view);
    if (pads->view.layout.rank > 0)
        return tsf_check_shape(call, "pad", &pads->view.layout, row_shape);
    tsf_layout_append(&problem->row_pads.layout, problem->rows, 0);
    return TSF_OK;
}

static tsf_status unique_with_pad(Call *call, const tsf_tensor *tensor,
                                  const tsf_unique_with_pad_options *given, tsf_output values,
                                  tsf_output inverse, tsf_output total) {
    tsf_unique_with_pad_options options;
    const Input *x = NULL;
    PaddedProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(tsf_read_input(call, "x", tensor, ACCEPT_ORDERED, &x));
    TSF_TRY(tsf_check_has_axis(call, x));
    const Layout *layout = &x->view.layout;
    tsf_view_collapse(&problem.x, &x->view);
    problem.rows = extent_product(layout, 0, layout->rank - 1);
    problem.length = layout->shape[layout->rank - 1];
    TSF_TRY(tsf_read_marker(call, "pad", options.pad, x->type, &problem.pad));

    shape_prefix(&shape, layout, layout->rank - 1);
    TSF_TRY(read_row_pads(call, &problem, options.row_pads, x, &shape));
    TSF_TRY(tsf_add_index_result(call, "total", total, problem.length, &shape, &problem.total));
    shape_append(&shape, problem.length);
    TSF_TRY(tsf_add_result(call, "values", values, x->type, &shape, &problem.values));
    TSF_TRY(tsf_add_index_result(call, "inverse", inverse, problem.length - 1, &shape,
                                 &problem.inverse));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return needs_ids(x) ? tsf_pad_by_ids(call, &problem, x, &options.pad)
                        : call->backend->unique_padded(call, &problem);
}

static tsf_status unique_segments(Call *call, const tsf_tensor *tensor,
                                  const tsf_tensor *offset_tensor,
                                  const tsf_unique_segments_options *given, tsf_output values,
                                  tsf_output new_offsets, tsf_output inverse, tsf_output counts,
                                  tsf_output total) {
    tsf_unique_segments_options options;
    const Input *x = NULL;
    const Input *offsets = NULL;
    SegmentsProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(tsf_read_input(call, "values", tensor, ACCEPT_ORDERED, &x));
    TSF_TRY(tsf_read_input(call, "offsets", offset_tensor, ACCEPT_INTEGERS, &offsets));
    TSF_TRY(tsf_check_rank(call, x, 1));
    TSF_TRY(tsf_check_rank(call, offsets, 1));
    if (offsets->view.layout.count == 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "offsets is empty, but needs one more entry than there are segments");
    tsf_view_collapse(&problem.x, &x->view);
    tsf_view_collapse(&problem.offsets, &offsets->view);
    TSF_TRY(tsf_read_marker(call, "fill", options.fill, x->type, &problem.fill));

    const int64_t length = x->view.layout.count;
    shape_vector(&shape, OPEN_LENGTH);
    TSF_TRY(tsf_add_result(call, "unique_values", values, x->type, &shape, &problem.values));
    TSF_TRY(tsf_add_index_result(call, "counts", counts, length, &shape, &problem.counts));
    TSF_TRY(tsf_add_index_result(call, "unique_offsets", new_offsets, length,
                                 shape_vector(&shape, offsets->view.layout.count),
                                 &problem.new_offsets));
    TSF_TRY(tsf_add_index_result(call, "inverse", inverse, length - 1, shape_vector(&shape, length),
                                 &problem.inverse));
    TSF_TRY(
        tsf_add_index_result(call, "total", total, length, shape_scalar(&shape), &problem.total));
    TSF_TRY(tsf_settle_sized_results(call, options.size, options.index_dtype, &problem.capacity));
    const tsf_status status = needs_ids(x) ? tsf_segment_by_ids(call, &problem, x, &options.fill)
                                           : call->backend->unique_segments(call, &problem);
    if (call->fault.kind != TSF_FAULT_NONE)
        tsf_explain_offset(call, offsets, length, "values");
    return status;
}

tsf_status tsf_unique(tsf_context *context, const tsf_tensor *x, const tsf_unique_options *options,
                      tsf_output values, tsf_output index, tsf_output inverse, tsf_output counts,
                      tsf_output total) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "unique"));
    return tsf_call_end(&call, unique(&call, x, options, values, index, inverse, counts, total));
}

tsf_status tsf_unique_with_pad(tsf_context *context, const tsf_tensor *x,
                               const tsf_unique_with_pad_options *options, tsf_output values,
                               tsf_output inverse, tsf_output total) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "unique_with_pad"));
    return tsf_call_end(&call, unique_with_pad(&call, x, options, values, inverse, total));
}

tsf_status tsf_unique_segments(tsf_context *context, const tsf_tensor *values,
                               const tsf_tensor *offsets,
                               const tsf_unique_segments_options *options, tsf_output unique_values,
                               tsf_output unique_offsets, tsf_output inverse, tsf_output counts,
                               tsf_output total) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "unique_segments"));
    return tsf_call_end(&call, unique_segments(&call, values, offsets, options, unique_values,
                                               unique_offsets, inverse, counts, total));
}
