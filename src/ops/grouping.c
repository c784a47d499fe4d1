#include "ops/grouping.h"

static tsf_status read_ids(Call *call, const tsf_tensor *ids, tsf_optional stated,
                           const Layout *numbered, Grouping *grouping) {
    if (!stated.is_set)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "ids needs num_segments");
    grouping->segments = stated.value;
    TSF_TRY(tsf_check_range(call, "num_segments", stated.value, 0, MAX_TENSOR_BYTES));
    TSF_TRY(tsf_read_input(call, "ids", ids, ACCEPT_INTEGERS, &grouping->list));
    Shape shape;
    const Layout *layout = &grouping->list->view.layout;
    grouping->term_rank = (int)clamp_i64(layout->rank, 1, numbered->rank);
    return tsf_check_shape(call, "ids", layout,
                           shape_prefix(&shape, numbered, grouping->term_rank));
}

static tsf_status read_offsets(Call *call, const tsf_tensor *offsets, tsf_optional stated,
                               Grouping *grouping) {
    TSF_TRY(tsf_read_input(call, "offsets", offsets, ACCEPT_INTEGERS, &grouping->list));
    TSF_TRY(tsf_check_rank(call, grouping->list, 1));
    grouping->segments = grouping->list->view.layout.count - 1;
    if (grouping->segments < 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "offsets is empty, but needs one more entry than there are segments");
    if (stated.is_set && stated.value != grouping->segments)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "num_segments is %" PRId64 ", but offsets describes %" PRId64
                        ": it needs one more entry than there are segments",
                        stated.value, grouping->segments);
    return TSF_OK;
}

tsf_status tsf_read_grouping(Call *call, const tsf_tensor *ids, const tsf_tensor *offsets,
                             tsf_optional num_segments, const Input *numbered, Grouping *grouping) {
    const Layout *layout = &numbered->view.layout;
    TSF_TRY(tsf_check_optional(call, "num_segments", num_segments));
    if (!ids == !offsets)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "give exactly one of ids and offsets");
    *grouping =
        (Grouping){.has_ids = ids != NULL, .must_end = !num_segments.is_set, .term_rank = 1};
    TSF_TRY(ids ? read_ids(call, ids, num_segments, layout, grouping)
                : read_offsets(call, offsets, num_segments, grouping));
    grouping->terms = extent_product(layout, 0, grouping->term_rank);
    return TSF_OK;
}

void tsf_explain_grouping(Call *call, const Grouping *grouping) {
    if (grouping->has_ids)
        tsf_explain_index(call, grouping->list, grouping->segments, "segments");
    else
        tsf_explain_offset(call, grouping->list, grouping->terms, "terms");
}
