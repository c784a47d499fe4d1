#include "operators.h"

enum { PLANNED = 1 };

#define REDUCE_OPTIONS                                                                             \
    "deterministic=True, sparse_grad=False, out=None, dtype=None, skip_nan=False, correction=0"

static tsf_status run_group_by(Invocation *call, const Options *given) {
    const tsf_group_by_options options = {.struct_size = sizeof options,
                                          .out_of_range = given->out_of_range,
                                          .index_dtype = given->index_dtype};
    return tsf_group_by(call->context, tensor_of(call, ARG_IDS), given->num_groups.value, &options,
                        index_output(call, 0), index_output(call, 1));
}

/* Zero leaves the type to the library, or to `out`. */
static tsf_dtype reduced_type(const Invocation *call, const Options *given) {
    const uint8_t code = tensor_of(call, ARG_DATA)->dtype.code;
    const uint8_t widest = call->lacks_int64 ? 32 : 64;
    const bool is_integer = code == TSF_TYPE_INT || code == TSF_TYPE_UINT;
    const int32_t reduce = given->reduce;
    if (given->dtype.bits || call->buffers[0])
        return given->dtype;
    if (reduce == TSF_REDUCE_COUNT)
        return (tsf_dtype){TSF_TYPE_INT, widest, 1};
    if (reduce >= TSF_REDUCE_MEAN && (is_integer || code == TSF_TYPE_BOOL))
        return (tsf_dtype){TSF_TYPE_FLOAT, widest, 1};
    const bool may_grow = reduce <= TSF_REDUCE_MUL || tensor_of(call, ARG_WEIGHTS);
    return is_integer && may_grow ? (tsf_dtype){code, widest, 1} : (tsf_dtype){0};
}

static tsf_status run_segment_reduce(Invocation *call, const Options *given) {
    const bool is_planned = call->callable->function->variant == PLANNED;
    const int32_t reduce = given->reduce;
    const tsf_segment_reduce_options options = {.struct_size = sizeof options,
                                                .ids = is_planned ? NULL : tensor_of(call, ARG_IDS),
                                                .offsets = tensor_of(call, ARG_OFFSETS),
                                                .num_segments = given->num_segments,
                                                .indices = tensor_of(call, ARG_INDICES),
                                                .weights = tensor_of(call, ARG_WEIGHTS),
                                                .reduce = reduce,
                                                .out_of_range = is_planned ? TSF_OUT_OF_RANGE_SKIP
                                                                           : given->out_of_range,
                                                .fill = given->fill,
                                                .any_order = !given->deterministic,
                                                .index_dtype = given->index_dtype,
                                                .dtype = reduced_type(call, given),
                                                .skip_nan = given->skip_nan,
                                                .correction = given->correction};
    const bool has_winners = reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX;
    const tsf_output positions =
        index_output_if(given->return_positions || (call->tracked && has_winners), call, 1);
    call->results[1].is_private = !given->return_positions;
    return tsf_segment_reduce(call->context, tensor_of(call, ARG_DATA), &options,
                              (options.dtype.bits ? index_output : data_output)(call, 0),
                              positions);
}

static tsf_status run_permute(Invocation *call, const Options *given) {
    (void)given;
    const tsf_gather_options options = {.struct_size = sizeof options,
                                        .out_of_range = TSF_OUT_OF_RANGE_SKIP};
    return tsf_gather(call->context, tensor_of(call, ARG_DATA), tensor_of(call, ARG_INDICES),
                      &options, data_output(call, 0));
}

static tsf_status run_gather_dot(Invocation *call, const Options *given) {
    const tsf_gather_dot_options options = {.struct_size = sizeof options,
                                            .unsummed_dims = (int32_t)given->unsummed_dims.value,
                                            .out_of_range = given->out_of_range};
    return tsf_gather_dot(call->context, tensor_of(call, ARG_A), tensor_of(call, ARG_A_INDICES),
                          tensor_of(call, ARG_B), tensor_of(call, ARG_B_INDICES), &options,
                          index_output(call, 0));
}

const Function SEGMENT_FUNCTIONS[] = {
    {run_group_by, 0, 0,
     "group_by(ids, num_groups=None, *, out_of_range='error', index_dtype=None)" END_SIGNATURE
     "Sort the positions of the 1-D `ids` by id, and return (order, offsets).\n\n"
     "order[offsets[g]:offsets[g + 1]] lists the positions of group g, rising. If\n"
     "`out_of_range` is 'skip', such ids are left out, and `order` ends in -1s.\n"
     "`num_groups` is by default the largest id plus one."},
    {run_segment_reduce, 0, RETURNS_DATA | ADDS_BY_DEFAULT,
     "segment_reduce(data, ids=None, num_segments=None, *, offsets=None, indices=None, "
     "weights=None, reduce='add', fill=None, return_positions=False, "
     "out_of_range='error', " REDUCE_OPTIONS ", plan=None)" END_SIGNATURE
     "Gather, weight and reduce rows of `data`, without storing the terms.\n\n"
     "Term j is data[j], or data[indices[j]], times weights[j]. It belongs to segment\n"
     "ids[j], or to the g with offsets[g] <= j < offsets[g + 1]: give one of the two.\n"
     "`ids` may have the shape of data's leading dimensions, and `num_segments` is by\n"
     "default the largest id plus one. Unlike embedding_bag's, `offsets` ends with the\n"
     "last segment's end. The result has a row for each segment. An empty segment holds\n"
     "`fill`: by default 0, or 1 for a product, or NaT.\n\n"
     "As in NumPy, integers are summed and multiplied in 64 bits, and averaged in\n"
     "float64, unless `dtype` or `out` gives another type. A sum of bools needs one.\n\n"
     "`reduce` is 'add' or 'sum', 'mul' or 'prod', 'min', 'max', 'mean', 'count', 'var'\n"
     "or 'std'. A mean divides by the count, not by the weights' sum, and the last two\n"
     "by the count less `correction`, which is NumPy's ddof. `skip_nan` leaves out\n"
     "NaN and NaT elements. Terms are taken in order unless `deterministic` is false, and\n"
     "float sums stay accurate at any length. For 'min' and 'max', `return_positions`\n"
     "adds each element's winning j, or -1. `out_of_range` is 'error' or 'skip'.\n\n"
     "A SegmentPlan, as `plan`, stands for ids, num_segments, offsets and indices. With\n"
     "`sparse_grad`, PyTorch's gradient for `data` is a sparse tensor of the rows "
     "used.\n\n" OUT_DOC},
    {run_segment_reduce, PLANNED, RETURNS_DATA | ADDS_BY_DEFAULT,
     "planned_reduce(data, offsets, ids, sizes, indices=None, row_offsets=None, row_terms=None, "
     "row_ids=None, "
     "*, weights=None, reduce='add', fill=None, return_positions=False, " REDUCE_OPTIONS
     ")" END_SIGNATURE
     "Return `segment_reduce` by a plan's offsets. Its other lists are for the gradient."},
    {run_permute, 0, RETURNS_DATA,
     "permute(data, indices, inverse)" END_SIGNATURE
     "Return the rows `indices`, none of them twice. The gradient is the rows `inverse`."},
    {run_gather_dot, 0, RETURNS_DATA,
     "gather_dot(a, b, a_indices=None, b_indices=None, *, unsummed_dims=0, "
     "out_of_range='error')" END_SIGNATURE
     "Return the dot product of a[a_indices[j]] and b[b_indices[j]] for each j.\n\n"
     "It is the gradient of the weights in `segment_reduce`."},
    {0},
};
