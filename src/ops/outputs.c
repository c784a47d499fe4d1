#include "ops/arguments.h"

static const tsf_dtype INT32 = {TSF_TYPE_INT, 32, 1};
static const tsf_dtype INT64 = {TSF_TYPE_INT, 64, 1};

tsf_status tsf_add_result(Call *call, const char *name, tsf_output sink, tsf_dtype type,
                          const Shape *shape, Result **result) {
    *result = NULL;
    if (!sink.buffer && !sink.allocate)
        return TSF_OK;
    if (shape->rank > TSF_MAX_RANK)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s would have rank %d, but the most is %d", name,
                        shape->rank, TSF_MAX_RANK);
    Result *added = &call->results[call->result_count++];
    added->name = name;
    added->sink = sink;
    added->type = type;
    added->open_axis = -1;
    added->open_unit = 1;
    added->largest_index = -1;
    added->obtained = added->is_zeroed = added->is_sparse = false;
    added->parts = 1;
    added->long_fill = NULL;
    added->view.data = NULL;
    added->view.layout.rank = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        added->view.layout.shape[axis] = shape->dims[axis];
        if (shape->dims[axis] == OPEN_LENGTH)
            added->open_axis = axis;
    }
    *result = added;
    return TSF_OK;
}

tsf_status tsf_add_index_result(Call *call, const char *name, tsf_output sink, int64_t largest,
                                const Shape *shape, Result **result) {
    TSF_TRY(tsf_add_result(call, name, sink, INT64, shape, result));
    if (*result)
        (*result)->largest_index = max_i64(largest, 0);
    return TSF_OK;
}

tsf_status tsf_check_wanted(Call *call, const Result *result, const char *name) {
    return result ? TSF_OK : TSF_FAIL(call, TSF_ERROR_VALUE, "%s has no buffer or callback", name);
}

static tsf_status settle_index_type(Call *call, tsf_dtype type) {
    for (int i = 0; i < call->result_count && same_type(type, NO_INDEX_TYPE); i++) {
        const Result *result = &call->results[i];
        if (result->largest_index >= 0 && result->sink.buffer)
            type = same_type(result->sink.buffer->dtype, INT32) ? INT32 : INT64;
    }
    if (same_type(type, NO_INDEX_TYPE) || same_type(type, INT64))
        return TSF_OK;
    if (!same_type(type, INT32))
        return TSF_FAIL(call, TSF_ERROR_TYPE, "the index type is %s, but must be int32 or int64",
                        tsf_type_name(type).text);
    for (int i = 0; i < call->result_count; i++) {
        Result *result = &call->results[i];
        if (result->largest_index > INT32_MAX)
            return TSF_FAIL(call, TSF_ERROR_VALUE,
                            "%s could reach %" PRId64 ", which does not fit the index type int32",
                            result->name, result->largest_index);
        if (result->largest_index >= 0)
            result->type = INT32;
    }
    return TSF_OK;
}

static tsf_status check_apart(Call *call, const Result *result, const char *name,
                              const View *other) {
    if (other->data && tsf_views_overlap(&result->view, other))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "the buffer for %s overlaps %s", result->name, name);
    return TSF_OK;
}

/* The first buffer with an open dimension sets the capacity, unless `size` has. */
static tsf_status adopt_buffer(Call *call, Result *result, int64_t *capacity) {
    View buffer;
    TSF_TRY(tsf_describe(call, result->name, result->sink.buffer, ACCEPT_ANY, &buffer));
    TSF_TRY(tsf_check_type(call, result->name, result->sink.buffer->dtype, result->type));
    Shape shape;
    shape_prefix(&shape, &result->view.layout, result->view.layout.rank);
    if (result->open_axis >= 0) {
        if (buffer.layout.rank != shape.rank)
            return TSF_FAIL(
                call, TSF_ERROR_VALUE, "%s has shape %s, but must be %d-D", result->name,
                tsf_shape_text(buffer.layout.shape, buffer.layout.rank).text, shape.rank);
        if (*capacity == OPEN_LENGTH)
            *capacity = buffer.layout.shape[result->open_axis];
        shape.dims[result->open_axis] = *capacity;
    }
    TSF_TRY(tsf_check_shape(call, result->name, &buffer.layout, &shape));
    Layout collapsed;
    tsf_layout_part(&collapsed, &buffer.layout, 0, buffer.layout.rank);
    if (!layout_is_contiguous(&collapsed))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "the buffer for %s is not contiguous", result->name);

    result->view = buffer;
    result->obtained = true;
    for (int i = 0; i < call->input_count; i++)
        TSF_TRY(check_apart(call, result, call->inputs[i].name, &call->inputs[i].view));
    for (const Result *earlier = call->results; earlier < result; earlier++)
        TSF_TRY(check_apart(call, result, earlier->name, &earlier->view));
    return TSF_OK;
}

static tsf_status close_shape(Call *call, Result *result, int64_t capacity) {
    Layout *layout = &result->view.layout;
    (void)tsf_element_of(result->type, &result->view.element);
    if (result->open_axis >= 0) {
        if (capacity == OPEN_LENGTH)
            return TSF_OK;
        layout->shape[result->open_axis] = capacity;
        result->open_axis = -1;
    }
    if (tsf_shape_bytes(layout->shape, layout->rank, result->view.element.width) < 0)
        return TSF_FAIL(call, TSF_ERROR_MEMORY, "%s would have shape %s, too large to address",
                        result->name, tsf_shape_text(layout->shape, layout->rank).text);
    tsf_layout_pack(layout);
    return TSF_OK;
}

tsf_status tsf_settle_sized_results(Call *call, tsf_optional size, tsf_dtype index_dtype,
                                    int64_t *capacity) {
    TSF_TRY(tsf_check_optional(call, "size", size));
    if (size.is_set && size.value < 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "size is %" PRId64 ", but must not be negative",
                        size.value);
    *capacity = size.is_set ? size.value : OPEN_LENGTH;
    TSF_TRY(settle_index_type(call, index_dtype));
    for (int i = 0; i < call->result_count; i++) {
        if (call->results[i].sink.buffer)
            TSF_TRY(adopt_buffer(call, &call->results[i], capacity));
    }
    for (int i = 0; i < call->result_count; i++)
        TSF_TRY(close_shape(call, &call->results[i], *capacity));
    return TSF_OK;
}

tsf_status tsf_settle_results(Call *call, tsf_dtype index_dtype) {
    int64_t capacity = 0;
    return tsf_settle_sized_results(call, (tsf_optional){0}, index_dtype, &capacity);
}
