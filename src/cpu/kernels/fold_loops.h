/* The fold's loops. Each reads a term, checks its index, and combines it. They take copies of their
 * arguments, so that the compiler knows that no store to a cell changes those. */
#ifndef TSF_CPU_KERNELS_FOLD_LOOPS_H
#define TSF_CPU_KERNELS_FOLD_LOOPS_H

#include "cpu/kernels/fold_steps.h"
#include "cpu/prefetch.h"

enum {
    LONG_STRIP = 8,
    SHORT_STRIP = 4,
    STREAM_AHEAD = 512, /* terms */
    CELLS_AHEAD_BYTES = 1 << 12
};

/* The columns that stay in registers for a run. Without heads, the vectors lie end to end, but the
 * last may start early. Vectors may overlap, as all are loaded before any is stored. */
typedef struct Strip {
    bool straddles; /* the rows need not start at a cache line */
    int64_t column[LONG_STRIP];
    int64_t head[LONG_STRIP];
} Strip;

/* Counts `v` through the vectors, unrolled so that each can have a register. */
#define FOR_EACH_VECTOR(loop) _Pragma("GCC unroll 8") for (int64_t v = 0; v < (loop).vectors; v++)

/* Another thread may change a caller's list, so an entry is read once. */
TSF_INLINE uint64_t entry_of(const int64_t *list, int64_t j) {
    return (uint64_t)load_index_once((const char *)(list + j), (Element){KIND_SIGNED, 8});
}

TSF_INLINE uint64_t pick_of(Loop loop, const Terms *terms, int64_t j) {
    return loop.bare_length ? (uint64_t)j : entry_of(terms->rows.picks, j);
}

/* In unsigned arithmetic, since a prefetch takes an index that is not checked. */
TSF_INLINE const char *item_at(const char *data, uint64_t index, int64_t step) {
    return (const char *)((uintptr_t)data + index * (uint64_t)step); // NOLINT(*-no-int-to-ptr)
}

TSF_INLINE const char *picked_row(Loop loop, const Terms *terms, uint64_t pick) {
    return item_at(terms->rows.data, pick,
                   loop.bare_length ? (int64_t)loop.bare_length * loop.element.width
                                    : terms->rows.step);
}

TSF_INLINE bool has_places(Loop loop, const Cells *cells) {
    return loop.bare_length == 1 ? loop.has_places
                                 : loop.operation != OPERATION_OVERWRITE && cells->places;
}

/* A row's approximate length, as a compile-time constant where possible. */
TSF_INLINE int64_t row_length(Loop loop, const Terms *terms) {
    return loop.bare_length ? loop.bare_length
           : loop.vectors   ? (int64_t)loop.vectors * loop.lanes
                            : terms->length;
}

/* How far ahead to prefetch. Common rows are in the cache, so only a long lead keeps many misses in
 * flight. */
TSF_INLINE int64_t terms_ahead(int64_t row_bytes, bool is_distant) {
    const int cached = row_bytes <= 2 * CACHE_LINE_BYTES   ? 32
                       : row_bytes <= 4 * CACHE_LINE_BYTES ? 16
                                                           : 8;
    return is_distant && row_bytes <= ROW_HEAD_BYTES ? 3 * cached : cached;
}

/* Whether a term's pick is out of range, so that the term is dropped. If so, records the drop. */
TSF_INLINE bool drops(Loop loop, const Terms *terms, uint64_t pick, const Cells *cells, int64_t id,
                      Folded *folded) {
    if (loop.bare_length || !TSF_UNLIKELY(pick > terms->last_row))
        return false;
    folded->has_dropped = true;
    if (cells->kept)
        cells->kept[id]--;
    return true;
}

TSF_INLINE int64_t column_in(Loop loop, const Strip *strip, int64_t v) {
    return v > 0 && (loop.has_heads || v == loop.vectors - 1) ? strip->column[v] : v * loop.lanes;
}

/* Combines term j, whose elements are at `row`, with a strip that is held in registers. */
TSF_INLINE void combine_strip(Loop loop, const Terms *terms, int64_t j, const char *row,
                              const Strip *strip, Lanes *held) {
    FOR_EACH_VECTOR(loop) {
        held[v] = combine_lanes(loop, held[v], row, column_in(loop, strip, v),
                                weight_of(loop, terms, j, loop.has_heads ? strip->head[v] : 0),
                                loop.has_winners ? term_number(terms, j) : 0);
    }
}

/* ---- Terms by id ---- */

TSF_INLINE void prefetch_cell(Loop loop, const Terms *terms, const Cells *cells, int64_t j) {
    const uint64_t id = entry_of(cells->ids, j);
    prefetch_row(
        item_at(cells->data, id, (loop.bare_length == 1 ? 1 : cells->step) * cell_width(loop)),
        row_length(loop, terms) * cell_width(loop));
    if (has_places(loop, cells))
        __builtin_prefetch(item_at((const char *)cells->places, id, 1));
}

/* Combines term j into the cell of its id. Returns false at a bad id. */
TSF_INLINE bool take_term(Loop loop, const Terms *terms, const Cells *cells, int64_t j,
                          Folded *folded) {
    const uint64_t id = entry_of(cells->ids, j);
    if (TSF_UNLIKELY(id > cells->last_id)) {
        folded->terms = j;
        return false;
    }
    const uint64_t pick = pick_of(loop, terms, j);
    const bool is_dropped = drops(loop, terms, pick, cells, (int64_t)id, folded);
    if (!is_dropped)
        combine_row(loop, terms, j, picked_row(loop, terms, pick),
                    cell_at(loop, cells, (int64_t)id));
    if (!has_places(loop, cells))
        return true;
    if (!is_float_sum(loop.operation, loop.element) && !is_dropped)
        cells->places[id] = 1;
    if (is_float_sum(loop.operation, loop.element) && TSF_UNLIKELY(++cells->places[id] == 0))
        cells->end_block(cells->owner, (int64_t)id);
    return true;
}

/* Whether the ids begin with long runs, as sorted ones may. */
static inline bool begin_with_runs(const int64_t *ids, int64_t count) {
    enum { SAMPLES = 48, MOST_CHANGES = 3 };
    int changes = 0;
    for (int64_t j = 1; j < min_i64(count, SAMPLES) && changes <= MOST_CHANGES; j++)
        changes += ids[j] != ids[j - 1];
    return changes <= MOST_CHANGES;
}

/* Short rows of floats whose ids come in runs. A cell stays in registers while its id lasts, so no
 * term waits for the store of the term before. */
TSF_INLINE Folded fold_repeated_ids(Loop loop, Terms terms, Cells cells) {
    const bool counts_places =
        is_float_sum(loop.operation, loop.element) && has_places(loop, &cells);
    Folded folded = {0};
    Strip strip;
    strip.column[loop.vectors - 1] = terms.length - loop.lanes;
    for (int64_t j = 0; j < terms.count; folded.terms = j) {
        const int64_t id = (int64_t)entry_of(cells.ids, j);
        if (TSF_UNLIKELY((uint64_t)id > cells.last_id))
            break;
        const int64_t room = counts_places ? SUM_BLOCK - cells.places[id] : terms.count;
        const int64_t end = min_i64(j + room, terms.count);
        const Cell cell = cell_at(loop, &cells, id);
        Lanes held[SHORT_STRIP];
        FOR_EACH_VECTOR(loop) {
            held[v] = load_cell(loop, cell, column_in(loop, &strip, v));
        }
        for (bool has_id = true; has_id; j++, has_id = j < end && cells.ids[j] == id) {
            prefetch_stream(cells.ids + j);
            if (loop.bare_length)
                prefetch_stream(picked_row(loop, &terms, (uint64_t)j));
            else if (j + POINTS_AHEAD < terms.reach)
                prefetch_row(picked_row(loop, &terms, pick_of(loop, &terms, j + POINTS_AHEAD)),
                             row_length(loop, &terms) * loop.element.width);
            const uint64_t pick = pick_of(loop, &terms, j);
            if (drops(loop, &terms, pick, &cells, id, &folded))
                continue;
            combine_strip(loop, &terms, j, picked_row(loop, &terms, pick), &strip, held);
            if (!counts_places && has_places(loop, &cells))
                cells.places[id] = 1;
        }
        FOR_EACH_VECTOR(loop) {
            store_cell(loop, cell, column_in(loop, &strip, v), held[v]);
        }
        if (counts_places)
            cells.places[id] += (uint8_t)(j - folded.terms);
        if (counts_places && cells.places[id] == 0)
            cells.end_block(cells.owner, id);
    }
    return folded;
}

enum { GROUP = CACHE_LINE_BYTES / sizeof(int64_t) };

/* For the group of bare terms from j on. The larger a cell, the more of them miss the cache. */
TSF_INLINE void prefetch_group(Loop loop, const Terms *terms, const Cells *cells, int64_t j) {
    const int64_t ahead = loop.observes ? 256 : loop.skips_nan ? 128 : 64;
    if (terms->is_distant) {
        prefetch_past(cells->ids + j, STREAM_AHEAD * sizeof *cells->ids);
        prefetch_lines(picked_row(loop, terms, j + STREAM_AHEAD),
                       (int64_t)GROUP * loop.bare_length * loop.element.width);
    }
    for (int64_t i = 0; j + GROUP + ahead <= cells->reach && i < GROUP; i++)
        prefetch_cell(loop, terms, cells, j + i + ahead);
}

/* Terms in any order. Bare rows are so quick that they are prefetched a group at a time. */
TSF_INLINE Folded fold_by_id(Loop loop, Terms terms, Cells cells) {
    enum { MOST_HELD = 3 };
    if (loop.vectors > 0 && loop.vectors <= MOST_HELD && begin_with_runs(cells.ids, terms.count))
        return fold_repeated_ids(loop, terms, cells);
    const int64_t row_bytes = row_length(loop, &terms) * loop.element.width;
    Folded folded = {terms.count, false};
    int64_t j = 0;
    for (; loop.bare_length && j + GROUP <= terms.count; j += GROUP) {
        prefetch_group(loop, &terms, &cells, j);
#pragma GCC unroll 8
        for (int64_t i = 0; i < GROUP; i++) {
            if (!take_term(loop, &terms, &cells, j + i, &folded))
                return folded;
        }
    }
    const int64_t ahead = terms_ahead(row_length(loop, &terms) * cell_width(loop), true) / 2;
#pragma GCC unroll 1
    for (; j < terms.count; j++) {
        if (!loop.bare_length && j + ahead < terms.reach)
            prefetch_row(picked_row(loop, &terms, pick_of(loop, &terms, j + ahead)), row_bytes);
        if (!loop.bare_length && j + ahead < cells.reach)
            prefetch_cell(loop, &terms, &cells, j + ahead);
        if (!take_term(loop, &terms, &cells, j, &folded))
            break;
    }
    return folded;
}

/* ---- Terms in runs ---- */

TSF_INLINE int64_t end_of_run(const Terms *terms, const Cells *cells, int64_t run) {
    return min_i64(cells->bounds[run + 1] - terms->first, terms->count);
}

TSF_INLINE void prefetch_strip(Loop loop, const Strip *strip, const char *row, int width) {
    const int vectors_in_line = CACHE_LINE_BYTES / (loop.lanes * width);
    FOR_EACH_VECTOR(loop) {
        if (v % vectors_in_line == 0)
            prefetch_past(row, (loop.has_heads ? strip->column[v] : v * loop.lanes) * width);
    }
}

TSF_INLINE void prefetch_term(Loop loop, const Terms *terms, const Strip *strip, int64_t j) {
    const int width = loop.element.width;
    const char *row = picked_row(loop, terms, pick_of(loop, terms, j));
    prefetch_strip(loop, strip, row, width);
    if (loop.vectors * loop.lanes * width > VECTOR_BYTES && TSF_UNLIKELY(strip->straddles))
        prefetch_past(row, (column_in(loop, strip, loop.vectors - 1) + loop.lanes) * width - 1);
}

/* Runs of floats, for one strip of their columns. The prefetch goes on from run to run. */
TSF_INLINE Folded fold_strip(Loop loop, Terms terms, Cells cells, Strip strip) {
    const int width = loop.element.width;
    const int64_t ahead = terms_ahead(row_length(loop, &terms) * width, terms.is_distant);
    Folded folded = {terms.count, false};
    for (int64_t run = 0, j = 0; run < cells.runs; run++) {
        const int64_t end = end_of_run(&terms, &cells, run);
        const Cell cell = cell_at(loop, &cells, run);
        Lanes held[LONG_STRIP];
        FOR_EACH_VECTOR(loop) {
            held[v] = TSF_UNLIKELY(run < cells.resumed)
                          ? load_cell(loop, cell, column_in(loop, &strip, v))
                          : fresh_cell(loop, j == end);
        }
        if (loop.lanes > 1)
            prefetch_strip(loop, &strip, cell.terms + CELLS_AHEAD_BYTES, cell_width(loop));
        if (loop.bare_length && terms.is_distant)
            prefetch_lines(picked_row(loop, &terms, j + STREAM_AHEAD),
                           min_i64(end - j, STREAM_AHEAD) * width);
        for (; j < end; j++) {
            if (!loop.bare_length && !TSF_UNLIKELY(j >= terms.reach - ahead))
                prefetch_term(loop, &terms, &strip, j + ahead);
            const uint64_t pick = pick_of(loop, &terms, j);
            if (!drops(loop, &terms, pick, &cells, run, &folded))
                combine_strip(loop, &terms, j, picked_row(loop, &terms, pick), &strip, held);
        }
        FOR_EACH_VECTOR(loop) {
            store_cell(loop, cell, column_in(loop, &strip, v), held[v]);
        }
    }
    return folded;
}

TSF_INLINE void start_cell(Loop loop, Cell cell, int64_t length, bool is_empty) {
    const int width = loop.element.width;
    const uint64_t start = is_empty ? 0 : identity_bits(loop.operation, loop.element);
    if (loop.observes)
        memset(cell.terms, 0, (size_t)length * sizeof(Moments));
    for (int64_t c = 0; !loop.observes && c < length; c++) {
        store_bits(cell.terms + c * width, width, start);
        if (loop.has_winners)
            ((int64_t *)cell.winners)[c] = -1;
    }
}

/* Runs of any type. A single element stays in a register; a row is combined in its cell. */
TSF_INLINE Folded fold_runs(Loop loop, Terms terms, Cells cells) {
    const int width = loop.element.width;
    const int64_t length = row_length(loop, &terms);
    const int64_t ahead = rows_ahead(length * width);
    Folded folded = {terms.count, false};
    for (int64_t run = 0, j = 0; run < cells.runs; run++) {
        const int64_t end = end_of_run(&terms, &cells, run);
        const Cell cell = cell_at(loop, &cells, run);
        if (run >= cells.resumed)
            start_cell(loop, cell, length, j == end);
        if (loop.observes && loop.bare_length) {
            observe_run(loop.skips_nan, (Moments *)cell.terms, terms.rows.data, j, end);
            j = end;
            continue;
        }
        uint64_t held = term_of(loop.operation, loop.element, load_bits(cell.terms, width));
        for (; j < end; j++) {
            /* Keeps the compiler from vectorising this loop, since most runs are too short to
             * gain. */
            __asm__("" : "+r"(j));
            if (!loop.bare_length && j + ahead < terms.reach)
                prefetch_row(picked_row(loop, &terms, pick_of(loop, &terms, j + ahead)),
                             length * width);
            const uint64_t pick = pick_of(loop, &terms, j);
            const char *row = picked_row(loop, &terms, pick);
            if (loop.bare_length)
                held = combine_terms(loop.operation, loop.element, held,
                                     term_of(loop.operation, loop.element, load_bits(row, width)));
            else if (!drops(loop, &terms, pick, &cells, run, &folded))
                combine_row(loop, &terms, j, row, cell);
        }
        if (loop.bare_length)
            store_bits(cell.terms, width, held);
    }
    return folded;
}

#endif
