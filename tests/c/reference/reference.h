/* One call of any operator as plain values, and what the contract says must come of it. */
#ifndef TESTS_REFERENCE_REFERENCE_H
#define TESTS_REFERENCE_REFERENCE_H

#include "reference/array.h"

enum { MAX_INPUTS = 5, MAX_OUTPUTS = 5 };

typedef enum Operator {
    OP_NONZERO,
    OP_ARGWHERE,
    OP_COUNT_NONZERO,
    OP_COND_TAKE,
    OP_COMPRESS,
    OP_MASKED_SELECT,
    OP_UNIQUE,
    OP_UNIQUE_WITH_PAD,
    OP_UNIQUE_SEGMENTS,
    OP_SET_SIZE,
    OP_INDEX_OF,
    OP_ISIN,
    OP_SCATTER_ND,
    OP_SCATTER,
    OP_SCATTER_ELEMENTS,
    OP_GATHER_ND,
    OP_GATHER,
    OP_GATHER_ELEMENTS,
    OP_GROUP_BY,
    OP_SEGMENT_REDUCE,
    OP_GATHER_DOT,
    OP_SEGMENT_SOFTMAX,
    OP_SOFTMAX_GRADIENT,
    OP_TOP_K,
    OP_SORT,
    OP_SEARCHSORTED,
    OPERATOR_COUNT
} Operator;

/* The places of segment_reduce's inputs. */
enum { SEGMENT_DATA, SEGMENT_IDS, SEGMENT_OFFSETS, SEGMENT_INDICES, SEGMENT_WEIGHTS };
/* A softmax and its gradient have the first three too. The gradient is in the place of the data. */
enum { SOFTMAX_ORDER = SEGMENT_INDICES, SOFTMAX_RESULT };

/* The options of all the operators together, with the names and defaults of tensift.h. */
typedef struct Settings {
    tsf_optional size;
    tsf_optional axis;
    tsf_optional include_base;
    tsf_optional num_segments; /* or `num_groups` */
    int64_t k;
    tsf_scalar fill; /* or `pad` */
    tsf_scalar value;
    double eps;
    double correction;
    tsf_dtype index_dtype;
    tsf_dtype dtype;
    int batch_dims;
    int unsummed_dims;
    tsf_mode mode;
    tsf_order order;
    tsf_target target;
    tsf_reduce reduce;
    tsf_out_of_range out_of_range;
    bool wrap_negative;
    bool distinct_nan;
    bool any_order;
    bool skip_nan;
    bool rows;
    bool invert;
    bool smallest; /* for sort, not `descending` */
    bool right;
    bool broadcast;
    bool flatten;
    bool keepdims;
    bool log;
    bool has_axes;
    Shape axes;  /* as a list */
    Shape shape; /* of set_size's sparse tensor */
} Settings;

/* Its types, shapes and options are valid, but its data may hold faults. */
typedef struct Case {
    Operator op;
    Array inputs[MAX_INPUTS]; /* in the order of the arguments, then of the options */
    Settings settings;
} Case;

/* After an error, an output gives only its type and shape, and is absent if those are unknown. */
typedef struct Outcome {
    tsf_status_record error;    /* all zero if the call succeeds */
    int faulty_input;           /* the input that `error` points into */
    Array outputs[MAX_OUTPUTS]; /* in the order of the arguments; an in-place target is the first */
    const bool *computed;       /* null, or the elements of outputs[0] whose NaN payload is free */
} Outcome;

Outcome reference_nonzero(const Case *call); /* argwhere too */
Outcome reference_count_nonzero(const Case *call);
Outcome reference_cond_take(const Case *call);
Outcome reference_compress(const Case *call);
Outcome reference_masked_select(const Case *call);
Outcome reference_unique(const Case *call);
Outcome reference_unique_with_pad(const Case *call);
Outcome reference_unique_segments(const Case *call);
Outcome reference_set_size(const Case *call);
Outcome reference_index_of(const Case *call);
Outcome reference_isin(const Case *call);
Outcome reference_scatter(const Case *call); /* all three ways to address */
Outcome reference_gather(const Case *call);
Outcome reference_group_by(const Case *call);
Outcome reference_segment_reduce(const Case *call);
Outcome reference_gather_dot(const Case *call);
Outcome reference_softmax(const Case *call); /* its gradient too */
Outcome reference_top_k(const Case *call);   /* sort too */
Outcome reference_searchsorted(const Case *call);

/* The shape that a gather returns, and that a scatter's updates have. */
Shape addressed_shape(const Case *call);

/* The axis of inputs[0] that the index at `position` in inputs[1] is a coordinate on. */
int indexed_axis(const Case *call, int64_t position);

/* ---- Shared by the families ---- */

tsf_dtype index_type_of(const Settings *settings);
Array index_array(const Settings *settings, Shape shape, int64_t fill);

/* The length of an output that holds `found` results. */
int64_t output_length(const Settings *settings, int64_t found);

Outcome faulty(tsf_fault fault, int input, int64_t position, int64_t value);

/* The slices of `x` at the `count` positions, cut or padded to the output's length. */
Array take_slices(const Array *x, const Settings *settings, const int64_t *positions, int64_t count,
                  tsf_scalar fill);

#endif
