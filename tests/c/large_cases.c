/* Operators past 2^31 elements, and counts past 2^32, on any device and within 16 GiB. The
 * reference could not hold these, so the results are written out. */
#include "device.h"
#include "harness/cases.h"

/* A length just past 2^31, and its last position. */
#define LAST "2147483648"
#define LENGTH "2147483649"

static const int64_t last = INT64_C(1) << 31;

typedef struct Large {
    tsf_tensor tensor;
    Array form;
    int64_t strides[TSF_MAX_RANK];
} Large;

static tsf_context *context;
static tsf_tensor results[MAX_OUTPUTS];
static void *blocks[16];
static size_t block_count;

static void write_bytes(const tsf_tensor *tensor, int64_t offset, const void *bytes, size_t count) {
    test_device()->copy_in((char *)tensor->data + offset, bytes, count);
}

static Large *describe(const char *text, size_t bytes) {
    Large *large = test_memory(1, sizeof(Large));
    parse_form(text, &large->form);
    CHECK(block_count < COUNT_OF(blocks));
    large->tensor = (tsf_tensor){.data = blocks[block_count++] = test_device()->allocate(bytes),
                                 .device = test_device()->device,
                                 .ndim = large->form.shape.rank,
                                 .dtype = large->form.type,
                                 .shape = large->form.shape.extent};
    return large;
}

static const tsf_tensor *literal(const char *text) {
    const Array array = parse_array(text);
    const tsf_tensor *tensor = &describe(text, bytes_of(&array))->tensor;
    write_bytes(tensor, 0, array.bytes, bytes_of(&array));
    return tensor;
}

/* Of a one-byte type. */
static const tsf_tensor *zeros_then(const char *text, uint8_t final_value) {
    enum { STEP = 1 << 24 };
    Array form;
    parse_form(text, &form);
    const int64_t bytes = shape_count(&form.shape, 0, form.shape.rank);
    const tsf_tensor *tensor = &describe(text, (size_t)bytes)->tensor;
    const void *zeros = test_memory(STEP, 1);
    for (int64_t offset = 0; offset < bytes; offset += STEP)
        write_bytes(tensor, offset, zeros, (size_t)lesser(STEP, bytes - offset));
    write_bytes(tensor, bytes - 1, &final_value, 1);
    return tensor;
}

static const tsf_tensor *broadcast(const char *text, uint8_t value) {
    Large *large = describe(text, 1);
    large->tensor.strides = large->strides;
    write_bytes(&large->tensor, 0, &value, 1);
    return &large->tensor;
}

static void free_results(void) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        tsf_tensor_free(context, &results[i]);
}

static void finish(void) {
    free_results();
    while (block_count > 0)
        test_device()->release(blocks[--block_count]);
    tsf_context_destroy(context);
    context = NULL;
}

/* `wanted` has a `+` for each output to make. */
static tsf_status attempt(Operator op, Settings settings, const char *wanted,
                          const tsf_tensor *const inputs[MAX_INPUTS]) {
    if (!context)
        CHECK_OK(NULL, tsf_context_create(NULL, &context));
    free_results();
    const Options options = options_for(op, &settings, inputs);
    Arguments arguments = arguments_for(op, &settings);
    arguments.options = &options;
    for (int i = 0; i < MAX_INPUTS; i++)
        arguments.inputs[i] = inputs[i];
    for (int i = 0; wanted[i]; i++)
        if (wanted[i] == '+')
            arguments.outputs[i] = tsf_output_new(&results[i]);
    printf("  %s\n", operator_facts[op].name);
    fflush(stdout);
    const tsf_status status = invoke(context, &arguments);
    test_device()->synchronize();
    return status;
}

static void run(Operator op, Settings settings, const char *wanted,
                const tsf_tensor *const inputs[MAX_INPUTS]) {
    const tsf_status status = attempt(op, settings, wanted, inputs);
    CHECK_OK(context, status);
}

/* `text` has the tensor's last elements, in a vector. */
static void check_ending(const tsf_tensor *tensor, int64_t count, const char *text) {
    const Shape shape = shape_of_tensor(tensor);
    CHECK_EQUAL(shape_count(&shape, 0, shape.rank), count);
    const Array expected = parse_array(text);
    const Array actual = new_array(tensor->dtype, expected.shape);
    const size_t offset = (size_t)(count - actual.count) * width_of(actual.type);
    test_device()->copy_out(actual.bytes, (const char *)tensor->data + offset, bytes_of(&actual));
    check_arrays_equal(&actual, &expected, NULL);
}

static void check_result(int output, const char *text) {
    check_ending(&results[output], parse_array(text).count, text);
}

static const Settings defaults;

TEST(large_selects) {
    const tsf_tensor *x = zeros_then("uint8[" LENGTH "]", 7);
    run(OP_NONZERO, defaults, "+", INPUTS(x));
    check_result(0, "int64[1] " LAST);
    CHECK_EQUAL(attempt(OP_NONZERO, (Settings){.index_dtype = INT32}, "+", INPUTS(x)),
                TSF_ERROR_VALUE);
    run(OP_COND_TAKE, defaults, "++", INPUTS(x, x));
    check_result(0, "uint8[1] 7");
    check_result(1, "int64[1] " LAST);

    const tsf_tensor *ones = broadcast("bool[" LENGTH "]", 1);
    run(OP_COMPRESS, defaults, "+", INPUTS(ones, x));
    check_ending(&results[0], last + 1, "uint8[2] 0 7");
    run(OP_MASKED_SELECT, (Settings){.size = tsf_some(last + 2)}, "++", INPUTS(x, ones));
    check_ending(&results[0], last + 2, "uint8[3] 0 7 0");
    check_result(1, "int64[1] " LENGTH);

    run(OP_ARGWHERE, defaults, "+", INPUTS(zeros_then("bool[65537,65539]", 1)));
    check_result(0, "int64[2] 65536 65538");
    run(OP_COUNT_NONZERO, defaults, "+", INPUTS(broadcast("int8[4294967297]", 1)));
    check_result(0, "int64[1] 4294967297");
    finish();
}

TEST(large_unique) {
    run(OP_UNIQUE, defaults, "++-+", INPUTS(zeros_then("uint8[4294967298]", 7)));
    check_result(0, "uint8[2] 0 7");
    check_result(1, "int64[2] 0 4294967297");
    check_result(3, "int64[2] 4294967297 1");
    finish();
}

TEST(large_dedupes) {
    const tsf_tensor *x = zeros_then("uint8[" LENGTH "]", 7);
    run(OP_UNIQUE, (Settings){.order = TSF_ORDER_CONSECUTIVE}, "-+-+", INPUTS(x));
    check_result(1, "int64[2] 0 " LAST);
    check_result(3, "int64[2] " LAST " 1");
    run(OP_UNIQUE_WITH_PAD, defaults, "+-+", INPUTS(x));
    check_ending(&results[0], last + 1, "uint8[1] 255");
    check_result(2, "int64[1] 2");
    run(OP_UNIQUE_SEGMENTS, defaults, "++", INPUTS(x, literal("int64[3] 0 5 " LENGTH)));
    check_result(0, "uint8[3] 0 0 7");
    check_result(1, "int64[3] 0 1 3");

    const tsf_tensor *few = literal("uint8[2] 7 9");
    run(OP_ISIN, defaults, "+", INPUTS(x, few));
    check_ending(&results[0], last + 1, "bool[2] 0 1");
    run(OP_INDEX_OF, (Settings){.index_dtype = INT32}, "+", INPUTS(x, few));
    check_ending(&results[0], last + 1, "int32[2] -1 0");
    run(OP_SET_SIZE, (Settings){.shape = {2, {last + 1, 2}}}, "+",
        INPUTS(literal("int64[2,2] " LAST " 0 " LAST " 1"), few));
    check_ending(&results[0], last + 1, "int32[2] 0 2");
    finish();
}

TEST(large_key_lists) {
    const tsf_tensor *many = zeros_then("uint8[" LENGTH "]", 7);
    run(OP_INDEX_OF, defaults, "+", INPUTS(literal("uint8[3] 7 9 0"), many));
    check_result(0, "int64[3] " LAST " -1 0");
    run(OP_SET_SIZE, (Settings){.shape = {2, {3, 2}}, .any_order = true}, "+",
        INPUTS(broadcast("uint8[" LENGTH ",2]", 1), many));
    check_result(0, "int32[3] 0 2 0");
    finish();
}

/* Each dimension fits int32, as do the indices, but their product does not fit even 32 bits. */
TEST(large_targets) {
    const Settings in_place = {.target = TSF_TARGET_IN_PLACE};
    const int64_t cells = INT64_C(2147483647) * 3;
    const tsf_tensor *base = zeros_then("uint8[2147483647,3]", 7);
    const tsf_tensor *tuple = literal("int32[1,2] 2147483646 1");
    const tsf_tensor *row = literal("int32[1] 2147483646");
    const tsf_tensor *corner = literal("int32[1,1] 2147483646");

    run(OP_SCATTER_ND, in_place, "", INPUTS(base, tuple, literal("uint8[1] 5")));
    run(OP_SCATTER_ELEMENTS, in_place, "", INPUTS(base, corner, literal("uint8[1,1] 3")));
    run(OP_SCATTER, (Settings){.target = TSF_TARGET_IN_PLACE, .reduce = TSF_REDUCE_ADD}, "",
        INPUTS(base, row, literal("uint8[1,3] 10 20 30")));
    check_ending(base, cells, "uint8[4] 0 13 25 37");

    run(OP_GATHER_ND, defaults, "+", INPUTS(base, tuple));
    check_result(0, "uint8[1] 25");
    run(OP_GATHER, defaults, "+", INPUTS(base, row));
    check_result(0, "uint8[3] 13 25 37");
    run(OP_GATHER_ELEMENTS, defaults, "+", INPUTS(base, corner));
    check_result(0, "uint8[1] 13");
    finish();
}

TEST(large_index_lists) {
    const tsf_tensor *indices = zeros_then("uint8[" LENGTH "]", 1);
    const tsf_tensor *pair = literal("uint8[2] 5 6");
    run(OP_GATHER, defaults, "+", INPUTS(pair, indices));
    check_ending(&results[0], last + 1, "uint8[2] 5 6");
    run(OP_SCATTER, defaults, "+", INPUTS(pair, indices, indices));
    check_result(0, "uint8[2] 0 1");
    CHECK_EQUAL(attempt(OP_GATHER, defaults, "+", INPUTS(literal("uint8[1] 5"), indices)),
                TSF_ERROR_INDEX);
    CHECK_CONTAINS(tsf_context_message(context), LAST);
    finish();
}

TEST(large_segments) {
    const tsf_tensor *x = zeros_then("uint8[" LENGTH "]", 1);
    const Settings maximum = {.num_segments = tsf_some(2), .reduce = TSF_REDUCE_MAX};
    run(OP_SEGMENT_REDUCE, maximum, "++", INPUTS(x, NULL, literal("int64[3] 0 5 " LENGTH)));
    check_result(0, "uint8[2] 0 1");
    check_result(1, "int64[2] 0 " LAST);
    run(OP_SEGMENT_REDUCE, (Settings){.dtype = UINT8}, "+",
        INPUTS(x, NULL, literal("int8[2] 0 2"), literal("int64[2] " LAST " " LAST)));
    check_result(0, "uint8[1] 2");
    run(OP_SEGMENT_REDUCE, (Settings){.num_segments = tsf_some(last + 1), .dtype = UINT8}, "+",
        INPUTS(literal("uint8[2] 3 4"), literal("int64[2] " LAST " " LAST)));
    check_ending(&results[0], last + 1, "uint8[2] 0 7");
    run(OP_GROUP_BY, maximum, "-+", INPUTS(x));
    check_result(1, "int64[3] 0 " LAST " " LENGTH);
    finish();
}

TEST(large_searchsorted) {
    const tsf_tensor *sorted = zeros_then("uint8[" LENGTH "]", 7);
    run(OP_SEARCHSORTED, (Settings){0}, "+", INPUTS(sorted, literal("float32[2] 0 0.5")));
    check_result(0, "int64[2] 0 " LAST);
    finish();
}

TEST(large_top_k) {
    run(OP_TOP_K, (Settings){.k = 2}, "++", INPUTS(zeros_then("uint8[" LENGTH "]", 7)));
    check_result(0, "uint8[2] 7 0");
    check_result(1, "int64[2] " LAST " 0");
    finish();
}
