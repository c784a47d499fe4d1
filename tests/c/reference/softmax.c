/* segment_softmax and its gradient. The exponential and the logarithm are the library's own, since
 * their bits are part of the result; interface/exponential.c holds them to the true values. */
#include "core/softmax.h"
#include "reference/reduction.h"
#include "reference/segments.h"

/* One column of one segment. */
typedef struct Line {
    Number top;
    Partial sum;
} Line;

/* In the type itself, because a long double result would round twice. */
#define ARITHMETIC(type, a, operator, b)                                                           \
    ((type).bits == 64 ? (Number)((double)(a)operator(double)(b))                                  \
                       : (Number)((float)(a)operator(float)(b)))

static Number exp_of(tsf_dtype type, Number x) {
    return type.bits == 64 ? exponential_f64((double)x) : exponential_f32((float)x);
}

static Number log_of(tsf_dtype type, Number x) {
    return type.bits == 64 ? logarithm_f64((double)x) : logarithm_f32((float)x);
}

static Number zero_share(const Case *call) {
    return call->settings.log ? -INFINITY : 0;
}

/* Whether the element has no part in its segment. */
static bool is_masked(const Case *call, int64_t at) {
    const Array *softmax = &call->inputs[SOFTMAX_RESULT];
    if (call->op == OP_SEGMENT_SOFTMAX)
        return number_at(&call->inputs[SEGMENT_DATA], at) == -INFINITY;
    return softmax->bytes && number_at(softmax, at) == zero_share(call);
}

static Number addend_of(const Case *call, tsf_dtype type, const Line *line, int64_t at) {
    const Array *softmax = &call->inputs[SOFTMAX_RESULT];
    const Number x = number_at(&call->inputs[SEGMENT_DATA], at);
    if (call->op == OP_SEGMENT_SOFTMAX)
        return exp_of(type, ARITHMETIC(type, x, -, line->top));
    return softmax->bytes && !call->settings.log ? ARITHMETIC(type, x, *, number_at(softmax, at))
                                                 : x;
}

static Number result_of(const Case *call, tsf_dtype type, const Line *line, int64_t at) {
    const Array *softmax = &call->inputs[SOFTMAX_RESULT];
    const Number x = number_at(&call->inputs[SEGMENT_DATA], at);
    const Number sum =
        0 + number_from_bits(type, finished_bits(&line->sum, type, TSF_REDUCE_ADD, type));
    if (call->op == OP_SEGMENT_SOFTMAX && call->settings.log)
        return ARITHMETIC(type, ARITHMETIC(type, x, -, line->top), -, log_of(type, sum));
    if (call->op == OP_SEGMENT_SOFTMAX)
        return ARITHMETIC(type, addend_of(call, type, line, at), *, ARITHMETIC(type, 1, /, sum));
    if (!softmax->bytes)
        return sum;
    const Number y = number_at(softmax, at);
    if (call->settings.log)
        return ARITHMETIC(type, x, -, ARITHMETIC(type, exp_of(type, y > 0 ? 0 : y), *, sum));
    return ARITHMETIC(type, y, *, ARITHMETIC(type, x, -, sum));
}

Outcome reference_softmax(const Case *call) {
    const Array *x = &call->inputs[SEGMENT_DATA];
    const Array *ids = &call->inputs[SEGMENT_IDS];
    const int term_rank = ids->bytes ? ids->shape.rank : 1;
    const int64_t terms = shape_count(&x->shape, 0, term_rank);
    const int64_t columns = shape_count(&x->shape, term_rank, x->shape.rank);
    const tsf_dtype type = is_half_type(x->type) ? FLOAT32 : x->type;

    Outcome outcome = {0};
    const int64_t *segment_at = segments_of(&outcome, call, terms);
    int64_t *term_at = test_memory(terms, sizeof(int64_t));
    for (int64_t place = 0; place < terms; place++)
        term_at[place] = segment_at[place] == DROPPED
                             ? DROPPED
                             : listed(&outcome, call, SOFTMAX_ORDER, place, terms);
    const bool is_forward = call->op == OP_SEGMENT_SOFTMAX;
    Array result =
        filled_array(x->type, x->shape, tsf_real(is_forward ? (double)zero_share(call) : 0));
    Line *lines = test_memory(segment_count(call) * columns, sizeof(Line));
    for (int64_t i = 0; i < segment_count(call) * columns; i++)
        lines[i].top = -INFINITY;
    bool *computed = test_memory(result.count, sizeof(bool));

    enum { TOPS, SUMS, RESULTS };
    for (int pass = TOPS; pass <= RESULTS; pass++) {
        for (int64_t i = 0; i < result.count; i++) {
            const int64_t place = i / columns;
            if (segment_at[place] == DROPPED)
                continue;
            Line *line = &lines[segment_at[place] * columns + i % columns];
            const int64_t at = term_at[place] * columns + i % columns;
            if (pass == SUMS)
                take_place(&line->sum);
            if (term_at[place] == DROPPED || is_masked(call, at))
                continue;
            computed[at] = true;
            if (pass == TOPS)
                line->top = fmaxl(line->top, number_at(x, at));
            else if (pass == SUMS)
                add_term(&line->sum, type, TSF_REDUCE_ADD,
                         bits_from_number(type, addend_of(call, type, line, at)));
            else
                set_number(&result, at, result_of(call, type, line, at));
        }
    }
    outcome.outputs[0] = result;
    outcome.computed = computed;
    return outcome;
}
