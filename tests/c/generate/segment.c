/* Draws calls of group_by, segment_reduce and gather_dot. */
#include <math.h>

#include "generate/generate.h"

/* The shape of one row: a single element, a vector, attention heads, or anything. */
static Shape choose_row(Choices *choices) {
    /* Around the widths of vectors, of warps and of several of either. */
    static const int64_t widths[] = {1,  2,  3,  4,  7,  8,  12, 15,  16,  17, 24,
                                     31, 32, 33, 48, 64, 65, 96, 100, 128, 256};
    const int64_t most = lesser(choices->largest_count / 4, 1100);
    const int64_t width =
        choose_one_in(choices, 4) ? choose_magnitude(choices, most) : CHOOSE_FROM(choices, widths);
    switch (choose_below(choices, 6)) {
    case 0:
        return (Shape){0};
    case 1:
    case 2:
        return vector_shape(lesser(width, most));
    case 3:
    case 4: {
        const int64_t heads = choose_magnitude(choices, lesser(most, 9));
        return (Shape){2, {heads, lesser(width, most / heads)}};
    }
    default:
        return choose_shape(choices, choose_rank(choices, 0, TSF_MAX_RANK - 2),
                            lesser(width, most));
    }
}

static int64_t choose_terms(Choices *choices, const Shape *row) {
    int64_t columns = 1;
    for (int axis = 0; axis < row->rank; axis++)
        columns *= greater(row->extent[axis], 1);
    if (choose_one_in(choices, 40))
        return 0;
    const int64_t few = choose_magnitude(choices, lesser(choices->largest_count / columns, 40));
    return greater(choose_count(choices) / columns, few);
}

/* How many things `count` indices point at: from a few hot ones to mostly unused ones. */
static int64_t choose_limit(Choices *choices, int64_t count) {
    if (choose_one_in(choices, 40))
        return 0;
    return choose_one_in(choices, 3) ? 1 + choose_below(choices, count + 2)
                                     : choose_magnitude(choices, 2 * count + 3);
}

static Array choose_list(Choices *choices, const Settings *settings, int64_t count, int64_t limit) {
    /* A type too narrow for its limit is valid too. */
    Array list = new_array(choose_type_holding(choices, choose_one_in(choices, 16) ? 0 : limit),
                           vector_shape(count));
    const int64_t *sequence = choose_sequence(choices, count, limit);
    const bool skips = settings->out_of_range == TSF_OUT_OF_RANGE_SKIP;
    const int64_t *lots =
        skips && choose_one_in(choices, 3) ? choose_sequence(choices, count, 3) : NULL;
    for (int64_t i = 0; i < count; i++)
        set_number(&list, i, lots && lots[i] == 0 ? -1 : sequence[i]);
    if (skips || choose_one_in(choices, 2))
        maybe_spoil(choices, &list, limit);
    maybe_broadcast(choices, &list);
    return list;
}

Array choose_factors(Choices *choices, tsf_dtype type, Shape shape) {
    if (!is_float_type(type) || choose_one_in(choices, 2))
        return choose_array(choices, type, shape);
    Array array = new_array(type, shape);
    const uint64_t seed = choose_bits(choices);
    for (int64_t i = 0; i < array.count; i++)
        set_number(&array, i, (double)(int64_t)scramble(seed + (uint64_t)i) * 0x1.4p-62);
    if (array.count && choose_one_in(choices, 8))
        set_number(&array, choose_below(choices, array.count), NAN);
    maybe_broadcast(choices, &array);
    return array;
}

tsf_dtype choose_float_type(Choices *choices) {
    if (choose_one_in(choices, 3))
        return FLOAT32;
    return element_types[choose_between(choices, INTEGER_TYPES + 1, NUMERIC_TYPES - 1)].type;
}

/* Rows for `count` terms, and mostly the indices that pick them. */
static void choose_picked(Choices *choices, const Settings *settings, Array *matrix, Array *indices,
                          tsf_dtype type, Shape row, int64_t count) {
    int64_t rows = count;
    if (!choose_one_in(choices, 3)) {
        rows = choose_limit(choices, count);
        *indices = choose_list(choices, settings, count, rows);
    }
    *matrix = choose_factors(choices, type, shape_join(vector_shape(rows), row));
}

static void choose_group_by(Choices *choices, Case *call) {
    const int64_t count = choose_one_in(choices, 40) ? 0 : choose_count(choices);
    const int64_t groups = choose_one_in(choices, 20)
                               ? choose_magnitude(choices, choices->largest_count)
                               : choose_limit(choices, count);
    call->settings.num_segments = tsf_some(groups);
    call->inputs[0] = choose_list(choices, &call->settings, count, groups);
}

static void choose_grouping(Choices *choices, Case *call, int64_t terms) {
    const int64_t segments = choose_limit(choices, terms);
    const bool has_ids = choose_one_in(choices, 2);
    if (has_ids)
        call->inputs[SEGMENT_IDS] = choose_list(choices, &call->settings, terms, segments);
    else
        call->inputs[SEGMENT_OFFSETS] = choose_offsets(choices, segments + 1, terms);
    if (has_ids || choose_one_in(choices, 2))
        call->settings.num_segments = tsf_some(segments);
}

/* Turns some calls into counts, variances, means of times, or ones that skip NaN. */
static void choose_statistics(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    Array *data = &call->inputs[SEGMENT_DATA];
    const bool is_time = data->type.code == TSF_TYPE_TIME;
    if (settings->any_order)
        return;
    if (choose_one_in(choices, 10)) {
        settings->reduce = TSF_REDUCE_COUNT;
    } else if (is_time && choose_one_in(choices, 3)) {
        settings->reduce = TSF_REDUCE_MEAN;
    } else if (is_numeric_type(data->type) && choose_one_in(choices, 6)) {
        settings->reduce = choose_one_in(choices, 2) ? TSF_REDUCE_VAR : TSF_REDUCE_STD;
        settings->correction = (double)choose_between(choices, -1, 4) / 2;
    }
    settings->skip_nan = !is_complex_type(data->type) && choose_one_in(choices, 4);
    if (!settings->skip_nan || !(is_time || is_float_type(data->type)))
        return;
    const uint64_t odds = (uint64_t)choose_magnitude(choices, 50);
    for (int64_t i = 0; i < data->count; i++) {
        if (scramble(bits_at(data, i)) % 64 * odds < 48)
            set_bits(data, i, is_time ? (uint64_t)INT64_MIN : bits_from_number(data->type, NAN));
    }
}

/* May turn a sum into a mean. */
static tsf_dtype choose_result_type(Choices *choices, Settings *settings, tsf_dtype own) {
    if (settings->reduce > TSF_REDUCE_COUNT)
        return !is_float_type(own) || choose_one_in(choices, 3) ? choose_float_type(choices) : own;
    if (!is_numeric_type(own) || settings->any_order || !choose_one_in(choices, 2))
        return own;
    if (is_extreme(settings->reduce))
        return own.bits < 64 ? FLOAT64 : own;
    if (!is_float_type(own) && !choose_one_in(choices, 3))
        return choose_one_in(choices, 3) ? choose_type(choices, INTEGER_TYPES) : INT64;
    if (settings->reduce == TSF_REDUCE_ADD && choose_one_in(choices, 2))
        settings->reduce = TSF_REDUCE_MEAN;
    return choose_float_type(choices);
}

void choose_reduced_type(Choices *choices, Case *call) {
    choose_statistics(choices, call);
    Settings *settings = &call->settings;
    Array *weights = &call->inputs[SEGMENT_WEIGHTS];
    const tsf_dtype own = call->inputs[SEGMENT_DATA].type;
    if (settings->reduce == TSF_REDUCE_COUNT) {
        settings->fill = choose_fill(choices, INT32);
        if (settings->fill.kind != TSF_SCALAR_SIGNED)
            settings->fill = (tsf_scalar){0};
        return;
    }
    const tsf_dtype type = choose_result_type(choices, settings, own);
    if (weights->bytes && !settings->any_order && choose_one_in(choices, 8))
        *weights = choose_array(choices, is_float_type(type) ? UINT8 : BOOL, weights->shape);
    const bool is_usual = is_float_type(own) || !is_numeric_type(own)
                              ? types_equal(type, own)
                              : settings->reduce >= TSF_REDUCE_MEAN && types_equal(type, FLOAT64);
    settings->dtype = is_usual && choose_one_in(choices, 2) ? (tsf_dtype){0} : type;
    settings->fill = choose_fill(choices, type);
}

/* Gives the terms two dimensions, as the pixels of an image have. */
static void split_terms(Choices *choices, Case *call, int64_t terms) {
    int64_t width = 1 + choose_below(choices, 6);
    while (terms % width)
        width--;
    for (Array *input = call->inputs; input < call->inputs + MAX_INPUTS; input++) {
        if (input->bytes)
            input->shape = shape_join((Shape){2, {terms / width, width}},
                                      shape_part(&input->shape, 1, input->shape.rank));
    }
}

static void choose_segment_reduce(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    Array *data = &call->inputs[SEGMENT_DATA];
    Array *weights = &call->inputs[SEGMENT_WEIGHTS];
    const tsf_dtype type =
        choose_one_in(choices, 2) ? choose_reducible_type(choices) : choose_float_type(choices);
    const Shape row = choose_row(choices);
    const int64_t terms = choose_terms(choices, &row);
    choose_picked(choices, settings, data, &call->inputs[SEGMENT_INDICES], type, row, terms);
    choose_grouping(choices, call, terms);
    if (is_numeric_type(type) && choose_one_in(choices, 2)) {
        const Shape heads = shape_part(&row, 0, choose_between(choices, 0, row.rank));
        *weights = choose_factors(choices,
                                  is_half_type(type) && choose_one_in(choices, 2) ? FLOAT32 : type,
                                  shape_join(vector_shape(terms), heads));
    }
    settings->reduce = choose_reduce(choices, type);
    if (settings->reduce == TSF_REDUCE_ADD && choose_one_in(choices, 2))
        settings->reduce = TSF_REDUCE_NONE;
    settings->any_order = choose_one_in(choices, 8);
    choose_reduced_type(choices, call);
    if (weights->bytes && weights->shape.rank < TSF_MAX_RANK - 1 && choose_one_in(choices, 8))
        weights->shape = shape_append(weights->shape, 1);
    if (call->inputs[SEGMENT_IDS].bytes && !call->inputs[SEGMENT_INDICES].bytes &&
        choose_one_in(choices, 3))
        split_terms(choices, call, terms);
    if (settings->any_order && is_float_type(part_type(type))) {
        make_order_free(data);
        if (weights->bytes)
            make_order_free(weights);
    }
}

static void choose_gather_dot(Choices *choices, Case *call) {
    Array *inputs = call->inputs;
    const tsf_dtype type = choose_float_type(choices);
    const Shape row = choose_row(choices);
    const int64_t pairs = choose_terms(choices, &row);
    choose_picked(choices, &call->settings, &inputs[0], &inputs[1], type, row, pairs);
    if (choose_one_in(choices, 6)) {
        inputs[2] = inputs[0];
        inputs[3] = choose_list(choices, &call->settings, pairs, inputs[0].shape.extent[0]);
    } else {
        choose_picked(choices, &call->settings, &inputs[2], &inputs[3], type, row, pairs);
    }
    call->settings.unsummed_dims =
        choose_between(choices, 0, choose_one_in(choices, 4) ? row.rank : row.rank - 1);
}

void choose_segmented(Choices *choices, Case *call) {
    if (choose_one_in(choices, 2))
        call->settings.out_of_range = TSF_OUT_OF_RANGE_SKIP;
    if (call->op == OP_GATHER_DOT) {
        choose_gather_dot(choices, call);
        return;
    }
    call->settings.index_dtype = choose_index_type(choices);
    if (call->op == OP_GROUP_BY)
        choose_group_by(choices, call);
    else
        choose_segment_reduce(choices, call);
}
