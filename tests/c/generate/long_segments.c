/* Draws reductions whose segments end on either side of a long sum's blocks. */
#include "generate/generate.h"

enum { MOST_SEGMENTS = 7, PICKED_ROWS = 61 };

typedef struct Segments {
    int64_t count;
    int64_t offsets[MOST_SEGMENTS + 1];
    int64_t terms; /* some of which may be in no segment */
} Segments;

static Segments choose_segments(Choices *choices, int64_t most_terms, bool has_strays) {
    static const int64_t lengths[] = {0, 1, 9, 254, 255, 256, 257, 258, 511, 512, 513, 768, 1025};
    Segments segments = {.count = choose_between(choices, 1, MOST_SEGMENTS)};
    segments.offsets[0] = has_strays ? choose_below(choices, 70) : 0;
    for (int64_t i = 0; i < segments.count; i++) {
        const int64_t length = choose_one_in(choices, 5) ? choose_below(choices, most_terms)
                                                         : CHOOSE_FROM(choices, lengths);
        const bool is_full = segments.offsets[i] > most_terms;
        segments.offsets[i + 1] = segments.offsets[i] + (is_full ? length % 10 : length);
    }
    segments.terms = segments.offsets[segments.count] + (has_strays ? choose_below(choices, 9) : 0);
    return segments;
}

static Array offsets_of(Choices *choices, const Segments *segments) {
    Array offsets =
        new_array(choose_one_in(choices, 2) ? INT32 : INT64, vector_shape(segments->count + 1));
    for (int64_t i = 0; i < offsets.count; i++)
        set_number(&offsets, i, segments->offsets[i]);
    return offsets;
}

/* Sorted or shuffled, with `spacing` between the ids in use, and -1 for a term in no segment. */
static Array ids_of(Choices *choices, const Segments *segments, int64_t spacing) {
    Array ids = filled_array(choose_one_in(choices, 2) ? INT32 : INT64,
                             vector_shape(segments->terms), tsf_signed(-1));
    for (int64_t i = 0; i < segments->count; i++)
        for (int64_t term = segments->offsets[i]; term < segments->offsets[i + 1]; term++)
            set_number(&ids, term, i * spacing);
    const uint64_t seed = choose_bits(choices);
    for (int64_t term = 1; seed % 4 > 0 && term < ids.count; term++) {
        const int64_t other = (int64_t)(scramble(seed + (uint64_t)term) % (uint64_t)(term + 1));
        const uint64_t id = bits_at(&ids, term);
        set_bits(&ids, term, bits_at(&ids, other));
        set_bits(&ids, other, id);
    }
    return ids;
}

/* Those that are skipped lie scattered, and in a stretch that may cover whole blocks. */
static Array choose_picks(Choices *choices, int64_t terms, bool skips) {
    Array picks = new_array(choose_one_in(choices, 2) ? INT32 : INT64, vector_shape(terms));
    const uint64_t seed = choose_bits(choices);
    const uint64_t odds = (uint64_t)choose_magnitude(choices, 400);
    const int64_t gap = choose_one_in(choices, 3) ? 0 : choose_below(choices, terms);
    const int64_t gap_end = gap + choose_below(choices, 700);
    for (int64_t term = 0; term < terms; term++) {
        const uint64_t random = scramble(seed + (uint64_t)term);
        const bool is_bad = (random >> 32) % (odds + 1) == 0 || (term >= gap && term < gap_end);
        set_number(&picks, term, skips && is_bad ? -1 : (int64_t)(random % PICKED_ROWS));
    }
    return picks;
}

static Array choose_addends(Choices *choices, tsf_dtype type, int64_t rows, Shape row) {
    const Shape shape = shape_join(vector_shape(rows), row);
    if (!is_complex_type(type))
        return choose_factors(choices, type, shape);
    Array array = choose_factors(choices, part_type(type), shape_append(shape, 2));
    return (Array){type, shape, array.count / 2, array.bytes};
}

Case choose_long_segments(Choices *choices, Operator op) {
    static const int64_t widths[] = {1, 1, 1, 2, 3, 4, 8, 16, 19, 32, 70, 140};
    const tsf_dtype type =
        choose_one_in(choices, 3)
            ? choose_reducible_type(choices)
            : element_types[choose_between(choices, INTEGER_TYPES + 1, NUMERIC_TYPES - 1)].type;
    const Shape row = {2, {choose_one_in(choices, 4) ? 2 : 1, CHOOSE_FROM(choices, widths)}};
    const bool skips = choose_one_in(choices, 2);
    const bool has_ids = op == OP_SCATTER || choose_one_in(choices, 2);
    const int64_t most_terms = lesser(choices->largest_count / shape_count(&row, 0, 2), 6000);
    const Segments segments = choose_segments(choices, most_terms, skips || !has_ids);
    const int64_t spacing = has_ids && choose_one_in(choices, 4) ? 200 : 1;
    const Array grouping =
        has_ids ? ids_of(choices, &segments, spacing) : offsets_of(choices, &segments);

    Case call = {.op = op};
    Settings *settings = &call.settings;
    settings->out_of_range = skips ? TSF_OUT_OF_RANGE_SKIP : TSF_OUT_OF_RANGE_ERROR;
    settings->reduce = choose_reduce(choices, type);
    if (is_float_type(part_type(type)) && !choose_one_in(choices, 4))
        settings->reduce = choose_one_in(choices, 3) ? TSF_REDUCE_ADD : TSF_REDUCE_MEAN;
    if (op == OP_SCATTER) {
        call.inputs[0] = choose_addends(choices, type, segments.count * spacing, row);
        call.inputs[1] = grouping;
        call.inputs[2] = choose_addends(choices, type, segments.terms, row);
        settings->target =
            (tsf_target)choose_between(choices, TSF_TARGET_COPY, TSF_TARGET_IN_PLACE);
        settings->include_base = tsf_some(choose_below(choices, 2));
        return call;
    }
    const bool has_picks = !choose_one_in(choices, 3);
    call.inputs[SEGMENT_DATA] =
        choose_addends(choices, type, has_picks ? PICKED_ROWS : segments.terms, row);
    call.inputs[has_ids ? SEGMENT_IDS : SEGMENT_OFFSETS] = grouping;
    if (has_picks)
        call.inputs[SEGMENT_INDICES] = choose_picks(choices, segments.terms, skips);
    if (is_numeric_type(type) && choose_one_in(choices, 2))
        call.inputs[SEGMENT_WEIGHTS] = choose_addends(
            choices, is_half_type(type) && choose_one_in(choices, 2) ? FLOAT32 : type,
            segments.terms, shape_part(&row, 0, choose_between(choices, 0, 1)));
    settings->num_segments = tsf_some(segments.count * spacing);
    choose_reduced_type(choices, &call);
    return call;
}
