/* group_by, segment_reduce and gather_dot. Each works as if it skipped, and notes its first fault.
 */
#include <math.h>

#include "reference/reduction.h"
#include "reference/segments.h"

enum { PARTIAL_SUMS = 16 };

static void note_fault(Outcome *outcome, const Case *call, tsf_fault fault, int input,
                       int64_t position) {
    if (call->settings.out_of_range == TSF_OUT_OF_RANGE_ERROR && outcome->error.status == TSF_OK)
        *outcome = faulty(fault, input, position, integer_at(&call->inputs[input], position));
}

int64_t listed(Outcome *outcome, const Case *call, int input, int64_t position, int64_t limit) {
    if (!call->inputs[input].bytes)
        return position;
    const Number index = number_at(&call->inputs[input], position);
    if (index >= 0 && index < limit)
        return (int64_t)index;
    note_fault(outcome, call, TSF_FAULT_OUT_OF_RANGE, input, position);
    return DROPPED;
}

static int64_t *whole_list(Outcome *outcome, const Case *call, int input, int64_t count,
                           int64_t limit) {
    int64_t *list = test_memory(count, sizeof(int64_t));
    for (int64_t i = 0; i < count; i++)
        list[i] = listed(outcome, call, input, i, limit);
    return list;
}

Outcome reference_group_by(const Case *call) {
    Outcome outcome = {0};
    const int64_t count = call->inputs[0].count;
    const int64_t groups = call->settings.num_segments.value;
    const int64_t *ids = whole_list(&outcome, call, 0, count, groups);

    int64_t *next = test_memory(groups + 1, sizeof(int64_t));
    for (int64_t i = 0; i < count; i++)
        if (ids[i] != DROPPED)
            next[ids[i] + 1]++;
    Array offsets = index_array(&call->settings, vector_shape(groups + 1), 0);
    for (int64_t group = 1; group <= groups; group++) {
        next[group] += next[group - 1];
        set_number(&offsets, group, next[group]);
    }
    Array order = index_array(&call->settings, vector_shape(count), -1);
    for (int64_t i = 0; i < count; i++)
        if (ids[i] != DROPPED)
            set_number(&order, next[ids[i]]++, i);
    outcome.outputs[0] = order;
    outcome.outputs[1] = offsets;
    return outcome;
}

static int64_t *segments_by_offsets(Outcome *outcome, const Case *call, int64_t terms) {
    const Array *offsets = &call->inputs[SEGMENT_OFFSETS];
    int64_t *segment_of = test_memory(terms, sizeof(int64_t));
    for (int64_t term = 0; term < terms; term++)
        segment_of[term] = DROPPED;
    int64_t reached = 0;
    for (int64_t i = 0; i < offsets->count; i++) {
        const Number offset = number_at(offsets, i);
        if (offset < 0 || offset > terms)
            note_fault(outcome, call, TSF_FAULT_OUT_OF_RANGE, SEGMENT_OFFSETS, i);
        else if (offset < reached)
            note_fault(outcome, call, TSF_FAULT_OUT_OF_ORDER, SEGMENT_OFFSETS, i);
        for (; reached < offset && reached < terms; reached++)
            segment_of[reached] = i > 0 ? i - 1 : DROPPED;
    }
    if (reached < terms && !call->settings.num_segments.is_set)
        note_fault(outcome, call, TSF_FAULT_ENDS_EARLY, SEGMENT_OFFSETS, offsets->count - 1);
    return segment_of;
}

int64_t segment_count(const Case *call) {
    return call->inputs[SEGMENT_IDS].bytes ? call->settings.num_segments.value
                                           : call->inputs[SEGMENT_OFFSETS].count - 1;
}

int64_t *segments_of(Outcome *outcome, const Case *call, int64_t terms) {
    return call->inputs[SEGMENT_IDS].bytes
               ? whole_list(outcome, call, SEGMENT_IDS, terms, segment_count(call))
               : segments_by_offsets(outcome, call, terms);
}

static tsf_dtype product_type(tsf_dtype type) {
    return is_half_type(type) ? FLOAT32 : type;
}

static uint64_t converted_bits(tsf_dtype to, tsf_dtype from, uint64_t bits) {
    return types_equal(to, from) ? bits : bits_from_number(to, number_from_bits(from, bits));
}

static uint64_t product_bits(const Array *a, int64_t a_position, const Array *b,
                             int64_t b_position) {
    const tsf_dtype type = product_type(a->type);
    return reduce_two(type, TSF_REDUCE_MUL, converted_bits(type, a->type, bits_at(a, a_position)),
                      converted_bits(type, b->type, bits_at(b, b_position)));
}

static bool is_sum(tsf_reduce reduce) {
    return reduce == TSF_REDUCE_ADD || reduce == TSF_REDUCE_MEAN;
}

static bool is_variance(tsf_reduce reduce) {
    return reduce == TSF_REDUCE_VAR || reduce == TSF_REDUCE_STD;
}

static Shape with_rows(Shape shape, int64_t rows) {
    shape.extent[0] = rows;
    return shape;
}

static int64_t rows_picked(const Array *matrix, const Array *indices) {
    return indices->bytes ? indices->count : matrix->shape.extent[0];
}

/* Integers wrap. A float is rounded to float64, then to float32, and then to 16 bits. */
static Array cast_array(const Array *source, tsf_dtype type) {
    if (types_equal(source->type, type))
        return *source;
    Array array = new_array(type, source->shape);
    for (int64_t i = 0; i < array.count; i++) {
        const Number number = number_at(source, i);
        if (is_float_type(type))
            set_number(&array, i, type.bits == 64 ? (double)number : (float)(double)number);
        else
            set_bits(&array, i, number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number);
    }
    return array;
}

static Array with_leading_joined(Array array, int rank) {
    const int64_t rows = shape_count(&array.shape, 0, rank);
    array.shape = with_rows(shape_part(&array.shape, rank - 1, array.shape.rank), rows);
    return array;
}

/* The same call with 1-D terms of the result's type, and no weights that end in a 1. */
static Case simplified(const Case *given) {
    Case call = *given;
    Array *data = &call.inputs[SEGMENT_DATA];
    Array *weights = &call.inputs[SEGMENT_WEIGHTS];
    const int rank = (int)greater(call.inputs[SEGMENT_IDS].shape.rank, 1);
    const tsf_reduce reduce = call.settings.reduce;
    tsf_dtype type =
        call.settings.dtype.bits && reduce != TSF_REDUCE_COUNT ? call.settings.dtype : data->type;
    if ((reduce == TSF_REDUCE_MEAN || is_variance(reduce)) && is_numeric_type(type) &&
        !is_float_type(type))
        type = FLOAT64;
    *data = with_leading_joined(cast_array(data, type), rank);
    if (weights->bytes && !types_equal(weights->type, type))
        *weights = cast_array(weights, product_type(type));
    if (weights->bytes)
        *weights = with_leading_joined(*weights, rank);
    while (weights->shape.rank > 1 && weights->shape.extent[weights->shape.rank - 1] == 1)
        weights->shape.rank--;
    if (call.settings.reduce == TSF_REDUCE_MUL && call.settings.fill.kind == TSF_SCALAR_UNSET)
        call.settings.fill = (tsf_scalar){.kind = TSF_SCALAR_SIGNED, .as.signed_value = 1};
    const bool fills_nan =
        is_variance(reduce) || (call.settings.skip_nan && is_float_type(type) &&
                                (reduce == TSF_REDUCE_MEAN || is_extreme(reduce)));
    if (fills_nan && call.settings.fill.kind == TSF_SCALAR_UNSET)
        call.settings.fill = (tsf_scalar){.kind = TSF_SCALAR_REAL, .as.real_value = NAN};
    return call;
}

/* One element of a result, under way. */
typedef struct Cell {
    int64_t terms;
    Partial partial;
    Durations durations;
    Scattering scattering;
} Cell;

/* Returns whether a min or a max now stands at this term. */
static bool add_to_cell(Cell *cell, tsf_dtype type, tsf_reduce reduce, uint64_t bits) {
    cell->terms++;
    if (is_variance(reduce))
        add_scattered(&cell->scattering, (double)number_from_bits(type, bits));
    else if (is_sum(reduce) && type.code == TSF_TYPE_TIME)
        add_duration(&cell->durations, bits);
    else if (reduce != TSF_REDUCE_COUNT)
        return add_term(&cell->partial, type, reduce, bits);
    return false;
}

/* Comes before each term, even one that is skipped. */
static void take_cell_place(Cell *cell, tsf_reduce reduce) {
    if (is_sum(reduce))
        take_place(&cell->partial);
    if (is_variance(reduce))
        take_scattered_place(&cell->scattering);
}

/* A count that skips nothing reads nothing, since its data may be of any type. */
static uint64_t term_bits(const Case *call, const Array *data, int64_t source, int64_t weight) {
    const Array *weights = &call->inputs[SEGMENT_WEIGHTS];
    if (call->settings.reduce == TSF_REDUCE_COUNT && !call->settings.skip_nan)
        return 0;
    return weights->bytes ? product_bits(data, source, weights, weight) : bits_at(data, source);
}

static uint64_t cell_bits(Cell *cell, tsf_dtype type, tsf_reduce reduce, double correction,
                          tsf_dtype result_type) {
    if (reduce == TSF_REDUCE_COUNT)
        return (uint64_t)cell->terms;
    if (is_sum(reduce) && type.code == TSF_TYPE_TIME)
        return finished_durations(&cell->durations, reduce, cell->terms);
    if (!is_variance(reduce))
        return finished_bits(&cell->partial, type, reduce, result_type);
    const double variance = finished_variance(&cell->scattering, correction);
    const double value = reduce == TSF_REDUCE_STD ? sqrt(variance) : variance;
    if (isnan(value))
        return bits_from_number(result_type, NAN);
    return bits_from_number(result_type, result_type.bits == 64 ? value : (float)value);
}

/* Complex numbers are reduced part by part, as twice the columns. */
static Outcome reduce_simplified(const Case *call, const Case *original) {
    const Settings *settings = &call->settings;
    const Array *given = &call->inputs[SEGMENT_DATA];
    const Array *weights = &call->inputs[SEGMENT_WEIGHTS];
    const bool counts = settings->reduce == TSF_REDUCE_COUNT;
    const Array data = counts ? *given : parts_of(given);
    const Shape *shape = &given->shape;
    const int64_t terms = rows_picked(given, &call->inputs[SEGMENT_INDICES]);
    const int64_t segments = segment_count(call);
    const int64_t parts = counts ? 1 : part_count(given->type);
    const int64_t columns = shape_count(shape, 1, shape->rank) * parts;
    const int64_t head_columns =
        shape_count(shape, (int)greater(weights->shape.rank, 1), shape->rank);
    const tsf_reduce reduce =
        settings->reduce == TSF_REDUCE_NONE ? TSF_REDUCE_ADD : settings->reduce;
    const tsf_dtype term_type = weights->bytes ? product_type(data.type) : data.type;

    Outcome outcome = {0};
    const int64_t *segment_of = segments_of(&outcome, call, terms);
    const Array result =
        filled_array(counts ? index_array(settings, vector_shape(0), 0).type : given->type,
                     with_rows(*shape, segments), settings->fill);
    Array cells = parts_of(&result);
    Array positions = index_array(settings, result.shape, -1);
    Cell *states = test_memory(cells.count, sizeof(Cell));
    for (int64_t term = 0; term < terms; term++) {
        if (segment_of[term] == DROPPED)
            continue;
        const int64_t row = listed(&outcome, call, SEGMENT_INDICES, term, shape->extent[0]);
        for (int64_t column = 0; column < columns; column++) {
            const int64_t source = row * columns + column;
            const int64_t cell = segment_of[term] * columns + column;
            take_cell_place(&states[cell], reduce);
            if (row == DROPPED)
                continue;
            const uint64_t bits =
                term_bits(call, &data, source, (term * columns + column) / head_columns);
            const bool is_left_out = settings->skip_nan && isnan(number_from_bits(term_type, bits));
            if (!is_left_out && add_to_cell(&states[cell], term_type, reduce, bits))
                set_number(&positions, cell / parts, term);
        }
    }

    bool *computed = test_memory(result.count, sizeof(bool));
    for (int64_t cell = 0; cell < cells.count; cell++) {
        computed[cell / parts] = original->settings.fill.kind == TSF_SCALAR_UNSET;
        if (states[cell].terms == 0)
            continue;
        set_bits(&cells, cell,
                 cell_bits(&states[cell], term_type, reduce, settings->correction, data.type));
        computed[cell / parts] = weights->bytes || is_variance(reduce) ||
                                 is_float_arithmetic(term_type, reduce) ||
                                 !types_equal(given->type, original->inputs[SEGMENT_DATA].type);
    }
    outcome.outputs[0] = result;
    outcome.outputs[1] = positions;
    outcome.computed = computed;
    return outcome;
}

Outcome reference_segment_reduce(const Case *call) {
    const Case simple = simplified(call);
    return reduce_simplified(&simple, call);
}

static uint64_t dot_bits(const Array *a, int64_t a_start, const Array *b, int64_t b_start,
                         int64_t length) {
    const tsf_dtype type = product_type(a->type);
    uint64_t sums[PARTIAL_SUMS] = {0};
    for (int64_t i = 0; i < length; i++)
        sums[i % PARTIAL_SUMS] = reduce_two(type, TSF_REDUCE_ADD, sums[i % PARTIAL_SUMS],
                                            product_bits(a, a_start + i, b, b_start + i));
    for (int step = PARTIAL_SUMS / 2; step > 0; step /= 2)
        for (int i = 0; i < step; i++)
            sums[i] = reduce_two(type, TSF_REDUCE_ADD, sums[i], sums[i + step]);
    return sums[0];
}

Outcome reference_gather_dot(const Case *call) {
    const Array *a = &call->inputs[0];
    const Array *b = &call->inputs[2];
    const int first_summed = 1 + call->settings.unsummed_dims;
    const int64_t pairs = rows_picked(a, &call->inputs[1]);
    const int64_t heads = shape_count(&a->shape, 1, first_summed);
    const int64_t length = shape_count(&a->shape, first_summed, a->shape.rank);

    Outcome outcome = {0};
    const int64_t *a_rows = whole_list(&outcome, call, 1, pairs, a->shape.extent[0]);
    const int64_t *b_rows = whole_list(&outcome, call, 3, pairs, b->shape.extent[0]);
    Array result =
        new_array(product_type(a->type), with_rows(shape_part(&a->shape, 0, first_summed), pairs));
    bool *computed = test_memory(result.count, sizeof(bool));
    for (int64_t cell = 0; cell < result.count; cell++) {
        const int64_t a_row = a_rows[cell / heads];
        const int64_t b_row = b_rows[cell / heads];
        const int64_t head = cell % heads;
        computed[cell] = true;
        if (a_row != DROPPED && b_row != DROPPED)
            set_bits(&result, cell,
                     dot_bits(a, (a_row * heads + head) * length, b,
                              (b_row * heads + head) * length, length));
    }
    outcome.outputs[0] = result;
    outcome.computed = computed;
    return outcome;
}
