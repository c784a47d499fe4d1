/* Worked examples of groups, segments and top k. */
#include "device.h"
#include "harness/example.h"

TEST(examples_group_by) {
    EXAMPLE(OP_GROUP_BY, {"int32[5] 2 0 2 3 0"}, {.num_segments = SOME(4)},
            {"int64[5] 1 4 0 2 3", "int64[5] 0 2 2 4 5"});
    EXAMPLE(OP_GROUP_BY, {"int8[4] 1 -1 2 0"},
            {.num_segments = SOME(2), .out_of_range = TSF_OUT_OF_RANGE_SKIP},
            {"int64[4] 3 0 -1 -1", "int64[3] 0 1 2"});
    EXAMPLE(OP_GROUP_BY, {"int8[0]"}, {.num_segments = SOME(0)}, {"int64[0]", "int64[1] 0"});
    EXAMPLE(OP_GROUP_BY, {"int8[3] 1 2 -1"}, {.num_segments = SOME(2)},
            .error = {TSF_ERROR_INDEX, TSF_FAULT_OUT_OF_RANGE, 1, 2});
}

TEST(examples_segment_reduce) {
    const char *const rows = "float32[3,2] 1 2 3 4 5 6";
    EXAMPLE(OP_SEGMENT_REDUCE, {rows, "int64[3] 2 0 2"},
            {.num_segments = SOME(3), .fill = SIGNED(9)}, {"float32[3,2] 3 4 9 9 6 8"});
    EXAMPLE(OP_SEGMENT_REDUCE,
            {rows, NULL, "int32[3] 1 3 4", "int8[5] 77 2 2 0 77", "float32[5] 9 1 2 -1 9"},
            {.num_segments = SOME(2), .reduce = TSF_REDUCE_MEAN}, {"float32[2,2] 7.5 9 -1 -2"});
    EXAMPLE(OP_SEGMENT_REDUCE,
            {"int8[2,2,2] 1 2 3 4 5 6 7 8", NULL, "int8[2] 0 2", NULL, "int8[2,2] 1 0 10 20"},
            {.dtype = INT8}, {"int8[1,2,2] 51 62 -116 -96"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float64[6] 0 -0 7 nan 8 nan", NULL, "int8[4] 0 2 2 6"},
            {.reduce = TSF_REDUCE_MAX}, {"float64[3] 0 0 nan", "int64[3] 0 -1 3"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float32[1] -0", NULL, "int8[2] 0 1"},
            .outputs = {"float32[1] -0"});
}

TEST(examples_segment_types_and_fills) {
    const char *const pixels = "uint8[2,2] 200 100 3 255";
    EXAMPLE(OP_SEGMENT_REDUCE, {pixels, "int8[2,2] 0 0 1 1"},
            {.num_segments = SOME(2), .dtype = UINT64}, {"uint64[2] 300 258"});
    EXAMPLE(OP_SEGMENT_REDUCE, {pixels, "int8[2,2] 0 0 1 1"},
            {.num_segments = SOME(2), .reduce = TSF_REDUCE_MEAN}, {"float64[2] 150 129"});
    EXAMPLE(OP_SEGMENT_REDUCE, {pixels, NULL, "int8[2] 0 2", NULL, "uint8[2,1] 2 2"},
            {.dtype = INT32}, {"int32[1,2] 406 710"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float32[1] 3", NULL, "int8[3] 0 0 1", NULL, "bfloat16[1] 2"},
            {.reduce = TSF_REDUCE_MUL}, {"float32[2] 1 6"});
}

TEST(examples_segment_statistics) {
    const char *const holes = "float32[4,2] 1 nan 3 nan nan nan 8 5";
    const char *const offsets = "int8[4] 0 3 3 4";
    EXAMPLE(OP_SEGMENT_REDUCE, {holes, NULL, offsets}, {.reduce = TSF_REDUCE_COUNT},
            {"int64[3,2] 3 3 0 0 1 1"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"complex128[4] 1 2 3 4 5 6 7 8", NULL, offsets},
            {.reduce = TSF_REDUCE_COUNT}, {"int64[3] 3 0 1"});
    EXAMPLE(OP_SEGMENT_REDUCE, {holes, NULL, offsets},
            {.reduce = TSF_REDUCE_COUNT, .skip_nan = true, .index_dtype = INT32},
            {"int32[3,2] 2 0 0 0 1 1"});
    EXAMPLE(OP_SEGMENT_REDUCE, {holes, NULL, offsets}, {.skip_nan = true},
            {"float32[3,2] 4 0 0 0 8 5"});
    EXAMPLE(OP_SEGMENT_REDUCE, {holes, NULL, offsets},
            {.reduce = TSF_REDUCE_MEAN, .skip_nan = true}, {"float32[3,2] 2 nan nan nan 8 5"});
    EXAMPLE(OP_SEGMENT_REDUCE, {holes, NULL, offsets},
            {.reduce = TSF_REDUCE_VAR, .skip_nan = true, .correction = 1, .fill = SIGNED(9)},
            {"float32[3,2] 2 9 9 9 nan nan"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float64[4] nan -inf nan nan", NULL, offsets},
            {.reduce = TSF_REDUCE_MAX, .skip_nan = true},
            {"float64[3] -inf nan nan", "int64[3] 1 -1 -1"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"uint8[8] 2 4 4 4 5 5 7 9", NULL, "int8[2] 0 8"},
            {.reduce = TSF_REDUCE_STD}, {"float64[1] 2"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float64[4] 1e200 -1e200 1 inf", NULL, "int8[3] 0 2 4"},
            {.reduce = TSF_REDUCE_VAR}, {"float64[2] inf nan"});
}

/* The squares of the terms themselves would lose every digit of the variance. */
TEST(examples_segment_variance_of_a_large_mean) {
    enum { TERMS = 2048 };
    Case call = {
        .op = OP_SEGMENT_REDUCE,
        .inputs = {new_array(FLOAT64, vector_shape(TERMS)), new_array(INT8, vector_shape(TERMS))},
        .settings = {.num_segments = SOME(1), .reduce = TSF_REDUCE_VAR}};
    for (int64_t i = 0; i < TERMS; i++)
        set_number(&call.inputs[SEGMENT_DATA], i, 1e15 + (double)i);
    const Outcome outcome = reference_segment_reduce(&call);
    const Number error = number_at(&outcome.outputs[0], 0) - (TERMS * TERMS - 1) / 12.0;
    CHECK(error > -1e-9 && error < 1e-9);
}

TEST(examples_segment_durations) {
    if (test_device()->device.device_type != TSF_DEVICE_CPU)
        return;
    const char *const longest = "time[4] 9223372036854775807 9223372036854775804 -3 -4";
    EXAMPLE(OP_SEGMENT_REDUCE, {longest, NULL, "int8[3] 0 2 4"}, {.reduce = TSF_REDUCE_MEAN},
            {"time[2] 9223372036854775805 -3"});
    EXAMPLE(OP_SEGMENT_REDUCE, {longest, NULL, "int8[3] 0 2 4"}, .outputs = {"time[2] nan -7"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"time[2] 5 nan", NULL, "int8[2] 0 2"}, .outputs = {"time[1] nan"});
    EXAMPLE(OP_SEGMENT_REDUCE, {"time[2] 5 nan", NULL, "int8[2] 0 2"}, {.skip_nan = true},
            {"time[1] 5"});
}

TEST(examples_segment_products_round_as_documented) {
    /* 4097 squared is 16785409, which float32 rounds down. A fused multiply-add would give 1. */
    EXAMPLE(OP_SEGMENT_REDUCE,
            {"float32[2] -16785408 4097", NULL, "int8[2] 0 2", NULL, "float32[2] 1 4097"},
            .outputs = {"float32[1] 0"});
    /* Each product is past float16's range, and their sum is not. */
    EXAMPLE(OP_SEGMENT_REDUCE,
            {"float16[2] 1000 1000", NULL, "int8[2] 0 2", NULL, "float16[2] 100 -99"},
            .outputs = {"float16[1] 1000"});
    /* The products differ only in float32. */
    EXAMPLE(OP_SEGMENT_REDUCE, {"float16[2] 1 1", NULL, "int8[2] 0 2", NULL, "float32[2] 1 1.0001"},
            {.reduce = TSF_REDUCE_MAX}, {"float16[1] 1", "int64[1] 1"});
}

TEST(examples_segment_faults) {
    const char *const data = "float32[3] 1 2 4";
    EXAMPLE(OP_SEGMENT_REDUCE, {data, "int8[2] 0 5", NULL, "int8[2] 7 0"},
            {.num_segments = SOME(2)}, .error = {TSF_ERROR_INDEX, TSF_FAULT_OUT_OF_RANGE, 1, 5});
    EXAMPLE(OP_SEGMENT_REDUCE, {"float32[3,0]", NULL, "int8[2] 1 3", "int8[3] 9 0 3"},
            .error = {TSF_ERROR_INDEX, TSF_FAULT_OUT_OF_RANGE, 2, 3});
    EXAMPLE(OP_SEGMENT_REDUCE, {data, NULL, "int8[2] 0 2"},
            .error = {TSF_ERROR_VALUE, TSF_FAULT_ENDS_EARLY, 1, 2});
    EXAMPLE(OP_SEGMENT_REDUCE, {data, NULL, "int8[1] 0"},
            .error = {TSF_ERROR_VALUE, TSF_FAULT_ENDS_EARLY, 0, 0});
    EXAMPLE(OP_SEGMENT_REDUCE, {data, NULL, "int8[4] 0 2 1 9"},
            .error = {TSF_ERROR_VALUE, TSF_FAULT_OUT_OF_ORDER, 2, 1});
    EXAMPLE(OP_SEGMENT_REDUCE, {data, NULL, "int8[4] -5 3 1 9", "int8[4] 0 -1 2 3"},
            {.fill = SIGNED(9), .reduce = TSF_REDUCE_MEAN, .out_of_range = TSF_OUT_OF_RANGE_SKIP},
            {"float32[3] 2.5 9 9"});
}

TEST(examples_gather_dot) {
    const char *const rows = "float16[2,2] 1 2 3 4";
    EXAMPLE(OP_GATHER_DOT, {rows, NULL, rows, "int8[2] 1 1"}, .outputs = {"float32[2] 11 25"});
    EXAMPLE(OP_GATHER_DOT, {rows, "int8[2] 1 2", rows},
            {.unsummed_dims = 1, .out_of_range = TSF_OUT_OF_RANGE_SKIP}, {"float32[2,2] 3 8 0 0"});
    /* From left to right, the first 1 would be lost. */
    EXAMPLE(OP_GATHER_DOT, {"float32[1,4] 16777216 1 -16777216 1", NULL, "float32[1,4] 1 1 1 1"},
            .outputs = {"float32[1] 2"});
    EXAMPLE(OP_GATHER_DOT, {"float64[1] -0", NULL, "float64[1] 1"}, .outputs = {"float64[1] 0"});
    EXAMPLE(OP_GATHER_DOT, {rows, "int8[2] 0 2", rows, "int8[2] 3 0"},
            .error = {TSF_ERROR_INDEX, TSF_FAULT_OUT_OF_RANGE, 1, 2});
}

TEST(examples_top_k) {
    const char *const x = "float32[6] nan -0 3 0 -inf 3";
    EXAMPLE(OP_TOP_K, {x}, {.k = 6}, {"float32[6] 3 3 -0 0 -inf nan", "int64[6] 2 5 1 3 4 0"});
    EXAMPLE(OP_TOP_K, {x}, {.k = 2, .smallest = true}, {"float32[2] -inf -0", "int64[2] 4 1"});
    EXAMPLE(OP_TOP_K, {x}, {.k = 0}, {"float32[0]", "int64[0]"});
    EXAMPLE(OP_TOP_K, {"uint8[3,2] 1 255 7 0 7 128"}, {.axis = SOME(0), .k = 2},
            {"uint8[2,2] 7 255 7 128", "int64[2,2] 1 0 2 2"});
}
