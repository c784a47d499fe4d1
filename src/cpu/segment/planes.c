#include "cpu/segment/planes.h"

#include "core/moments.h"

/* Sums of halves cannot overflow, since there are at most MOST_DURATIONS. */
void tsf_split_durations(const char *restrict rows, int64_t count, int64_t length,
                         int64_t *restrict out) {
    for (int64_t i = 0; i < count; i++, out += 4 * length) {
        for (int64_t c = 0; c < length; c++) {
            const uint64_t bits = load_bits(rows + (i * length + c) * 8, 8);
            const bool is_nat = bits == NAT_BITS;
            out[c] = (uint32_t)bits;
            out[length + c] = is_nat ? 0 : (int64_t)bits >> 32;
            out[2 * length + c] = !is_nat;
            out[3 * length + c] = is_nat;
        }
    }
}

/* `fields` is a column's place in the first plane. */
static Moments moments_at(const double *fields, int64_t length) {
    return (Moments){fields[0], fields[length], fields[2 * length], fields[3 * length]};
}

static Spread spread_at(const double *fields, int64_t length) {
    return (Spread){fields[0], fields[length], fields[2 * length], fields[3 * length]};
}

void tsf_add_moments(double *moments, int columns, double *totals) {
    const int64_t length = columns / plane_count(PLANES_MOMENTS);
    for (int64_t c = 0; c < length; c++) {
        const Spread total =
            plus_moments(spread_at(totals + c, length), moments_at(moments + c, length));
        totals[c] = total.shift;
        totals[length + c] = total.count;
        totals[2 * length + c] = total.mean;
        totals[3 * length + c] = total.squares;
    }
    memset(moments, 0, (size_t)columns * sizeof *moments);
}

/* A window's results, a cell for each segment and column of the data. */
typedef struct Finished {
    int64_t length;
    int64_t counts[BLOCK / 2]; /* 0 for a cell that takes the fill */
    uint64_t elements[BLOCK / 2];
} Finished;

TSF_INLINE void list_spreads(int64_t length, const Fold *fold, const Tally *window,
                             double *restrict values, int64_t *restrict counts) {
    const double *cells = (const double *)window->terms;
    const double correction = fold->correction;
    for (int64_t i = 0, segments = window->segments; i < segments; i++) {
        for (int64_t c = 0; c < length; c++) {
            const Moments moments = moments_at(cells + 4 * i * length + c, length);
            values[i * length + c] = spread_value(TSF_REDUCE_VAR, spread_of(moments), correction);
            counts[i * length + c] = (int32_t)moments.count;
        }
    }
}

static void finish_moments(const Fold *fold, const Tally *window, const LongSum *longs, int count,
                           Finished *out) {
    const int64_t length = out->length;
    const int cells = (int)(window->segments * length);
    double values[BLOCK / 4] = {0};
    if (length == 1)
        list_spreads(1, fold, window, values, out->counts);
    else
        list_spreads(length, fold, window, values, out->counts);
    for (const LongSum *sum = longs; count > 0; count--, sum++) {
        for (int64_t c = 0; c < length; c++) {
            const Spread spread = spread_at(sum->totals + c, length);
            values[sum->segment * length + c] =
                spread_value(TSF_REDUCE_VAR, spread, fold->correction);
            out->counts[sum->segment * length + c] = (int64_t)spread.count;
        }
    }
    for (int i = 0; fold->reduce == TSF_REDUCE_STD && i < cells; i++)
        values[i] = __builtin_sqrt(values[i]);
    fold->kernels->convert((Element){KIND_FLOAT, 8}, fold->element, (const char *)values, cells,
                           (char *)out->elements);
}

/* A mean truncates. A sum that no duration can hold is NaT. */
static void finish_limbs(const Fold *fold, const Tally *window, Finished *out) {
    __extension__ typedef __int128 Wide;
    const int64_t length = out->length;
    for (int64_t cell = 0; cell < window->segments * length; cell++) {
        const int64_t *limbs =
            (const int64_t *)window->terms + cell / length * 4 * length + cell % length;
        const int64_t count = limbs[2 * length];
        const int64_t nats = fold->skips_nan ? 0 : limbs[3 * length];
        Wide value = (Wide)limbs[length] * (INT64_C(1) << 32) + (uint64_t)limbs[0];
        if (fold->reduce == TSF_REDUCE_MEAN && count > 0)
            value /= count;
        out->counts[cell] = count + nats;
        out->elements[cell] = nats > 0 || value != (int64_t)value ? NAT_BITS : (uint64_t)value;
    }
}

/* Moves the terms together, and reads the flags. A NaN's stand-in, which is the identity, may have
 * won a min or a max. The first term that is not NaN then equals it, and has won the flags' plane.
 */
TSF_INLINE void unflag(int width, int64_t length, const Fold *fold, const Tally *window,
                       char *restrict terms, int64_t *restrict counts) {
    const Combiner combiner = fold->combiner;
    const uint64_t identity = identity_bits(combiner.operation, combiner.element);
    for (int64_t i = 0; i < window->segments; i++) {
        for (int64_t c = 0, from = 2 * i * length; c < length; c++, from++) {
            const uint64_t term = load_bits(window->terms + from * width, width);
            const uint64_t flag = load_bits(window->terms + (from + length) * width, width);
            store_bits(terms + (i * length + c) * width, width, term);
            if (combiner.operation == OPERATION_ADD) {
                counts[i * length + c] = (int64_t)plus_block((Element){KIND_FLOAT, width}, 0, flag);
                continue;
            }
            const bool has_term = window->kept[i] > 0 && flag != identity;
            counts[i * length + c] = has_term;
            if (window->winners.data)
                column_set(window->winners, i * length + c,
                           has_term
                               ? column_get(window->winners, from + length * (term == identity))
                               : -1);
        }
    }
}

static void finish_flags(const Fold *fold, const Tally *window, const LongSum *longs, int count,
                         Finished *out) {
    const int64_t length = out->length;
    const int cells = (int)(window->segments * length);
    const int width = fold->combiner.element.width;
    const bool rounds = width != fold->element.width;
    uint32_t floats[BLOCK / 2];
    char *terms = rounds ? (char *)floats : (char *)out->elements;
    if (length == 1)
        WITH_INDEX_WIDTH(width, unflag, 1, fold, window, terms, out->counts);
    else
        WITH_INDEX_WIDTH(width, unflag, length, fold, window, terms, out->counts);
    if (fold->reduce == TSF_REDUCE_MEAN)
        fold->kernels->take_means(terms, width, out->counts, cells, 1);
    if (rounds)
        fold->kernels->round_halves(fold->element.kind, terms, cells, (char *)out->elements);
    for (const LongSum *sum = longs; count > 0; count--, sum++) {
        for (int64_t c = 0, cell = sum->segment * length; c < length; c++, cell++) {
            out->counts[cell] = (int64_t)sum->totals[length + c];
            store_bits((char *)out->elements + cell * fold->element.width, fold->element.width,
                       long_sum_bits(fold->reduce, fold->element, sum->totals[c],
                                     max_i64(out->counts[cell], 1)));
        }
    }
}

TSF_INLINE void settle_cells(int width, const Fold *fold, int64_t cells, Finished *out) {
    const bool counts = fold->reduce == TSF_REDUCE_COUNT;
    const uint64_t fill = fold->fill.word[0];
    for (int64_t i = 0; i < cells; i++) {
        char *element = (char *)out->elements + i * width;
        const uint64_t value = counts ? (uint64_t)out->counts[i] : load_bits(element, width);
        const uint64_t is_empty = 0 - ((uint64_t)(out->counts[i] - 1) >> 63);
        store_bits(element, width, value ^ ((value ^ fill) & is_empty));
    }
}

void tsf_finish_planes(const Fold *fold, const Tally *window, const LongSum *longs, int count) {
    Tally narrow = *window;
    narrow.column /= plane_count(fold->planes);
    narrow.columns /= plane_count(fold->planes);
    const size_t bytes = (size_t)(narrow.segments * narrow.columns) * sizeof(int64_t);
    Finished finished;
    finished.length = narrow.columns;
    memset(finished.counts, 0, bytes);
    memset(finished.elements, 0, bytes);
    if (fold->planes == PLANES_MOMENTS)
        finish_moments(fold, window, longs, count, &finished);
    else if (fold->planes == PLANES_LIMBS)
        finish_limbs(fold, window, &finished);
    else
        finish_flags(fold, window, longs, count, &finished);
    WITH_WIDTH(fold->result ? fold->result->view.element.width : fold->element.width, settle_cells,
               fold, narrow.segments * narrow.columns, &finished);
    fold->write(fold, (Window){&narrow, (const char *)finished.elements, NULL, 0});
}
