/* The fold kernel: chooses the copy of a loop that suits some terms, and cuts runs into strips. */
#ifndef TSF_CPU_KERNELS_FOLD_DISPATCH_H
#define TSF_CPU_KERNELS_FOLD_DISPATCH_H

#include "cpu/kernels/fold_copies.h"

static inline int64_t head_bytes(Combiner combiner, const Terms *terms) {
    return (terms->weights.values ? terms->weights.head_length : terms->length) *
           term_width(combiner.operation, combiner.element);
}

static inline Form form_of(const Terms *terms, const Cells *cells, int width) {
    const bool is_bare = !terms->rows.picks && terms->rows.step == terms->length * width &&
                         (terms->length > 1 || cells->step == 1);
    return (Form){.bare = is_bare ? terms->length : 0,
                  .in_runs = cells->bounds != NULL,
                  .is_weighted = terms->weights.values != NULL,
                  .has_heads = terms->weights.heads > 1,
                  .has_places = cells->places != NULL,
                  .is_settled = cells->is_settled,
                  .skips_nan = cells->skips_nan};
}

/* Every loop reads picks, except those for bare rows (see Loop), so supply 0, 1, 2 and so on. */
static inline Terms with_picks(Terms terms) {
    if (!terms.rows.picks) {
        terms.rows.picks = tsf_in_turn;
        terms.reach = min_i64(terms.reach, IN_TURN);
    }
    return terms;
}

/* Chooses among the copies for one type. */
typedef LoopCopy (*Choice)(Form form);

#define KEY(operation, kind, width, winners)                                                       \
    ((((operation) * 8 + (kind)) * 32 + (width)) * 2 + (winners))
/* Heads narrower than a vector go to the scalar tier, except float16, which AVX2 converts in one
 * instruction. */
#define HAS_SCALARS(kind, width)                                                                   \
    (!IS_WIDE_TIER || (TIER_BYTES == 32 && (kind) == KIND_FLOAT && (width) == 2))
#define FLOAT_CASE(op, kind, width, winners)                                                       \
    case KEY(OPERATION_##op, KIND_##kind, width, winners):                                         \
        return HAS_SCALARS(KIND_##kind, width) && head_bytes(combiner, terms) < TIER_BYTES         \
                   ? scalars_##op##_##kind##_##width##_##winners                                   \
                   : vectors_##op##_##kind##_##width##_##winners;
#define PLAIN_CASE(op, kind, width, winners)                                                       \
    case KEY(OPERATION_##op, KIND_##kind, width, winners):                                         \
        return plain_##op##_##kind##_##width##_##winners;

/* Null if the terms are better done in plain C. */
static inline Choice float_choice(Combiner combiner, const Terms *terms, const Cells *cells) {
    const Element element = combiner.element;
    if (cells->are_moments || cells->skips_nan)
        return NULL;
    if (combiner.operation == OPERATION_ADD && is_integer(element) && element.width == 8)
        return head_bytes(combiner, terms) >= TIER_BYTES ? vectors_ADD_UNSIGNED_8_0 : NULL;
    if (cells->winners ? cells->winner_width != element.width
                       : compares(combiner.operation) && cells->is_settled &&
                             form_of(terms, cells, element.width).bare == 1)
        return NULL;
    switch (KEY(combiner.operation, element.kind, element.width, cells->winners != NULL)) {
        FLOAT_TYPES(FLOAT_CASE)
    default:
        return NULL;
    }
}

#define FLAGGED_CASE(op, kind, width, winners)                                                     \
    case KEY(OPERATION_##op, KIND_##kind, width, winners):                                         \
        return flagged_##op##_##kind##_##width##_##winners;

static inline Choice flagged_choice(Combiner combiner) {
    switch (KEY(combiner.operation, combiner.element.kind, combiner.element.width, false)) {
        FLAGGED_TYPES(FLAGGED_CASE)
    default:
        return NULL;
    }
}

/* Types that reduce alike share code: sums and products wrap the same with or without a sign, and
 * NaT is the least integer. Null for the rarer types with winners. */
static inline Choice plain_choice(Operation operation, Element element, bool has_winners) {
    if (operation == OPERATION_OVERWRITE)
        element.kind = KIND_PLAIN;
    else if (element.kind == KIND_SIGNED && !compares(operation))
        element.kind = KIND_UNSIGNED;
    else if (element.kind == KIND_TIME && operation == OPERATION_MIN)
        element.kind = KIND_SIGNED;
    switch (KEY(operation, element.kind, element.width, has_winners)) {
        PLAIN_TYPES(PLAIN_CASE)
    default:
        return NULL;
    }
}

/* Folds one strip, which starts at `column` of `head`. Only a row's first strip counts the dropped
 * terms. */
static inline Folded fold_from(LoopCopy copy, Element element, const Terms *all, const Cells *whole,
                               int64_t head, int64_t column, Strip *strip) {
    const int width = sum_width(element);
    Terms terms;
    Cells cells;
    column += head * all->weights.head_length;
    if (column > 0) {
        terms = *all;
        terms.rows.data += column * element.width;
        terms.weights.values += head * width;
        cells = *whole;
        cells.data += column * width;
        cells.winners = cells.winners ? cells.winners + column * width : NULL;
        cells.kept = NULL;
        all = &terms;
        whole = &cells;
    }
    strip->straddles =
        ((uintptr_t)all->rows.data | (uint64_t)all->rows.step) % CACHE_LINE_BYTES != 0;
    return copy(all, whole, strip);
}

/* Cuts the columns into strips: either several heads of one or two vectors, or an even share of one
 * head's vectors. */
static inline Folded fold_strips(Choice choose, Form form, Combiner combiner, const Terms *terms,
                                 const Cells *cells) {
    const int width = sum_width(combiner.element);
    const int64_t heads = terms->weights.heads;
    const int64_t length = terms->weights.head_length;
    const int64_t lanes = length * width < TIER_BYTES ? 1 : TIER_BYTES / width;
    const int64_t vectors = lanes == 1 ? length : divide_up(length * width, TIER_BYTES);
    const int64_t most = combiner.operation == OPERATION_ADD ? LONG_STRIP : SHORT_STRIP;
    Strip strip = {0};
    form.has_heads &= vectors <= 2;
    Folded folded = {0};
    for (int64_t head = 0; form.has_heads && head < heads; head += SHORT_STRIP / vectors) {
        for (int64_t v = 0; v < SHORT_STRIP; v++) {
            strip.head[v] = min_i64(v / vectors, heads - head - 1);
            strip.column[v] = strip.head[v] * length + v % vectors * (length - lanes);
        }
        folded = fold_from(choose(form), combiner.element, terms, cells, head, 0, &strip);
    }
    for (int64_t head = 0; !form.has_heads && head < heads; head++) {
        for (int64_t done = 0; done < vectors; done += form.vectors) {
            const int64_t left = vectors - done;
            form.vectors = left <= most ? left : divide_up(left, divide_up(left, most));
            strip.column[form.vectors - 1] =
                min_i64(form.vectors * lanes, length - done * lanes) - lanes;
            folded =
                fold_from(choose(form), combiner.element, terms, cells, head, done * lanes, &strip);
        }
    }
    return folded;
}

static inline Folded fold_floats(Choice choose, Combiner combiner, Terms terms,
                                 const Cells *cells) {
    static const float one = 1;
    static const double wide_one = 1;
    const int width = sum_width(combiner.element);
    Form form = form_of(&terms, cells, combiner.element.width);
    terms = with_picks(terms);
    if (!form.is_weighted)
        terms.weights = (Weights){width == 8 ? (const char *)&wide_one : (const char *)&one, 0, 1,
                                  terms.length};
    if (form.in_runs)
        return fold_strips(choose, form, combiner, &terms, cells);
    form.vectors = terms.length * width < TIER_BYTES ? terms.length
                                                     : divide_up(terms.length * width, TIER_BYTES);
    return choose(form)(&terms, cells, NULL);
}

static inline Folded portable_fold(Combiner combiner, const Terms *terms, const Cells *cells) {
    const int64_t bytes = head_bytes(combiner, terms);
    Choice choose = float_choice(combiner, terms, cells);
    const bool is_ours = cells->are_moments || bytes >= TIER_BYTES || !IS_WIDE_TIER ||
                         (choose && bytes < VECTOR_BYTES &&
                          HAS_SCALARS(combiner.element.kind, combiner.element.width));
    if (!is_ours)
        return tsf_kernels_up_to(ISA_SCALAR)->fold(combiner, terms, cells);
    if (choose)
        return fold_floats(choose, combiner, *terms, cells);
    const Terms picked = with_picks(*terms);
    choose = cells->are_moments ? moments_ADD_FLOAT_8_0
             : cells->skips_nan && !IS_WIDE_TIER
                 ? flagged_choice(combiner)
                 : plain_choice(combiner.operation, combiner.element, cells->winners);
    if (choose)
        return choose(form_of(terms, cells, combiner.element.width))(&picked, cells, NULL);
    const Loop loop = {combiner.operation == OPERATION_MIN ? OPERATION_MIN : OPERATION_MAX,
                       combiner.element, .has_winners = true};
    return cells->bounds ? fold_runs(loop, picked, *cells) : fold_by_id(loop, picked, *cells);
}

#endif
