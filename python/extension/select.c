#include "operators.h"

enum { COORDINATES_IN_ROWS = 1 };

static tsf_status run_nonzero(Invocation *call, const Options *given) {
    const tsf_nonzero_options options = {.struct_size = sizeof options,
                                         .eps = given->eps,
                                         .batch_dims = (int32_t)given->batch_dims.value,
                                         SIZE_OPTIONS(given)};
    const bool in_rows = call->callable->function->variant == COORDINATES_IN_ROWS;
    return (in_rows ? tsf_argwhere : tsf_nonzero)(call->context, tensor_of(call, ARG_X), &options,
                                                  index_output(call, 0), total_output(call));
}

static tsf_status run_count_nonzero(Invocation *call, const Options *given) {
    const tsf_count_nonzero_options options = {.struct_size = sizeof options,
                                               .index_dtype = given->index_dtype,
                                               .keepdims = given->keepdims,
                                               .axes =
                                                   given->axes.is_set ? given->axes.lengths : NULL,
                                               .axis_count = given->axes.rank};
    return tsf_count_nonzero(call->context, tensor_of(call, ARG_X), &options,
                             index_output(call, 0));
}

static tsf_status run_cond_take(Invocation *call, const Options *given) {
    const tsf_cond_take_options options = {.struct_size = sizeof options,
                                           .mode = given->mode,
                                           .value = given->value,
                                           .eps = given->eps,
                                           .batch_dims = (int32_t)given->batch_dims.value,
                                           SIZE_OPTIONS(given)};
    return tsf_cond_take(call->context, tensor_of(call, ARG_DATA), tensor_of(call, ARG_MASK),
                         &options, data_output(call, 0), index_output(call, 1), total_output(call));
}

static tsf_status run_compress(Invocation *call, const Options *given) {
    const tsf_compress_options options = {
        .struct_size = sizeof options, .axis = given->axis, SIZE_OPTIONS(given)};
    return tsf_compress(call->context, tensor_of(call, ARG_CONDITION), tensor_of(call, ARG_X),
                        &options, data_output(call, 0), total_output(call));
}

static tsf_status run_masked_select(Invocation *call, const Options *given) {
    const tsf_masked_select_options options = {.struct_size = sizeof options, SIZE_OPTIONS(given)};
    return tsf_masked_select(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_MASK),
                             &options, data_output(call, 0), total_output(call));
}

static tsf_status run_top_k(Invocation *call, const Options *given) {
    const tsf_top_k_options options = {.struct_size = sizeof options,
                                       .axis = given->axis,
                                       .smallest = given->extreme,
                                       .index_dtype = given->index_dtype};
    return tsf_top_k(call->context, tensor_of(call, ARG_X), given->k.value, &options,
                     data_output(call, 0), index_output(call, 1));
}

const Function SELECT_FUNCTIONS[] = {
    {run_nonzero, 0, SEEKS_NONZERO,
     "nonzero(x, *, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None)" END_SIGNATURE
     "Return the coordinates of the nonzero elements, as one array [rank, count].\n\n"
     "NaN is nonzero, and a float of magnitude below `eps` is zero. With `size`,\n"
     "return (coordinates, total): the first `size` of them, padded with `fill`, and\n"
     "their true number. `batch_dims`, which needs `size`, treats each item of that\n"
     "many leading dimensions on its own. `index_dtype` is int64 or int32."},
    {run_nonzero, COORDINATES_IN_ROWS, SEEKS_NONZERO,
     "argwhere(x, *, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None)" END_SIGNATURE
     "Return the coordinates of the nonzero elements, as [count, rank].\n\n"
     "The options are those of `nonzero`. With `size`, return (coordinates, total)."},
    {run_count_nonzero, 0, SEEKS_NONZERO,
     "count_nonzero(x, axis=None, *, keepdims=False)" END_SIGNATURE
     "Return the number of nonzero elements, as an array on the device of `x`.\n\n"
     "It counts along `axis`, an integer or a tuple of them, or by default along all.\n"
     "With `keepdims`, those dimensions stay, with size 1."},
    {run_cond_take, 0, RETURNS_DATA,
     "cond_take(data, mask, mode='ne', value=0, *, eps=0.0, size=None, fill=None, batch_dims=0, "
     "index_dtype=None)" END_SIGNATURE
     "Return (values, flat indices) of `data` where `mask` passes a test.\n\n"
     "`mask` has the shape of `data`, and is compared with the scalar `value` by\n"
     "`mode`: 'eq', 'ne', 'lt', 'le', 'gt' or 'ge'. For a float mask, `value` is first\n"
     "rounded to its type, and a difference below `eps` counts as equal. For other\n"
     "masks the comparison is exact.\n\n"
     "With `size`, return (values, indices, total): values pad with `fill`, and\n"
     "indices with -1. `batch_dims` and `index_dtype` are as in `nonzero`."},
    {run_compress, 0, SEEKS_NONZERO | RETURNS_DATA,
     "compress(condition, x, axis=None, *, size=None, fill=None)" END_SIGNATURE
     "Return the slices of `x` along `axis` where the 1-D `condition` is nonzero.\n\n"
     "With no axis, `x` is flattened. A short condition drops the tail, and a true\n"
     "entry past the end raises IndexError. With `size`, return (values, total): the\n"
     "first `size` slices, padded with `fill`, and their true number."},
    {run_masked_select, 0, SEEKS_NONZERO | RETURNS_DATA | BROADCASTS,
     "masked_select(x, mask, *, size=None, fill=None)" END_SIGNATURE
     "Return the elements of `x` where `mask` is nonzero, broadcasting the two.\n\n"
     "With `size`, return (values, total): the first `size` elements, padded with\n"
     "`fill`, and their true number."},
    {run_top_k, 0, RETURNS_DATA,
     "top_k(x, /, k, *, axis=-1, mode='largest', index_dtype=None)" END_SIGNATURE
     "Return the named tuple (values, indices) of the `k` best elements along `axis`.\n\n"
     "`mode` is 'largest' or 'smallest'. The best comes first, ties go to the earlier\n"
     "position, and NaNs come last in either mode."},
    {0},
};
