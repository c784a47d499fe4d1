/* Draws calls of segment_softmax and its gradient, on the segments of a segment_reduce. */
#include <math.h>

#include "generate/generate.h"

/* Spread narrowly, or widely enough to underflow, with some or most of them masked. */
static Array choose_scores(Choices *choices, tsf_dtype type, Shape shape) {
    static const double spreads[] = {1, 1, 8, 60, 400};
    if (choose_one_in(choices, 4))
        return choose_factors(choices, type, shape);
    Array scores = new_array(type, shape);
    const uint64_t seed = choose_bits(choices);
    const double spread = CHOOSE_FROM(choices, spreads);
    const uint64_t masked = choose_one_in(choices, 2) ? 0 : (uint64_t)choose_magnitude(choices, 64);
    for (int64_t i = 0; i < scores.count; i++) {
        const uint64_t random = scramble(seed + (uint64_t)i);
        set_number(&scores, i,
                   random % 64 < masked ? -INFINITY : (double)(int64_t)random * 0x1p-63 * spread);
    }
    if (scores.count && choose_one_in(choices, 6)) {
        const int64_t at = choose_below(choices, scores.count);
        set_bits(&scores, at, choose_edge_bits(choices, type));
    }
    maybe_broadcast(choices, &scores);
    return scores;
}

/* A permutation, of which some entries may be out of range. None is repeated. */
static Array choose_order(Choices *choices, int64_t terms, bool skips) {
    Array order = new_array(choose_type_holding(choices, terms), vector_shape(terms));
    const uint64_t seed = choose_bits(choices);
    for (int64_t place = 0; place < terms; place++) {
        const int64_t other = (int64_t)(scramble(seed + (uint64_t)place) % (uint64_t)(place + 1));
        set_bits(&order, place, bits_at(&order, other));
        set_number(&order, other, place);
    }
    if (!choose_one_in(choices, skips ? 2 : 8))
        return order;
    const uint64_t odds = (uint64_t)choose_magnitude(choices, terms + 1);
    for (int64_t place = 0; place < terms; place++) {
        if (scramble(seed - (uint64_t)place) % odds == 0)
            set_number(&order, place, place % 2 ? -1 : terms);
    }
    return order;
}

void choose_softmax(Choices *choices, Case *call) {
    const Case sum = choose_one_in(choices, 3)
                         ? choose_long_segments(choices, OP_SEGMENT_REDUCE)
                         : choose_case(choices, (Family){OP_SEGMENT_REDUCE, OP_SEGMENT_REDUCE});
    const Array *picks = &sum.inputs[SEGMENT_INDICES];
    Shape shape = sum.inputs[SEGMENT_DATA].shape;
    if (picks->bytes)
        shape.extent[0] = picks->count;
    Array *inputs = call->inputs;
    inputs[SEGMENT_IDS] = sum.inputs[SEGMENT_IDS];
    inputs[SEGMENT_OFFSETS] = sum.inputs[SEGMENT_OFFSETS];
    call->settings.num_segments = sum.settings.num_segments;
    call->settings.out_of_range = sum.settings.out_of_range;
    call->settings.log = choose_one_in(choices, 3);

    const tsf_dtype type = choose_float_type(choices);
    inputs[SEGMENT_DATA] = choose_scores(choices, type, shape);
    if (inputs[SEGMENT_OFFSETS].bytes && choose_one_in(choices, 3))
        inputs[SOFTMAX_ORDER] = choose_order(choices, shape.extent[0],
                                             sum.settings.out_of_range == TSF_OUT_OF_RANGE_SKIP);
    if (call->op == OP_SEGMENT_SOFTMAX)
        return;
    const Case forward = {
        OP_SEGMENT_SOFTMAX, {inputs[0], inputs[1], inputs[2], inputs[3]}, call->settings};
    if (!choose_one_in(choices, 5))
        inputs[SOFTMAX_RESULT] = choose_one_in(choices, 4) ? inputs[SEGMENT_DATA]
                                                           : reference_softmax(&forward).outputs[0];
    inputs[SEGMENT_DATA] = choose_factors(choices, type, shape);
}
