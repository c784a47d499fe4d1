/* Calls that break an operator's own rules: the status, and what the message has to mention. */
#include <math.h>
#include <string.h>

#include "cpu_support.h"

typedef struct Refusal {
    tsf_status status;
    const char *mentions; /* words, with `|` between them */
    Operator op;
    const char *inputs[MAX_INPUTS]; /* types and shapes; they have no data to be read */
    Settings settings;
} Refusal;

static void check_mentions(const char *message, const char *mentions) {
    while (*mentions) {
        const size_t length = strcspn(mentions, "|");
        char *word = test_memory((int64_t)length + 1, 1);
        CHECK_CONTAINS(message, memcpy(word, mentions, length));
        mentions += length + (mentions[length] == '|');
    }
}

/* A workspace query makes every check that does not depend on the data. */
static void check_refusal(const Refusal *refusal) {
    tsf_context *context = create_context_with_threads(1);
    Array forms[MAX_INPUTS];
    tsf_tensor tensors[MAX_INPUTS];
    Arguments arguments = arguments_for(refusal->op, &refusal->settings);
    for (int i = 0; i < MAX_INPUTS; i++) {
        if (!refusal->inputs[i])
            continue;
        parse_form(refusal->inputs[i], &forms[i]);
        tensors[i] = (tsf_tensor){.device = cpu_device.device,
                                  .ndim = forms[i].shape.rank,
                                  .dtype = forms[i].type,
                                  .shape = forms[i].shape.extent};
        arguments.inputs[i] = &tensors[i];
    }
    const Options options = options_for(refusal->op, &refusal->settings, arguments.inputs);
    arguments.options = &options;
    tsf_tensor results[MAX_OUTPUTS];
    for (int i = 0; i < MAX_OUTPUTS; i++)
        arguments.outputs[i] = tsf_output_new(&results[i]);

    set_failure_note(refusal->mentions);
    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    CHECK_STATUS(context, invoke(context, &arguments), refusal->status);
    CHECK_CONTAINS(tsf_context_message(context), operator_facts[refusal->op].name);
    check_mentions(tsf_context_message(context), refusal->mentions);
    set_failure_note(NULL);
    tsf_context_destroy(context);
}

#define REFUSED(kind, words, name, ...)                                                            \
    check_refusal(&(Refusal){TSF_ERROR_##kind, words, OP_##name, .inputs = __VA_ARGS__})

TEST(interface_refused_selects) {
    REFUSED(TYPE, "x|opaque", NONZERO, {"opaque8x3[2]"});
    REFUSED(TYPE, "eps|complex64", NONZERO, {"complex64[2]"}, {.eps = 0.5});
    REFUSED(VALUE, "axis|2", COUNT_NONZERO, {"bool[2,2]"}, {.has_axes = true, .axes = {1, {2}}});
    REFUSED(VALUE, "axis|twice", COUNT_NONZERO, {"bool[2,2]"},
            {.has_axes = true, .axes = {2, {1, -1}}});
    REFUSED(VALUE, "axes|1", COUNT_NONZERO, {"bool[2,2]"}, {.axes = {1, {0}}});
    REFUSED(TYPE, "float8", COUNT_NONZERO, {"float8_e4m3[2]"});
    REFUSED(TYPE, "index|uint8", NONZERO, {"bool[2]"}, {.index_dtype = UINT8});
    REFUSED(VALUE, "eps|-1", NONZERO, {"float32[2]"}, {.eps = -1});
    REFUSED(VALUE, "eps|nan", ARGWHERE, {"float32[2]"}, {.eps = NAN});
    REFUSED(VALUE, "size|-4", NONZERO, {"bool[2]"}, {.size = tsf_some(-4)});
    REFUSED(VALUE, "batch_dims|size", NONZERO, {"bool[2,2]"}, {.batch_dims = 1});
    REFUSED(VALUE, "batch_dims|3", NONZERO, {"bool[2,2]"}, {.size = tsf_some(1), .batch_dims = 3});
    REFUSED(VALUE, "int32", NONZERO, {"bool[2147483649]"}, {.index_dtype = INT32});
    REFUSED(VALUE, "fill|2147483648|int32", NONZERO, {"bool[2]"},
            {.size = tsf_some(1), .fill = tsf_signed(INT64_C(1) << 31), .index_dtype = INT32});
    REFUSED(MEMORY, "too large", NONZERO, {"bool[2,2]"}, {.size = tsf_some(INT64_MAX)});

    REFUSED(VALUE, "mask|(3,)|(2,)", COND_TAKE, {"int8[2]", "int8[3]"});
    REFUSED(VALUE, "mode|6", COND_TAKE, {"int8[2]", "int8[2]"}, {.mode = (tsf_mode)6});
    REFUSED(VALUE, "value|9", COND_TAKE, {"int8[2]", "int8[2]"}, {.value = {.kind = 9}});
    REFUSED(VALUE, "condition|(1, 2)", COMPRESS, {"bool[1,2]", "int8[2]"});
    REFUSED(VALUE, "axis|-2", COMPRESS, {"bool[2]", "int8[2]"}, {.axis = tsf_some(-2)});
    REFUSED(VALUE, "condition|3", COMPRESS, {"bool[3]", "int8[2]"}, {.size = tsf_some(1)});
    REFUSED(VALUE, "broadcast", MASKED_SELECT, {"int8[2]", "bool[3]"});
    REFUSED(VALUE, "too large", MASKED_SELECT, {"int8[4294967296,1]", "bool[4294967296]"});
}

TEST(interface_refused_fills) {
    const tsf_optional one = tsf_some(1);
    REFUSED(VALUE, "fill|256|uint8", UNIQUE, {"uint8[2]"},
            {.size = one, .fill = tsf_unsigned(256)});
    REFUSED(VALUE, "fill|-2|uint8", UNIQUE, {"uint8[2]"}, {.size = one, .fill = tsf_signed(-2)});
    REFUSED(VALUE, "fill|-129|int8", UNIQUE, {"int8[2]"}, {.size = one, .fill = tsf_signed(-129)});
    REFUSED(VALUE, "fill|2|bool", UNIQUE, {"bool[2]"}, {.size = one, .fill = tsf_signed(2)});
    REFUSED(VALUE, "fill|0.5|int64", UNIQUE, {"int64[2]"}, {.size = one, .fill = tsf_real(0.5)});
    REFUSED(VALUE, "fill|nan", UNIQUE, {"int64[2]"}, {.size = one, .fill = tsf_real(NAN)});
    REFUSED(VALUE, "fill|kind", UNIQUE, {"int64[2]"}, {.size = one, .fill = {.kind = -1}});
    REFUSED(VALUE, "fill|21 bytes|address", UNIQUE, {"S21[2]"},
            {.size = one, .fill = {.kind = TSF_SCALAR_BYTES}});
    REFUSED(VALUE, "fill|null", UNIQUE, {"S21[2]"},
            {.size = one, .fill = {.kind = TSF_SCALAR_ADDRESS}});
    REFUSED(VALUE, "fill|7|text", UNIQUE, {"S3[2]"}, {.size = one, .fill = tsf_signed(7)});
    REFUSED(VALUE, "pad|9223372036854775808", UNIQUE_WITH_PAD, {"int64[2]"},
            {.fill = tsf_unsigned(UINT64_C(1) << 63)});
}

TEST(interface_refused_dedupes) {
    REFUSED(TYPE, "x|float32", UNIQUE, {"float32x3[2]"});
    REFUSED(VALUE, "order|3", UNIQUE, {"int8[2]"}, {.order = (tsf_order)3});
    REFUSED(VALUE, "axis|0", UNIQUE, {"int8[]"}, {.axis = tsf_some(0)});
    REFUSED(TYPE, "where|int8", UNIQUE, {"int8[2]", "int8[2]"});
    REFUSED(VALUE, "where|(3,)", UNIQUE, {"int8[2,3]", "bool[3]"}, {.axis = tsf_some(0)});
    REFUSED(VALUE, "int32", UNIQUE, {"int8[2147483649]"}, {.index_dtype = INT32});
    REFUSED(VALUE, "x|rank 0", UNIQUE_WITH_PAD, {"int8[]"});
    REFUSED(VALUE, "pad|(3,)", UNIQUE_WITH_PAD, {"int8[2,3]", "int8[3]"});
    REFUSED(TYPE, "pad|int16", UNIQUE_WITH_PAD, {"int8[2,3]", "int16[2]"});
    REFUSED(VALUE, "values|(2, 2)", UNIQUE_SEGMENTS, {"int8[2,2]", "int64[2]"});
    REFUSED(VALUE, "offsets|empty", UNIQUE_SEGMENTS, {"int8[2]", "int64[0]"});
    REFUSED(TYPE, "offsets|float32", UNIQUE_SEGMENTS, {"int8[2]", "float32[2]"});

    REFUSED(VALUE, "indices|(2, 2)", SET_SIZE, {"int64[2,2]", "int8[2]"}, {.shape = {1, {3}}});
    REFUSED(VALUE, "indices|(3, 1)", SET_SIZE, {"int64[2,1]", "int8[3]"}, {.shape = {1, {3}}});
    REFUSED(VALUE, "shape|-3", SET_SIZE, {"int64[2,1]", "int8[2]"}, {.shape = {1, {-3}}});
    REFUSED(VALUE, "0", SET_SIZE, {"int64[2,0]", "int8[2]"});
    REFUSED(VALUE, "too large", SET_SIZE, {"int64[2,3]", "int8[2]"},
            {.shape = {3, {INT64_MAX, 4, 4}}});
    REFUSED(TYPE, "keys|int64|time", ISIN, {"time[2]", "int64[2]"});
    REFUSED(TYPE, "keys|float32|complex64", ISIN, {"complex64[2]", "float32[2]"});
    REFUSED(TYPE, "keys|text", INDEX_OF, {"U1[2]", "S1[2]"});
    REFUSED(VALUE, "keys|(2,)", INDEX_OF, {"int8[2]", "int8[2]"}, {.rows = true});
    REFUSED(VALUE, "3|2", INDEX_OF, {"int8[5,3]", "int8[4,2]"}, {.rows = true});
}

TEST(interface_refused_scatters_and_gathers) {
    REFUSED(TYPE, "indices|bool", GATHER, {"int8[2]", "bool[2]"});
    REFUSED(VALUE, "axis|1", GATHER, {"int8[2]", "int8[2]"}, {.axis = tsf_some(1)});
    REFUSED(VALUE, "out_of_range|2", GATHER, {"int8[2]", "int8[2]"},
            {.out_of_range = (tsf_out_of_range)2});
    REFUSED(VALUE, "batch_dims", GATHER, {"int8[2]", "int8[2]"}, {.batch_dims = 1});
    REFUSED(VALUE, "rank 33", GATHER,
            {"int8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]", "int8[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"});
    REFUSED(VALUE, "axis", GATHER_ND, {"int8[2,2]", "int8[1]"}, {.axis = tsf_some(1)});
    REFUSED(VALUE, "indices|rank 0", GATHER_ND, {"int8[2]", "int8[]"});
    REFUSED(VALUE, "indices|3", GATHER_ND, {"int8[2,2]", "int8[3]"});
    REFUSED(VALUE, "indices|(3, 1)", GATHER_ND, {"int8[2,2]", "int8[3,1]"}, {.batch_dims = 1});
    REFUSED(VALUE, "batch_dims|2", GATHER_ND, {"int8[2,2]", "int8[2,1]"}, {.batch_dims = 2});
    REFUSED(VALUE, "indices|(2,)", GATHER_ELEMENTS, {"int8[2,2]", "int8[2]"});
    REFUSED(VALUE, "indices|(2, 3)", GATHER_ELEMENTS, {"int8[2,2]", "int8[2,3]"});
    REFUSED(VALUE, "(2, 2)|(2, 3)|broadcast", GATHER_ELEMENTS, {"int8[2,2]", "int8[2,3]"},
            {.broadcast = true});
    REFUSED(VALUE, "flatten", GATHER_ND, {"int8[2]", "int8[1]"}, {.flatten = true});
    REFUSED(VALUE, "axis|1", GATHER, {"int8[2,2]", "int8[1]"},
            {.axis = tsf_some(1), .flatten = true});
    REFUSED(VALUE, "broadcast", GATHER, {"int8[2]", "int8[2]"}, {.broadcast = true});

    REFUSED(VALUE, "updates|(3,)|(2,)", SCATTER, {"int8[4]", "int8[2]", "int8[3]"});
    REFUSED(TYPE, "updates|int16|int8", SCATTER_ND, {"int8[4]", "int8[2,1]", "int16[2]"});
    REFUSED(TYPE, "mean|int8", SCATTER, {"int8[4]", "int8[2]", "int8[2]"},
            {.reduce = TSF_REDUCE_MEAN});
    REFUSED(TYPE, "complex64", SCATTER, {"complex64[4]", "int8[2]", "complex64[2]"},
            {.reduce = TSF_REDUCE_MUL});
    REFUSED(TYPE, "complex64", SCATTER, {"complex64[4]", "int8[2]", "float32[2]"},
            {.reduce = TSF_REDUCE_MAX});
    REFUSED(TYPE, "mean|time", SCATTER, {"time[4]", "int8[2]", "time[2]"},
            {.reduce = TSF_REDUCE_MEAN});
    REFUSED(TYPE, "min|text", SCATTER, {"S1[4]", "int8[2]", "S1[2]"}, {.reduce = TSF_REDUCE_MIN});
    REFUSED(TYPE, "updates|int32|float32", SCATTER, {"float32[4]", "int8[2]", "int32[2]"});
    REFUSED(TYPE, "updates|int8|uint64", SCATTER, {"uint64[4]", "int8[2]", "int8[2]"});
    REFUSED(TYPE, "updates|bfloat16|float16", SCATTER, {"float16[4]", "int8[2]", "bfloat16[2]"});
    REFUSED(TYPE, "updates|complex32|float64", SCATTER, {"float64[4]", "int8[2]", "complex32[2]"});
    REFUSED(TYPE, "updates|int8|time", SCATTER, {"time[4]", "int8[2]", "int8[2]"});
    REFUSED(VALUE, "updates|(2, 2)|(2,)", SCATTER, {"int8[4]", "int8[2]", "int8[2,2]"});
    REFUSED(VALUE, "reduce|6", SCATTER, {"int8[4]", "int8[2]", "int8[2]"},
            {.reduce = (tsf_reduce)6});
    REFUSED(VALUE, "target|3", SCATTER, {"int8[4]", "int8[2]", "int8[2]"},
            {.target = (tsf_target)3});
    REFUSED(VALUE, "result|in place", SCATTER_ELEMENTS, {"int8[4]", "int8[2]", "int8[2]"},
            {.target = TSF_TARGET_IN_PLACE});
}

TEST(interface_refused_groups_and_segments) {
    const Settings two = {.num_segments = tsf_some(2)};
    REFUSED(TYPE, "ids|float32", GROUP_BY, {"float32[2]"}, two);
    REFUSED(VALUE, "ids|(2, 2)", GROUP_BY, {"int8[2,2]"}, two);
    REFUSED(VALUE, "num_groups|-1", GROUP_BY, {"int8[2]"}, {.num_segments = tsf_some(-1)});
    REFUSED(VALUE, "int32", GROUP_BY, {"int8[2147483648]"}, {.index_dtype = INT32});

    const char *const data = "float32[3,4]";
    REFUSED(VALUE, "ids|offsets", SEGMENT_REDUCE, {data}, two);
    REFUSED(VALUE, "ids|offsets", SEGMENT_REDUCE, {data, "int8[3]", "int8[3]"}, two);
    REFUSED(VALUE, "ids|num_segments", SEGMENT_REDUCE, {data, "int8[3]"});
    REFUSED(VALUE, "ids|(3,)|(5,)", SEGMENT_REDUCE, {data, "int8[3]", NULL, "int8[5]"}, two);
    REFUSED(VALUE, "num_segments|tsf_some(7)", SEGMENT_REDUCE, {data, "int8[3]"},
            {.num_segments = {.is_set = 7}});
    REFUSED(TYPE, "int32|overflow|dtype", SEGMENT_REDUCE, {"int32[3]", NULL, "int8[2]"});
    REFUSED(TYPE, "bool|dtype=int|max", SEGMENT_REDUCE, {"bool[3]", NULL, "int8[2]"});
    REFUSED(TYPE, "int64|float32", SEGMENT_REDUCE, {data, NULL, "int8[2]"}, {.dtype = INT64});
    REFUSED(TYPE, "int8|int32", SEGMENT_REDUCE, {"int32[3]", NULL, "int8[2]"},
            {.dtype = INT8, .reduce = TSF_REDUCE_MAX});
    REFUSED(VALUE, "ids|(4, 3)|(3, 4)", SEGMENT_REDUCE, {"float32[3,4]", "int8[4,3]"}, two);
    REFUSED(VALUE, "offsets|empty", SEGMENT_REDUCE, {data, NULL, "int8[0]"});
    REFUSED(VALUE, "num_segments|2|1", SEGMENT_REDUCE, {data, NULL, "int8[2]"}, two);
    REFUSED(VALUE, "data|rank 0", SEGMENT_REDUCE, {"float32[]", NULL, "int8[2]"});
    REFUSED(TYPE, "mean|int8", SEGMENT_REDUCE, {"int8[3]", NULL, "int8[2]"},
            {.dtype = INT8, .reduce = TSF_REDUCE_MEAN});
    REFUSED(TYPE, "weights|float64", SEGMENT_REDUCE, {data, NULL, "int8[2]", NULL, "float64[3]"});
    REFUSED(TYPE, "weights|complex64", SEGMENT_REDUCE,
            {"complex64[3]", NULL, "int8[2]", NULL, "complex64[3]"});
    REFUSED(VALUE, "weights|(3, 2)", SEGMENT_REDUCE, {data, NULL, "int8[2]", NULL, "float32[3,2]"});
    REFUSED(VALUE, "weights|()", SEGMENT_REDUCE, {data, NULL, "int8[2]", NULL, "float32[]"});
    REFUSED(TYPE, "variance|complex64", SEGMENT_REDUCE, {"complex64[3]", NULL, "int8[2]"},
            {.reduce = TSF_REDUCE_VAR});
    REFUSED(TYPE, "variance|int64", SEGMENT_REDUCE, {"int8[3]", NULL, "int8[2]"},
            {.dtype = INT64, .reduce = TSF_REDUCE_STD});
    REFUSED(TYPE, "skip_nan|complex64", SEGMENT_REDUCE, {"complex64[3]", NULL, "int8[2]"},
            {.skip_nan = true});
    REFUSED(VALUE, "correction|variance", SEGMENT_REDUCE, {data, NULL, "int8[2]"},
            {.correction = 1});
    REFUSED(VALUE, "2147483649|times", SEGMENT_REDUCE, {"time[2147483649]", NULL, "int8[2]"});
    REFUSED(VALUE, "min|positions", SEGMENT_REDUCE, {data, NULL, "int8[2]"});

    REFUSED(TYPE, "a|int8", GATHER_DOT, {"int8[3]", NULL, "int8[3]"});
    REFUSED(TYPE, "b|float64", GATHER_DOT, {data, NULL, "float64[3,4]"});
    REFUSED(VALUE, "3|2", GATHER_DOT, {data, NULL, data, "int8[2]"});
    REFUSED(VALUE, "b|(3, 5)", GATHER_DOT, {data, NULL, "float32[3,5]"});
    REFUSED(VALUE, "unsummed_dims|2", GATHER_DOT, {data, NULL, data}, {.unsummed_dims = 2});
}

TEST(interface_refused_softmax) {
    const char *const x = "float32[3,4]";
    const Settings two = {.num_segments = tsf_some(2)};
    REFUSED(TYPE, "x|int8", SEGMENT_SOFTMAX, {"int8[3]", NULL, "int8[2]"});
    REFUSED(VALUE, "x|rank 0", SEGMENT_SOFTMAX, {"float32[]", NULL, "int8[2]"});
    REFUSED(VALUE, "ids|offsets", SEGMENT_SOFTMAX, {x}, two);
    REFUSED(VALUE, "ids|(3, 2)|(3, 4)", SEGMENT_SOFTMAX, {x, "int8[3,2]"}, two);
    REFUSED(VALUE, "order|ids", SEGMENT_SOFTMAX, {x, "int8[3]", NULL, "int8[3]"}, two);
    REFUSED(VALUE, "order|(4,)|(3,)", SEGMENT_SOFTMAX, {x, NULL, "int8[2]", "int8[4]"});
    REFUSED(TYPE, "softmax|float64", SOFTMAX_GRADIENT, {x, NULL, "int8[2]", NULL, "float64[3,4]"});
    REFUSED(VALUE, "softmax|(3,)", SOFTMAX_GRADIENT, {x, NULL, "int8[2]", NULL, "float32[3]"});
}

TEST(interface_refused_top_k) {
    REFUSED(TYPE, "x|complex64", TOP_K, {"complex64[2]"});
    REFUSED(VALUE, "k|3", TOP_K, {"int8[4,2]"}, {.k = 3});
    REFUSED(VALUE, "k|-1", TOP_K, {"int8[2]"}, {.k = -1});
    REFUSED(VALUE, "axis", TOP_K, {"int8[]"});
    REFUSED(VALUE, "axis|tsf_some(-1)", TOP_K, {"int8[2]"}, {.axis = {.is_set = -1}});
    REFUSED(VALUE, "int32", TOP_K, {"int8[2147483649]"}, {.index_dtype = INT32});
}

TEST(interface_refused_sorts) {
    REFUSED(TYPE, "x|complex64", SORT, {"complex64[2]"});
    REFUSED(VALUE, "axis", SORT, {"int8[]"});
    REFUSED(VALUE, "int32", SORT, {"int8[2147483649]"}, {.index_dtype = INT32});
    REFUSED(VALUE, "x1|1-D", SEARCHSORTED, {"int8[2,2]", "int8[2]"});
    REFUSED(TYPE, "x2|int64", SEARCHSORTED, {"time[2]", "int64[2]"});
    REFUSED(VALUE, "int32", SEARCHSORTED, {"int8[2147483648]", "int8[2]"}, {.index_dtype = INT32});
}

/* What `.option = 1` leaves, where a compiler allows it. */
TEST(interface_bare_numbers_are_refused) {
    const tsf_optional bare = {.is_set = 1};
    REFUSED(VALUE, "axis|tsf_some(1)", UNIQUE, {"int8[2,2]"}, {.axis = bare});
    REFUSED(VALUE, "axis|tsf_some(1)", COMPRESS, {"bool[2]", "int8[2,2]"}, {.axis = bare});
    REFUSED(VALUE, "axis|tsf_some(1)", TOP_K, {"int8[2,2]"}, {.axis = bare});
    REFUSED(VALUE, "size|tsf_some(1)", NONZERO, {"int8[2]"}, {.size = bare});
    REFUSED(VALUE, "include_base|tsf_some(1)", SCATTER, {"int8[2]", "int8[1]", "int8[1]"},
            {.include_base = bare});
    for (int number = -1; number <= 6; number += 1 + (number == -1)) {
        REFUSED(VALUE, "fill|tsf_signed", GATHER, {"int8[2]", "int8[1]"}, {.fill.kind = number});
        REFUSED(VALUE, "fill|tsf_signed", NONZERO, {"int8[2]"},
                {.size = tsf_some(1), .fill.kind = number});
        REFUSED(VALUE, "value|tsf_signed", COND_TAKE, {"int8[2]", "int8[2]"},
                {.value.kind = number});
    }
    tsf_context *context = NULL;
    const tsf_context_options options = {.struct_size = sizeof options, .kept_scratch = bare};
    CHECK_STATUS(NULL, tsf_context_create(&options, &context), TSF_ERROR_VALUE);
}
