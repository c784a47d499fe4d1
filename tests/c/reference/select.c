#include <math.h>

#include "reference/reference.h"

typedef struct Selection {
    int64_t count;
    int64_t *positions;
} Selection;

static bool is_close(tsf_dtype type, Number x, Number value, double eps) {
    if (!is_float_type(type))
        return false;
    if (type.bits == 64)
        return fabs((double)x - (double)value) < eps;
    return fabsf((float)x - (float)value) < (float)eps;
}

static bool passes(const Settings *test, const Array *mask, int64_t position, const Array *value,
                   Number first_part) {
    /* The first part that differs decides. */
    Number x = part_at(mask, position, 0);
    Number y = first_part;
    for (int64_t part = 1; part < part_count(mask->type) && x == y; part++) {
        x = part_at(mask, position, part);
        y = part_at(value, 0, part);
    }
    switch (test->mode) {
    case TSF_MODE_LT:
        return x < y;
    case TSF_MODE_LE:
        return x <= y;
    case TSF_MODE_GT:
        return x > y;
    case TSF_MODE_GE:
        return x >= y;
    default:
        return (x == y || is_close(mask->type, x, y, test->eps)) == (test->mode == TSF_MODE_EQ);
    }
}

/* Which of `length` mask elements from `begin` pass. By default, the test is "not zero". */
static Selection select_range(const Settings *test, const Array *mask, int64_t begin,
                              int64_t length) {
    /* A value is rounded to a float type, but need not be one that an integer type holds. */
    const bool is_exact =
        !is_float_type(part_type(mask->type)) && test->value.kind < TSF_SCALAR_BYTES;
    const Array value = is_exact ? new_array(mask->type, (Shape){0})
                                 : filled_array(mask->type, (Shape){0}, test->value);
    const Number first_part =
        is_exact ? number_from_scalar(mask->type, test->value) : part_at(&value, 0, 0);
    Selection selection = {0, test_memory(length, sizeof(int64_t))};
    for (int64_t i = 0; i < length; i++)
        if (passes(test, mask, begin + i, &value, first_part))
            selection.positions[selection.count++] = i;
    return selection;
}

/* One selection for each item of the batch dimensions. */
typedef struct Batches {
    Shape shape;
    Shape item;
    Selection *selections;
    int64_t length; /* of an item's outputs */
    Array total;
} Batches;

static Batches select_batches(const Settings *settings, const Array *mask) {
    Batches batches = {
        .shape = shape_part(&mask->shape, 0, settings->batch_dims),
        .item = shape_part(&mask->shape, settings->batch_dims, mask->shape.rank),
    };
    batches.total = index_array(settings, batches.shape, 0);
    batches.selections = test_memory(batches.total.count, sizeof(Selection));
    const int64_t item_count = shape_count(&batches.item, 0, batches.item.rank);
    int64_t found = 0;
    for (int64_t batch = 0; batch < batches.total.count; batch++) {
        batches.selections[batch] = select_range(settings, mask, batch * item_count, item_count);
        found = batches.selections[batch].count;
        set_number(&batches.total, batch, found);
    }
    batches.length = output_length(settings, found);
    return batches;
}

Outcome reference_nonzero(const Case *call) {
    const Settings *settings = &call->settings;
    const Batches batches = select_batches(settings, &call->inputs[0]);
    const int rank = batches.item.rank;
    const int64_t length = batches.length;
    const bool by_row = call->op == OP_ARGWHERE;
    const Shape tail = by_row ? (Shape){2, {length, rank}} : (Shape){2, {rank, length}};
    const Number fill = settings->fill.kind == TSF_SCALAR_UNSET
                            ? -1
                            : number_from_scalar(index_type_of(settings), settings->fill);

    Array result = index_array(settings, shape_join(batches.shape, tail), (int64_t)fill);
    for (int64_t batch = 0; batch < batches.total.count; batch++) {
        const Selection found = batches.selections[batch];
        for (int64_t i = 0; i < lesser(found.count, length); i++) {
            int64_t coordinates[TSF_MAX_RANK];
            unravel(&batches.item, found.positions[i], coordinates);
            for (int axis = 0; axis < rank; axis++) {
                const int64_t place = by_row ? i * rank + axis : axis * length + i;
                set_number(&result, batch * rank * length + place, coordinates[axis]);
            }
        }
    }
    return (Outcome){.outputs = {result, batches.total}};
}

static bool counts_along(const Settings *settings, int axis, int rank) {
    for (int i = 0; i < settings->axes.rank; i++)
        if (settings->axes.extent[i] == axis || settings->axes.extent[i] == axis - rank)
            return true;
    return !settings->has_axes;
}

Outcome reference_count_nonzero(const Case *call) {
    const Settings *settings = &call->settings;
    const Array *x = &call->inputs[0];
    Shape kept = x->shape;
    Shape shape = {0};
    for (int axis = 0; axis < kept.rank; axis++) {
        const bool is_counted = counts_along(settings, axis, kept.rank);
        if (is_counted)
            kept.extent[axis] = 1;
        if (!is_counted || settings->keepdims)
            shape = shape_append(shape, kept.extent[axis]);
    }
    Array total = index_array(settings, shape, 0);
    const Selection found = select_range(settings, x, 0, x->count);
    for (int64_t i = 0; i < found.count; i++) {
        int64_t coordinates[TSF_MAX_RANK] = {0};
        unravel(&x->shape, found.positions[i], coordinates);
        for (int axis = 0; axis < kept.rank; axis++)
            coordinates[axis] %= kept.extent[axis];
        const int64_t cell = ravel(&kept, coordinates);
        set_bits(&total, cell, bits_at(&total, cell) + 1);
    }
    return (Outcome){.outputs = {total}};
}

Outcome reference_cond_take(const Case *call) {
    const Array *data = &call->inputs[0];
    const Batches batches = select_batches(&call->settings, &call->inputs[1]);
    const int64_t item_count = shape_count(&batches.item, 0, batches.item.rank);
    const Shape shape = shape_append(batches.shape, batches.length);

    Array values = filled_array(data->type, shape, call->settings.fill);
    Array indices = index_array(&call->settings, shape, -1);
    for (int64_t batch = 0; batch < batches.total.count; batch++) {
        const Selection found = batches.selections[batch];
        for (int64_t i = 0; i < lesser(found.count, batches.length); i++) {
            const int64_t place = batch * batches.length + i;
            copy_element(&values, place, data, batch * item_count + found.positions[i]);
            set_number(&indices, place, found.positions[i]);
        }
    }
    return (Outcome){.outputs = {values, indices, batches.total}};
}

static Outcome compress(const Settings *settings, const Array *condition, const Array *x) {
    const Selection found = select_range(settings, condition, 0, condition->count);
    const int64_t slices = split_at(&x->shape, settings->axis).along;
    for (int64_t i = 0; i < found.count; i++)
        if (found.positions[i] >= slices)
            return faulty(TSF_FAULT_OUT_OF_RANGE, 0, found.positions[i], found.positions[i]);
    return (Outcome){
        .outputs = {take_slices(x, settings, found.positions, found.count, settings->fill),
                    index_array(settings, (Shape){0}, found.count)}};
}

Outcome reference_compress(const Case *call) {
    return compress(&call->settings, &call->inputs[0], &call->inputs[1]);
}

Outcome reference_masked_select(const Case *call) {
    const Shape shape = shapes_broadcast(call->inputs[0].shape, call->inputs[1].shape);
    const Array x = broadcast_array(&call->inputs[0], shape);
    const Array mask = broadcast_array(&call->inputs[1], shape);
    return compress(&call->settings, &mask, &x);
}
