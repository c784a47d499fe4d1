/* The copies of the fold's loops: one for each type and shape in the lists here. Each copy is a
 * function of its own, since in one large function the compiler keeps too little in registers. */
#ifndef TSF_CPU_KERNELS_FOLD_COPIES_H
#define TSF_CPU_KERNELS_FOLD_COPIES_H

#include "cpu/kernels/fold_loops.h"

typedef Folded (*LoopCopy)(const Terms *terms, const Cells *cells, const Strip *strip);

/* The properties of some terms that decide which copy of a loop runs. */
typedef struct Form {
    int64_t bare;    /* the row length if rows lie end to end with no picks; else 0 */
    int64_t vectors; /* in a strip, or in a row */
    bool in_runs;
    bool is_weighted;
    bool has_heads;
    bool has_places;
    bool is_settled;
    bool skips_nan;
} Form;

// clang-format off

/* A type is an operation, a kind, a width, and whether there are winners. */
#define FLOAT_TYPES(X)                                                                             \
    X(ADD, FLOAT, 4, 0) X(ADD, FLOAT, 8, 0) X(ADD, FLOAT, 2, 0) X(ADD, BFLOAT, 2, 0)               \
    X(MAX, FLOAT, 4, 0) X(MAX, FLOAT, 8, 0) X(MAX, FLOAT, 4, 1) X(MAX, FLOAT, 8, 1)                \
    X(MIN, FLOAT, 4, 0) X(MIN, FLOAT, 8, 0) X(MIN, FLOAT, 4, 1) X(MIN, FLOAT, 8, 1)

#define FLAGGED_TYPES(X)                                                                           \
    X(ADD, FLOAT, 4, 0) X(MAX, FLOAT, 4, 0) X(MIN, FLOAT, 4, 0)                                    \
    X(ADD, FLOAT, 8, 0) X(MAX, FLOAT, 8, 0) X(MIN, FLOAT, 8, 0)

#define WIDTHS(X, op, kind) X(op, kind, 1, 0) X(op, kind, 2, 0) X(op, kind, 4, 0) X(op, kind, 8, 0)
#define EXTREMES(X, op)                                                                            \
    WIDTHS(X, op, SIGNED) WIDTHS(X, op, UNSIGNED) X(op, BOOL, 1, 0)                                \
    X(op, FLOAT, 2, 0) X(op, BFLOAT, 2, 0) X(op, FLOAT, 4, 0) X(op, FLOAT, 8, 0)
#define PLAIN_TYPES(X)                                                                             \
    WIDTHS(X, OVERWRITE, PLAIN) X(OVERWRITE, PLAIN, 16, 0)                                         \
    WIDTHS(X, ADD, UNSIGNED) X(ADD, BOOL, 1, 0) X(ADD, TIME, 8, 0)                                 \
    WIDTHS(X, MUL, UNSIGNED) X(MUL, BOOL, 1, 0) X(MUL, FLOAT, 4, 0) X(MUL, FLOAT, 8, 0)            \
    EXTREMES(X, MIN) EXTREMES(X, MAX) X(MAX, TIME, 8, 0) X(MAX, FLOAT, 2, 1) X(MAX, BFLOAT, 2, 1)

/* A shape is a name, a condition, a loop, and the constants that it adds to the type's. The first
 * whose condition holds is chosen. A condition may use the Form, and the type's OPERATION, WIDTH,
 * WINNERS and LANES; a shape that the type can never have is not compiled. */
#define IS(operation) ((int)OPERATION == OPERATION_##operation)
#define IS_SINGLE (LANES == 1 && form.bare == 1)
#define SHORT(X, T, n)                                                                             \
    X(T, short_##n, IS(ADD) && WIDTH > 2 && LANES <= (n) && !form.is_weighted && form.bare == (n), \
      BY_ID, .bare_length = (n), .vectors = ((n) - 1) / LANES_OF T + 1, .is_unweighted = true)
#define MOST_HELD (LANES == 1 ? 3 : IS(ADD) ? LONG_STRIP : SHORT_STRIP)
#define HAS_STRIP(n) (form.in_runs && form.vectors == (n) && (n) <= MOST_HELD)
#define UNWEIGHTED(X, T, n)                                                                        \
    X(T, unweighted_##n, IS_WIDE_TIER && IS(ADD) && LANES > 1 && !form.is_weighted && HAS_STRIP(n),\
      STRIP, .vectors = (n), .is_unweighted = true)
#define RUNS_OF(X, T, n) X(T, runs_##n, HAS_STRIP(n), STRIP, .vectors = (n))
#define COUNTED(X, T, name, condition, ...)                                                        \
    X(T, counted_##name, !IS(OVERWRITE) && (condition) && form.has_places, BY_ID, __VA_ARGS__,     \
      .has_places = true)                                                                          \
    X(T, name, condition, BY_ID, __VA_ARGS__)

#define FLOAT_SHAPES(X, T)                                                                         \
    X(T, head_runs, IS(ADD) && form.in_runs && form.has_heads, STRIP,                              \
      .vectors = SHORT_STRIP, .has_heads = true)                                                   \
    X(T, weighted_runs, IS(ADD) && IS_SINGLE && form.in_runs && form.is_weighted, STRIP,           \
      .vectors = 1, .bare_length = 1)                                                              \
    X(T, single_runs, IS_SINGLE && form.in_runs, STRIP,                                            \
      .vectors = 1, .bare_length = 1, .is_unweighted = true)                                       \
    UNWEIGHTED(X, T, 1) UNWEIGHTED(X, T, 2) UNWEIGHTED(X, T, 4) UNWEIGHTED(X, T, 8)                \
    RUNS_OF(X, T, 1) RUNS_OF(X, T, 2) RUNS_OF(X, T, 3) RUNS_OF(X, T, 4)                            \
    RUNS_OF(X, T, 5) RUNS_OF(X, T, 6) RUNS_OF(X, T, 7) RUNS_OF(X, T, 8)                            \
    COUNTED(X, T, weighted, IS(ADD) && IS_SINGLE && form.is_weighted,                              \
            .bare_length = 1, .vectors = 1)                                                        \
    COUNTED(X, T, singles, IS_SINGLE, .bare_length = 1, .vectors = 1, .is_unweighted = true)       \
    SHORT(X, T, 2) SHORT(X, T, 3) SHORT(X, T, 4)                                                   \
    X(T, heads, IS(ADD) && form.has_heads, BY_ID, .has_heads = true)                               \
    X(T, rows_1, form.vectors == 1, BY_ID, .vectors = 1)                                           \
    X(T, rows_2, LANES > 1 && form.vectors == 2, BY_ID, .vectors = 2)                              \
    X(T, rows_4, LANES > 1 && form.vectors == 4, BY_ID, .vectors = 4)                              \
    X(T, rows_8, IS(ADD) && LANES > 1 && form.vectors == 8, BY_ID, .vectors = 8)                   \
    X(T, rows, true, BY_ID, .vectors = 0)

/* A wide tier leaves short rows to the scalar one. */
#define IS_BARE(n) (!IS_WIDE_TIER && !WINNERS && form.bare == (n))
#define PLAIN_SHAPES(X, T)                                                                         \
    X(T, single_runs, !IS(OVERWRITE) && IS_BARE(1) && form.in_runs, RUNS, .bare_length = 1)        \
    X(T, runs, !IS(OVERWRITE) && form.in_runs, RUNS, .bare_length = 0)                             \
    COUNTED(X, T, settled, (IS(MIN) || IS(MAX)) && IS_BARE(1) && form.is_settled,                  \
            .bare_length = 1, .is_settled = true)                                                  \
    COUNTED(X, T, singles, IS_BARE(1), .bare_length = 1)                                           \
    X(T, pairs, (IS(OVERWRITE) || IS(ADD)) && IS_BARE(2), BY_ID, .bare_length = 2)                 \
    X(T, triples, (IS(OVERWRITE) || IS(ADD)) && IS_BARE(3), BY_ID, .bare_length = 3)               \
    X(T, quads, (IS(OVERWRITE) || IS(ADD)) && IS_BARE(4), BY_ID, .bare_length = 4)                 \
    X(T, rows, true, BY_ID, .bare_length = 0)

#define MOMENTS(X, T, name, condition, ...)                                                        \
    X(T, name##_of_numbers, (condition) && form.skips_nan, __VA_ARGS__, .observes = true,          \
      .skips_nan = true)                                                                           \
    X(T, name, condition, __VA_ARGS__, .observes = true)
#define MOMENT_SHAPES(X, T)                                                                        \
    MOMENTS(X, T, single_runs, form.bare == 1 && form.in_runs, RUNS, .bare_length = 1)             \
    MOMENTS(X, T, runs, form.in_runs, RUNS)                                                        \
    MOMENTS(X, T, singles, form.bare == 1 && form.has_places, BY_ID, .bare_length = 1,             \
            .has_places = true)                                                                    \
    MOMENTS(X, T, rows, true, BY_ID)

#define FLAGGED_SHAPES(X, T)                                                                       \
    X(T, settled, !IS(ADD) && form.is_settled, BY_ID, .bare_length = 1, .has_places = true,        \
      .skips_nan = true, .is_settled = true)                                                       \
    X(T, singles, true, BY_ID, .bare_length = 1, .has_places = true, .skips_nan = true)

#define STRIP(loop) fold_strip(loop, *terms, *cells, *strip)
#define BY_ID(loop) ((void)strip, fold_by_id(loop, *terms, *cells))
#define RUNS(loop) ((void)strip, fold_runs(loop, *terms, *cells))

/* Each type gets its copies, such as vectors_ADD_FLOAT_4_0_runs_2, and a function with the start of
 * that name, which chooses among them. T is, in brackets, that name and the type's part of a Loop. */
#define NAME_OF(name, ...) name
#define FIELDS_OF(name, ...) __VA_ARGS__
#define LANES_OF(name, op, kind, width, winners, lanes) (lanes)
#define JOINED(a, b) JOINED_AS_IS(a, b)
#define JOINED_AS_IS(a, b) a##_##b
#define DEFINE_COPY(T, shape, condition, run, ...)                                                 \
    static inline Folded JOINED(NAME_OF T, shape)(const Terms *terms, const Cells *cells,          \
                                                  const Strip *strip) {                            \
        return run(((Loop){FIELDS_OF T, __VA_ARGS__}));                                            \
    }
#define CHOOSE_COPY(T, shape, condition, ...) if (condition) return JOINED(NAME_OF T, shape);
#define DEFINE_COPIES(SHAPES, T, op, width, winners, lanes)                                        \
    SHAPES(DEFINE_COPY, T)                                                                         \
    static inline LoopCopy NAME_OF T(Form form) {                                                  \
        enum { OPERATION = OPERATION_##op, WIDTH = (width), WINNERS = (winners), LANES = (lanes) };\
        SHAPES(CHOOSE_COPY, T)                                                                     \
    }
#define DEFINE_TYPE(SHAPES, way, op, kind, width, winners, lanes)                                  \
    DEFINE_COPIES(SHAPES, (way##_##op##_##kind##_##width##_##winners, OPERATION_##op,              \
                           {KIND_##kind, width}, winners, lanes), op, width, winners, lanes)
#define DEFINE_FLOAT_TYPE(op, kind, width, winners)                                                \
    DEFINE_TYPE(FLOAT_SHAPES, scalars, op, kind, width, winners, 1)                                \
    DEFINE_TYPE(FLOAT_SHAPES, vectors, op, kind, width, winners, FLOAT_LANES / ((width) / 8 + 1))
#define DEFINE_FLAGGED_TYPE(...) DEFINE_TYPE(FLAGGED_SHAPES, flagged, __VA_ARGS__, 0)
#define DEFINE_PLAIN_TYPE(...) DEFINE_TYPE(PLAIN_SHAPES, plain, __VA_ARGS__, 0)

// clang-format on

FLOAT_TYPES(DEFINE_FLOAT_TYPE)
PLAIN_TYPES(DEFINE_PLAIN_TYPE)
FLAGGED_TYPES(DEFINE_FLAGGED_TYPE)
DEFINE_TYPE(FLOAT_SHAPES, vectors, ADD, UNSIGNED, 8, 0, FLOAT_LANES / 2)
DEFINE_TYPE(MOMENT_SHAPES, moments, ADD, FLOAT, 8, 0, 0)

#endif
