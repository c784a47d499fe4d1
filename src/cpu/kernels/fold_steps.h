/* Combining one term with one cell: in vectors for floats, and in plain C for every type. */
#ifndef TSF_CPU_KERNELS_FOLD_STEPS_H
#define TSF_CPU_KERNELS_FOLD_STEPS_H

#include "cpu/kernels/fold_moments.h"

/* The constants that one copy of a loop is compiled for. */
typedef struct Loop {
    Operation operation;
    Element element;
    bool has_winners;
    int lanes;      /* the floats in use in a vector: all, or one; 0 for plain C */
    int vectors;    /* in a strip, or in a row; 0 for any number */
    bool has_heads; /* a strip's vectors may have different weights */
    /* Rows are bare if they lie end to end, with no picks. */
    int bare_length; /* of such rows; 0 for any others */
    bool is_unweighted;
    bool is_settled;
    bool observes; /* the cells are Moments */
    bool skips_nan;
    bool has_places; /* for single elements; other loops test cells->places */
} Loop;

TSF_INLINE int cell_width(Loop loop) {
    const int width = term_width(loop.operation, loop.element);
    return loop.observes ? (int)sizeof(Moments) : loop.skips_nan ? 2 * width : width;
}

TSF_INLINE int64_t term_number(const Terms *terms, int64_t j) {
    return terms->numbers ? terms->numbers[j] : terms->first + j;
}

/* Where one cell starts. */
typedef struct Cell {
    char *terms;
    char *winners;
} Cell;

TSF_INLINE Cell cell_at(Loop loop, const Cells *cells, int64_t id) {
    const int64_t offset = loop.bare_length == 1 ? id : id * cells->step;
    const int winner_width = loop.lanes ? cell_width(loop) : (int)sizeof(int64_t);
    return (Cell){cells->data + offset * cell_width(loop),
                  loop.has_winners ? cells->winners + offset * winner_width : NULL};
}

/* Neighbouring columns of one cell. */
typedef struct Lanes {
    Floats terms;
    Floats winners;
} Lanes;

TSF_INLINE Floats load_lanes(Loop loop, Element element, const char *row, int64_t column) {
    const char *from = row + column * element.width;
    return loop.lanes == 1 ? load_term(element, from) : load_terms(element, from);
}

TSF_INLINE void store_lanes(Loop loop, char *row, int64_t column, Floats vector) {
    if (loop.lanes == 1)
        store_term(cell_width(loop), row + column * cell_width(loop), vector);
    else
        store_floats(row + column * cell_width(loop), vector);
}

TSF_INLINE Lanes fresh_cell(Loop loop, bool is_empty) {
    const Element element = weighted_element(loop.element);
    return (Lanes){
        repeated(element.width, identity_bits(loop.operation, element) & ((uint64_t)is_empty - 1)),
        repeated(element.width, UINT64_MAX)};
}

TSF_INLINE Lanes load_cell(Loop loop, Cell cell, int64_t column) {
    const Element element = weighted_element(loop.element);
    return (Lanes){load_lanes(loop, element, cell.terms, column),
                   loop.has_winners ? load_lanes(loop, element, cell.winners, column)
                                    : (Floats){0}};
}

TSF_INLINE void store_cell(Loop loop, Cell cell, int64_t column, Lanes lanes) {
    store_lanes(loop, cell.terms, column, lanes.terms);
    if (loop.has_winners)
        store_lanes(loop, cell.winners, column, lanes.winners);
}

/* The weight of one head of term j, in every lane. Without weights, the step is 0 and the value 1.
 */
TSF_INLINE Floats weight_of(Loop loop, const Terms *terms, int64_t j, int64_t head) {
    const int width = cell_width(loop);
    if (!is_float_sum(loop.operation, loop.element) || loop.is_unweighted)
        return (Floats){0};
    return repeated(
        width, load_bits(terms->weights.values + j * terms->weights.step + head * width, width));
}

TSF_INLINE Lanes combine_lanes(Loop loop, Lanes cell, const char *row, int64_t column,
                               Floats weight, int64_t number) {
    const int width = cell_width(loop);
    const Floats term = load_lanes(loop, loop.element, row, column);
    if (loop.operation == OPERATION_ADD) {
        cell.terms = !is_float(loop.element) ? plus_words(cell.terms, term)
                     : loop.is_unweighted    ? plus(width, cell.terms, term)
                                             : plus_product(loop.element, cell.terms, term, weight);
        return cell;
    }
    const Ints wins = prevailing(loop.operation == OPERATION_MIN, width, cell.terms, term);
    return (Lanes){blended(wins, term, cell.terms),
                   blended(wins | negative_lanes(width, cell.winners),
                           repeated(width, (uint64_t)number), cell.winners)};
}

TSF_INLINE void update_lanes(Loop loop, Cell cell, const char *row, int64_t column, Floats weight,
                             int64_t number) {
    store_cell(loop, cell, column,
               combine_lanes(loop, load_cell(loop, cell, column), row, column, weight, number));
}

/* A head's last vector may overlap the one before, so the last is read before the one before is
 * written. */
TSF_INLINE void combine_vectors(Loop loop, const Terms *terms, int64_t j, const char *row,
                                Cell cell) {
    const int64_t number = loop.has_winners ? term_number(terms, j) : 0;
    const int64_t heads = loop.has_heads ? terms->weights.heads : 1;
    const int64_t length = loop.bare_length ? loop.bare_length : terms->weights.head_length;
    const int64_t vectors = loop.vectors ? loop.vectors : (length + loop.lanes - 1) / loop.lanes;
    for (int64_t head = 0, c = 0; head < heads; c = ++head * length) {
        const Floats weight = weight_of(loop, terms, j, head);
        const int64_t last = c + length - loop.lanes;
        for (int64_t v = 2; v < vectors; v++, c += loop.lanes)
            update_lanes(loop, cell, row, c, weight, number);
        const Lanes end =
            combine_lanes(loop, load_cell(loop, cell, last), row, last, weight, number);
        if (vectors > 1)
            update_lanes(loop, cell, row, c, weight, number);
        store_cell(loop, cell, last, end);
    }
}

/* Whether the float at `later` is at least the one at `earlier`, or for a min at most. */
TSF_INLINE bool is_in_order(Loop loop, const char *earlier, const char *later) {
    const Element element = loop.element;
    const bool is_min = loop.operation == OPERATION_MIN;
    const uint64_t low = load_bits(is_min ? later : earlier, element.width);
    const uint64_t high = load_bits(is_min ? earlier : later, element.width);
    return element.width == 8 ? double_from_bits(low) <= double_from_bits(high)
                              : float_of(element, low) <= float_of(element, high);
}

/* For a cell that has had many terms, a new min or max is rare, so a branch is predictable. The
 * branch saves a store that the next term would wait for, and one comparison rejects most
 * floats. */
TSF_INLINE void contest_settled(Loop loop, char *cell, const char *value) {
    const bool is_min = loop.operation == OPERATION_MIN;
    const Element element = loop.element;
    const uint64_t old = load_bits(cell, element.width);
    const uint64_t term = load_bits(value, element.width);
    const bool loses = is_wide_float(element) ? is_in_order(loop, value, cell)
                                              : !prevails(is_min, element, old, term);
    if (TSF_UNLIKELY(!loses))
        store_bits(cell, element.width, combine_terms(loop.operation, element, old, term));
}

/* A min or max of single elements selects with a mask, since the compiler might otherwise emit an
 * unpredictable branch. */
TSF_INLINE void combine_elements(Loop loop, char *restrict cells, const char *restrict row,
                                 int64_t length, int64_t number, int64_t *restrict winners) {
    const Operation operation = loop.operation;
    const Element element = loop.element;
    const int width = element.width;
    for (int64_t c = 0; c < length; c++) {
        const uint64_t old = term_of(operation, element, load_bits(cells + c * width, width));
        const uint64_t term = term_of(operation, element, load_bits(row + c * width, width));
        if (!loop.has_winners && !(compares(operation) && loop.bare_length)) {
            store_bits(cells + c * width, width, combine_terms(operation, element, old, term));
            continue;
        }
        const uint64_t wins = -(uint64_t)(prevails(operation == OPERATION_MIN, element, old, term) |
                                          (loop.has_winners && winners[c] < 0));
        store_bits(cells + c * width, width, old ^ ((old ^ term) & wins));
        if (loop.has_winners)
            winners[c] ^= (winners[c] ^ number) & (int64_t)wins;
    }
}

/* A single float into a cell that holds a term and a flag, as Cells describes. */
TSF_INLINE void combine_flagged(Loop loop, char *cell, const char *value) {
    const int width = loop.element.width;
    if (loop.is_settled && !TSF_UNLIKELY(is_in_order(loop, cell, value)))
        return;
    const float flag = loop.operation == OPERATION_ADD;
    const Floats single = load_term(loop.element, value);
    const Doubles wide = {((Doubles)single)[0], ((Doubles)single)[0]};
    const Floats narrow = {single[0], single[0]};
    const Floats term =
        blended(width == 8 ? (Ints)(wide == wide) : narrow == narrow,
                width == 8 ? (Floats)(Doubles){wide[0], flag} : (Floats){single[0], flag},
                repeated(width, identity_bits(loop.operation, loop.element)));
    Floats held = width == 8 ? load_floats(cell) : load_term((Element){KIND_FLOAT, 8}, cell);
    held =
        loop.operation == OPERATION_ADD
            ? plus(width, held, term)
            : blended(prevailing(loop.operation == OPERATION_MIN, width, held, term), term, held);
    if (width == 8)
        store_floats(cell, held);
    else
        store_term(8, cell, held);
}

/* Term j, whose elements are at `row`, into a cell. */
TSF_INLINE void combine_row(Loop loop, const Terms *terms, int64_t j, const char *row, Cell cell) {
    const int64_t length = loop.bare_length ? loop.bare_length : terms->length;
    if (loop.observes && loop.bare_length == 1)
        observe_single(loop.skips_nan, cell.terms, row);
    else if (loop.observes)
        observe_row(loop.skips_nan, (double *)cell.terms, row, length);
    else if (loop.skips_nan)
        combine_flagged(loop, cell.terms, row);
    else if (loop.lanes)
        combine_vectors(loop, terms, j, row, cell);
    else if (loop.operation == OPERATION_OVERWRITE)
        memcpy(cell.terms, row, (size_t)(length * loop.element.width));
    else if (loop.is_settled && loop.element.kind != KIND_BOOL)
        contest_settled(loop, cell.terms, row);
    else
        combine_elements(loop, cell.terms, row, length,
                         loop.has_winners ? term_number(terms, j) : 0, (int64_t *)cell.winners);
}

#endif
