/* Each ONNX operator as a call to tensift, which does nearly all the checking. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "plugin.h"

const ElementType element_types[ELEMENT_TYPE_COUNT] = {
    {ONNX_FLOAT, {TSF_TYPE_FLOAT, 32, 1}},   {ONNX_INT64, {TSF_TYPE_INT, 64, 1}},
    {ONNX_BOOL, {TSF_TYPE_BOOL, 8, 1}},      {ONNX_INT8, {TSF_TYPE_INT, 8, 1}},
    {ONNX_INT16, {TSF_TYPE_INT, 16, 1}},     {ONNX_INT32, {TSF_TYPE_INT, 32, 1}},
    {ONNX_UINT8, {TSF_TYPE_UINT, 8, 1}},     {ONNX_UINT16, {TSF_TYPE_UINT, 16, 1}},
    {ONNX_UINT32, {TSF_TYPE_UINT, 32, 1}},   {ONNX_UINT64, {TSF_TYPE_UINT, 64, 1}},
    {ONNX_FLOAT16, {TSF_TYPE_FLOAT, 16, 1}}, {ONNX_BFLOAT16, {TSF_TYPE_BFLOAT, 16, 1}},
    {ONNX_DOUBLE, {TSF_TYPE_FLOAT, 64, 1}},
};

static tsf_status nonzero(const Arguments *given) {
    return tsf_nonzero(given->context, &given->inputs[0], NULL, given->outputs[0],
                       tsf_output_none());
}

static tsf_status compress(const Arguments *given) {
    const tsf_compress_options options = {.struct_size = sizeof options,
                                          .axis = given->attributes->axis};
    return tsf_compress(given->context, &given->inputs[1], &given->inputs[0], &options,
                        given->outputs[0], tsf_output_none());
}

static tsf_status unique(const Arguments *given) {
    const tsf_optional sorted = given->attributes->sorted;
    const tsf_unique_options options = {.struct_size = sizeof options,
                                        .axis = given->attributes->axis,
                                        .order = sorted.is_set && !sorted.value ? TSF_ORDER_FIRST
                                                                                : TSF_ORDER_SORTED};
    /* ONNX's inverse is always 1-D, where ours has the shape of x. */
    tsf_tensor x = given->inputs[0];
    uint64_t product = 1; /* wraps only on the way to a dimension of zero */
    for (int axis = 0; axis < x.ndim; axis++)
        product *= (uint64_t)x.shape[axis];
    int64_t count = (int64_t)product;
    if (!options.axis.is_set) {
        x.ndim = 1;
        x.shape = &count;
    }
    const tsf_output *outputs = given->outputs;
    return tsf_unique(given->context, &x, &options, outputs[0], outputs[1], outputs[2], outputs[3],
                      tsf_output_none());
}

typedef struct ShapeText {
    char text[256];
} ShapeText;

/* As in the library's messages. A long one is cut short. */
static ShapeText shape_text(const int64_t *shape, int rank) {
    ShapeText shown = {"("};
    for (int i = 0; i <= rank; i++) {
        const size_t used = strlen(shown.text);
        char *end = shown.text + used;
        if (i < rank)
            (void)snprintf(end, sizeof shown.text - used, "%s%" PRId64, i ? ", " : "", shape[i]);
        else
            (void)snprintf(end, sizeof shown.text - used, "%s)", rank == 1 ? "," : "");
    }
    return shown;
}

/* tensift would broadcast them. */
static OrtStatus *check_updates(const char *name, const tsf_tensor *updates, const int64_t *shape,
                                int rank) {
    if (updates->ndim == rank && memcmp(updates->shape, shape, (size_t)rank * sizeof *shape) == 0)
        return NULL;
    return fail(ERROR_BAD_ARGUMENT, "%s: updates has shape %s, but must have shape %s", name,
                shape_text(updates->shape, updates->ndim).text, shape_text(shape, rank).text);
}

static OrtStatus *check_scatter_nd(const tsf_tensor *inputs) {
    const tsf_tensor *base = &inputs[0], *indices = &inputs[1];
    if (indices->ndim == 0 || indices->shape[indices->ndim - 1] > base->ndim)
        return NULL; /* tensift says what is wrong */
    int64_t shape[2 * TSF_MAX_RANK];
    int rank = indices->ndim - 1;
    memcpy(shape, indices->shape, (size_t)rank * sizeof *shape);
    for (int64_t axis = indices->shape[indices->ndim - 1]; axis < base->ndim; axis++)
        shape[rank++] = base->shape[axis];
    return check_updates("scatter_nd", &inputs[2], shape, rank);
}

static OrtStatus *check_scatter_elements(const tsf_tensor *inputs) {
    return check_updates("scatter_elements", &inputs[2], inputs[1].shape, inputs[1].ndim);
}

tsf_status scatter_into(const Scatter *job, tsf_reduce reduce, const tsf_tensor *base,
                        const tsf_tensor *updates, const tsf_tensor *result) {
    const Arguments *given = job->given;
    const bool in_place = result->data == base->data;
    const tsf_scatter_options options = {.struct_size = sizeof options,
                                         .axis = (int32_t)given->attributes->axis.value,
                                         .target = in_place ? TSF_TARGET_IN_PLACE : TSF_TARGET_COPY,
                                         .reduce = reduce,
                                         .wrap_negative = true};
    return job->function(given->context, base, &given->inputs[1], updates, &options,
                         in_place ? tsf_output_none() : tsf_output_into(result));
}

static tsf_status scatter(ScatterFn *function, const Arguments *given) {
    const Scatter job = {function, given, &given->inputs[0], &given->inputs[2],
                         given->outputs[0].buffer};
    const tsf_reduce reduce = given->attributes->reduction;
    return reduce == TSF_REDUCE_MEAN
               ? scatter_mean(&job)
               : scatter_into(&job, reduce, job.base, job.updates, job.result);
}

static tsf_status scatter_nd(const Arguments *given) {
    return scatter(tsf_scatter_nd, given);
}

static tsf_status scatter_elements(const Arguments *given) {
    return scatter(tsf_scatter_elements, given);
}

typedef tsf_status GatherFn(tsf_context *, const tsf_tensor *, const tsf_tensor *,
                            const tsf_gather_options *, tsf_output);

static tsf_status gather(GatherFn *function, const Arguments *given) {
    const tsf_gather_options options = {.struct_size = sizeof options,
                                        .axis = (int32_t)given->attributes->axis.value,
                                        .batch_dims = (int32_t)given->attributes->batch_dims.value,
                                        .wrap_negative = true};
    return function(given->context, &given->inputs[0], &given->inputs[1], &options,
                    given->outputs[0]);
}

static tsf_status gather_nd(const Arguments *given) {
    return gather(tsf_gather_nd, given);
}

static tsf_status gather_elements(const Arguments *given) {
    return gather(tsf_gather_elements, given);
}

const Operator operators[OPERATOR_COUNT] = {
    {"NonZero", {DATA}, {INT64_INDICES}, false, nonzero, NULL},
    {"Compress", {DATA, CONDITION}, {DATA}, false, compress, NULL},
    {"Unique", {DATA}, {DATA, INT64_INDICES, INT64_INDICES, INT64_INDICES}, false, unique, NULL},
    {"ScatterND", {DATA, ANY_INDICES, DATA}, {DATA}, true, scatter_nd, check_scatter_nd},
    {"ScatterElements",
     {DATA, ANY_INDICES, DATA},
     {DATA},
     true,
     scatter_elements,
     check_scatter_elements},
    {"GatherND", {DATA, ANY_INDICES}, {DATA}, false, gather_nd, NULL},
    {"GatherElements", {DATA, ANY_INDICES}, {DATA}, false, gather_elements, NULL},
};
