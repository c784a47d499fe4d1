#include "ops/arguments.h"

tsf_status tsf_read_options(Call *call, void *copy, size_t size, const void *options) {
    if (tsf_options_copy(copy, size, options))
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE,
                    "options has a struct_size of %zu: it must be the struct's sizeof, and any "
                    "field past this library's %zu bytes must be zero",
                    *(const size_t *)options, size);
}

/* Null if the type is accepted, or else what would be. */
static const char *type_needed(Accepted accepted, tsf_dtype type, Element element) {
    switch (accepted) {
    case ACCEPT_ORDERED:
        return element.kind != KIND_PLAIN || is_complex(type) || type.code == TSF_TYPE_TEXT
                   ? NULL
                   : "bool, an integer, float16, bfloat16, float32, float64, complex, a time or "
                     "text";
    case ACCEPT_SORTABLE:
        return element.kind != KIND_PLAIN
                   ? NULL
                   : "bool, an integer, float16, bfloat16, float32, float64 or a time";
    case ACCEPT_REALS:
        return is_real(element) ? NULL : "bool, an integer, float16, bfloat16, float32 or float64";
    case ACCEPT_FLOATS:
        return is_float(element) ? NULL : "float16, bfloat16, float32 or float64";
    case ACCEPT_INTEGERS:
        return is_integer(element) ? NULL : "an integer";
    case ACCEPT_BOOLS:
        return element.kind == KIND_BOOL ? NULL : "bool";
    default:
        return NULL;
    }
}

/* What a type of this code must be, for a caller who gave it the wrong bits or lanes. */
static const char *form_of(uint8_t code) {
    switch (code) {
    case TSF_TYPE_TEXT:
        return "{TSF_TYPE_TEXT, 8 or 32, the width}, or for a tsf_string {TSF_TYPE_STRING, 128, 1}";
    case TSF_TYPE_STRING:
        return "{TSF_TYPE_STRING, 128, 1}, whose items are tsf_string";
    case TSF_TYPE_BINARY:
        return "{TSF_TYPE_BINARY, 128, 1}, whose items are tsf_string";
    case TSF_TYPE_ARROW:
        return "{TSF_TYPE_ARROW, 0, 1}, and only in tsf_unique, a lookup or a key table";
    default:
        return "a plain type of whole bytes";
    }
}

static tsf_status read_element(Call *call, const char *name, tsf_dtype type, Accepted accepted,
                               Element *element) {
    const bool is_known = tsf_element_of(type, element);
    const char *needed = type_needed(accepted, type, *element);
    if (!is_known && (!needed || type.code == TSF_TYPE_ARROW))
        needed = form_of(type.code);
    if (!needed && type.code >= TSF_TYPE_TIME && call->device.device_type != TSF_DEVICE_CPU)
        needed = "one of DLPack's on a GPU";
    if (needed)
        return TSF_FAIL(call, TSF_ERROR_TYPE, "%s has type %s, but must be %s", name,
                        tsf_type_name(type).text, needed);
    return TSF_OK;
}

static tsf_status read_shape(Call *call, const char *name, const tsf_tensor *tensor, View *view) {
    if (tensor->ndim < 0 || tensor->ndim > TSF_MAX_RANK)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has rank %d, but it must be 0 to %d", name,
                        tensor->ndim, TSF_MAX_RANK);
    if (tensor->ndim > 0 && !tensor->shape)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has a null shape", name);
    Layout *layout = &view->layout;
    layout->rank = tensor->ndim;
    for (int axis = 0; axis < layout->rank; axis++) {
        layout->shape[axis] = tensor->shape[axis];
        if (layout->shape[axis] < 0)
            return TSF_FAIL(call, TSF_ERROR_VALUE,
                            "%s has the negative size %" PRId64 " in dimension %d", name,
                            layout->shape[axis], axis);
    }
    if (tsf_shape_bytes(layout->shape, layout->rank, view->element.width) < 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has shape %s, which is too large to address",
                        name, tsf_shape_text(layout->shape, layout->rank).text);
    tsf_layout_pack(layout);
    return TSF_OK;
}

/* The stride of a dimension of size 1 may be anything, so it is ignored and keeps its packed
 * value. */
static tsf_status read_strides(Call *call, const char *name, const int64_t *strides, View *view) {
    Layout *layout = &view->layout;
    int64_t allowed = MAX_TENSOR_BYTES / view->element.width;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->shape[axis] == 1)
            continue;
        const int64_t stride = strides[axis];
        int64_t reach = 0;
        if (__builtin_mul_overflow(stride, layout->shape[axis] - 1, &reach) || reach > allowed ||
            reach < -allowed)
            return TSF_FAIL(call, TSF_ERROR_VALUE,
                            "%s has the stride %" PRId64
                            " in dimension %d, which is too large to address",
                            name, stride, axis);
        allowed -= max_i64(reach, -reach);
        layout->stride[axis] = stride;
    }
    return TSF_OK;
}

static tsf_status read_address(Call *call, const char *name, const tsf_tensor *tensor, View *view) {
    if (!tensor->data)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has null data", name);
    int64_t lowest = 0;
    int64_t highest = 0;
    tsf_layout_reach(&view->layout, &lowest, &highest);
    const uint64_t below = (uint64_t)(-lowest * view->element.width);
    const uint64_t above = (uint64_t)((highest + 1) * view->element.width);
    uint64_t first = 0;
    if (__builtin_add_overflow((uintptr_t)tensor->data, tensor->byte_offset, &first) ||
        first < below || first > UINT64_MAX - above)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "%s has a byte offset or strides that leave the address space", name);
    view->data = (char *)tensor->data + tensor->byte_offset;
    return TSF_OK;
}

tsf_status tsf_describe(Call *call, const char *name, const tsf_tensor *tensor, Accepted accepted,
                        View *view) {
    if (!tensor)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s is null", name);
    TSF_TRY(tsf_call_place(call, name, tensor->device));
    TSF_TRY(read_element(call, name, tensor->dtype, accepted, &view->element));
    TSF_TRY(read_shape(call, name, tensor, view));
    view->data = NULL;
    if (accepted == ACCEPT_SHAPE_ONLY || view->layout.count == 0)
        return TSF_OK;
    if (tensor->strides)
        TSF_TRY(read_strides(call, name, tensor->strides, view));
    return call->is_query ? TSF_OK : read_address(call, name, tensor, view);
}

tsf_status tsf_read_input(Call *call, const char *name, const tsf_tensor *tensor, Accepted accepted,
                          const Input **input) {
    Input *added = &call->inputs[call->input_count++];
    *input = added;
    added->name = name;
    TSF_TRY(tsf_describe(call, name, tensor, accepted, &added->view));
    added->type = tensor->dtype;
    return TSF_OK;
}

tsf_status tsf_read_where(Call *call, const tsf_tensor *tensor, const Shape *shape, bool *is_given,
                          View *view) {
    *is_given = tensor != NULL;
    if (!tensor)
        return TSF_OK;
    const Input *where = NULL;
    TSF_TRY(tsf_read_input(call, "where", tensor, ACCEPT_BOOLS, &where));
    tsf_view_collapse(view, &where->view);
    return tsf_check_shape(call, "where", &where->view.layout, shape);
}

tsf_status tsf_read_axis(Call *call, int64_t given, const Input *input, int *axis) {
    const int rank = input->view.layout.rank;
    if (given < -rank || given >= rank)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "axis is %" PRId64 ", but %s has rank %d", given,
                        input->name, rank);
    *axis = (int)(given < 0 ? given + rank : given);
    return TSF_OK;
}

tsf_status tsf_read_item_axes(Call *call, tsf_optional axis, const Input *input, int *begin,
                              int *end) {
    *begin = 0;
    *end = input->view.layout.rank;
    TSF_TRY(tsf_check_optional(call, "axis", axis));
    if (axis.is_set) {
        TSF_TRY(tsf_read_axis(call, axis.value, input, begin));
        *end = *begin + 1;
    }
    return TSF_OK;
}

tsf_status tsf_check_range(Call *call, const char *name, int64_t value, int64_t low, int64_t high) {
    if (value >= low && value <= high)
        return TSF_OK;
    if (low == high)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s is %" PRId64 ", but must be %" PRId64, name,
                        value, low);
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s is %" PRId64 ", but must be %" PRId64 " to %" PRId64,
                    name, value, low, high);
}

tsf_status tsf_read_skip(Call *call, int32_t out_of_range, bool *skip) {
    *skip = out_of_range == TSF_OUT_OF_RANGE_SKIP;
    return tsf_check_range(call, "out_of_range", out_of_range, TSF_OUT_OF_RANGE_ERROR,
                           TSF_OUT_OF_RANGE_SKIP);
}

/* Null if the reduction takes the type, or else what it does take. */
static const char *reduction_needs(tsf_reduce reduce, const Input *terms) {
    const Element element = terms->view.element;
    switch (reduce) {
    case TSF_REDUCE_NONE:
    case TSF_REDUCE_COUNT:
        break;
    case TSF_REDUCE_ADD:
        return element.kind != KIND_PLAIN || is_complex(terms->type)
                   ? NULL
                   : "a sum needs real or complex numbers, or durations";
    case TSF_REDUCE_VAR:
    case TSF_REDUCE_STD:
        if (is_float(element))
            return NULL;
        return is_real(element) ? "a variance is a float" : "a variance needs real numbers";
    case TSF_REDUCE_MUL:
        return is_real(element) ? NULL : "a product needs real numbers";
    case TSF_REDUCE_MIN:
    case TSF_REDUCE_MAX:
        return element.kind != KIND_PLAIN ? NULL : "a min or a max needs real numbers or times";
    case TSF_REDUCE_MEAN:
        return is_float(element) || is_complex(terms->type)
                   ? NULL
                   : "a mean needs float16, bfloat16, float32, float64 or complex numbers";
    }
    return NULL;
}

tsf_status tsf_read_reduce(Call *call, int32_t given, tsf_reduce last, const Input *terms,
                           tsf_reduce *reduce) {
    TSF_TRY(tsf_check_range(call, "reduce", given, TSF_REDUCE_NONE, last));
    *reduce = (tsf_reduce)given;
    const char *needs = reduction_needs(*reduce, terms);
    if (needs)
        return TSF_FAIL(call, TSF_ERROR_TYPE, "%s has type %s, but %s", terms->name,
                        tsf_type_name(terms->type).text, needs);
    return TSF_OK;
}

tsf_status tsf_check_reserved(Call *call, int32_t reserved) {
    if (reserved == 0)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "the reserved option is %d, but must be 0", reserved);
}

tsf_status tsf_check_optional(Call *call, const char *name, tsf_optional option) {
    if (option.is_set == 0 || option.is_set == TSF_SET)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE,
                    "%s has the is_set %" PRId64 ": set it with tsf_some(%" PRId64 ")", name,
                    option.is_set, option.value ? option.value : option.is_set);
}

tsf_status tsf_check_rank(Call *call, const Input *input, int rank) {
    const Layout *layout = &input->view.layout;
    if (layout->rank == rank)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has shape %s, but must be %d-D", input->name,
                    tsf_shape_text(layout->shape, layout->rank).text, rank);
}

tsf_status tsf_check_has_axis(Call *call, const Input *input) {
    if (input->view.layout.rank > 0)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has rank 0, but needs a last axis", input->name);
}

tsf_status tsf_check_shape(Call *call, const char *name, const Layout *layout, const Shape *shape) {
    if (layout->rank == shape->rank &&
        memcmp(layout->shape, shape->dims, sizeof(int64_t) * (size_t)shape->rank) == 0)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has shape %s, but must have shape %s", name,
                    tsf_shape_text(layout->shape, layout->rank).text,
                    tsf_shape_text(shape->dims, shape->rank).text);
}

tsf_status tsf_check_type(Call *call, const char *name, tsf_dtype type, tsf_dtype expected) {
    if (same_type(type, expected))
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_TYPE, "%s has type %s, but must have type %s", name,
                    tsf_type_name(type).text, tsf_type_name(expected).text);
}
