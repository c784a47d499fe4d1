/* The gathers and scatters. Both map each element of the addressed shape to a cell of inputs[0]. */
#include "reference/reduction.h"
#include "reference/reference.h"

enum { SKIPPED = -1 };

static bool is_nd(const Case *call) {
    return call->op == OP_SCATTER_ND || call->op == OP_GATHER_ND;
}

static bool is_elementwise(const Case *call) {
    return call->op == OP_SCATTER_ELEMENTS || call->op == OP_GATHER_ELEMENTS;
}

static int tuple_length(const Case *call) {
    const Shape *indices = &call->inputs[1].shape;
    return (int)indices->extent[indices->rank - 1];
}

int indexed_axis(const Case *call, int64_t position) {
    if (is_nd(call))
        return call->settings.batch_dims + (int)(position % tuple_length(call));
    const int axis = (int)call->settings.axis.value;
    return axis < 0 ? axis + call->inputs[0].shape.rank : axis;
}

Shape addressed_shape(const Case *call) {
    const Shape *data = &call->inputs[0].shape;
    const Shape *indices = &call->inputs[1].shape;
    if (is_elementwise(call))
        return *indices;
    if (is_nd(call))
        return shape_join(
            shape_part(indices, 0, indices->rank - 1),
            shape_part(data, call->settings.batch_dims + tuple_length(call), data->rank));
    const int axis = indexed_axis(call, 0);
    return shape_join(shape_join(shape_part(data, 0, axis), *indices),
                      shape_part(data, axis + 1, data->rank));
}

/* An index as a coordinate, or SKIPPED if it is out of range. */
static int64_t coordinate_at(const Case *call, int64_t position) {
    const int64_t limit = call->inputs[0].shape.extent[indexed_axis(call, position)];
    Number index = number_at(&call->inputs[1], position);
    if (index < 0 && call->settings.wrap_negative)
        index += limit;
    return index < 0 || index >= limit ? SKIPPED : (int64_t)index;
}

static Outcome first_fault(const Case *call) {
    if (call->settings.out_of_range == TSF_OUT_OF_RANGE_ERROR)
        for (int64_t i = 0; i < call->inputs[1].count; i++)
            if (coordinate_at(call, i) == SKIPPED)
                return faulty(TSF_FAULT_OUT_OF_RANGE, 1, i, integer_at(&call->inputs[1], i));
    return (Outcome){0};
}

/* The cell that element `position` of the addressed shape stands for, or SKIPPED. */
static int64_t cell_of(const Case *call, const Shape *addressed, int64_t position) {
    const Shape *data = &call->inputs[0].shape;
    const Shape *indices = &call->inputs[1].shape;
    int64_t from[TSF_MAX_RANK] = {0};
    unravel(addressed, position, from);

    /* Indices give `depth` coordinates, starting at `first`. The others are copied. */
    const int first = is_nd(call) ? call->settings.batch_dims : indexed_axis(call, 0);
    const int depth = is_nd(call) ? tuple_length(call) : 1;
    int64_t index_position = position;
    if (is_nd(call)) {
        from[indices->rank - 1] = 0;
        index_position = ravel(indices, from);
        unravel(addressed, position, from);
    } else if (!is_elementwise(call)) {
        index_position = ravel(indices, from + first);
    }

    int64_t to[TSF_MAX_RANK];
    for (int axis = 0; axis < data->rank; axis++) {
        if (axis < first)
            to[axis] = from[axis];
        else if (axis < first + depth)
            to[axis] = coordinate_at(call, index_position + axis - first);
        else
            to[axis] = from[axis + addressed->rank - data->rank];
        if (to[axis] == SKIPPED)
            return SKIPPED;
    }
    return ravel(data, to);
}

/* Broadcasts the data and the indices together, apart from the axis. */
static Case with_broadcast_inputs(const Case *call) {
    Case result = *call;
    const int axis = indexed_axis(call, 0);
    Shape shape = shapes_broadcast(call->inputs[0].shape, call->inputs[1].shape);
    for (int i = 0; i < 2; i++) {
        shape.extent[axis] = call->inputs[i].shape.extent[axis];
        result.inputs[i] = broadcast_array(&call->inputs[i], shape);
    }
    return result;
}

static Outcome gather(const Case *call) {
    Outcome outcome = first_fault(call);
    const Array *data = &call->inputs[0];
    Array result = filled_array(data->type, addressed_shape(call), call->settings.fill);
    for (int64_t i = 0; i < result.count; i++) {
        const int64_t cell = cell_of(call, &result.shape, i);
        if (cell != SKIPPED)
            copy_element(&result, i, data, cell);
    }
    outcome.outputs[0] = result;
    return outcome;
}

Outcome reference_gather(const Case *call) {
    Case plain = *call;
    if (call->settings.flatten)
        plain.inputs[0].shape = vector_shape(call->inputs[0].count);
    if (call->settings.broadcast)
        plain = with_broadcast_inputs(&plain);
    return gather(&plain);
}

static bool includes_base(const Settings *settings) {
    if (settings->include_base.is_set)
        return settings->include_base.value != 0;
    return settings->target != TSF_TARGET_ZEROS || settings->reduce == TSF_REDUCE_ADD;
}

static void add_to_cell(Partial *partial, tsf_dtype type, tsf_reduce reduce, uint64_t bits) {
    if (reduce == TSF_REDUCE_MEAN)
        take_place(partial);
    add_term(partial, type, reduce, bits);
}

/* Complex numbers are reduced part by part. */
static void reduce_into(Array *result, const Case *call, const Array *updates, bool *computed) {
    const tsf_reduce reduce = call->settings.reduce;
    const int64_t parts = part_count(result->type);
    const Array terms = parts_of(updates);
    Array cells = parts_of(result);
    Partial *partials = test_memory(cells.count, sizeof(Partial));
    for (int64_t i = 0; i < terms.count; i++) {
        const int64_t element = cell_of(call, &updates->shape, i / parts);
        if (element == SKIPPED)
            continue;
        const int64_t cell = element * parts + i % parts;
        if (partials[cell].terms == 0 && includes_base(&call->settings))
            add_to_cell(&partials[cell], cells.type, reduce, bits_at(&cells, cell));
        add_to_cell(&partials[cell], cells.type, reduce, bits_at(&terms, i));
    }
    for (int64_t cell = 0; cell < cells.count; cell++) {
        if (partials[cell].terms == 0)
            continue;
        set_bits(&cells, cell, finished_bits(&partials[cell], cells.type, reduce, cells.type));
        computed[cell / parts] |= is_float_arithmetic(cells.type, reduce);
    }
}

Outcome reference_scatter(const Case *call) {
    Outcome outcome = first_fault(call);
    const Array *base = &call->inputs[0];
    const Array converted = converted_array(&call->inputs[2], base->type);
    const Array updates = broadcast_array(&converted, addressed_shape(call));
    const bool is_cast = converted.bytes != call->inputs[2].bytes;
    const bool overwrites = call->settings.reduce == TSF_REDUCE_NONE;
    Array result = copy_array(base);
    if (call->settings.target == TSF_TARGET_ZEROS)
        result = call->settings.reduce == TSF_REDUCE_ADD
                     ? new_array(base->type, base->shape)
                     : filled_array(base->type, base->shape, (tsf_scalar){0});

    bool *computed = test_memory(result.count, sizeof(bool));
    for (int64_t i = 0; i < updates.count && (overwrites || is_cast); i++) {
        const int64_t cell = cell_of(call, &updates.shape, i);
        if (cell == SKIPPED)
            continue;
        computed[cell] = is_cast;
        if (overwrites)
            copy_element(&result, cell, &updates, i);
    }
    if (!overwrites)
        reduce_into(&result, call, &updates, computed);
    outcome.outputs[0] = result;
    outcome.computed = computed;
    return outcome;
}
