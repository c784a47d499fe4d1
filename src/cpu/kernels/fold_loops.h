/* The fold's three loops. Each reads a term, checks its index, and combines it. They take copies of
 * their arguments, so that the compiler knows that no store to a cell changes those. */
#ifndef TSF_CPU_KERNELS_FOLD_LOOPS_H
#define TSF_CPU_KERNELS_FOLD_LOOPS_H

#include "cpu/kernels/fold_steps.h"
#include "cpu/prefetch.h"

enum { LONG_STRIP = 8, SHORT_STRIP = 4, STREAM_AHEAD = 512 /* terms */ };

TSF_INLINE int terms_ahead(int64_t row_bytes, bool is_distant) {
    const int cached = row_bytes <= 4 * CACHE_LINE_BYTES ? 16 : 8;
    return is_distant && row_bytes <= ROW_HEAD_BYTES ? 3 * cached : cached;
}

/* The columns that stay in registers for a run. Without heads, the vectors lie end to end, but the
 * last may start early. Vectors may overlap, as all are loaded before any is stored. */
typedef struct Strip {
    bool straddles; /* the rows need not start at a cache line */
    int64_t column[LONG_STRIP];
    int64_t head[LONG_STRIP];
} Strip;

/* Where a loop by id stopped, and the id whose block it filled, if any. */
typedef struct Stop {
    int64_t next;
    int64_t id;
} Stop;

enum { NO_ID = -1, BAD_ID = -2 };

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

/* Whether a term's pick is out of range, so that the term is dropped. If so, records the drop. */
TSF_INLINE bool drops(Loop loop, const Terms *terms, uint64_t pick, const Cells *cells, int64_t id,
                      bool *has_dropped) {
    if (loop.bare_length || !TSF_UNLIKELY(pick > terms->last_row))
        return false;
    *has_dropped = true;
    if (cells->kept)
        cells->kept[id]--;
    return true;
}

/* Asks for the row and the cell of term j. */
TSF_INLINE void prefetch_term(Loop loop, const Terms *terms, const Cells *cells, int64_t j) {
    const int64_t length = row_length(loop, terms);
    if (!loop.bare_length && j < terms->reach)
        prefetch_row(picked_row(loop, terms, pick_of(loop, terms, j)), length * loop.element.width);
    if (loop.bare_length || j < cells->reach) {
        const uint64_t id = entry_of(cells->ids, j);
        prefetch_row(
            item_at(cells->data, id, (loop.bare_length == 1 ? 1 : cells->step) * cell_width(loop)),
            length * cell_width(loop));
        if (has_places(loop, cells))
            __builtin_prefetch(item_at((const char *)cells->places, id, 1));
    }
}

/* Combines each term before `end` into the cell of its id, and prefetches `ahead` terms ahead
 * unless that is 0. Stops at a bad id, or after the term that fills a block. */
TSF_INLINE Stop take_terms(Loop loop, const Terms *terms, const Cells *cells, int64_t j,
                           int64_t end, int64_t ahead, bool *has_dropped) {
#pragma GCC unroll 1
    for (; j < end; j++) {
        if (ahead)
            prefetch_term(loop, terms, cells, j + ahead);
        const uint64_t id = entry_of(cells->ids, j);
        if (TSF_UNLIKELY(id > cells->last_id))
            return (Stop){j, BAD_ID};
        const uint64_t pick = pick_of(loop, terms, j);
        const bool is_dropped = drops(loop, terms, pick, cells, (int64_t)id, has_dropped);
        if (!is_dropped)
            combine_row(loop, terms, j, picked_row(loop, terms, pick),
                        cell_at(loop, cells, (int64_t)id));
        if (!has_places(loop, cells))
            continue;
        if (!is_float_sum(loop.operation, loop.element) && !is_dropped)
            cells->places[id] = 1;
        if (is_float_sum(loop.operation, loop.element) && TSF_UNLIKELY(++cells->places[id] == 0))
            return (Stop){j + 1, (int64_t)id};
    }
    return (Stop){j, NO_ID};
}

/* Terms in any order. Bare rows are so quick that prefetching is decided for a group at a time. */
TSF_INLINE Folded fold_by_id(Loop loop, Terms terms, Cells cells) {
    enum { GROUP = 32, BARE_AHEAD = 64 };
    const int64_t ahead = loop.bare_length
                              ? BARE_AHEAD
                              : terms_ahead(row_length(loop, &terms) * cell_width(loop), true);
    const bool in_groups = loop.bare_length && (terms.is_distant || cells.reach);
    Folded folded = {0};
    for (Stop stop = {0, NO_ID}; stop.next < terms.count && stop.id != BAD_ID;
         folded.terms = stop.next) {
        const int64_t j = stop.next;
        const int64_t end = in_groups ? min_i64(j + GROUP, terms.count) : terms.count;
        if (in_groups) {
            prefetch_lines(item_at((const char *)cells.ids, j + STREAM_AHEAD, 8),
                           GROUP * sizeof(int64_t));
            prefetch_lines(picked_row(loop, &terms, j + STREAM_AHEAD),
                           GROUP * loop.bare_length * loop.element.width);
        }
        stop = !loop.bare_length || end + ahead <= cells.reach
                   ? take_terms(loop, &terms, &cells, j, end, ahead, &folded.has_dropped)
                   : take_terms(loop, &terms, &cells, j, end, 0, &folded.has_dropped);
        if (TSF_UNLIKELY(stop.id >= 0))
            cells.end_block(cells.owner, stop.id);
    }
    return folded;
}

TSF_INLINE int64_t column_in(Loop loop, const Strip *strip, int64_t v) {
    return v > 0 && (loop.has_heads || v == loop.vectors - 1) ? strip->column[v] : v * loop.lanes;
}

TSF_INLINE void prefetch_strip(Loop loop, const Strip *strip, const char *row, int width) {
    const int vectors_in_line = CACHE_LINE_BYTES / (loop.lanes * width);
    FOR_EACH_VECTOR(loop) {
        if (v % vectors_in_line == 0)
            prefetch_past(row, column_in(loop, strip, v) * width);
    }
    if (loop.vectors * loop.lanes * width > VECTOR_BYTES && strip->straddles)
        prefetch_past(row, (column_in(loop, strip, loop.vectors - 1) + loop.lanes) * width - 1);
}

/* Runs of floats, for one strip of their columns. The prefetch goes on from run to run. */
TSF_INLINE Folded fold_strip(Loop loop, Terms terms, const Cells *cells, Strip strip) {
    const int64_t ahead =
        terms_ahead(row_length(loop, &terms) * loop.element.width, terms.is_distant);
    Folded folded = {terms.count, false};
    const int64_t *lengths = cells->lengths;
    for (int64_t run = 0, j = 0, runs = cells->runs; run < runs; run++) {
        Lanes held[LONG_STRIP];
        FOR_EACH_VECTOR(loop) {
            held[v] = TSF_UNLIKELY(run < cells->resumed)
                          ? load_cell(loop, cell_at(loop, cells, cells->ids[run]),
                                      column_in(loop, &strip, v))
                          : fresh_cell(loop);
        }
        const int64_t end = j + lengths[run];
        if (loop.bare_length && terms.is_distant)
            prefetch_lines(picked_row(loop, &terms, j + STREAM_AHEAD),
                           min_i64(end - j, STREAM_AHEAD) * loop.element.width);
        do {
            if (!loop.bare_length && j + ahead < terms.reach)
                prefetch_strip(loop, &strip,
                               picked_row(loop, &terms, pick_of(loop, &terms, j + ahead)),
                               loop.element.width);
            const uint64_t pick = pick_of(loop, &terms, j);
            if (drops(loop, &terms, pick, cells, cells->ids[run], &folded.has_dropped))
                continue;
            FOR_EACH_VECTOR(loop) {
                held[v] = combine_lanes(
                    loop, held[v], picked_row(loop, &terms, pick), column_in(loop, &strip, v),
                    weight_of(loop, &terms, j, loop.has_heads ? strip.head[v] : 0),
                    loop.has_winners ? term_number(&terms, j) : 0);
            }
        } while (++j != end);
        const Cell cell = cell_at(loop, cells, cells->ids[run]);
        if (loop.lanes > 1 && cells->reach)
            prefetch_strip(loop, &strip, cell.terms + CELLS_AHEAD_BYTES, cell_width(loop));
        FOR_EACH_VECTOR(loop) {
            store_cell(loop, cell, column_in(loop, &strip, v), held[v]);
        }
    }
    return folded;
}

/* Runs of any type. A single element stays in a register; a row is combined in its cell. */
TSF_INLINE Folded fold_runs(Loop loop, Terms terms, Cells cells) {
    const int width = loop.element.width;
    const int64_t length = row_length(loop, &terms);
    const int64_t ahead = rows_ahead(length * width);
    Folded folded = {terms.count, false};
    for (int64_t run = 0, j = 0; run < cells.runs; run++) {
        const Cell cell = cell_at(loop, &cells, cells.ids[run]);
        for (int64_t c = 0; run >= cells.resumed && c < length; c++) {
            store_bits(cell.terms + c * width, width, identity_bits(loop.operation, loop.element));
            if (loop.has_winners)
                ((int64_t *)cell.winners)[c] = -1;
        }
        uint64_t held = term_of(loop.operation, loop.element, load_bits(cell.terms, width));
        const int64_t end = j + cells.lengths[run];
        do {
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
            else if (!drops(loop, &terms, pick, &cells, cells.ids[run], &folded.has_dropped))
                combine_row(loop, &terms, j, row, cell);
        } while (++j != end);
        if (loop.bare_length)
            store_bits(cell.terms, width, held);
    }
    return folded;
}

#endif
