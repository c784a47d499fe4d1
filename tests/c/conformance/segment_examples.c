/* Worked examples of groups, segments and top k. */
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
