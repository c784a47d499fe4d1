/* Every parameter of every function. A name means the same wherever it is used, so it is listed
 * here once, with its kind. Its spelling, its reader, its field in `Options` and its type in
 * PyTorch's schemas all follow from that. */
#ifndef TENSIFT_PARAMETERS_H
#define TENSIFT_PARAMETERS_H

#include "bridge.h"

/* A function's data argument is the first of these that it is given. */
#define ARRAY_PARAMETERS(ROW)                                                                      \
    ROW(BASE, base, DATA)                                                                          \
    ROW(X, x, DATA)                                                                                \
    ROW(X1, x1, DATA)                                                                              \
    ROW(DATA, data, DATA)                                                                          \
    ROW(VALUES, values, DATA)                                                                      \
    ROW(A, a, DATA)                                                                                \
    ROW(B, b, DATA)                                                                                \
    ROW(UPDATES, updates, UPDATES)                                                                 \
    ROW(WEIGHTS, weights, UPDATES)                                                                 \
    ROW(KEYS, keys, KEYS)                                                                          \
    ROW(X2, x2, KEYS)                                                                              \
    ROW(PAD, pad, PAD)                                                                             \
    ROW(IDS, ids, INDICES)                                                                         \
    ROW(INDICES, indices, INDICES)                                                                 \
    ROW(A_INDICES, a_indices, INDICES)                                                             \
    ROW(B_INDICES, b_indices, INDICES)                                                             \
    ROW(OFFSETS, offsets, INDICES)                                                                 \
    ROW(INVERSE, inverse, INDICES)                                                                 \
    ROW(SIZES, sizes, INDICES)                                                                     \
    ROW(ROW_OFFSETS, row_offsets, INDICES)                                                         \
    ROW(ROW_TERMS, row_terms, INDICES)                                                             \
    ROW(ROW_IDS, row_ids, INDICES)                                                                 \
    ROW(MASK, mask, MASK)                                                                          \
    ROW(CONDITION, condition, MASK)                                                                \
    ROW(WHERE, where, BOOLS)                                                                       \
    ROW(OUT, out, OUT)

#define OPTION_PARAMETERS(ROW)                                                                     \
    ROW(AXES, axes, AXES)                                                                          \
    ROW(AXIS, axis, DIMENSION)                                                                     \
    ROW(BATCH_DIMS, batch_dims, DIMENSION)                                                         \
    ROW(CAPACITY, capacity, INTEGER)                                                               \
    ROW(DESCENDING, descending, FLAG)                                                              \
    ROW(CORRECTION, correction, REAL)                                                              \
    ROW(DETERMINISTIC, deterministic, FLAG)                                                        \
    ROW(DISTINCT, distinct, FLAG)                                                                  \
    ROW(DTYPE, dtype, DTYPE)                                                                       \
    ROW(EPS, eps, REAL)                                                                            \
    ROW(EQUAL_NAN, equal_nan, FLAG)                                                                \
    ROW(FILL, fill, FILL)                                                                          \
    ROW(INCLUDE_BASE, include_base, OPTIONAL_FLAG)                                                 \
    ROW(INDEX_DTYPE, index_dtype, INDEX_DTYPE)                                                     \
    ROW(INPLACE, inplace, FLAG)                                                                    \
    ROW(INVERT, invert, FLAG)                                                                      \
    ROW(K, k, INTEGER)                                                                             \
    ROW(KEEPDIMS, keepdims, FLAG)                                                                  \
    ROW(LOG, log, FLAG)                                                                            \
    ROW(NUM_GROUPS, num_groups, INTEGER)                                                           \
    ROW(NUM_SEGMENTS, num_segments, INTEGER)                                                       \
    ROW(PLAN, plan, FLAG) /* never read: a call that has one goes to _plan.py */                   \
    ROW(RETURN_COUNTS, return_counts, FLAG)                                                        \
    ROW(RETURN_INDEX, return_index, FLAG)                                                          \
    ROW(RETURN_INVERSE, return_inverse, FLAG)                                                      \
    ROW(RETURN_POSITIONS, return_positions, FLAG)                                                  \
    ROW(RETURN_TOTAL, return_total, FLAG)                                                          \
    ROW(ROWS, rows, FLAG)                                                                          \
    ROW(SHAPE, shape, SHAPE)                                                                       \
    ROW(SIZE, size, INTEGER)                                                                       \
    ROW(SKIP_NAN, skip_nan, FLAG)                                                                  \
    ROW(SPARSE_GRAD, sparse_grad, FLAG)                                                            \
    ROW(TABLE, table, TABLE)                                                                       \
    ROW(UNSUMMED_DIMS, unsummed_dims, DIMENSION)                                                   \
    ROW(VALIDATE, validate, FLAG)                                                                  \
    ROW(VALUE, value, MASK_VALUE)                                                                  \
    ROW(WRAP_NEGATIVE, wrap_negative, FLAG)

/* The choices are in the order of the library's enumerations. "" is spelled None. */
#define CHOICE_PARAMETERS(ROW)                                                                     \
    ROW(EXTREME, extreme, "largest", "smallest")                                                   \
    ROW(MODE, mode, "ne", "eq", "lt", "le", "gt", "ge")                                            \
    ROW(ORDER, order, "sorted", "first", "consecutive")                                            \
    ROW(OUT_OF_RANGE, out_of_range, "error", "skip")                                               \
    ROW(SIDE, side, "left", "right")                                                               \
    ROW(REDUCE, reduce, "", "add", "mul", "min", "max", "mean", "count", "var", "std")

/* Other names for a choice. */
#define CHOICE_ALIASES(ROW) ROW("sum", "add") ROW("prod", "mul")

/* Where a standard gives a name another meaning: the parameter, its function and its name there. */
#define RENAMED_PARAMETERS(ROW) ROW(AXES, count_nonzero, axis) ROW(EXTREME, top_k, mode)

/* PyTorch's and torch_scatter's names for our parameters, which a message then points to. */
#define FOREIGN_NAMES(ROW)                                                                         \
    ROW("dim", "axis")                                                                             \
    ROW("keepdim", "keepdims")                                                                     \
    ROW("ddof", "correction")                                                                      \
    ROW("skipna", "skip_nan")                                                                      \
    ROW("dim_size", "num_segments") ROW("include_self", "include_base") ROW("largest", "mode")

/* A shape, or a list of axes. */
typedef struct Shape {
    bool is_set;
    int rank;
    int64_t *lengths; /* has room for TSF_MAX_RANK */
} Shape;

/* Each kind of option, with its C type and its reader in options.c. */
#define OPTION_KINDS(ROW)                                                                          \
    ROW(AXES, Shape, read_axes)                                                                    \
    ROW(CHOICE, int32_t, read_choice)                                                              \
    ROW(DIMENSION, tsf_optional, read_dimension)                                                   \
    ROW(DTYPE, tsf_dtype, read_type)                                                               \
    ROW(FILL, tsf_scalar, read_scalar)                                                             \
    ROW(FLAG, bool, read_flag)                                                                     \
    ROW(INDEX_DTYPE, tsf_dtype, read_index_type)                                                   \
    ROW(INTEGER, tsf_optional, read_integer)                                                       \
    ROW(MASK_VALUE, tsf_scalar, read_scalar)                                                       \
    ROW(OPTIONAL_FLAG, tsf_optional, read_optional_flag)                                           \
    ROW(REAL, double, read_real)                                                                   \
    ROW(SHAPE, Shape, read_shape)                                                                  \
    ROW(TABLE, struct Table *, read_table)

#define TABLE_CAPSULE "tensift.table"

#define AS_KIND(kind, type, reader) KIND_##kind,
typedef enum Kind {
    KIND_DATA,
    KIND_UPDATES, /* a list for this, or for the next two, takes the data's type */
    KIND_KEYS,
    KIND_PAD, /* an array, or else a scalar, which is read into `fill` */
    KIND_INDICES,
    KIND_MASK,
    KIND_BOOLS,
    KIND_OUT, /* takes the first result */
    OPTION_KINDS(AS_KIND)
} Kind;

#define AS_TYPEDEF(kind, type, reader) typedef type kind##_TYPE;
OPTION_KINDS(AS_TYPEDEF)

#define AS_ENUMERATOR(id, ...) ARG_##id,
typedef enum Parameter {
    ARRAY_PARAMETERS(AS_ENUMERATOR) ARRAY_PARAMETER_COUNT,
    LAST_ARRAY_PARAMETER = ARRAY_PARAMETER_COUNT - 1,
    OPTION_PARAMETERS(AS_ENUMERATOR) CHOICE_PARAMETERS(AS_ENUMERATOR) PARAMETER_COUNT
} Parameter;

/* An option that is not given is zero, unless its signature says `=True`. */
#define AS_OPTION_FIELD(id, name, kind) kind##_TYPE name;
#define AS_CHOICE_FIELD(id, name, ...) CHOICE_TYPE name;
typedef struct Options {
    OPTION_PARAMETERS(AS_OPTION_FIELD)
    CHOICE_PARAMETERS(AS_CHOICE_FIELD)
    bool flatten; /* a gather's axis is None */
} Options;

typedef struct ParameterInfo {
    const char *spelling, *kind_spelling;
    Kind kind;
    size_t field;               /* an offset in Options */
    const char *const *choices; /* ends with null */
    const char *function;       /* the only one that has it, if it is renamed */
    PyObject *name, *kind_name; /* the spellings, interned */
} ParameterInfo;

extern ParameterInfo parameters[PARAMETER_COUNT];

/* Interns the names, and returns a dict of the kinds by parameter. A renamed one is there as
 * "function.name". */
PyObject *parameters_open(void);

#endif
