#include <math.h>

#include "generate/generate.h"

static int64_t choose_k(Choices *choices, int64_t length) {
    switch (choose_below(choices, 8)) {
    case 0:
        return length;
    case 1:
        return choose_below(choices, length + 1);
    case 2:
        return lesser(length, choose_below(choices, 4));
    case 3: { /* where one way of selecting gives way to the next */
        const int64_t power = INT64_C(1) << choose_between(choices, 2, 12);
        return lesser(length, power + choose_between(choices, -1, 1));
    }
    default:
        return lesser(length, choose_magnitude(choices, length));
    }
}

/* Each element beats, or loses to, all those before it: the worst for a running threshold. */
static void make_monotonic(Choices *choices, Array *x) {
    const int64_t step = choose_one_in(choices, 2) ? 1 : -1;
    const int64_t run = choose_one_in(choices, 2) ? 1 : choose_magnitude(choices, x->count);
    for (int64_t i = 0; i < x->count; i++) {
        const int64_t ordinal = (i - x->count / 2) / run;
        set_number(x, i, step * ordinal);
    }
}

/* At any density, so that k may reach into them. */
static void sprinkle_nans(Choices *choices, Array *x) {
    const int64_t odds = choose_magnitude(choices, x->count);
    const int64_t *lots = choose_sequence(choices, x->count, odds);
    const bool mostly_nan = choose_one_in(choices, 3);
    for (int64_t i = 0; i < x->count; i++)
        if ((lots[i] != 0) == mostly_nan)
            set_number(x, i, i % 3 ? NAN : -NAN);
}

static tsf_dtype choose_sortable_type(Choices *choices, bool takes_times) {
    if (choose_one_in(choices, 3))
        return FLOAT32;
    for (;;) {
        const tsf_dtype type = choose_type(choices, takes_times ? COMPARABLE_TYPES : NUMERIC_TYPES);
        if (is_numeric_type(type) || types_equal(type, TIME))
            return type;
    }
}

/* What is sought is often one of the sorted elements, or the very next value. */
static void choose_search(Choices *choices, Case *call) {
    Array *inputs = call->inputs;
    const tsf_dtype type = choose_sortable_type(choices, true);
    const int rank = choose_rank(choices, 0, TSF_MAX_RANK);
    inputs[0] = choose_array(choices, type, vector_shape(choose_count(choices)));
    inputs[1] = choose_array(choices, type, choose_shape(choices, rank, choose_count(choices)));
    if (inputs[0].count > 0 && !choose_one_in(choices, 4)) {
        const int64_t *picks = choose_sequence(choices, inputs[1].count, inputs[0].count);
        for (int64_t i = 0; i < inputs[1].count; i += 2)
            set_bits(&inputs[1], i, bits_at(&inputs[0], picks[i]) + (i % 3 == 0));
    }
    if (is_numeric_type(type) && choose_one_in(choices, 2))
        mix_types(choices, inputs);
    const Case sort = {OP_SORT, {inputs[0]}, {.smallest = true}};
    inputs[0] = reference_top_k(&sort).outputs[0];
    call->settings.right = choose_one_in(choices, 2);
}

static void choose_lines(Choices *choices, Case *call) {
    Settings *settings = &call->settings;
    Array *x = &call->inputs[0];
    const tsf_dtype type = choose_sortable_type(choices, call->op == OP_SORT);
    const int64_t count = choose_count(choices);
    Shape shape;
    if (choose_one_in(choices, 2)) {
        const int64_t rows = choose_magnitude(choices, lesser(count, 40));
        shape = choose_one_in(choices, 2) ? vector_shape(count) : (Shape){2, {rows, count / rows}};
    } else {
        shape = choose_shape(choices, choose_rank(choices, 1, TSF_MAX_RANK), count);
        if (!choose_one_in(choices, 4))
            settings->axis = choose_axis(choices, shape.rank);
    }
    *x = choose_array(choices, type, shape);
    if (choose_one_in(choices, 6))
        make_monotonic(choices, x);
    if ((is_float_type(type) || types_equal(type, TIME)) && choose_one_in(choices, 5))
        sprinkle_nans(choices, x);
    if (call->op == OP_TOP_K)
        settings->k = choose_k(
            choices, split_at(&shape, settings->axis.is_set ? settings->axis : tsf_some(-1)).along);
    settings->smallest = choose_one_in(choices, 2);
}

void choose_sort(Choices *choices, Case *call) {
    if (call->op == OP_SEARCHSORTED)
        choose_search(choices, call);
    else
        choose_lines(choices, call);
    call->settings.index_dtype = choose_index_type(choices);
}
