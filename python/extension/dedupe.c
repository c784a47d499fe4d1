#include "operators.h"

static const char UNIQUE_DOC[] =
    "unique(x, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
    "equal_nan=True, order='sorted', where=None, size=None, fill=None, "
    "index_dtype=None)" END_SIGNATURE
    "Return the distinct elements of `x`, or its distinct slices along `axis`.\n\n"
    "With further results, return (values, index, inverse, counts, total), less those\n"
    "not asked for. `order` is 'sorted', 'first' (by first occurrence) or\n"
    "'consecutive' (runs). `where` has one bool for each item; those left out have\n"
    "the inverse -1.\n\n"
    "`size` keeps that many groups and adds `total`, their true number. Values then\n"
    "pad with `fill` (by default -1 for integers, else 0), the index with -1 and the\n"
    "counts with 0. The inverse is -1 where a group was cut off.";

static tsf_status run_unique(Invocation *call) {
    const Options *given = &call->options;
    const tsf_unique_options options = {.struct_size = sizeof options,
                                        .axis = given->axis,
                                        .order = given->order,
                                        .distinct_nan = given->distinct_nan,
                                        .where = tensor_of(call, ARG_WHERE),
                                        .size = given->size,
                                        .fill = given->fill,
                                        .index_dtype = given->index_dtype};
    return tsf_unique(call->context, tensor_of(call, ARG_X), &options, data_output(call, 0),
                      index_output_if(given->return_index, call, 1),
                      index_output_if(given->return_inverse, call, 2),
                      index_output_if(given->return_counts, call, 3), total_output(call));
}

static const char UNIQUE_VALUES_DOC[] =
    "unique_values(x)" END_SIGNATURE "Return the distinct elements, sorted. Every NaN is distinct.";

static tsf_status run_unique_values(Invocation *call) {
    call->options.distinct_nan = true;
    return run_unique(call);
}

static const char UNIQUE_COUNTS_DOC[] =
    "unique_counts(x)" END_SIGNATURE
    "Return the named tuple (values, counts), sorted. Every NaN is distinct.";

static tsf_status run_unique_counts(Invocation *call) {
    call->options.return_counts = true;
    return run_unique_values(call);
}

static const char UNIQUE_INVERSE_DOC[] =
    "unique_inverse(x)" END_SIGNATURE
    "Return the named tuple (values, inverse_indices), sorted. Every NaN is distinct.";

static tsf_status run_unique_inverse(Invocation *call) {
    call->options.return_inverse = true;
    return run_unique_values(call);
}

static const char UNIQUE_ALL_DOC[] =
    "unique_all(x)" END_SIGNATURE
    "Return the named tuple (values, indices, inverse_indices, counts), sorted.\n\n"
    "Every NaN is distinct.";

static tsf_status run_unique_all(Invocation *call) {
    call->options.return_index = true;
    call->options.return_counts = true;
    return run_unique_inverse(call);
}

static const char UNIQUE_WITH_PAD_DOC[] =
    "unique_with_pad(x, pad, *, return_total=False, index_dtype=None)" END_SIGNATURE
    "Dedupe each row of the last axis, and return (values, inverse) in x's shape.\n\n"
    "A row holds its distinct values by first occurrence, then `pad`: a scalar, or one\n"
    "value for each row. Every NaN is distinct. `return_total` adds each row's number\n"
    "of distinct values as a third result.";

static tsf_status run_unique_with_pad(Invocation *call) {
    const Options *given = &call->options;
    const tsf_unique_with_pad_options options = {.struct_size = sizeof options,
                                                 .pad = given->fill,
                                                 .row_pads = tensor_of(call, ARG_PAD),
                                                 .index_dtype = given->index_dtype};
    return tsf_unique_with_pad(call->context, tensor_of(call, ARG_X), &options,
                               data_output(call, 0), index_output(call, 1),
                               index_output_if(given->return_total, call, 2));
}

static const char UNIQUE_SEGMENTS_DOC[] =
    "unique_segments(values, offsets, *, size=None, fill=None, index_dtype=None)" END_SIGNATURE
    "Dedupe each values[offsets[i]:offsets[i + 1]] by first occurrence.\n\n"
    "Return (values, offsets, inverse, counts). The inverse indexes the whole result,\n"
    "and is -1 for a value in no segment. Every NaN is distinct. Offsets must not fall\n"
    "or leave [0, len(values)].\n\n"
    "`size` pads as in `unique`, adds `total`, and clamps faulty offsets.";

static tsf_status run_unique_segments(Invocation *call) {
    const Options *given = &call->options;
    const tsf_unique_segments_options options = {.struct_size = sizeof options,
                                                 .size = given->size,
                                                 .fill = given->fill,
                                                 .index_dtype = given->index_dtype};
    return tsf_unique_segments(call->context, tensor_of(call, ARG_VALUES),
                               tensor_of(call, ARG_OFFSETS), &options, data_output(call, 0),
                               index_output(call, 1), index_output(call, 2), index_output(call, 3),
                               total_output(call));
}

static const char SET_SIZE_DOC[] =
    "set_size(indices, values, shape, *, validate=True)" END_SIGNATURE
    "Count the distinct values along the last axis of a sparse COO tensor.\n\n"
    "`indices` is [nnz, rank] and `values` is [nnz]. The result is int32, of\n"
    "shape[:-1]. With `validate`, the indices must rise strictly in row-major order.\n"
    "Bounds are always checked.";

static tsf_status run_set_size(Invocation *call) {
    const Options *given = &call->options;
    const tsf_set_size_options options = {.struct_size = sizeof options,
                                          .any_order = given->any_order};
    return tsf_set_size(call->context, tensor_of(call, ARG_INDICES), tensor_of(call, ARG_VALUES),
                        given->shape.lengths, given->shape.rank, &options, index_output(call, 0));
}

static const char INDEX_OF_DOC[] =
    "index_of(x, keys, *, rows=False, index_dtype=None)" END_SIGNATURE
    "Return each element's first flat position in `keys`, or -1.\n\n"
    "`keys` has the type of `x`, and NaN is never found. With `rows`, `keys` is\n"
    "[m, k], `x` is [..., k], and whole rows are looked up.";

static tsf_status run_index_of(Invocation *call) {
    const tsf_index_of_options options = {.struct_size = sizeof options,
                                          .rows = call->options.rows,
                                          .index_dtype = call->options.index_dtype};
    return tsf_index_of(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_KEYS), &options,
                        index_output(call, 0));
}

static const char ISIN_DOC[] =
    "isin(x, keys, *, invert=False)" END_SIGNATURE
    "Return whether each element is in `keys`, or with `invert` whether it is not.\n\n"
    "`keys` has the type of `x`, and NaN is never found.";

static tsf_status run_isin(Invocation *call) {
    const tsf_isin_options options = {.struct_size = sizeof options,
                                      .invert = call->options.invert};
    return tsf_isin(call->context, tensor_of(call, ARG_X), tensor_of(call, ARG_KEYS), &options,
                    index_output(call, 0));
}

const Function DEDUPE_FUNCTIONS[] = {
    {"unique", run_unique, RETURNS_DATA, UNIQUE_DOC, NULL},
    {"unique_all", run_unique_all, RETURNS_DATA, UNIQUE_ALL_DOC, "UniqueAllResult"},
    {"unique_counts", run_unique_counts, RETURNS_DATA, UNIQUE_COUNTS_DOC, "UniqueCountsResult"},
    {"unique_inverse", run_unique_inverse, RETURNS_DATA, UNIQUE_INVERSE_DOC, "UniqueInverseResult"},
    {"unique_values", run_unique_values, RETURNS_DATA, UNIQUE_VALUES_DOC, NULL},
    {"unique_with_pad", run_unique_with_pad, RETURNS_DATA, UNIQUE_WITH_PAD_DOC, NULL},
    {"unique_segments", run_unique_segments, RETURNS_DATA, UNIQUE_SEGMENTS_DOC, NULL},
    {"set_size", run_set_size, 0, SET_SIZE_DOC, NULL},
    {"index_of", run_index_of, 0, INDEX_OF_DOC, NULL},
    {"isin", run_isin, 0, ISIN_DOC, NULL},
    {0},
};
