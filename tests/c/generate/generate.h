/* Draws valid calls, whose data may hold faults. */
#ifndef TESTS_GENERATE_GENERATE_H
#define TESTS_GENERATE_GENERATE_H

#include "generate/choices.h"
#include "reference/reference.h"

/* The operators `first` to `last`, which share a generator. */
typedef struct Family {
    Operator first;
    Operator last;
} Family;

#define SELECT_FAMILY ((Family){OP_NONZERO, OP_MASKED_SELECT})
#define DEDUPE_FAMILY ((Family){OP_UNIQUE, OP_ISIN})
#define SCATTER_FAMILY ((Family){OP_SCATTER_ND, OP_SCATTER_ELEMENTS})
#define GATHER_FAMILY ((Family){OP_GATHER_ND, OP_GATHER_ELEMENTS})
#define SEGMENT_FAMILY ((Family){OP_GROUP_BY, OP_GATHER_DOT})
#define SOFTMAX_FAMILY ((Family){OP_SEGMENT_SOFTMAX, OP_SOFTMAX_GRADIENT})
#define SORT_FAMILY ((Family){OP_TOP_K, OP_SEARCHSORTED})
#define EVERY_OPERATOR ((Family){OP_NONZERO, OP_SEARCHSORTED})

static inline bool is_in_family(Operator op, Family family) {
    return op >= family.first && op <= family.last;
}

Case choose_case(Choices *choices, Family family);

/* A segment_reduce, or a scatter along the first axis, with segments of several blocks of terms. */
Case choose_long_segments(Choices *choices, Operator op);

/* ---- Shared by the generators ---- */

/* Each fills in a call whose operator is set. */
void choose_select(Choices *choices, Case *call);
void choose_dedupe(Choices *choices, Case *call);
void choose_addressed(Choices *choices, Case *call);
void choose_segmented(Choices *choices, Case *call);
void choose_softmax(Choices *choices, Case *call);
void choose_sort(Choices *choices, Case *call);

/* Converts one of two numeric arrays to another type, and adds values that only one type has. */
void mix_types(Choices *choices, Array inputs[2]);

/* One of the first `count` element_types that the device has, and mostly a real one. */
tsf_dtype choose_type(Choices *choices, int count);

/* Whether the device can pad with any value of this type, and select batches of it. */
bool moves_freely(tsf_dtype type);

/* A type that can be reduced, and one of its reductions, which is never TSF_REDUCE_NONE. */
tsf_dtype choose_reducible_type(Choices *choices);
tsf_reduce choose_reduce(Choices *choices, tsf_dtype type);

tsf_dtype choose_float_type(Choices *choices);
tsf_dtype choose_index_type(Choices *choices);

/* An integer type that can hold `value`. */
tsf_dtype choose_type_holding(Choices *choices, int64_t value);

int choose_rank(Choices *choices, int least, int most);

/* Even without its zeros, the shape has no more than `count` elements, or one. */
Shape choose_shape(Choices *choices, int rank, int64_t count);

/* Mostly the shape itself. */
Shape choose_shape_broadcasting_to(Choices *choices, Shape shape);

/* Either spelling of an axis. */
tsf_optional choose_axis(Choices *choices, int rank);

/* Unset half of the time, or else a capacity for up to `most` results. */
tsf_optional choose_size(Choices *choices, int64_t most);

/* An element's bytes, or their address. */
tsf_scalar choose_scalar_of(Choices *choices, const Array *array, int64_t position);

tsf_scalar choose_fill(Choices *choices, tsf_dtype type);

/* A value at an edge of the type: a zero, a limit, an infinity, a subnormal or a NaN. */
uint64_t choose_edge_bits(Choices *choices, tsf_dtype type);

/* A sequence of numbers below `limit`: uniform, skewed, sorted, reversed or in runs. */
int64_t *choose_sequence(Choices *choices, int64_t count, int64_t limit);

int64_t *choose_sorted_sequence(Choices *choices, int64_t count, int64_t limit);

/* `count` offsets into `length` items, which may be spoilt. */
Array choose_offsets(Choices *choices, int64_t count, int64_t length);

Array choose_array(Choices *choices, tsf_dtype type, Shape shape);

/* Half of the floats are as a model's: near 1 in size, with every bit in use. Their sums stay
 * finite, and show a change of order or a product that was not rounded. */
/* Completes a segment_reduce with its result's type and its fill. */
void choose_reduced_type(Choices *choices, Case *call);

Array choose_factors(Choices *choices, tsf_dtype type, Shape shape);

/* An array with zeros in it, at any density. */
Array choose_mask(Choices *choices, tsf_dtype type, Shape shape);

/* Sums and products of 1 and -1 are exact, so any order has to give the one answer. */
void make_order_free(Array *array);

/* Sometimes makes the array constant along an axis, so that it can be given a stride of zero. */
void maybe_broadcast(Choices *choices, Array *array);

/* Sometimes puts a few numbers from around 0 and `limit`, or far away, into integer `indices`. */
void maybe_spoil(Choices *choices, Array *indices, int64_t limit);

#endif
