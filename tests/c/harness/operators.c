#include "harness/operators.h"

#include <string.h>

/* clang-format off */
const OperatorFacts operator_facts[OPERATOR_COUNT] = {
    {"nonzero", reference_nonzero, sizeof(tsf_nonzero_options), {"x"}, "Ii"},
    {"argwhere", reference_nonzero, sizeof(tsf_nonzero_options), {"x"}, "Ii"},
    {"count_nonzero", reference_count_nonzero, sizeof(tsf_count_nonzero_options), {"x"}, "i"},
    {"cond_take", reference_cond_take, sizeof(tsf_cond_take_options), {"data", "mask"}, "VIi"},
    {"compress", reference_compress, sizeof(tsf_compress_options), {"condition", "x"}, "Vi"},
    {"masked_select", reference_masked_select, sizeof(tsf_masked_select_options),
     {"x", "mask"}, "Vi"},
    {"unique", reference_unique, sizeof(tsf_unique_options), {"x", "where"}, "VIiIi"},
    {"unique_with_pad", reference_unique_with_pad, sizeof(tsf_unique_with_pad_options),
     {"x", "pad"}, "vii"},
    {"unique_segments", reference_unique_segments, sizeof(tsf_unique_segments_options),
     {"values", "offsets"}, "ViiIi"},
    {"set_size", reference_set_size, sizeof(tsf_set_size_options), {"indices", "values"}, "v"},
    {"index_of", reference_index_of, sizeof(tsf_index_of_options), {"x", "keys"}, "i"},
    {"isin", reference_isin, sizeof(tsf_isin_options), {"x", "keys"}, "v"},
    {"scatter_nd", reference_scatter, sizeof(tsf_scatter_options),
     {"base", "indices", "updates"}, "v"},
    {"scatter", reference_scatter, sizeof(tsf_scatter_options),
     {"base", "indices", "updates"}, "v"},
    {"scatter_elements", reference_scatter, sizeof(tsf_scatter_options),
     {"base", "indices", "updates"}, "v"},
    {"gather_nd", reference_gather, sizeof(tsf_gather_options), {"data", "indices"}, "v"},
    {"gather", reference_gather, sizeof(tsf_gather_options), {"data", "indices"}, "v"},
    {"gather_elements", reference_gather, sizeof(tsf_gather_options), {"data", "indices"}, "v"},
    {"group_by", reference_group_by, sizeof(tsf_group_by_options), {"ids"}, "ii"},
    {"segment_reduce", reference_segment_reduce, sizeof(tsf_segment_reduce_options),
     {"data", "ids", "offsets", "indices", "weights"}, "vi"},
    {"gather_dot", reference_gather_dot, sizeof(tsf_gather_dot_options),
     {"a", "a_indices", "b", "b_indices"}, "v"},
    {"segment_softmax", reference_softmax, sizeof(tsf_segment_softmax_options),
     {"x", "ids", "offsets", "order"}, "v"},
    {"segment_softmax_gradient", reference_softmax, sizeof(tsf_segment_softmax_options),
     {"gradient", "ids", "offsets", "order", "softmax"}, "v"},
    {"top_k", reference_top_k, sizeof(tsf_top_k_options), {"x"}, "vi"},
    {"sort", reference_top_k, sizeof(tsf_sort_options), {"x"}, "vi"},
    {"searchsorted", reference_searchsorted, sizeof(tsf_searchsorted_options), {"x1", "x2"}, "i"},
};
/* clang-format on */

static const int64_t *lasting_copy(const Shape *list) {
    return memcpy(test_memory(list->rank, sizeof(int64_t)), list->extent,
                  (size_t)list->rank * sizeof(int64_t));
}

static void set_select_options(Options *options, Operator op, const Settings *s) {
    if (op == OP_COUNT_NONZERO)
        options->count_nonzero =
            (tsf_count_nonzero_options){.index_dtype = s->index_dtype,
                                        .keepdims = s->keepdims,
                                        .axes = s->has_axes ? lasting_copy(&s->axes) : NULL,
                                        .axis_count = s->axes.rank};
    else if (op == OP_COND_TAKE)
        options->cond_take = (tsf_cond_take_options){.mode = (int32_t)s->mode,
                                                     .value = s->value,
                                                     .eps = s->eps,
                                                     .size = s->size,
                                                     .fill = s->fill,
                                                     .batch_dims = s->batch_dims,
                                                     .index_dtype = s->index_dtype};
    else if (op == OP_COMPRESS)
        options->compress = (tsf_compress_options){
            .axis = s->axis, .size = s->size, .fill = s->fill, .index_dtype = s->index_dtype};
    else if (op == OP_MASKED_SELECT)
        options->masked_select = (tsf_masked_select_options){
            .size = s->size, .fill = s->fill, .index_dtype = s->index_dtype};
    else
        options->nonzero = (tsf_nonzero_options){.eps = s->eps,
                                                 .size = s->size,
                                                 .fill = s->fill,
                                                 .batch_dims = s->batch_dims,
                                                 .index_dtype = s->index_dtype};
}

static void set_dedupe_options(Options *options, Operator op, const Settings *s,
                               const tsf_tensor *extra) {
    if (op == OP_UNIQUE)
        options->unique = (tsf_unique_options){.axis = s->axis,
                                               .order = (int32_t)s->order,
                                               .distinct_nan = s->distinct_nan,
                                               .where = extra,
                                               .size = s->size,
                                               .fill = s->fill,
                                               .index_dtype = s->index_dtype};
    else if (op == OP_UNIQUE_WITH_PAD)
        options->unique_with_pad = (tsf_unique_with_pad_options){
            .pad = s->fill, .row_pads = extra, .index_dtype = s->index_dtype};
    else if (op == OP_UNIQUE_SEGMENTS)
        options->unique_segments = (tsf_unique_segments_options){
            .size = s->size, .fill = s->fill, .index_dtype = s->index_dtype};
    else if (op == OP_SET_SIZE)
        options->set_size.any_order = s->any_order;
    else if (op == OP_INDEX_OF)
        options->index_of = (tsf_index_of_options){.rows = s->rows, .index_dtype = s->index_dtype};
    else
        options->isin.invert = s->invert;
}

static void set_segment_options(Options *options, Operator op, const Settings *s,
                                const tsf_tensor *const *inputs) {
    const int32_t out_of_range = (int32_t)s->out_of_range;
    if (op == OP_GROUP_BY)
        options->group_by =
            (tsf_group_by_options){.out_of_range = out_of_range, .index_dtype = s->index_dtype};
    else if (op == OP_SEGMENT_REDUCE)
        options->segment_reduce = (tsf_segment_reduce_options){.ids = inputs[SEGMENT_IDS],
                                                               .offsets = inputs[SEGMENT_OFFSETS],
                                                               .num_segments = s->num_segments,
                                                               .indices = inputs[SEGMENT_INDICES],
                                                               .weights = inputs[SEGMENT_WEIGHTS],
                                                               .reduce = (int32_t)s->reduce,
                                                               .out_of_range = out_of_range,
                                                               .fill = s->fill,
                                                               .any_order = s->any_order,
                                                               .dtype = s->dtype,
                                                               .skip_nan = s->skip_nan,
                                                               .correction = s->correction,
                                                               .index_dtype = s->index_dtype};
    else if (op >= OP_SEGMENT_SOFTMAX)
        options->softmax = (tsf_segment_softmax_options){.ids = inputs[SEGMENT_IDS],
                                                         .offsets = inputs[SEGMENT_OFFSETS],
                                                         .order = inputs[SOFTMAX_ORDER],
                                                         .num_segments = s->num_segments,
                                                         .log = s->log,
                                                         .out_of_range = out_of_range};
    else
        options->gather_dot = (tsf_gather_dot_options){.unsummed_dims = s->unsummed_dims,
                                                       .out_of_range = out_of_range};
}

static void set_sort_options(Options *options, Operator op, const Settings *s) {
    if (op == OP_TOP_K)
        options->top_k = (tsf_top_k_options){
            .axis = s->axis, .smallest = s->smallest, .index_dtype = s->index_dtype};
    else if (op == OP_SORT)
        options->sort = (tsf_sort_options){
            .axis = s->axis, .descending = !s->smallest, .index_dtype = s->index_dtype};
    else
        options->searchsorted =
            (tsf_searchsorted_options){.right = s->right, .index_dtype = s->index_dtype};
}

Arguments arguments_for(Operator op, const Settings *settings) {
    return (Arguments){.op = op,
                       .shape = settings->shape,
                       .number = op == OP_TOP_K ? settings->k : settings->num_segments.value};
}

Options options_for(Operator op, const Settings *settings, const tsf_tensor *const *inputs) {
    static const tsf_tensor *const no_inputs[MAX_INPUTS];
    if (!inputs)
        inputs = no_inputs;
    Options options;
    memset(&options, 0, sizeof options);
    if (op < OP_UNIQUE)
        set_select_options(&options, op, settings);
    else if (op < OP_SCATTER_ND)
        set_dedupe_options(&options, op, settings, inputs[1]);
    else if (op < OP_GATHER_ND)
        options.scatter = (tsf_scatter_options){.axis = (int32_t)settings->axis.value,
                                                .batch_dims = settings->batch_dims,
                                                .target = (int32_t)settings->target,
                                                .reduce = (int32_t)settings->reduce,
                                                .include_base = settings->include_base,
                                                .out_of_range = (int32_t)settings->out_of_range,
                                                .wrap_negative = settings->wrap_negative,
                                                .any_order = settings->any_order};
    else if (op < OP_GROUP_BY)
        options.gather = (tsf_gather_options){.axis = (int32_t)settings->axis.value,
                                              .batch_dims = settings->batch_dims,
                                              .out_of_range = (int32_t)settings->out_of_range,
                                              .wrap_negative = settings->wrap_negative,
                                              .fill = settings->fill,
                                              .broadcast = settings->broadcast,
                                              .flatten = settings->flatten};
    else if (op < OP_TOP_K)
        set_segment_options(&options, op, settings, inputs);
    else
        set_sort_options(&options, op, settings);
    options.struct_size = operator_facts[op].options_size;
    return options;
}

tsf_status invoke(tsf_context *context, const Arguments *arguments) {
    const tsf_tensor *const *in = arguments->inputs;
    const void *options = arguments->options;
    const tsf_output *out = arguments->outputs;
    switch (arguments->op) {
    case OP_NONZERO:
        return tsf_nonzero(context, in[0], options, out[0], out[1]);
    case OP_ARGWHERE:
        return tsf_argwhere(context, in[0], options, out[0], out[1]);
    case OP_COUNT_NONZERO:
        return tsf_count_nonzero(context, in[0], options, out[0]);
    case OP_COND_TAKE:
        return tsf_cond_take(context, in[0], in[1], options, out[0], out[1], out[2]);
    case OP_COMPRESS:
        return tsf_compress(context, in[0], in[1], options, out[0], out[1]);
    case OP_MASKED_SELECT:
        return tsf_masked_select(context, in[0], in[1], options, out[0], out[1]);
    case OP_UNIQUE:
        return tsf_unique(context, in[0], options, out[0], out[1], out[2], out[3], out[4]);
    case OP_UNIQUE_WITH_PAD:
        return tsf_unique_with_pad(context, in[0], options, out[0], out[1], out[2]);
    case OP_UNIQUE_SEGMENTS:
        return tsf_unique_segments(context, in[0], in[1], options, out[0], out[1], out[2], out[3],
                                   out[4]);
    case OP_SET_SIZE:
        return tsf_set_size(context, in[0], in[1], arguments->shape.extent, arguments->shape.rank,
                            options, out[0]);
    case OP_INDEX_OF:
        return tsf_index_of(context, in[0], in[1], options, out[0]);
    case OP_ISIN:
        return tsf_isin(context, in[0], in[1], options, out[0]);
    case OP_SCATTER_ND:
        return tsf_scatter_nd(context, in[0], in[1], in[2], options, out[0]);
    case OP_SCATTER:
        return tsf_scatter(context, in[0], in[1], in[2], options, out[0]);
    case OP_SCATTER_ELEMENTS:
        return tsf_scatter_elements(context, in[0], in[1], in[2], options, out[0]);
    case OP_GATHER_ND:
        return tsf_gather_nd(context, in[0], in[1], options, out[0]);
    case OP_GATHER:
        return tsf_gather(context, in[0], in[1], options, out[0]);
    case OP_GATHER_ELEMENTS:
        return tsf_gather_elements(context, in[0], in[1], options, out[0]);
    case OP_GROUP_BY:
        return tsf_group_by(context, in[0], arguments->number, options, out[0], out[1]);
    case OP_SEGMENT_REDUCE:
        return tsf_segment_reduce(context, in[0], options, out[0], out[1]);
    case OP_SEGMENT_SOFTMAX:
        return tsf_segment_softmax(context, in[0], options, out[0]);
    case OP_SOFTMAX_GRADIENT:
        return tsf_segment_softmax_gradient(context, in[0], in[SOFTMAX_RESULT], options, out[0]);
    case OP_GATHER_DOT:
        return tsf_gather_dot(context, in[0], in[1], in[2], in[3], options, out[0]);
    case OP_TOP_K:
        return tsf_top_k(context, in[0], arguments->number, options, out[0], out[1]);
    case OP_SORT:
        return tsf_sort(context, in[0], options, out[0], out[1]);
    default:
        return tsf_searchsorted(context, in[0], in[1], options, out[0]);
    }
}
