#include "reference/reduction.h"

#include <math.h>

enum { BLOCK_PLACES = 256 };

bool is_float_arithmetic(tsf_dtype type, tsf_reduce reduce) {
    return is_float_type(type) && !is_extreme(reduce);
}

static uint64_t combine_bits(tsf_dtype type, tsf_reduce reduce, uint64_t earlier, uint64_t later) {
    const Number a = number_from_bits(type, earlier);
    const Number b = number_from_bits(type, later);
    if (type.code == TSF_TYPE_BOOL)
        return reduce == TSF_REDUCE_ADD || reduce == TSF_REDUCE_MAX ? a + b > 0 : a * b > 0;
    if (reduce == TSF_REDUCE_ADD)
        return isnan(a) ? earlier : isnan(b) ? later : earlier + later;
    if (reduce == TSF_REDUCE_MUL)
        return earlier * later;
    if (isnan(a))
        return earlier;
    return isnan(b) || (reduce == TSF_REDUCE_MIN ? b < a : b > a) ? later : earlier;
}

static double combine_reals(tsf_dtype type, tsf_reduce reduce, double a, double b) {
    if (type.bits == 64)
        return reduce == TSF_REDUCE_MUL ? a * b : a + b;
    return reduce == TSF_REDUCE_MUL ? (float)a * (float)b : (float)a + (float)b;
}

bool add_term(Partial *partial, tsf_dtype type, tsf_reduce reduce, uint64_t bits) {
    if (type.code == TSF_TYPE_BOOL)
        bits = bits != 0;
    const uint64_t earlier = partial->bits;
    const bool is_first = partial->terms++ == 0;
    if (is_float_arithmetic(type, reduce)) {
        const double real = (double)number_from_bits(type, bits);
        partial->real = is_first ? real : combine_reals(type, reduce, partial->real, real);
    } else {
        partial->bits = is_first ? bits : combine_bits(type, reduce, earlier, bits);
    }
    return is_first || partial->bits != earlier;
}

void take_place(Partial *partial) {
    if (partial->places % BLOCK_PLACES == 0) {
        partial->total = partial->places == 0 ? -0.0 : partial->total + partial->real;
        partial->real = -0.0;
    }
    partial->places++;
}

static double finished_real(const Partial *partial, tsf_dtype type, tsf_reduce reduce) {
    const bool is_long = partial->places > BLOCK_PLACES;
    const double sum = is_long ? partial->total + partial->real : partial->real;
    if (reduce != TSF_REDUCE_MEAN)
        return sum;
    return is_long || type.bits == 64 ? sum / (double)partial->terms
                                      : (float)sum / (float)partial->terms;
}

uint64_t finished_bits(const Partial *partial, tsf_dtype type, tsf_reduce reduce,
                       tsf_dtype result_type) {
    if (is_float_arithmetic(type, reduce))
        return bits_from_number(result_type, finished_real(partial, type, reduce));
    return types_equal(type, result_type)
               ? partial->bits
               : bits_from_number(result_type, number_from_bits(type, partial->bits));
}

void add_duration(Durations *durations, uint64_t bits) {
    durations->has_nat |= (int64_t)bits == INT64_MIN;
    durations->sum += (int64_t)bits;
}

uint64_t finished_durations(const Durations *durations, tsf_reduce reduce, int64_t terms) {
    __extension__ const __int128 value = durations->sum / (reduce == TSF_REDUCE_MEAN ? terms : 1);
    const bool fits = value > INT64_MIN && value <= INT64_MAX;
    return (uint64_t)(fits && !durations->has_nat ? (int64_t)value : INT64_MIN);
}

static void merge_block(Scattering *all) {
    const double count = all->in_block;
    const double sum = all->block_sum;
    double squares = all->block_squares;
    if (all->in_block == 0)
        return;
    squares = isinf(squares) ? squares - 0 * sum : squares - sum * (sum / count);
    squares = squares < 0 ? 0 : squares;
    if (all->count == 0) {
        all->first = all->block_first;
        all->mean = sum / count;
        all->squares = squares;
    } else {
        const double gap = all->block_first - all->first + sum / count - all->mean;
        const double step = gap * (count / (all->count + count));
        all->squares += squares + gap * step * all->count;
        all->mean += step;
    }
    all->count += count;
    all->in_block = 0;
}

void take_scattered_place(Scattering *scattering) {
    if (scattering->places++ % BLOCK_PLACES == 0)
        merge_block(scattering);
}

void add_scattered(Scattering *scattering, double term) {
    if (scattering->in_block++ == 0) {
        scattering->block_first = term;
        scattering->block_sum = scattering->block_squares = 0;
    }
    const double distance = term - scattering->block_first;
    scattering->block_sum += distance;
    scattering->block_squares += distance * distance;
}

double finished_variance(Scattering *scattering, double correction) {
    merge_block(scattering);
    return scattering->count > correction ? scattering->squares / (scattering->count - correction)
                                          : NAN;
}

uint64_t reduce_two(tsf_dtype type, tsf_reduce reduce, uint64_t earlier, uint64_t later) {
    Partial partial = {0};
    add_term(&partial, type, reduce, earlier);
    add_term(&partial, type, reduce, later);
    return finished_bits(&partial, type, reduce, type);
}
