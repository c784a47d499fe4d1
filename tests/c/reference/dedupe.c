#include "reference/groups.h"
#include "reference/reference.h"

static tsf_scalar fill_for(const Settings *settings, tsf_dtype type) {
    if (settings->fill.kind == TSF_SCALAR_UNSET && is_integer_type(type))
        return (tsf_scalar){.kind = TSF_SCALAR_SIGNED, .as.signed_value = -1};
    return settings->fill;
}

static Array with_plain_bools(const Array *x) {
    Array copy = copy_array(x);
    if (x->type.code == TSF_TYPE_BOOL)
        for (int64_t i = 0; i < x->count; i++)
            set_number(&copy, i, number_at(x, i));
    return copy;
}

static Array group_values(const Array *x, const Settings *settings, const Groups *groups) {
    const Array source = with_plain_bools(x);
    return take_slices(&source, settings, groups->first, groups->count,
                       fill_for(settings, x->type));
}

static Array per_group(const Settings *settings, const Groups *groups, const int64_t *numbers,
                       int64_t padding) {
    Array result =
        index_array(settings, vector_shape(output_length(settings, groups->count)), padding);
    for (int64_t group = 0; group < lesser(groups->count, result.count); group++)
        set_number(&result, group, numbers[group]);
    return result;
}

static Array inverse_of(const Settings *settings, const Groups *groups, Shape shape) {
    Array inverse = index_array(settings, shape, -1);
    for (int64_t item = 0; item < inverse.count; item++)
        if (groups->of_item[item] < output_length(settings, groups->count))
            set_number(&inverse, item, groups->of_item[item]);
    return inverse;
}

/* Writes an element as `parts` numbers, and returns their end. A short string gets zeros. */
static Number *spell(Number *numbers, const Array *x, int64_t position, int64_t parts) {
    for (int64_t part = 0; part < part_count(x->type); part++)
        numbers[part] = part_at(x, position, part);
    return numbers + parts;
}

Outcome reference_unique(const Case *call) {
    const Settings *settings = &call->settings;
    const Array *x = &call->inputs[0];
    const Array *where = &call->inputs[1];
    const Split split = split_at(&x->shape, settings->axis);

    const int64_t parts = part_count(x->type);
    const Items items = new_items(split.along, split.outer * split.inner * parts);
    Number *next = items.numbers;
    for (int64_t item = 0; item < items.count; item++) {
        items.left_out[item] = where->bytes && number_at(where, item) == 0;
        for (int64_t outer = 0; outer < split.outer; outer++)
            for (int64_t inner = 0; inner < split.inner; inner++)
                next = spell(next, x, split_position(split, outer, item, inner), parts);
    }
    const Groups groups = group_items(&items, settings->order, settings->distinct_nan);
    const Shape inverse_shape = settings->axis.is_set ? vector_shape(items.count) : x->shape;
    return (Outcome){.outputs = {
                         group_values(x, settings, &groups),
                         per_group(settings, &groups, groups.first, -1),
                         inverse_of(settings, &groups, inverse_shape),
                         per_group(settings, &groups, groups.size, 0),
                         index_array(settings, (Shape){0}, groups.count),
                     }};
}

/* Dedupes each part of `values` on its own, by first occurrence. A part of -1 leaves a value out.
 */
static Groups group_within_parts(const Array *values, const int64_t *part_of) {
    const Items items = new_items(values->count, 1 + part_count(values->type));
    Number *next = items.numbers;
    for (int64_t i = 0; i < values->count; i++) {
        *next++ = part_of[i];
        next = spell(next, values, i, items.width - 1);
        items.left_out[i] = part_of[i] < 0;
    }
    return group_items(&items, TSF_ORDER_FIRST, true);
}

static void count_groups_per_part(Array *counts, const Groups *groups, const int64_t *part_of) {
    for (int64_t group = 0; group < groups->count; group++) {
        const int64_t part = part_of[groups->first[group]];
        set_number(counts, part, number_at(counts, part) + 1);
    }
}

Outcome reference_unique_with_pad(const Case *call) {
    const Settings *settings = &call->settings;
    const Array x = with_plain_bools(&call->inputs[0]);
    const Array *row_pads = &call->inputs[1];
    const int64_t length = x.shape.extent[x.shape.rank - 1];

    Array values = filled_array(x.type, x.shape, fill_for(settings, x.type));
    int64_t *row_of = test_memory(x.count, sizeof(int64_t));
    for (int64_t i = 0; i < x.count; i++) {
        row_of[i] = i / length;
        if (row_pads->bytes)
            copy_element(&values, i, row_pads, row_pads->shape.rank ? row_of[i] : 0);
    }
    const Groups groups = group_within_parts(&x, row_of);

    Array inverse = index_array(settings, x.shape, 0);
    for (int64_t i = 0; i < x.count; i++) {
        const int64_t row_start = row_of[i] * length;
        const int64_t group = groups.of_item[i];
        const int64_t place = group - groups.of_item[row_start];
        set_number(&inverse, i, place);
        copy_element(&values, row_start + place, &x, groups.first[group]);
    }
    Array total = index_array(settings, shape_part(&x.shape, 0, x.shape.rank - 1), 0);
    count_groups_per_part(&total, &groups, row_of);
    return (Outcome){.outputs = {values, inverse, total}};
}

Outcome reference_unique_segments(const Case *call) {
    const Settings *settings = &call->settings;
    const Array *values = &call->inputs[0];
    const Array *offsets = &call->inputs[1];

    int64_t *segment_of = test_memory(values->count, sizeof(int64_t));
    for (int64_t i = 0; i < values->count; i++)
        segment_of[i] = -1;
    int64_t previous = 0;
    for (int64_t i = 0; i < offsets->count; i++) {
        const Number offset = number_at(offsets, i);
        if (!settings->size.is_set && (offset < 0 || offset > values->count))
            return faulty(TSF_FAULT_OUT_OF_RANGE, 1, i, integer_at(offsets, i));
        if (!settings->size.is_set && offset < previous)
            return faulty(TSF_FAULT_OUT_OF_ORDER, 1, i, integer_at(offsets, i));
        for (; previous < offset && previous < values->count; previous++)
            segment_of[previous] = i - 1;
    }
    const Groups groups = group_within_parts(values, segment_of);

    Array sizes = new_array(INT64, offsets->shape);
    count_groups_per_part(&sizes, &groups, segment_of);
    Array new_offsets = index_array(settings, offsets->shape, 0);
    int64_t sum = 0;
    for (int64_t i = 0; i < offsets->count; i++) {
        set_number(&new_offsets, i, lesser(sum, output_length(settings, groups.count)));
        sum += integer_at(&sizes, i);
    }
    return (Outcome){.outputs = {
                         group_values(values, settings, &groups),
                         new_offsets,
                         inverse_of(settings, &groups, values->shape),
                         per_group(settings, &groups, groups.size, 0),
                         index_array(settings, (Shape){0}, groups.count),
                     }};
}

/* The fault of the entry whose coordinates start at `start`, and where it lies. */
static tsf_fault entry_fault(const Case *call, int64_t start, int64_t *position) {
    const Array *indices = &call->inputs[0];
    const Shape *shape = &call->settings.shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        *position = start + axis;
        const Number coordinate = number_at(indices, *position);
        if (coordinate < 0 || coordinate >= shape->extent[axis])
            return TSF_FAULT_OUT_OF_RANGE;
    }
    if (call->settings.any_order || start == 0)
        return TSF_FAULT_NONE;
    for (int axis = 0; axis < shape->rank; axis++) {
        *position = start + axis;
        const Number rise =
            number_at(indices, *position) - number_at(indices, *position - shape->rank);
        if (rise != 0)
            return rise < 0 ? TSF_FAULT_OUT_OF_ORDER : TSF_FAULT_NONE;
    }
    return TSF_FAULT_REPEATED;
}

Outcome reference_set_size(const Case *call) {
    const Array *indices = &call->inputs[0];
    const Array *values = &call->inputs[1];
    const int rank = call->settings.shape.rank;
    const Shape sets = shape_part(&call->settings.shape, 0, rank - 1);

    Array sizes = new_array(INT32, sets);
    int64_t *set_of = test_memory(values->count, sizeof(int64_t));
    for (int64_t entry = 0; entry < values->count; entry++) {
        int64_t position = 0;
        const tsf_fault fault = entry_fault(call, entry * rank, &position);
        if (fault != TSF_FAULT_NONE) {
            Outcome outcome = faulty(fault, 0, position, integer_at(indices, position));
            outcome.outputs[0] = sizes;
            return outcome;
        }
        int64_t coordinates[TSF_MAX_RANK] = {0};
        for (int axis = 0; axis < rank; axis++)
            coordinates[axis] = integer_at(indices, entry * rank + axis);
        set_of[entry] = ravel(&sets, coordinates);
    }
    const Groups groups = group_within_parts(values, set_of);
    count_groups_per_part(&sizes, &groups, set_of);
    return (Outcome){.outputs = {sizes}};
}

/* With the keys placed before x, an item is found if its group starts among the keys. */
Outcome reference_index_of(const Case *call) {
    const Array *x = &call->inputs[0];
    const Array *keys = &call->inputs[1];
    const bool rows = call->settings.rows;
    const int64_t key_count = rows ? keys->shape.extent[0] : keys->count;
    Array positions =
        index_array(&call->settings, shape_part(&x->shape, 0, x->shape.rank - rows), -1);

    const int64_t parts = greater(part_count(x->type), part_count(keys->type));
    const Items items =
        new_items(key_count + positions.count, (rows ? keys->shape.extent[1] : 1) * parts);
    Number *next = items.numbers;
    for (int64_t i = 0; i < keys->count; i++)
        next = spell(next, keys, i, parts);
    for (int64_t i = 0; i < x->count; i++)
        next = spell(next, x, i, parts);
    const Groups groups = group_items(&items, TSF_ORDER_SORTED, true);
    for (int64_t i = 0; i < positions.count; i++) {
        const int64_t first = groups.first[groups.of_item[key_count + i]];
        if (first < key_count)
            set_number(&positions, i, first);
    }
    return (Outcome){.outputs = {positions}};
}

Outcome reference_isin(const Case *call) {
    const Array positions = reference_index_of(call).outputs[0];
    Array found = new_array(BOOL, positions.shape);
    for (int64_t i = 0; i < found.count; i++)
        set_number(&found, i, (number_at(&positions, i) >= 0) != call->settings.invert);
    return (Outcome){.outputs = {found}};
}
