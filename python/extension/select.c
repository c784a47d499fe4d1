#include "operators.h"

static tsf_nonzero_options nonzero_options(const Options *given) {
    return (tsf_nonzero_options){.struct_size = sizeof(tsf_nonzero_options),
                                 .eps = given->eps,
                                 .size = given->size,
                                 .fill = given->fill,
                                 .batch_dims = (int32_t)given->batch_dims.value,
                                 .index_dtype = given->index_dtype};
}

static const char NONZERO_DOC[] =
    "nonzero(x, *, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None)" END_SIGNATURE
    "Return the coordinates of the nonzero elements, as one array [rank, count].\n\n"
    "NaN is nonzero, and a float of magnitude below `eps` is zero. With `size`,\n"
    "return (coordinates, total): the first `size` of them, padded with `fill`, and\n"
    "their true number. `batch_dims`, which needs `size`, treats each item of that\n"
    "many leading dimensions on its own. `index_dtype` is int64 or int32.";

static tsf_status run_nonzero(Invocation *call) {
    const tsf_nonzero_options options = nonzero_options(&call->options);
    return tsf_nonzero(call->context, tensor_of(call, ARG_X), &options, index_output(call, 0),
                       total_output(call));
}

static const char ARGWHERE_DOC[] =
    "argwhere(x, *, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None)" END_SIGNATURE
    "Return the coordinates of the nonzero elements, as [count, rank].\n\n"
    "The options are those of `nonzero`. With `size`, return (coordinates, total).";

static tsf_status run_argwhere(Invocation *call) {
    const tsf_nonzero_options options = nonzero_options(&call->options);
    return tsf_argwhere(call->context, tensor_of(call, ARG_X), &options, index_output(call, 0),
                        total_output(call));
}

static const char COUNT_NONZERO_DOC[] =
    "count_nonzero(x)" END_SIGNATURE
    "Return the number of nonzero elements, as a 0-d array on the device of `x`.";

static tsf_status run_count_nonzero(Invocation *call) {
    const tsf_count_nonzero_options options = {.struct_size = sizeof options,
                                               .index_dtype = call->options.index_dtype};
    return tsf_count_nonzero(call->context, tensor_of(call, ARG_X), &options,
                             index_output(call, 0));
}

static const char COND_TAKE_DOC[] =
    "cond_take(data, mask, mode='ne', value=0, *, eps=0.0, size=None, fill=0, batch_dims=0, "
    "index_dtype=None)" END_SIGNATURE
    "Return (values, flat indices) of `data` where `mask` passes a test.\n\n"
    "`mask` has the shape of `data`, and is compared with the scalar `value` by\n"
    "`mode`: 'eq', 'ne', 'lt', 'le', 'gt' or 'ge'. For a float mask, `value` is first\n"
    "rounded to its type, and a difference below `eps` counts as equal. For other\n"
    "masks the comparison is exact.\n\n"
    "With `size`, return (values, indices, total): values pad with `fill`, and\n"
    "indices with -1. `batch_dims` and `index_dtype` are as in `nonzero`.";

static tsf_status run_cond_take(Invocation *call) {
    const Options *given = &call->options;
    const tsf_cond_take_options options = {.struct_size = sizeof options,
                                           .mode = given->mode,
                                           .value = given->value,
                                           .eps = given->eps,
                                           .size = given->size,
                                           .fill = given->fill,
                                           .batch_dims = (int32_t)given->batch_dims.value,
                                           .index_dtype = given->index_dtype};
    return tsf_cond_take(call->context, tensor_of(call, ARG_DATA), tensor_of(call, ARG_MASK),
                         &options, data_output(call, 0), index_output(call, 1), total_output(call));
}

static const char COMPRESS_DOC[] =
    "compress(condition, x, axis=None, *, size=None, fill=0)" END_SIGNATURE
    "Return the slices of `x` along `axis` where the 1-D `condition` is nonzero.\n\n"
    "With no axis, `x` is flattened. A short condition drops the tail, and a true\n"
    "entry past the end raises IndexError. With `size`, return (values, total): the\n"
    "first `size` slices, padded with `fill`, and their true number.";

static tsf_status run_compress(Invocation *call) {
    const Options *given = &call->options;
    const tsf_compress_options options = {.struct_size = sizeof options,
                                          .axis = given->axis,
                                          .size = given->size,
                                          .fill = given->fill,
                                          .index_dtype = given->index_dtype};
    return tsf_compress(call->context, tensor_of(call, ARG_CONDITION), tensor_of(call, ARG_X),
                        &options, data_output(call, 0), total_output(call));
}

static const char MASKED_SELECT_DOC[] =
    "masked_select(x, mask, *, size=None, fill=0)" END_SIGNATURE
    "Return the elements of `x` where `mask` is nonzero, broadcasting the two.\n\n"
    "With `size`, return (values, total): the first `size` elements, padded with\n"
    "`fill`, and their true number.";

static tsf_status run_masked_select(Invocation *call) {
    const Options *given = &call->options;
    const tsf_masked_select_options options = {.struct_size = sizeof options,
                                               .size = given->size,
                                               .fill = given->fill,
                                               .index_dtype = given->index_dtype};
    return tsf_masked_select(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_MASK),
                             &options, data_output(call, 0), total_output(call));
}

const Function SELECT_FUNCTIONS[] = {
    {"nonzero", run_nonzero, 0, NONZERO_DOC, NULL},
    {"argwhere", run_argwhere, 0, ARGWHERE_DOC, NULL},
    {"count_nonzero", run_count_nonzero, 0, COUNT_NONZERO_DOC, NULL},
    {"cond_take", run_cond_take, RETURNS_DATA, COND_TAKE_DOC, NULL},
    {"compress", run_compress, RETURNS_DATA, COMPRESS_DOC, NULL},
    {"masked_select", run_masked_select, RETURNS_DATA | BROADCASTS, MASKED_SELECT_DOC, NULL},
    {0},
};
