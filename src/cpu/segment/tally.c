/* Starting and finishing tallies. */
#include "cpu/gather/slices.h"
#include "cpu/prefetch.h"
#include "cpu/segment/fold.h"

void tsf_fold_prepare(const Call *call, Fold *fold) {
    const Operation operation = operation_for(fold->reduce);
    const Element element = fold->rows->matrix.element;
    const bool is_widened = fold->heads > 0 || widens(operation, element);
    fold->kernels = kernels_of(call);
    fold->element = element;
    fold->combiner = (Combiner){operation, is_widened ? weighted_element(element) : element};
    fold->columns = fold->rows->matrix.inner.count;
    fold->head_columns = fold->columns / max_i64(fold->heads, 1);
    fold->is_near = fold->rows->has_indices
                        ? fold->rows->matrix.along.count * fold->columns <= NEAR_CELLS
                        : fold->columns == 1;
    fold->count_width = fold->reduce == TSF_REDUCE_MEAN ? narrow_width(fold->terms) : 1;
    const bool is_single = is_float(element) && fold->combiner.element.width == 4;
    fold->winner_width = is_single ? narrow_width(fold->terms) : 8;
}

int tsf_fold_workers(const Call *call, const Fold *fold) {
    const int64_t rows = min_i64(fold->terms + fold->segments, INT32_MAX);
    return slice_workers(call, rows * min_i64(fold->columns * fold->element.width, INT32_MAX),
                         rows);
}

Tally tsf_tally_part(const Fold *fold, const Tally *tally, int64_t begin, int64_t count) {
    Tally part = *tally;
    part.first += begin;
    part.segments = count;
    part.terms += begin * tally->columns * fold->combiner.element.width;
    part.winners = column_from(tally->winners, begin * tally->columns);
    part.counts.data += begin * part.counts.width;
    return part;
}

static Tally window_at(const Fold *fold, const Tally *tally, int64_t begin) {
    return tsf_tally_part(fold, tally, begin,
                          min_i64(tally->segments - begin, window_segments(tally->columns)));
}

void tsf_tally_start(const Fold *fold, const Tally *tally) {
    const Combiner combiner = fold->combiner;
    const int64_t cells = tally->segments * tally->columns;
    memset(tally->counts.data, fold->keeps_empty, (size_t)(tally->segments * tally->counts.width));
    if (tally->winners.data)
        memset(tally->winners.data, -1, (size_t)(cells * tally->winners.width));
    if (!fold->read_base) {
        tsf_fill(tally->terms, combiner.element.width, cells,
                 (Fill){{identity_bits(combiner.operation, combiner.element)}});
        return;
    }
    for (int64_t begin = 0; begin < tally->segments; begin += window_segments(tally->columns)) {
        const Tally window = window_at(fold, tally, begin);
        const bool is_widened = combiner.element.width != fold->element.width;
        uint16_t halves[BLOCK];
        fold->read_base(fold, &window, is_widened ? (char *)halves : window.terms);
        if (is_widened)
            fold->kernels->widen_halves(fold->element.kind, (const char *)halves,
                                        (int)window.segments * window.columns, window.terms);
    }
}

static void take_means(const Fold *fold, const Tally *window) {
    int64_t counts[WINDOW_SEGMENTS];
    for (int i = 0; i < window->segments; i++)
        counts[i] = column_get(window->counts, i) + (fold->read_base != NULL);
    fold->kernels->take_means(window->terms, fold->combiner.element.width, counts,
                              (int)window->segments, window->columns);
}

void tsf_tally_finish(const Fold *fold, const Tally *tally) {
    const Kernels *kernels = fold->kernels;
    const bool is_widened = fold->combiner.element.width != fold->element.width;
    for (int64_t begin = 0; begin < tally->segments; begin += window_segments(tally->columns)) {
        const Tally window = window_at(fold, tally, begin);
        const int segments = (int)window.segments;
        uint64_t empty[WINDOW_SEGMENTS / 64];
        uint16_t halves[BLOCK];
        if (fold->reduce == TSF_REDUCE_MEAN)
            take_means(fold, &window);
        if (is_widened)
            kernels->round_halves(fold->element.kind, window.terms, segments * window.columns,
                                  (char *)halves);
        const int empty_count = kernels->test(window.counts.data, window.counts.width, segments,
                                              &(RangeTest){0}, empty);
        fold->write(fold, (Window){&window, is_widened ? (char *)halves : window.terms, empty,
                                   empty_count});
    }
}
