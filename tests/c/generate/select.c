#include <math.h>

#include "generate/generate.h"

static tsf_dtype choose_mask_type(Choices *choices) {
    return choose_one_in(choices, 4) ? BOOL : choose_type(choices, COMPARABLE_TYPES);
}

static Shape choose_any_shape(Choices *choices) {
    const int rank = choose_rank(choices, 0, TSF_MAX_RANK);
    return choose_shape(choices, rank, choose_count(choices));
}

/* Mostly one of the mask's own elements, as those lie on the edge between passing and failing. */
static Number choose_landmark(Choices *choices, const Array *mask) {
    const tsf_dtype type = part_type(mask->type);
    if (mask->count && !choose_one_in(choices, 5))
        return part_at(mask, choose_below(choices, mask->count), 0);
    return number_from_bits(type, choose_edge_bits(choices, type));
}

static tsf_scalar choose_value(Choices *choices, const Array *mask) {
    static const double offsets[] = {0, 0, 0, 0, 0.5, -0.5, 1, -1, 1e-9, 300, -300};
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 0x1p63, -0x1p63, 0x1p64, 1e-320};
    const bool is_text = mask->type.code == TSF_TYPE_TEXT;
    if (mask->count && choose_one_in(choices, is_numeric_type(mask->type) ? 8 : 2))
        return choose_scalar_of(choices, mask, choose_below(choices, mask->count));
    if (is_text && choose_one_in(choices, 2)) {
        const Array other = choose_array(choices, mask->type, (Shape){0});
        return choose_scalar_of(choices, &other, 0);
    }
    Number value = choose_landmark(choices, mask);
    switch (is_text ? 0 : choose_below(choices, 7)) {
    case 0:
        return (tsf_scalar){0};
    case 1:
        return tsf_real(CHOOSE_FROM(choices, extremes));
    default:
        value += CHOOSE_FROM(choices, offsets);
    }
    if (value != floorl(value) || value < INT64_MIN || value > UINT64_MAX ||
        choose_one_in(choices, 4))
        return tsf_real((double)value);
    if (value < 0 || (value <= INT64_MAX && choose_one_in(choices, 2)))
        return tsf_signed((int64_t)value);
    return tsf_unsigned((uint64_t)value);
}

static double choose_eps(Choices *choices, const Array *mask, tsf_scalar value) {
    static const double usual[] = {1e-6, 0.25, 1, 1e-42, 1e-320, 1e30, 1e300, INFINITY};
    if (is_complex_type(mask->type) || choose_one_in(choices, 2))
        return 0;
    if (!is_numeric_type(mask->type) || choose_one_in(choices, 2))
        return CHOOSE_FROM(choices, usual);
    const double distance =
        (double)fabsl(choose_landmark(choices, mask) - number_from_scalar(mask->type, value));
    return isnan(distance) ? 0 : distance;
}

static void choose_batches(Choices *choices, Settings *settings, const Shape *shape) {
    if (choose_one_in(choices, 4))
        settings->batch_dims = choose_between(choices, 0, (int)lesser(shape->rank, 3));
    const int64_t item_count = shape_count(shape, settings->batch_dims, shape->rank);
    settings->size = choose_size(choices, item_count);
    if (settings->batch_dims && !settings->size.is_set)
        settings->size = tsf_some(choose_below(choices, item_count + 2));
}

static void choose_mask_of_any_shape(Choices *choices, Array *mask) {
    const tsf_dtype type = choose_mask_type(choices);
    *mask = choose_mask(choices, type, choose_any_shape(choices));
}

/* Any of the axes, or none, in any order. */
static void choose_axes(Choices *choices, Settings *settings, int rank) {
    settings->keepdims = choose_one_in(choices, 3);
    settings->has_axes = !choose_one_in(choices, 4);
    Shape *axes = &settings->axes;
    for (int axis = 0; axis < rank && settings->has_axes; axis++) {
        if (choose_one_in(choices, 2))
            continue;
        const int place = choose_between(choices, 0, axes->rank);
        *axes = shape_append(*axes, axes->extent[place]);
        axes->extent[place] = choose_one_in(choices, 2) ? axis : axis - rank;
    }
}

static void choose_nonzero(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    choose_mask_of_any_shape(choices, &call->inputs[0]);
    if (call->op == OP_COUNT_NONZERO) {
        choose_axes(choices, settings, call->inputs[0].shape.rank);
        return;
    }
    settings->eps = choose_eps(choices, &call->inputs[0], settings->value);
    settings->fill = choose_fill(choices, index_type_of(settings));
    choose_batches(choices, settings, &call->inputs[0].shape);
}

static void choose_cond_take(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    Array *mask = &call->inputs[1];
    choose_mask_of_any_shape(choices, mask);
    if (choose_one_in(choices, 2))
        *mask = choose_array(choices, mask->type, mask->shape);
    /* One array as both arguments is the commonest call, and may have a path of its own. */
    call->inputs[0] = choose_one_in(choices, 4)
                          ? *mask
                          : choose_array(choices, choose_type(choices, ALL_TYPES), mask->shape);
    settings->mode = (tsf_mode)choose_between(choices, TSF_MODE_NE, TSF_MODE_GE);
    settings->value = choose_value(choices, mask);
    settings->eps = choose_eps(choices, mask, settings->value);
    settings->fill = choose_fill(choices, call->inputs[0].type);
    choose_batches(choices, settings, &mask->shape);
    if (!moves_freely(call->inputs[0].type))
        settings->batch_dims = 0;
}

static void choose_compress(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    const Shape shape = choose_any_shape(choices);
    call->inputs[1] = choose_array(choices, choose_type(choices, ALL_TYPES), shape);
    settings->fill = choose_fill(choices, call->inputs[1].type);
    if (shape.rank && choose_one_in(choices, 2))
        settings->axis = choose_axis(choices, shape.rank);
    const int64_t slices = split_at(&shape, settings->axis).along;
    settings->size = choose_size(choices, slices);

    int64_t length = slices;
    if (choose_one_in(choices, 5))
        length = choose_below(choices, slices);
    else if (!settings->size.is_set && choose_one_in(choices, 3))
        length += choose_magnitude(choices, slices + 70);
    Array *condition = &call->inputs[0];
    *condition = choose_mask(choices, choose_mask_type(choices), vector_shape(length));
    if (choose_one_in(choices, 2))
        for (int64_t i = slices; i < length; i++)
            set_bits(condition, i, 0);
}

static void choose_masked_select(Choices *choices, Case *call) {
    const Shape shape = choose_any_shape(choices);
    const Shape x_shape = choose_shape_broadcasting_to(choices, shape);
    const Shape mask_shape = choose_shape_broadcasting_to(choices, shape);
    call->inputs[0] = choose_array(choices, choose_type(choices, ALL_TYPES), x_shape);
    call->inputs[1] = choose_mask(choices, choose_mask_type(choices), mask_shape);
    call->settings.fill = choose_fill(choices, call->inputs[0].type);
    call->settings.size = choose_size(choices, shape_count(&shape, 0, shape.rank));
}

void choose_select(Choices *choices, Case *call) {
    call->settings.index_dtype = choose_index_type(choices);
    if (call->op == OP_COND_TAKE)
        choose_cond_take(choices, call);
    else if (call->op == OP_COMPRESS)
        choose_compress(choices, call);
    else if (call->op == OP_MASKED_SELECT)
        choose_masked_select(choices, call);
    else
        choose_nonzero(choices, call);
}
