#include "operators.h"

/* The array API's forms have fixed results, and no `equal_nan`, which is therefore false. */
enum { WITH_INDEX = 1, WITH_INVERSE = 2, WITH_COUNTS = 4 };

static tsf_status run_unique(Invocation *call, const Options *given) {
    const int fixed = call->callable->function->variant;
    const tsf_unique_options options = {.struct_size = sizeof options,
                                        .axis = given->axis,
                                        .order = given->order,
                                        .distinct_nan = !given->equal_nan,
                                        .where = tensor_of(call, ARG_WHERE),
                                        SIZE_OPTIONS(given)};
    return tsf_unique(call->context, tensor_of(call, ARG_X), &options, data_output(call, 0),
                      index_output_if(given->return_index || (fixed & WITH_INDEX), call, 1),
                      index_output_if(given->return_inverse || (fixed & WITH_INVERSE), call, 2),
                      index_output_if(given->return_counts || (fixed & WITH_COUNTS), call, 3),
                      total_output(call));
}

static tsf_status run_unique_with_pad(Invocation *call, const Options *given) {
    const tsf_unique_with_pad_options options = {.struct_size = sizeof options,
                                                 .pad = given->fill,
                                                 .row_pads = tensor_of(call, ARG_PAD),
                                                 .index_dtype = given->index_dtype};
    return tsf_unique_with_pad(call->context, tensor_of(call, ARG_X), &options,
                               data_output(call, 0), index_output(call, 1),
                               index_output_if(given->return_total, call, 2));
}

static tsf_status run_unique_segments(Invocation *call, const Options *given) {
    const tsf_unique_segments_options options = {.struct_size = sizeof options,
                                                 SIZE_OPTIONS(given)};
    return tsf_unique_segments(call->context, tensor_of(call, ARG_VALUES),
                               tensor_of(call, ARG_OFFSETS), &options, data_output(call, 0),
                               index_output(call, 1), index_output(call, 2), index_output(call, 3),
                               total_output(call));
}

static tsf_status run_set_size(Invocation *call, const Options *given) {
    const tsf_set_size_options options = {.struct_size = sizeof options,
                                          .any_order = !given->validate};
    return tsf_set_size(call->context, tensor_of(call, ARG_INDICES), tensor_of(call, ARG_VALUES),
                        given->shape.lengths, given->shape.rank, &options, index_output(call, 0));
}

static tsf_status run_index_of(Invocation *call, const Options *given) {
    const tsf_index_of_options options = {
        .struct_size = sizeof options, .rows = given->rows, .index_dtype = given->index_dtype};
    return tsf_index_of(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_KEYS), &options,
                        index_output(call, 0));
}

static tsf_status run_isin(Invocation *call, const Options *given) {
    const tsf_isin_options options = {.struct_size = sizeof options, .invert = given->invert};
    return tsf_isin(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_KEYS), &options,
                    index_output(call, 0));
}

const Function DEDUPE_FUNCTIONS[] = {
    {run_unique, 0, RETURNS_DATA,
     "unique(x, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
     "equal_nan=True, order='sorted', where=None, size=None, fill=None, "
     "index_dtype=None)" END_SIGNATURE
     "Return the distinct elements of `x`, or its distinct slices along `axis`.\n\n"
     "With further results, return (values, index, inverse, counts, total), less those\n"
     "not asked for. `order` is 'sorted', 'first' (by first occurrence) or\n"
     "'consecutive' (runs). `where` has one bool for each item; those left out have\n"
     "the inverse -1.\n\n"
     "`size` keeps that many groups and adds `total`, their true number. Values then\n"
     "pad with `fill` (by default -1 for integers, NaT, or 0), the index with -1 and\n"
     "the counts with 0. The inverse is -1 where a group was cut off."},
    {run_unique, WITH_INDEX | WITH_INVERSE | WITH_COUNTS, RETURNS_DATA,
     "unique_all(x)" END_SIGNATURE
     "Return the named tuple (values, indices, inverse_indices, counts), sorted.\n\n"
     "Every NaN is distinct."},
    {run_unique, WITH_COUNTS, RETURNS_DATA,
     "unique_counts(x)" END_SIGNATURE
     "Return the named tuple (values, counts), sorted. Every NaN is distinct."},
    {run_unique, WITH_INVERSE, RETURNS_DATA,
     "unique_inverse(x)" END_SIGNATURE
     "Return the named tuple (values, inverse_indices), sorted. Every NaN is distinct."},
    {run_unique, 0, RETURNS_DATA,
     "unique_values(x)" END_SIGNATURE
     "Return the distinct elements, sorted. Every NaN is distinct."},
    {run_unique_with_pad, 0, RETURNS_DATA,
     "unique_with_pad(x, pad, *, return_total=False, index_dtype=None)" END_SIGNATURE
     "Dedupe each row of the last axis, and return (values, inverse) in x's shape.\n\n"
     "A row holds its distinct values by first occurrence, then `pad`: a scalar, or one\n"
     "value for each row. Every NaN is distinct. `return_total` adds each row's number\n"
     "of distinct values as a third result."},
    {run_unique_segments, 0, RETURNS_DATA,
     "unique_segments(values, offsets, *, size=None, fill=None, index_dtype=None)" END_SIGNATURE
     "Dedupe each values[offsets[i]:offsets[i + 1]] by first occurrence.\n\n"
     "Return (values, offsets, inverse, counts). The inverse indexes the whole result,\n"
     "and is -1 for a value in no segment. Every NaN is distinct. Offsets must not fall\n"
     "or leave [0, len(values)].\n\n"
     "`size` pads as in `unique`, adds `total`, and clamps faulty offsets."},
    {run_set_size, 0, TAKES_COORDINATES,
     "set_size(indices, values, shape, *, validate=True)" END_SIGNATURE
     "Count the distinct values along the last axis of a sparse COO tensor.\n\n"
     "`indices` is [nnz, rank] and `values` is [nnz]. The result is int32, of\n"
     "shape[:-1]. With `validate`, the indices must rise strictly in row-major order.\n"
     "Bounds are always checked."},
    {run_index_of, 0, 0,
     "index_of(x, keys, *, rows=False, index_dtype=None)" END_SIGNATURE
     "Return each element's first flat position in `keys`, or -1.\n\n"
     "The two may differ in type, and are compared exactly. NaN is never found. With\n"
     "`rows`, `keys` is [m, k], `x` is [..., k], and whole rows are looked up."},
    {run_isin, 0, 0,
     "isin(x, keys, *, invert=False)" END_SIGNATURE
     "Return whether each element is in `keys`, or with `invert` whether it is not.\n\n"
     "The two may differ in type, and are compared exactly. NaN is never found."},
    {0},
};
