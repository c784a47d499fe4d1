/* Worked examples of complex numbers, times, strings and records, and of mixing types. */
#include "device.h"
#include "harness/example.h"

TEST(examples_complex_numbers) {
    const char *const x = "complex64[5] 1 2 3 nan 1 -1 nan 0 1 2";
    EXAMPLE(OP_UNIQUE, {x},
            .outputs = {"complex64[3] 1 -1 1 2 3 nan", NULL, NULL, "int64[3] 1 2 2"});
    EXAMPLE(OP_UNIQUE_WITH_PAD, {x}, {.fill = SIGNED(7)},
            {"complex64[5] 1 2 3 nan 1 -1 nan 0 7 0"});
    EXAMPLE(OP_INDEX_OF, {x, x}, .outputs = {"int64[5] 0 -1 2 -1 0"});
    EXAMPLE(OP_COND_TAKE, {x, x}, {.mode = TSF_MODE_GT, .value = SIGNED(1)},
            {NULL, "int64[2] 0 4"});
    EXAMPLE(OP_COUNT_NONZERO, {"complex128[3] -0 0 0 1 0 nan"}, .outputs = {"int64[] 2"});
    EXAMPLE(OP_SCATTER, {"complex64[1] 1 6", "int8[2] 0 0", "float16[2] 2 3"},
            {.reduce = TSF_REDUCE_MEAN}, {"complex64[1] 2 2"});
}

static void check_refused(Case call, tsf_status status) {
    tsf_context *context = create_test_context(0);
    Trial trial;
    trial_start(&trial, &call, INTO_BUFFER, NULL);
    CHECK_STATUS(context, invoke(context, &trial.arguments), status);
    CHECK_CONTAINS(tsf_context_message(context), "GPU");
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
    tsf_context_destroy(context);
}

static void check_what_a_gpu_refuses(void) {
    check_refused((Case){.op = OP_UNIQUE, .inputs = {parse_array("time[1] 0")}}, TSF_ERROR_TYPE);
    check_refused((Case){.op = OP_NONZERO, .inputs = {parse_array("S1[1] 0")}}, TSF_ERROR_TYPE);
    Case call = {
        .op = OP_COND_TAKE,
        .inputs = {parse_array("opaque8x3[2,1] 1 2 3 4 5 6"), parse_array("bool[2,1] 1 0")}};
    call.settings = (Settings){.size = tsf_some(2), .batch_dims = 1};
    check_refused(call, TSF_ERROR_TYPE);
    call.settings =
        (Settings){.size = tsf_some(2), .fill = {.kind = TSF_SCALAR_BYTES, .as.bytes = {7}}};
    check_refused(call, TSF_ERROR_VALUE);
}

TEST(examples_what_only_the_cpu_takes) {
    if (test_device()->device.device_type != TSF_DEVICE_CPU) {
        check_what_a_gpu_refuses();
        return;
    }
    EXAMPLE(OP_COND_TAKE, {"opaque8x3[2,1] 1 2 3 4 5 6", "bool[2,1] 1 0"},
            {.size = SOME(1),
             .fill = {.kind = TSF_SCALAR_BYTES, .as.bytes = {7, 8, 9}},
             .batch_dims = 1},
            {"opaque8x3[2,1] 1 2 3 7 8 9"});

    const char *const days = "time[4] 2 nan -1 nan";
    EXAMPLE(OP_UNIQUE, {days}, {.size = SOME(4)}, {"time[4] -1 2 nan nan"});
    EXAMPLE(OP_INDEX_OF, {days, days}, .outputs = {"int64[4] 0 -1 2 -1"});
    EXAMPLE(OP_COND_TAKE, {days, days}, {.mode = TSF_MODE_LT}, {"time[1] -1"});
    EXAMPLE(OP_SCATTER, {"time[2] 0 0", "int8[4] 0 1 0 1", days}, {.reduce = TSF_REDUCE_MAX},
            {"time[2] 2 nan"});

    const char *const words = "S3[4] 200 0 0 98 97 0 98 0 0 98 97 0";
    EXAMPLE(OP_UNIQUE, {words}, .outputs = {"S3[3] 98 0 0 98 97 0 200 0 0", "int64[3] 2 1 0"});
    EXAMPLE(OP_UNIQUE, {"U1[2] 256 1"}, .outputs = {"U1[2] 1 256"});
    EXAMPLE(OP_NONZERO, {"U2[3] 0 0 0 97 97 0"}, .outputs = {"int64[1,2] 1 2"});
}

TEST(examples_records) {
    EXAMPLE(OP_GATHER, {"opaque8x3[2] 1 2 3 4 5 6", "int8[2] 1 9"},
            {.out_of_range = TSF_OUT_OF_RANGE_SKIP}, {"opaque8x3[2] 4 5 6 0 0 0"});
}

TEST(examples_broadcasting) {
    const char *const square = "int8[2,2] 0 1 2 3";
    EXAMPLE(OP_COUNT_NONZERO, {square}, {.has_axes = true, .axes = {1, {0}}}, {"int64[2] 1 2"});
    EXAMPLE(OP_COUNT_NONZERO, {square}, {.has_axes = true}, {"int64[2,2] 0 1 1 1"});
    EXAMPLE(OP_COUNT_NONZERO, {square}, {.keepdims = true}, {"int64[1,1] 3"});
    EXAMPLE(OP_GATHER, {square, "int8[2] 3 1"}, {.flatten = true}, {"int8[2] 3 1"});
    EXAMPLE(OP_GATHER_ELEMENTS, {square, "int8[1,1] 1"}, {.axis = SOME(1), .broadcast = true},
            {"int8[2,1] 1 3"});
    EXAMPLE(OP_SCATTER, {"float64[3] 0 0 0", "int8[3] 0 2 0", "bool[] 2"},
            {.reduce = TSF_REDUCE_ADD}, {"float64[3] 2 0 1"});
}

TEST(examples_lookups_across_types) {
    EXAMPLE(OP_ISIN, {"int64[2] -1 7", "uint64[2] 18446744073709551615 7"},
            .outputs = {"bool[2] 0 1"});
    EXAMPLE(OP_INDEX_OF,
            {"int64[3] 9007199254740993 9007199254740992 9223372036854775807",
             "float64[2] 9223372036854775808 9007199254740992"},
            .outputs = {"int64[3] -1 1 -1"});
    EXAMPLE(OP_INDEX_OF, {"float16[4] 2048 -0 0.5 inf", "int32[3] 2049 65536 0"},
            .outputs = {"int64[4] -1 2 -1 -1"});
    EXAMPLE(OP_ISIN, {"bool[2] 2 0", "int8[2] 2 0"}, .outputs = {"bool[2] 0 1"});
}
