/* Starting and finishing tallies. */
#include "cpu/gather/slices.h"
#include "cpu/segment/planes.h"

void tsf_fold_prepare(const Call *call, Fold *fold) {
    const Operation operation = operation_for(fold->reduce);
    const Element element = fold->element;
    const bool is_widened =
        fold->heads > 0 || fold->planes != PLANES_ONE || widens(operation, element);
    fold->kernels = kernels_of(call);
    fold->combiner = (Combiner){operation, is_widened ? weighted_element(element) : element};
    if (fold->planes == PLANES_LIMBS || fold->planes == PLANES_MOMENTS)
        fold->combiner.element = (Element){is_float(element) ? KIND_FLOAT : KIND_UNSIGNED, 8};
    /* With no segments, a row may have more columns than any tally could. */
    fold->columns = min_i64(fold->rows->matrix.inner.count, INT64_MAX / plane_count(fold->planes)) *
                    plane_count(fold->planes);
    fold->head_columns = fold->columns / max_i64(fold->heads, 1);
    const bool is_single = is_float(element) && fold->combiner.element.width == 4;
    fold->winner_width = is_single ? narrow_width(fold->terms) : 8;
    fold->is_settled = fold->terms / SETTLING_TERMS >= fold->segments;
}

int tsf_fold_workers(const Call *call, const Fold *fold, int64_t rows) {
    rows = min_i64(rows, INT32_MAX);
    return slice_workers(call, rows * min_i64(fold->columns, INT32_MAX / 16) * fold->element.width,
                         rows);
}

Tally tsf_tally_part(const Fold *fold, const Tally *tally, int64_t begin, int64_t count) {
    Tally part = *tally;
    part.first += begin;
    part.segments = count;
    part.terms += begin * tally->columns * fold->combiner.element.width;
    part.winners = column_from(tally->winners, begin * tally->columns);
    part.kept = tally->kept ? tally->kept + begin : NULL;
    return part;
}

void tsf_tally_start(const Fold *fold, const Tally *tally) {
    const Combiner combiner = fold->combiner;
    const int64_t cells = tally->segments * tally->columns;
    if (tally->winners.data)
        memset(tally->winners.data, -1, (size_t)(cells * tally->winners.width));
    if (!fold->read_base) {
        tsf_fill(tally->terms, combiner.element.width, cells,
                 (Fill){{identity_bits(combiner.operation, combiner.element)}});
        return;
    }
    const int64_t most = window_segments(tally->columns);
    for (int64_t begin = 0; begin < tally->segments; begin += most) {
        const Tally window =
            tsf_tally_part(fold, tally, begin, min_i64(tally->segments - begin, most));
        const bool is_widened = combiner.element.width != fold->element.width;
        uint16_t halves[BLOCK];
        fold->read_base(fold, &window, is_widened ? (char *)halves : window.terms);
        if (is_widened)
            fold->kernels->widen_halves(fold->element.kind, (const char *)halves,
                                        (int)window.segments * window.columns, window.terms);
    }
}

TSF_INLINE void add_sums(int width, char *restrict sums, int columns, double *restrict totals) {
    const Element element = {KIND_FLOAT, width};
    for (int64_t c = 0; c < columns; c++) {
        totals[c] = plus_block(element, totals[c], load_bits(sums + c * width, width));
        store_bits(sums + c * width, width, identity_bits(OPERATION_ADD, element));
    }
}

void tsf_add_block(const Fold *fold, char *sums, int columns, double *totals) {
    if (fold->planes == PLANES_MOMENTS)
        tsf_add_moments((double *)sums, columns, totals);
    else
        WITH_INDEX_WIDTH(fold->combiner.element.width, add_sums, sums, columns, totals);
}

void tsf_tally_merge(const Fold *fold, const Tally *later, const Tally *merged) {
    const Operation operation = fold->combiner.operation;
    const Element element = fold->combiner.element;
    for (int64_t c = 0; c < later->segments * later->columns; c++) {
        char *cell = merged->terms + c * element.width;
        const uint64_t old = load_bits(cell, element.width);
        const uint64_t term = load_bits(later->terms + c * element.width, element.width);
        store_bits(cell, element.width, combine_terms(operation, element, old, term));
        if (fold->has_winners && (column_get(merged->winners, c) < 0 ||
                                  prevails(operation == OPERATION_MIN, element, old, term)))
            column_set(merged->winners, c, column_get(later->winners, c));
    }
}

TSF_INLINE void round_totals(int width, const Fold *fold, const double *totals, int columns,
                             int64_t kept, char *out) {
    for (int64_t c = 0; c < columns; c++)
        store_bits(
            out + c * width, width,
            long_sum_bits(fold->reduce, (Element){fold->element.kind, width}, totals[c], kept));
}

void tsf_tally_finish(const Fold *fold, const Tally *window, const LongSum *longs, int count) {
    if (fold->planes != PLANES_ONE) {
        tsf_finish_planes(fold, window, longs, count);
        return;
    }
    const Kernels *kernels = fold->kernels;
    const int segments = (int)window->segments;
    const int width = fold->element.width;
    uint64_t empty[WINDOW_SEGMENTS / 64];
    uint16_t halves[BLOCK];
    char *elements = window->terms;
    const int empty_count = !window->kept
                                ? 0
                                : kernels->test((const char *)window->kept, sizeof(int64_t),
                                                segments, &(RangeTest){0}, empty);
    for (int i = 0; fold->read_base && window->kept && i < segments; i++)
        window->kept[i]++;
    if (fold->reduce == TSF_REDUCE_MEAN)
        kernels->take_means(window->terms, fold->combiner.element.width, window->kept, segments,
                            window->columns);
    if (fold->combiner.element.width != width) {
        elements = (char *)halves;
        kernels->round_halves(fold->element.kind, window->terms, segments * window->columns,
                              elements);
    }
    for (const LongSum *sum = longs; window->kept && count > 0; count--, sum++)
        WITH_WIDTH(width, round_totals, fold, sum->totals, window->columns,
                   window->kept[sum->segment], elements + sum->segment * window->columns * width);
    fold->write(fold, (Window){window, elements, empty, empty_count});
}
