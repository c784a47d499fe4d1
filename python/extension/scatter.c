#include "operators.h"

#define SCATTER_OPTIONS                                                                            \
    "inplace=False, reduce=None, include_base=None, out_of_range='error', wrap_negative=False, "   \
    "deterministic=True, out=None)" END_SIGNATURE

#define SCATTER_OPTIONS_DOC                                                                        \
    "`updates` broadcasts, so it may be a scalar. It has the base's type, or one whose\n"          \
    "values that type holds. `inplace` writes to the base and returns it.\n\n"                     \
    "`reduce` is None (the last update wins), 'add' or 'sum', 'mul' or 'prod', 'min',\n"           \
    "'max' or 'mean'. It is applied in input order unless `deterministic` is false.\n"             \
    "`include_base` says whether a touched cell's old value is the first term: by\n"               \
    "default it is, given a base or 'add'. `out_of_range` is 'error' or 'skip'.\n"                 \
    "A negative index is out of range unless `wrap_negative`.\n\n" OUT_DOC

#define GATHER_OPTIONS                                                                             \
    "out_of_range='error', wrap_negative=False, fill=None, out=None)" END_SIGNATURE

#define GATHER_OPTIONS_DOC                                                                         \
    "`out_of_range` is 'error', or 'skip' to yield `fill`. A negative index is out of\n"           \
    "range unless `wrap_negative`.\n\n" OUT_DOC

#define TAKE_OPTIONS "*, out_of_range='error', fill=None, out=None)" END_SIGNATURE

#define TAKE_OPTIONS_DOC                                                                           \
    "If `axis` is None, `x` is read as 1-D. Negative indices count from the end. With\n"           \
    "out_of_range='skip' they yield `fill` instead, as too large an index does.\n\n" OUT_DOC

typedef tsf_status (*Scatter)(tsf_context *context, const tsf_tensor *base,
                              const tsf_tensor *indices, const tsf_tensor *updates,
                              const tsf_scatter_options *options, tsf_output result);

typedef tsf_status (*Gather)(tsf_context *context, const tsf_tensor *data,
                             const tsf_tensor *indices, const tsf_gather_options *options,
                             tsf_output result);

enum { BY_SLICES, BY_TUPLES, BY_ELEMENTS };
static const Scatter SCATTERS[] = {tsf_scatter, tsf_scatter_nd, tsf_scatter_elements};
static const Gather GATHERS[] = {tsf_gather, tsf_gather_nd, tsf_gather_elements};

/* calloc's zeros are free only in new pages, so it gains if most stay untouched. */
static bool gains_from_calloc(const Invocation *call, const tsf_tensor *zeros) {
    enum { PAGE = 4096, MAY_BE_MAPPED = 1 << 20 };
    if (call->framework || has_plain_data(call) || call->buffers[0])
        return false;
    const double bytes = element_count(zeros) * zeros->dtype.bits * zeros->dtype.lanes / 8;
    return bytes >= MAY_BE_MAPPED && element_count(tensor_of(call, ARG_INDICES)) * PAGE < bytes;
}

static tsf_status scatter_of(const tsf_tensor *updates, Invocation *call, const Options *given) {
    const tsf_tensor *base = tensor_of(call, ARG_BASE);
    tsf_tensor zeros = {.device = updates->device,
                        .ndim = given->shape.rank,
                        .dtype = updates->dtype,
                        .shape = given->shape.lengths};
    if (!base && given->fill.kind == TSF_SCALAR_ADDRESS) { /* records start as their default fill */
        static const int64_t REPEATING[TSF_MAX_RANK];
        zeros.data = (void *)given->fill.as.address;
        zeros.strides = (int64_t *)REPEATING;
        base = &zeros;
    }
    const tsf_target onto_base = given->inplace ? TSF_TARGET_IN_PLACE : TSF_TARGET_COPY;
    const tsf_scatter_options options = {.struct_size = sizeof options,
                                         .axis = (int32_t)given->axis.value,
                                         .batch_dims = (int32_t)given->batch_dims.value,
                                         .target = (int32_t)(base ? onto_base : TSF_TARGET_ZEROS),
                                         .reduce = given->reduce,
                                         .include_base = given->include_base,
                                         .out_of_range = given->out_of_range,
                                         .wrap_negative = given->wrap_negative,
                                         .any_order = !given->deterministic,
                                         .zeroed = !base && gains_from_calloc(call, &zeros)};
    call->wants_zeros = options.zeroed;
    const Scatter scatter = SCATTERS[call->callable->function->variant];
    return scatter(call->context, base ? base : &zeros, tensor_of(call, ARG_INDICES), updates,
                   &options, given->inplace ? tsf_output_none() : data_output(call, 0));
}

static tsf_status run_scatter(Invocation *call, const Options *given) {
    return scatter_of(tensor_of(call, ARG_UPDATES), call, given);
}

/* Adds `updates` onto zeros, and skips what is out of range. A GPU sorts floats to add them in
 * order. With `distinct`, no two of them share a cell, so their bits are added as integers. */
static tsf_status run_sum(Invocation *call, const Options *given) {
    tsf_tensor updates = *tensor_of(call, ARG_UPDATES);
    if (given->distinct && has_plain_data(call) && updates.dtype.code == TSF_TYPE_FLOAT &&
        updates.dtype.bits >= 32)
        updates.dtype.code = TSF_TYPE_INT;
    Options options = *given;
    options.reduce = TSF_REDUCE_ADD;
    options.out_of_range = TSF_OUT_OF_RANGE_SKIP;
    options.deterministic = true;
    return scatter_of(&updates, call, &options);
}

static tsf_status run_gather(Invocation *call, const Options *given) {
    const int variant = call->callable->function->variant;
    const bool is_take = tensor_of(call, ARG_X) != NULL;
    const tsf_gather_options options = {
        .struct_size = sizeof options,
        .axis = is_take && !given->axis.is_set ? -1 : (int32_t)given->axis.value,
        .batch_dims = (int32_t)given->batch_dims.value,
        .out_of_range = given->out_of_range,
        .wrap_negative =
            is_take ? given->out_of_range != TSF_OUT_OF_RANGE_SKIP : given->wrap_negative,
        .fill = given->fill,
        .broadcast = is_take && variant == BY_ELEMENTS,
        .flatten = given->flatten};
    return GATHERS[variant](call->context, tensor_of(call, is_take ? ARG_X : ARG_DATA),
                            tensor_of(call, ARG_INDICES), &options, data_output(call, 0));
}

enum { TRAITS = RETURNS_DATA | INDEXES_DATA };

const Function SCATTER_FUNCTIONS[] = {
    {run_scatter, BY_TUPLES, TRAITS | TAKES_COORDINATES,
     "scatter_nd(indices, updates, shape=None, *, base=None, batch_dims=0, " SCATTER_OPTIONS
     "Write `updates` to the slices that the tuples on the last axis of `indices` name.\n\n"
     "The target is zeros of `shape` (NaT for times), or a copy of `base`: give exactly one.\n"
     "`updates` has the shape that `gather_nd` would return.\n\n" SCATTER_OPTIONS_DOC},
    {run_scatter, BY_SLICES, TRAITS,
     "scatter(base, indices, updates, axis=0, *, " SCATTER_OPTIONS
     "Write `updates` to whole slices along `axis` of a copy of `base`.\n\n"
     "`updates` has the shape that `gather` would return.\n\n" SCATTER_OPTIONS_DOC},
    {run_scatter, BY_ELEMENTS, TRAITS,
     "scatter_elements(base, indices, updates, axis=0, *, " SCATTER_OPTIONS
     "Write `updates`, of the shape of `indices`, to single cells of a copy of `base`.\n\n"
     "Each index replaces the `axis` coordinate of its own position.\n\n" SCATTER_OPTIONS_DOC},
    {run_gather, BY_TUPLES, TRAITS | TAKES_COORDINATES,
     "gather_nd(data, indices, *, batch_dims=0, " GATHER_OPTIONS
     "Return the slices that the tuples on the last axis of `indices` name.\n\n"
     "The first `batch_dims` dimensions are shared by `data` and `indices`. The result\n"
     "has the shape indices.shape[:-1] + data.shape[batch_dims + "
     "indices.shape[-1]:].\n\n" GATHER_OPTIONS_DOC},
    {run_gather, BY_SLICES, TRAITS | FLATTENS,
     "gather(data, indices, axis=0, *, " GATHER_OPTIONS
     "Return whole slices along `axis`, as numpy.take does.\n\n"
     "If `axis` is None, `data` is read as 1-D.\n" GATHER_OPTIONS_DOC},
    {run_gather, BY_ELEMENTS, TRAITS,
     "gather_elements(data, indices, axis=0, *, " GATHER_OPTIONS
     "Return one element of `data` for each index, in the shape of `indices`.\n\n"
     "Each index replaces the `axis` coordinate of its own position.\n\n" GATHER_OPTIONS_DOC},
    {run_gather, BY_SLICES, TRAITS | FLAT_BY_DEFAULT,
     "take(x, indices, axis=None, " TAKE_OPTIONS
     "Return whole slices along `axis`, as numpy.take does.\n\n" TAKE_OPTIONS_DOC},
    {run_gather, BY_ELEMENTS, TRAITS | FLATTENS,
     "take_along_axis(x, indices, axis=-1, " TAKE_OPTIONS
     "Return one element of `x` for each index, as numpy.take_along_axis does.\n\n"
     "Apart from `axis`, `x` and `indices` are broadcast together.\n" TAKE_OPTIONS_DOC},
    {0},
};

const Function GRADIENT_FUNCTIONS[] = {
    {run_sum, BY_TUPLES, TRAITS | EAGER_ONLY,
     "sum_nd(indices, updates, shape, batch_dims, wrap_negative, distinct)"},
    {run_sum, BY_SLICES, TRAITS | EAGER_ONLY,
     "sum(indices, updates, shape, axis, wrap_negative, distinct)"},
    {run_sum, BY_ELEMENTS, TRAITS | EAGER_ONLY,
     "sum_elements(indices, updates, shape, axis, wrap_negative, distinct)"},
    {0},
};
