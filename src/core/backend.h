/* The interface between operators and back ends: a few plain problems. Arguments have been checked,
 * layouts are collapsed, every count fits int64_t and every index fits its result's type. Any count
 * may be zero, and any result null. Only the data is still untrusted. */
#ifndef TSF_CORE_BACKEND_H
#define TSF_CORE_BACKEND_H

#include "core/key_table.h"
#include "core/softmax_kinds.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Finds the positions that pass a test, in each of `batches` runs of `length` mask elements. Below,
 * n is the capacity, or the number found; an exact-size problem has one batch.
 *
 * Fault: the first passing position at or past data.along.count is OUT_OF_RANGE, and the fault's
 * value is that position. A problem whose `length` allows this is never fixed-size or batched. */
typedef struct SelectProblem {
    View mask;
    RangeTest test;
    int64_t batches;
    int64_t length;
    int64_t capacity; /* for each batch, or OPEN_LENGTH */

    Slices
        data; /* item i belongs to mask position i; on a GPU, batched items are single elements */
    Fill value_fill;
    Result *values; /* [batches, outer, n, inner] */

    int coordinate_count; /* a position in its batch is unravelled into this many coordinates */
    int64_t coordinate_limit[TSF_MAX_RANK];
    bool interleaved;
    int64_t coordinate_fill;
    Result *coordinates; /* [batches, coordinate_count, n]; the last two swap if interleaved */

    Result *total; /* [batches] */
} SelectProblem;

/* Groups items whose element_keys are all equal. Sorted order compares the keys in [outer, inner]
 * order, then first positions. Items with no elements are all equal. Groups past the capacity are
 * cut off. Items left out by `where` are as if absent, so they do not break a run. No faults. */
typedef struct UniqueProblem {
    Slices items;
    tsf_order order;
    bool distinct_nan; /* an item that holds a NaN is a group of its own */
    bool has_where;
    View where; /* one bool for each item */
    int64_t capacity;
    Fill fill;
    Result *values;  /* [outer, n, inner]: first items, bit for bit, but bools as 0 or 1 */
    Result *index;   /* [n], padded with -1 */
    Result *counts;  /* [n], padded with 0 */
    Result *inverse; /* [items]; -1 if left out or cut off */
    Result *total;
} UniqueProblem;

/* Dedupes each row by first occurrence, with every NaN distinct. No faults. */
typedef struct PaddedProblem {
    View x;
    int64_t rows;
    int64_t length;
    bool has_row_pads;
    View row_pads; /* one element for each row */
    Fill pad;
    Result *values;  /* [rows, length]; bools as 0 or 1, but padding as given */
    Result *inverse; /* [rows, length], counting from 0 in each row */
    Result *total;   /* [rows] */
} PaddedProblem;

/* Dedupes each segment by first occurrence, with every NaN distinct.
 *
 * Fault, if exact-size: the first offset that is outside [0, x.count] (OUT_OF_RANGE) or else below
 * its predecessor (OUT_OF_ORDER). If fixed-size, offsets are clamped, then take a running maximum.
 */
typedef struct SegmentsProblem {
    View x;
    View offsets; /* at least one */
    int64_t capacity;
    Fill fill;
    Result *values;      /* [n] */
    Result *counts;      /* [n], padded with 0 */
    Result *new_offsets; /* [offsets], from 0, and at most the capacity */
    Result *inverse;     /* [x]; -1 if in no segment or cut off */
    Result *total;
} SegmentsProblem;

/* Counts the distinct values, every NaN being distinct, of the entries that share all but their
 * last coordinate.
 *
 * Fault: in the first faulty entry, the first coordinate outside its dimension (OUT_OF_RANGE).
 * Failing that, if `validate`: the first coordinate that differs from the entry before, if it is
 * less (OUT_OF_ORDER), or the last coordinate if none differs (REPEATED). Positions are flat in
 * `indices`. */
typedef struct SetSizeProblem {
    View indices; /* [entries, rank] */
    View values;  /* [entries] */
    int rank;     /* at least 1 */
    int64_t shape[TSF_MAX_RANK];
    int64_t sets; /* the product of all but the last of `shape`; with the last it may overflow */
    bool validate;
    Result *sizes; /* int32 [sets] */
} SetSizeProblem;

/* Finds each item of `x` among `keys`. Both have one outer element and the same number of inner
 * ones. Their elements have one type, or two real ones, which are compared through exact_cast. An
 * item that holds a NaN is never found. No faults. */
typedef struct LookupProblem {
    Slices x;
    Slices keys;
    bool invert;
    Result *positions; /* [x items]: the first match, or -1 */
    Result *found;     /* [x items] of bool, negated if `invert` */
} LookupProblem;

/* Adds the items of `x` that the table lacks, by first occurrence, until it reaches its capacity.
 * The items have the table's element and number of parts, and one outer element. An item that holds
 * a NaN or is left out by `where` is not added. A failure leaves the table as it was.
 *
 * The first insert gives the table its memory, and fails if it brings more distinct keys than the
 * capacity. */
typedef struct TableInsertProblem {
    tsf_key_table *table;
    Slices x;
    bool has_where;
    View where;  /* one bool for each item */
    Result *ids; /* [x items]; -1 for an item that is not in the table afterwards */
} TableInsertProblem;

/* A LookupProblem whose keys are the table's. No faults. */
typedef struct TableLookupProblem {
    const tsf_key_table *table;
    Slices x;
    Result *ids; /* [x items]; never null */
} TableLookupProblem;

/* Exactly one of `size` and `keys` is non-null. No faults. */
typedef struct TableReadProblem {
    const tsf_key_table *table;
    int64_t *size;    /* in host memory */
    int64_t capacity; /* of `keys`, or OPEN_LENGTH */
    Result *keys;     /* [n, parts]: bit for bit, but bools as 0 or 1; padded with 0 or NaT */
} TableReadProblem;

/* Where each of `tuples` slices lies in a tensor. Element e of tuple s has the offset
 *     layout_offset(origin, s) + sum of index[s, d] * step[d] + layout_offset(slice, e).
 * Two tuples of a scatter's target either coincide or share no element.
 *
 * Fault, unless `skip`: the first element of `listed` that is outside limit[position % depth] after
 * wrapping is OUT_OF_RANGE, with its value before wrapping. That holds even if nothing is moved. */
typedef struct Addressing {
    View indices; /* [tuples, depth] */
    View listed;  /* the same indices, without the repeats that broadcasting gave `indices` */
    /* In the caller's array, each element of `listed` is followed by this many repeats of it. Fault
     * positions count those repeats. */
    int64_t dropped_repeats;
    int64_t tuples;
    int depth; /* may be 0 */
    int64_t limit[TSF_MAX_RANK];
    int64_t step[TSF_MAX_RANK];
    Layout origin;
    Layout slice;
    bool wrap_negative; /* never set for unsigned indices */
    bool skip;
} Addressing;

/* Applies updates in tuple order. Without `include_base`, the first update to a cell replaces it. A
 * bool reduction gives 0 or 1. Min and max keep the earlier term, bit for bit, on a tie or if it is
 * NaN. 16-bit sums and products run in float and round once. A mean is the sum divided by the
 * number of terms converted to the sum's type, which for 16-bit floats is before that rounding.
 *
 * A mean, but not a sum, follows core/reduction.h's rule for long sums. The terms that count
 * towards a block are the base, if included, and then the cell's updates that are not skipped. */
typedef struct ScatterProblem {
    Addressing at; /* offsets into `result`, or into `base` if in place */
    View updates;  /* [tuples, slice] */
    tsf_target target;
    View base; /* only its element and count hold for TSF_TARGET_ZEROS */
    tsf_reduce reduce;
    bool include_base;
    bool any_order;
    int64_t lowest; /* every offset of the target lies in [lowest, lowest + span) */
    int64_t span;
    Result *result; /* null if and only if in place */
} ScatterProblem;

typedef struct GatherProblem {
    Addressing at;
    char *data;
    Element element;
    /* If set, the offset that `at` gives a tuple is a flat position, which this layout maps to the
     * true offset. There is then one index for each tuple, and no origin. */
    const Layout *flattened;
    Fill fill;      /* for a skipped tuple */
    Result *result; /* [tuples, slice]; never null */
} GatherProblem;

/* A stable sort of positions by id.
 *
 * Fault, unless `skip`: the first id outside [0, groups) is OUT_OF_RANGE. */
typedef struct GroupProblem {
    View ids;
    int64_t groups;
    bool skip;
    Result *order;   /* [ids], ending with a -1 for each that is skipped */
    Result *offsets; /* [groups + 1] */
} GroupProblem;

/* The rows of a matrix that a list of indices picks, or without one, its first rows in turn. */
typedef struct PickedRows {
    Slices
        matrix; /* a row is one item along, which may have any rank; there is one outer element */
    bool has_indices;
    View indices;
} PickedRows;

/* Reduces the terms of each segment in rising order, as a scatter without its base does. Column c
 * of term j is that of picked row j, times weights[j, c / (columns / heads)] as weighted_term
 * computes it. With `skips_nan`, a term that is NaN is dropped from its column. A cell with no
 * terms holds `fill`, a count is the number of terms kept, and a mean divides by that.
 * core/moments.h defines a variance, which is converted to the terms' type, and tensift.h a sum or
 * mean of times.
 *
 * Float sums and means follow core/reduction.h's rule for long sums. All of a segment's terms count
 * towards its blocks, even a term that is dropped for a bad index.
 *
 * Fault, unless `skip`. First, the first id outside [0, segments) (OUT_OF_RANGE), or the first
 * offset outside [0, terms] (OUT_OF_RANGE) or else below its predecessor (OUT_OF_ORDER), or else,
 * with `must_end`, a last offset below `terms` (ENDS_EARLY). Failing that, the first index of a
 * term in a segment that is outside the rows (OUT_OF_RANGE), with `argument` 1. That holds even if
 * there are no columns. With `skip`, such terms are dropped, and offsets are clamped and then take
 * a running maximum. */
typedef struct SegmentReduceProblem {
    PickedRows rows;
    int64_t terms;
    int64_t segments;
    bool has_ids;
    bool must_end;
    View grouping; /* the ids, [terms]; or else the offsets, [segments + 1] */
    int64_t heads; /* 0 without weights; otherwise it divides the number of columns, if any */
    View weights;  /* [terms, heads], of the terms' element or float32 */
    /* What the rows' elements are first converted to; of width 0 if they are not. */
    Element converted;
    tsf_reduce reduce;
    bool skips_nan; /* only if the terms can be NaN */
    double correction;
    bool any_order;
    bool skip;
    Fill fill;
    int fill_width; /* the element's, or twice that if the columns are parts of complex numbers */
    Result *result; /* [segments, columns] */
    Result *positions; /* [segments, columns]: the j that a min or max took, or -1 */
} SegmentReduceProblem;

/* Also the result's element, except for a count. */
static inline Element term_element(const SegmentReduceProblem *problem) {
    return problem->converted.width ? problem->converted : problem->rows.matrix.element;
}

#define MOST_DURATIONS (INT64_C(1) << 31)

/* Takes core/softmax.h's passes over each column of each segment's terms, in rising order of place.
 * A term that is dropped for its entry in `order` keeps its place in a long sum. Each term that no
 * segment has gets dropped_result.
 *
 * Faults are a SegmentReduceProblem's, with `order` for the indices. */
typedef struct SoftmaxProblem {
    SoftmaxKind kind;
    Slices x;        /* a term is one item along, and there is one outer element */
    Slices gradient; /* of the same element and counts; it is `x` unless has_two_operands */
    int64_t segments;
    bool has_ids;
    View grouping; /* the ids, [terms]; or else the offsets, [segments + 1] */
    bool has_order;
    View order; /* [terms]: the term at each place; only with offsets */
    bool must_end;
    bool skip;
    Result *result; /* [terms, columns]; never null */
} SoftmaxProblem;

/* For each pair of picked rows and each head, the sum of their products over that head's columns,
 * in the order that tsf_gather_dot documents. Products and sums are float for 16-bit floats.
 *
 * Fault, unless `skip`: the first index of `a` that is outside its rows (OUT_OF_RANGE), or failing
 * that, the first of `b`, with `argument` 1. A skipped pair gives +0. */
typedef struct DotProblem {
    PickedRows a;
    PickedRows b;
    int64_t pairs;
    int64_t heads; /* it divides the number of columns, or both are 0 */
    bool skip;
    Result *result; /* [pairs, heads]; never null */
} DotProblem;

/* Sorts each line along `x`, stably, by rank_key, and keeps the first k. Times come only with
 * a k that is the whole length. No faults. */
typedef struct TopKProblem {
    Slices x;
    int64_t k; /* at most x.along.count */
    bool smallest;
    Result *values;  /* [outer, k, inner], bit for bit */
    Result *indices; /* the same */
} TopKProblem;

/* For each element of `x`, counts the elements of `sorted` within its bound_among them, which is
 * inclusive if `right`. If `sorted` is out of order, any count up to its length will do. No faults.
 */
typedef struct SearchProblem {
    View sorted; /* of rank 1 */
    View x;
    bool right;
    Result *positions; /* [x]; never null */
} SearchProblem;

/* Converts each element of `x` to the result's real type, to the bits that exact_cast
 * gives, exact or not. No faults. */
typedef struct CastProblem {
    View x;
    int spacing;    /* 1, or 2 to follow each with a zero, which makes it a complex number */
    Result *result; /* [x, spacing]; never null */
} CastProblem;

/* Tests each item of `x`, whose parts are its contiguous inner elements, against a value, by the
 * rules of core/comparison.h. No faults. */
typedef struct CompareProblem {
    Slices x;
    tsf_mode mode;
    Fill value;             /* the value's parts, if they fit a Fill */
    const char *long_value; /* or else their address (CPU only); null if they are all zero */
    Result *passes;         /* [x items] of bool; never null */
} CompareProblem;

typedef struct Backend {
    tsf_allocator default_allocator;
    tsf_status (*select)(Call *call, const SelectProblem *problem);
    tsf_status (*unique)(Call *call, const UniqueProblem *problem);
    tsf_status (*unique_padded)(Call *call, const PaddedProblem *problem);
    tsf_status (*unique_segments)(Call *call, const SegmentsProblem *problem);
    tsf_status (*set_size)(Call *call, const SetSizeProblem *problem);
    tsf_status (*lookup)(Call *call, const LookupProblem *problem);
    tsf_status (*scatter)(Call *call, const ScatterProblem *problem);
    tsf_status (*gather)(Call *call, const GatherProblem *problem);
    tsf_status (*group)(Call *call, const GroupProblem *problem);
    tsf_status (*segment_reduce)(Call *call, const SegmentReduceProblem *problem);
    tsf_status (*softmax)(Call *call, const SoftmaxProblem *problem);
    tsf_status (*dot)(Call *call, const DotProblem *problem);
    tsf_status (*top_k)(Call *call, const TopKProblem *problem);
    tsf_status (*search)(Call *call, const SearchProblem *problem);
    tsf_status (*cast)(Call *call, const CastProblem *problem);
    tsf_status (*compare)(Call *call, const CompareProblem *problem);
    tsf_status (*table_insert)(Call *call, const TableInsertProblem *problem);
    tsf_status (*table_lookup)(Call *call, const TableLookupProblem *problem);
    tsf_status (*table_read)(Call *call, const TableReadProblem *problem);
    /* Optional. Gives the status for an allocation that failed outside the functions above, since
     * the cause may be a device error. */
    tsf_status (*allocation_failure)(Call *call);
} Backend;

extern const Backend tsf_cpu_backend;
extern const Backend tsf_cuda_backend; /* only if built with TSF_WITH_CUDA */

/* Null if this build has no back end for the device. */
const Backend *tsf_backend_for(int32_t device_type);

#ifdef __cplusplus
}
#endif

#endif
