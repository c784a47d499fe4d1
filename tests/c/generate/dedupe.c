#include <math.h>

#include "generate/generate.h"

static Array choose_keys(Choices *choices, int least_rank, int most_rank) {
    const int rank = choose_rank(choices, least_rank, most_rank);
    const tsf_dtype type = choose_type(choices, COMPARABLE_TYPES);
    /* The reference is slow on long strings. */
    const int64_t count =
        greater(choose_count(choices) / (1 + part_count(type) / 8), choices->least_count);
    return choose_array(choices, type, choose_shape(choices, rank, count));
}

/* Wide slices would never match by chance. This overwrites many slices of `to` with those of
 * `from`, and leaves one element as it was in some, so that they only just differ. */
static void copy_slices(Choices *choices, Array *to, Split to_split, const Array *from,
                        Split from_split) {
    if (from_split.along == 0)
        return;
    const int64_t width = to_split.outer * to_split.inner;
    const int64_t *sources =
        choose_sequence(choices, to_split.along, choose_magnitude(choices, from_split.along));
    Choices spare;
    Choices *bulk = choices_for_bulk(choices, to_split.along, &spare);
    for (int64_t slice = 0; slice < to_split.along; slice++) {
        const int64_t kept = choose_one_in(bulk, 4) ? choose_below(bulk, width) : -1;
        for (int64_t i = 0; i < width; i++) {
            const int64_t outer = i / to_split.inner;
            const int64_t inner = i % to_split.inner;
            if (i != kept)
                copy_element(to, split_position(to_split, outer, slice, inner), from,
                             split_position(from_split, outer, sources[slice], inner));
        }
    }
}

static void choose_unique(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    Array *x = &call->inputs[0];
    *x = choose_keys(choices, 0, TSF_MAX_RANK);
    if (x->shape.rank && choose_one_in(choices, 2))
        settings->axis = choose_axis(choices, x->shape.rank);
    const Split split = split_at(&x->shape, settings->axis);
    if (settings->axis.is_set && choose_one_in(choices, 2))
        copy_slices(choices, x, split, x, split);
    if (choose_one_in(choices, 4))
        call->inputs[1] = choose_mask(choices, BOOL,
                                      settings->axis.is_set ? vector_shape(split.along) : x->shape);
    settings->order = (tsf_order)choose_between(choices, TSF_ORDER_SORTED, TSF_ORDER_CONSECUTIVE);
    settings->distinct_nan = choose_one_in(choices, 2);
    settings->size = choose_size(choices, split.along);
    settings->fill = choose_fill(choices, x->type);
}

static void choose_unique_with_pad(Choices *choices, Case *call) {
    const Array x = choose_keys(choices, 1, TSF_MAX_RANK);
    call->inputs[0] = x;
    if (choose_one_in(choices, 3)) {
        const int rank = choose_one_in(choices, 4) ? 0 : x.shape.rank - 1;
        call->inputs[1] = choose_array(choices, x.type, shape_part(&x.shape, 0, rank));
    } else {
        call->settings.fill = choose_fill(choices, x.type);
    }
}

static void choose_unique_segments(Choices *choices, Case *call) {
    call->inputs[0] = choose_keys(choices, 1, 1);
    const int64_t length = call->inputs[0].count;
    const int64_t count = choose_magnitude(choices, length + 4);
    call->inputs[1] = choose_offsets(choices, count, length);
    call->settings.size = choose_size(choices, length);
    call->settings.fill = choose_fill(choices, call->inputs[0].type);
}

static void choose_set_size(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    call->inputs[1] = choose_keys(choices, 1, 1);
    const int64_t entries = call->inputs[1].count;
    const int rank = choose_rank(choices, 1, entries < 2000 ? TSF_MAX_RANK : 4);
    const Shape sets = choose_shape(choices, rank - 1, choose_magnitude(choices, 2 * entries + 8));
    const int64_t set_count = shape_count(&sets, 0, sets.rank);
    settings->any_order = choose_one_in(choices, 2);
    const int64_t *set_of = settings->any_order
                                ? choose_sequence(choices, entries, set_count)
                                : choose_sorted_sequence(choices, entries, set_count);

    Array indices = new_array(choose_type_holding(choices, greater(entries, set_count)),
                              (Shape){2, {entries, rank}});
    int64_t place = 0;
    int64_t longest = 0;
    for (int64_t entry = 0; entry < entries; entry++) {
        int64_t coordinates[TSF_MAX_RANK] = {0};
        if (set_count)
            unravel(&sets, set_of[entry], coordinates);
        place = entry && set_of[entry] == set_of[entry - 1] ? place + 1 : 0;
        longest = greater(longest, place + 1);
        coordinates[rank - 1] = place;
        for (int axis = 0; axis < rank; axis++)
            set_number(&indices, entry * rank + axis, coordinates[axis]);
    }
    settings->shape = shape_append(sets, choose_one_in(choices, 4) ? INT64_MAX : longest);

    if (entries > 1 && choose_one_in(choices, 5)) {
        const int64_t entry = 1 + choose_below(choices, entries - 1);
        const int64_t earlier = entry - choose_magnitude(choices, lesser(entry, 3));
        for (int axis = 0; axis < rank; axis++)
            copy_element(&indices, entry * rank + axis, &indices, earlier * rank + axis);
    }
    maybe_spoil(choices, &indices, settings->shape.extent[choose_below(choices, rank)]);
    call->inputs[0] = indices;
}

/* As a careless cast would: floats round, and integers lose their fraction and wrap. */
static Array roughly_converted(const Array *source, tsf_dtype type) {
    Array result = new_array(type, source->shape);
    for (int64_t i = 0; i < result.count; i++) {
        const Number value = number_at(source, i);
        const bool fits = is_float_type(type) || (value >= INT64_MIN && value <= UINT64_MAX);
        set_number(&result, i, fits ? value : value > 0 ? INT64_MAX : INT64_MIN);
    }
    return result;
}

/* Around the powers of two where some type stops being exact, or ends. */
static void add_edges_of_exactness(Choices *choices, Array inputs[2]) {
    static const int powers[] = {0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64};
    static const double offsets[] = {0, 1, -1, 0.5};
    while (inputs[0].count && inputs[1].count && !choose_one_in(choices, 6)) {
        Number value = ldexpl(choose_one_in(choices, 3) ? -1 : 1, CHOOSE_FROM(choices, powers));
        value += CHOOSE_FROM(choices, offsets);
        if (value < INT64_MIN || value > UINT64_MAX)
            value = value > 0 ? UINT64_MAX : INT64_MIN;
        for (int i = 0; i < 2; i++)
            set_number(&inputs[i], choose_below(choices, inputs[i].count), value);
    }
}

/* Gives one side another type, so that many of its matches become near misses. */
void mix_types(Choices *choices, Array inputs[2]) {
    Array *side = &inputs[choose_below(choices, 2)];
    *side = roughly_converted(side, choose_type(choices, NUMERIC_TYPES));
    add_edges_of_exactness(choices, inputs);
}

static void choose_lookup(Choices *choices, Case *call) {
    const bool rows = call->op == OP_INDEX_OF && choose_one_in(choices, 2);
    call->settings.rows = rows;
    call->settings.invert = call->op == OP_ISIN && choose_one_in(choices, 2);
    const Array keys = rows ? choose_keys(choices, 2, 2) : choose_keys(choices, 0, TSF_MAX_RANK);
    const int64_t width = rows ? keys.shape.extent[1] : 1;

    const int rank = choose_rank(choices, 0, TSF_MAX_RANK - 1);
    const int64_t count =
        choose_one_in(choices, 2) ? choose_count(choices) : choose_below(choices, 2 * keys.count);
    const Shape items = choose_shape(choices, rank, count / greater(width, 1));
    Array x = choose_array(choices, keys.type, rows ? shape_append(items, width) : items);
    if (!choose_one_in(choices, 5))
        copy_slices(choices, &x, (Split){0, 1, shape_count(&items, 0, rank), width}, &keys,
                    (Split){0, 1, rows ? keys.shape.extent[0] : keys.count, width});
    call->inputs[0] = x;
    call->inputs[1] = keys;
    if (is_numeric_type(keys.type) && choose_one_in(choices, 3))
        mix_types(choices, call->inputs);
}

void choose_dedupe(Choices *choices, Case *call) {
    if (call->op != OP_SET_SIZE && call->op != OP_ISIN)
        call->settings.index_dtype = choose_index_type(choices);
    if (call->op == OP_UNIQUE)
        choose_unique(choices, call);
    else if (call->op == OP_UNIQUE_WITH_PAD)
        choose_unique_with_pad(choices, call);
    else if (call->op == OP_UNIQUE_SEGMENTS)
        choose_unique_segments(choices, call);
    else if (call->op == OP_SET_SIZE)
        choose_set_size(choices, call);
    else
        choose_lookup(choices, call);
}
