/* What the fold kernel takes and returns. */
#ifndef TSF_CPU_KERNELS_FOLD_ARGUMENTS_H
#define TSF_CPU_KERNELS_FOLD_ARGUMENTS_H

#include "core/reduction.h"

enum {
    /* Once a cell gets this many terms, few of them are a new minimum or maximum. */
    SETTLING_TERMS = 64,
    /* The most terms that `fold` takes without picks, and how far it may then prefetch. */
    UNPICKED_TERMS = 4096,
    IN_TURN = UNPICKED_TERMS + 128
};

/* 0, 1, 2 and so on. The scalar tier fills it. */
extern int64_t tsf_in_turn[IN_TURN];

typedef struct Combiner {
    Operation operation;
    Element element; /* of the rows; the target's cells hold their terms */
} Combiner;

/* Row i starts at data + picks[i] * step. */
typedef struct RowList {
    const char *data;
    const int64_t *picks;
    int64_t step;
} RowList;

/* Term j is cut into heads, and head h is multiplied by item h of those at values + j * step. */
typedef struct Weights {
    const char *values; /* of the cells' type; null if there are none */
    int64_t step;
    int64_t heads;
    int64_t head_length;
} Weights;

/* A `last_row` or `last_id` for a list that needs no check, and may hold negative offsets. */
#define TRUSTED UINT64_MAX

/* Rows of `length` elements, to combine in order. */
typedef struct Terms {
    RowList rows;      /* without picks, term j is row j */
    uint64_t last_row; /* a term whose pick is past it is dropped */
    int64_t count;
    int64_t length;
    int64_t reach;          /* the rows of so many terms may be prefetched, even past `count` */
    bool is_distant;        /* the rows do not fit the last-level cache */
    Weights weights;        /* only for a sum of floats */
    const int64_t *numbers; /* each term's number, as stored in winners; null: first + j */
    int64_t first;
} Terms;

/* Where terms go. Cell i starts i * step items into `data`, and into `winners`. */
typedef struct Cells {
    char *data;
    int64_t step;
    const int64_t *ids; /* the cell of each term, unless there are `bounds` */
    uint64_t last_id;   /* the kernel stops at a term whose id is past it */
    int64_t reach;      /* the cells of so many terms may be prefetched */
    bool is_settled;    /* cells get SETTLING_TERMS each, so a new min or max is rare */
    int64_t *kept;      /* optional; a cell's entry falls by one for each term that is dropped */

    /* Only for an unweighted sum of doubles: each cell is Moments, as fold_moments.h lays them out,
     * and starts from zeros. */
    bool are_moments;
    /* Leaves out NaN terms. Unless the cells are Moments, it needs a sum, min or max by id, with
     * `places`, of single floats of 4 or 8 bytes that lie end to end. Each cell then holds a term
     * and a flag, and a kept term combines the flag with 1 in a sum, and otherwise with 0. */
    bool skips_nan;

    /* Only for a min or a max, and optional. A term becomes the winner where it prevails, or where
     * the winner is still negative. */
    char *winners;
    int winner_width; /* 8, or 4 if the terms are 4-byte floats */

    /* Optional, and not for overwriting: cell i takes the run of terms from bounds[i] to
     * bounds[i + 1], where the first term is at terms.first. The outer bounds may lie beyond the
     * terms. All but the first `resumed` runs start from the identity, or from 0 if they are empty.
     */
    const int64_t *bounds;
    int64_t runs;
    int64_t resumed;

    /* Optional, and not for runs or overwriting: a byte for each cell. In a float sum, each term,
     * added or dropped, increments its cell's byte; when the byte wraps to 0, a block is full, and
     * `end_block` is called. In other reductions a term that is not dropped sets the byte to 1. */
    uint8_t *places;
    void (*end_block)(void *owner, int64_t id);
    void *owner;
} Cells;

_Static_assert(SUM_BLOCK == UINT8_MAX + 1, "a byte counts the places in a block");

typedef struct Folded {
    int64_t terms; /* before the first bad id */
    bool has_dropped;
} Folded;

/* float32 or float64, which a register holds as it is. */
TSF_INLINE bool is_wide_float(Element element) {
    return is_float(element) && element.width > 2;
}

TSF_INLINE bool is_float_sum(Operation operation, Element element) {
    return operation == OPERATION_ADD && is_float(element);
}

TSF_INLINE bool compares(Operation operation) {
    return operation == OPERATION_MIN || operation == OPERATION_MAX;
}

TSF_INLINE const char *row_at(RowList rows, int64_t i) {
    return rows.data + rows.picks[i] * rows.step;
}

#endif
