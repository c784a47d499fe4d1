/* A softmax's loops, for the vectors of the tier being compiled. They take one strip at a time: as
 * many columns as fill a vector, or if the rows are narrow, all columns of `stack` rows.
 *
 *   lanes    | a0 a1 a2 | b0 b1 b2 | c0 c1 c2 | d0 d1 d2 | - - - - |    3 columns, a stack of 4
 *
 * A store's spare lanes fall on later rows, which are then written again. So a last strip that is
 * not whole goes first. */
#ifndef TSF_CPU_KERNELS_SOFTMAX_LOOPS_H
#define TSF_CPU_KERNELS_SOFTMAX_LOOPS_H

#include "cpu/kernels/float_vectors.h"
#include "cpu/kernels/softmax/kernels.h"
#include "cpu/prefetch.h"

typedef uint32_t FloatBits __attribute__((vector_size(TIER_BYTES)));
typedef uint64_t DoubleBits __attribute__((vector_size(TIER_BYTES)));

#define SELECT(condition, chosen, other)                                                           \
    ((Real)(((RealBits)(condition) & (RealBits)(chosen)) |                                         \
            (~(RealBits)(condition) & (RealBits)(other))))

#if defined(__AVX512F__)
#define GREATER(a, b)                                                                              \
    (LANE_BYTES == 4 ? (Real)_mm512_max_ps((Floats)(a), (Floats)(b))                               \
                     : (Real)_mm512_max_pd((Doubles)(a), (Doubles)(b)))
#elif defined(__AVX2__)
#define GREATER(a, b)                                                                              \
    (LANE_BYTES == 4 ? (Real)_mm256_max_ps((Floats)(a), (Floats)(b))                               \
                     : (Real)_mm256_max_pd((Doubles)(a), (Doubles)(b)))
#else
#define GREATER(a, b) SELECT((a) > (b), a, b)
#endif

#define LANE_BYTES 4
#define Real Floats
#define RealBits FloatBits
#define NAMED(name) name##_floats
#include "core/softmax_formulas.h"

#define LANE_BYTES 8
#define Real Doubles
#define RealBits DoubleBits
#define NAMED(name) name##_doubles
#include "core/softmax_formulas.h"

#undef SELECT
#undef GREATER

/* Lane i of the result is lane from[i] of the vector. */
TSF_INLINE Floats permuted(Floats vector, Ints from) {
#ifdef __clang__
    Floats result;
    for (int i = 0; i < FLOAT_LANES; i++)
        result[i] = vector[from[i] & (FLOAT_LANES - 1)];
    return result;
#else
    return __builtin_shuffle(vector, from);
#endif
}

/* A stack of 16 would leave most lanes idle in most segments. */
enum { MAX_STACK = 8 };

/* What the loops are specialised for. */
typedef struct Form {
    int width;
    int stack; /* a power of two */
    SoftmaxKind kind;
} Form;

/* How the rows of a stack lie in a vector's 4-byte lanes. */
typedef struct Stacking {
    Ints rows;                  /* each lane's row */
    Ints columns;               /* the lane that has the same column in the first row */
    Ints first_rows[MAX_STACK]; /* mask i has rows 0 to i */
    int32_t row_lanes;
} Stacking;

typedef struct Strip {
    const char *x;
    const char *gradient;
    char *result;
    int64_t pitch;
    int64_t count;
    const int64_t *picks; /* as in SoftmaxRows */
} Strip;

TSF_INLINE Stacking stacking_of(const SoftmaxRows *rows, int stack) {
    Stacking stacking = {.row_lanes = stack > 1 ? (int32_t)(rows->bytes / 4) : FLOAT_LANES};
    for (int32_t lane = 0, row = 0; lane < FLOAT_LANES; lane++) {
        row += lane == (row + 1) * stacking.row_lanes;
        stacking.rows[lane] = row;
        stacking.columns[lane] = lane - row * stacking.row_lanes;
    }
    for (int32_t row = 0; row < stack; row++)
        stacking.first_rows[row] = stacking.rows <= row;
    return stacking;
}

TSF_INLINE Strip strip_at(Form form, const SoftmaxRows *rows, int64_t row, int64_t count,
                          int64_t start) {
    const int64_t *picks = form.stack == 1 && rows->picks ? rows->picks + row : NULL;
    const int64_t at = (picks ? 0 : row * rows->pitch) + start;
    return (Strip){rows->x + at, rows->gradient + at, rows->result + at, rows->pitch, count, picks};
}

TSF_INLINE int64_t offset_of(Strip strip, int64_t row) {
    return (strip.picks ? strip.picks[row] : row) * strip.pitch;
}

/* For what a later row of each array holds. */
TSF_INLINE void prefetch_after(Form form, Strip strip, int64_t row) {
    const int64_t at = strip.picks ? offset_of(strip, row + PICKS_AHEAD)
                                   : offset_of(strip, row) + STREAM_AHEAD_BYTES;
    prefetch_past(strip.x, at);
    prefetch_past(strip.result, at);
    if (has_two_operands(form.kind))
        prefetch_past(strip.gradient, at);
}

TSF_INLINE Floats higher(Form form, Floats top, Floats x) {
    return form.width == 8 ? (Floats)raised_top_doubles((Doubles)top, (Doubles)x)
                           : raised_top_floats(top, x);
}

TSF_INLINE Floats lowest_top(Form form) {
    return form.width == 8 ? (Floats)first_top_doubles() : first_top_floats();
}

/* Gives every row of the stack the top. The strip is not empty. */
TSF_INLINE Floats find_top(Form form, const Stacking *stacking, Strip strip) {
    Floats top = lowest_top(form);
    int64_t row = 0;
    for (; row + form.stack < strip.count; row += form.stack) {
        if (strip.picks)
            prefetch_past(strip.x, offset_of(strip, row + PICKS_AHEAD));
        top = higher(form, top, load_floats(strip.x + offset_of(strip, row)));
    }
    const Floats with_last = higher(form, top, load_floats(strip.x + offset_of(strip, row)));
    top = form.stack == 1 ? with_last
                          : blended(stacking->first_rows[strip.count - row - 1], with_last, top);
#pragma GCC unroll 4
    for (int distance = 1; distance < form.stack; distance *= 2) {
        const Ints other_rows = stacking->rows ^ distance;
        top =
            higher(form, top, permuted(top, other_rows * stacking->row_lanes + stacking->columns));
    }
    return top;
}

TSF_INLINE Floats addend_at(Form form, Strip strip, int64_t at, Floats top) {
    const Floats x = load_floats(strip.x + at);
    const Floats gradient = load_floats(strip.gradient + at);
    return form.width == 8
               ? (Floats)addend_doubles(form.kind, (Doubles)x, (Doubles)gradient, (Doubles)top)
               : addend_floats(form.kind, x, gradient, top);
}

/* Gives every row of the stack the sum of up to a block. Keeps the addends unless that is null. */
TSF_INLINE Floats find_sum(Form form, const Stacking *stacking, Strip strip, Floats top,
                           Floats *addends) {
    Floats sum = {0};
    for (int64_t first = 0; first < strip.count; first += form.stack) {
        prefetch_after(form, strip, first);
        Floats addend = addend_at(form, strip, offset_of(strip, first), top);
        if (form.stack > 1)
            addend = (Floats)((Ints)addend &
                              stacking->first_rows[min_i64(strip.count - first, form.stack) - 1]);
        if (addends)
            *addends++ = addend;
#pragma GCC unroll 16
        for (int row = 0; row < form.stack; row++)
            sum = plus(form.width, sum,
                       form.stack == 1
                           ? addend
                           : permuted(addend, stacking->columns + row * stacking->row_lanes));
    }
    return sum;
}

TSF_INLINE void write_results(Form form, Strip strip, Floats top, Floats total,
                              const Floats *addends, bool prefetches) {
    const Floats settled = form.width == 8
                               ? (Floats)settled_total_doubles(form.kind, (Doubles)total)
                               : settled_total_floats(form.kind, total);
    for (int64_t row = 0; row < strip.count; row += form.stack) {
        const int64_t at = offset_of(strip, row);
        if (prefetches)
            prefetch_after(form, strip, row);
        const Floats x = load_floats(strip.x + at);
        const Floats gradient = load_floats(strip.gradient + at);
        const Floats addend = addends ? *addends++ : addend_at(form, strip, at, top);
        store_floats(strip.result + at,
                     form.width == 8
                         ? (Floats)finished_doubles(form.kind, (Doubles)x, (Doubles)gradient,
                                                    (Doubles)addend, (Doubles)top, (Doubles)settled)
                         : finished_floats(form.kind, x, gradient, addend, top, settled));
    }
}

/* Where the strips start: at the last, and then from the first on. */
TSF_INLINE int64_t last_strip(Form form, const SoftmaxRows *rows) {
    return form.stack > 1 ? 0 : (rows->bytes - 1) / TIER_BYTES * TIER_BYTES;
}

TSF_INLINE void normalise_segments(Form form, SoftmaxRows rows, const int64_t *bounds,
                                   int64_t count, Floats *room) {
    const Stacking stacking = stacking_of(&rows, form.stack);
    const int64_t last = last_strip(form, &rows);
    Floats *addends = form.kind == SOFTMAX_PLAIN ? room : NULL;
    for (int64_t i = 0, first = bounds[0]; i < count; i++) {
        if (bounds[i + 1] == bounds[i])
            continue;
        for (int64_t next = 0; next <= last; next += TIER_BYTES) {
            const Strip strip = strip_at(form, &rows, bounds[i] - first, bounds[i + 1] - bounds[i],
                                         next == 0 ? last : next - TIER_BYTES);
            const Floats top =
                is_gradient(form.kind) ? lowest_top(form) : find_top(form, &stacking, strip);
            write_results(form, strip, top, find_sum(form, &stacking, strip, top, addends), addends,
                          false);
        }
    }
}

TSF_INLINE void take_pass(Form form, SoftmaxRows rows, SoftmaxPass pass, int64_t count, char *tops,
                          char *sums) {
    const Stacking stacking = stacking_of(&rows, form.stack);
    const int64_t last = last_strip(form, &rows);
    for (int64_t next = 0; next <= last; next += TIER_BYTES) {
        const int64_t start = next == 0 ? last : next - TIER_BYTES;
        const Floats top = permuted(load_floats(tops + start), stacking.columns);
        const Strip strip = strip_at(form, &rows, 0, count, start);
        if (pass == PASS_TOPS)
            store_floats(tops + start, higher(form, top, find_top(form, &stacking, strip)));
        if (pass == PASS_RESULTS)
            write_results(form, strip, top, permuted(load_floats(sums + start), stacking.columns),
                          NULL, true);
        for (int64_t row = 0; pass == PASS_SUMS && row < count; row += SUM_BLOCK) {
            const Strip block = strip_at(form, &rows, row, min_i64(count - row, SUM_BLOCK), start);
            const Floats sum = find_sum(form, &stacking, block, top, NULL);
            memcpy(sums + row / SUM_BLOCK * rows.bytes + start, &sum,
                   (size_t)min_i64(rows.bytes - start, TIER_BYTES));
        }
    }
}

/* One vector of softmax_elements. */
TSF_INLINE void map_vector(Form form, Strip strip, const char *tops, const char *totals) {
    const Floats top = tops ? higher(form, lowest_top(form), load_floats(tops)) : lowest_top(form);
    if (!totals) {
        store_floats(strip.result, addend_at(form, strip, 0, top));
        return;
    }
    const Floats addend = load_floats(strip.result);
    write_results(form, strip, top, plus(form.width, load_floats(totals), (Floats){0}), &addend,
                  false);
}

TSF_INLINE void map_elements(Form form, SoftmaxRows row, const char *tops, const char *totals) {
    int64_t at = 0;
    for (; at + TIER_BYTES <= row.bytes; at += TIER_BYTES) {
        const Strip strip = {row.x + at, row.gradient + at, row.result + at, 0, 1, NULL};
        prefetch_after(form, strip, 0);
        map_vector(form, strip, tops ? tops + at : NULL, totals ? totals + at : NULL);
    }
    if (at == row.bytes)
        return;
    const char *const sources[] = {row.x, row.gradient, row.result, tops, totals};
    char last[5][TIER_BYTES] = {{0}};
    for (int i = 0; i < 5; i++) {
        if (sources[i])
            memcpy(last[i], sources[i] + at, (size_t)(row.bytes - at));
    }
    map_vector(form, (Strip){last[0], last[1], last[2], 0, 1, NULL}, last[3],
               totals ? last[4] : NULL);
    memcpy(row.result + at, last[2], (size_t)(row.bytes - at));
}

/* Whether so many rows go in one vector. */
TSF_INLINE bool stacks(const SoftmaxRows *rows, int width, int stack) {
    return stack * width <= TIER_BYTES && rows->pitch == rows->bytes &&
           stack * rows->bytes <= TIER_BYTES;
}

/* Calls body(form, *rows, ...) with the width and the stack as constants. */
#define WITH_STACK(width, kind, rows, body, ...)                                                   \
    (stacks(rows, width, 8)   ? body((Form){width, 8, kind}, *(rows), __VA_ARGS__)                 \
     : stacks(rows, width, 4) ? body((Form){width, 4, kind}, *(rows), __VA_ARGS__)                 \
     : stacks(rows, width, 2) ? body((Form){width, 2, kind}, *(rows), __VA_ARGS__)                 \
                              : body((Form){width, 1, kind}, *(rows), __VA_ARGS__))

#define WITH_FORM(kind, rows, ...)                                                                 \
    ((rows)->width == 8 ? WITH_STACK(8, kind, rows, __VA_ARGS__)                                   \
                        : WITH_STACK(4, kind, rows, __VA_ARGS__))

static void softmax_segments(const SoftmaxRows *rows, const int64_t *bounds, int64_t count) {
    Floats room[SUM_BLOCK];
    if (rows->kind == SOFTMAX_PLAIN)
        WITH_FORM(SOFTMAX_PLAIN, rows, normalise_segments, bounds, count, room);
    else if (rows->kind == SOFTMAX_GRADIENT)
        WITH_FORM(SOFTMAX_GRADIENT, rows, normalise_segments, bounds, count, room);
    else
        WITH_FORM(rows->kind, rows, normalise_segments, bounds, count, room);
}

static void softmax_elements(const SoftmaxRows *row, const char *tops, const char *totals) {
    if (row->width == 8)
        map_elements((Form){8, 1, row->kind}, *row, tops, totals);
    else
        map_elements((Form){4, 1, row->kind}, *row, tops, totals);
}

static void softmax_pass(const SoftmaxRows *rows, SoftmaxPass pass, int64_t count, char *tops,
                         char *sums) {
    WITH_FORM(rows->kind, rows, take_pass, pass, count, tops, sums);
}

#endif
