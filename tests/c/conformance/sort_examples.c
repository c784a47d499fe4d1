/* Worked examples of sorting and searching. */
#include "device.h"
#include "harness/example.h"

TEST(examples_sort) {
    const char *const x = "float32[7] nan 0 3 -0 -inf -nan 3";
    EXAMPLE(OP_SORT, {x}, {.smallest = true},
            {"float32[7] -inf 0 -0 3 3 nan -nan", "int64[7] 4 1 3 2 6 0 5"});
    EXAMPLE(OP_SORT, {x},
            .outputs = {"float32[7] 3 3 0 -0 -inf nan -nan", "int64[7] 2 6 1 3 4 0 5"});
    EXAMPLE(OP_SORT, {"int8[3,2] 1 -128 -7 0 -7 127"}, {.axis = SOME(0), .smallest = true},
            {"int8[3,2] -7 -128 -7 0 1 127", "int64[3,2] 1 0 2 1 0 2"});
    EXAMPLE(OP_SORT, {"uint8[2,0]"}, .outputs = {"uint8[2,0]", "int64[2,0]"});
}

TEST(examples_searchsorted) {
    const char *const sorted = "float64[6] -inf 0 -0 2 nan nan";
    const char *const x = "float64[2,3] -inf -0 1 2 inf nan";
    EXAMPLE(OP_SEARCHSORTED, {sorted, x}, .outputs = {"int64[2,3] 0 1 3 3 4 4"});
    EXAMPLE(OP_SEARCHSORTED, {sorted, x}, {.right = true}, {"int64[2,3] 1 3 3 4 4 6"});
    EXAMPLE(OP_SEARCHSORTED, {"int8[0]", "int8[] 5"}, .outputs = {"int64[] 0"});
}

TEST(examples_searchsorted_compares_two_types_exactly) {
    const char *const x = "float32[7] -inf -128.5 -0.5 0.5 127 127.5 nan";
    EXAMPLE(OP_SEARCHSORTED, {"int8[3] -128 0 127", x}, .outputs = {"int64[7] 0 0 1 2 2 3 3"});
    EXAMPLE(OP_SEARCHSORTED, {"uint8[2] 0 255", "int16[3] -1 255 256"}, {.right = true},
            {"int64[3] 0 2 2"});
    /* As float64, all three would be 2^53. */
    EXAMPLE(OP_SEARCHSORTED,
            {"float64[1] 9007199254740992", "int64[2] 9007199254740992 9007199254740993"},
            .outputs = {"int64[2] 0 1"});
    EXAMPLE(OP_SEARCHSORTED, {"uint64[1] 18446744073709551615", "float64[1] 18446744073709551616"},
            .outputs = {"int64[1] 1"});
    EXAMPLE(OP_SEARCHSORTED, {"float16[2] 65504 inf", "int32[2] 65505 100000"}, {.right = true},
            {"int64[2] 1 1"});
}

TEST(examples_sorted_times) {
    if (test_device()->device.device_type != TSF_DEVICE_CPU)
        return;
    EXAMPLE(
        OP_SORT, {"time[4] nan -9223372036854775807 9223372036854775807 0"},
        .outputs = {"time[4] 9223372036854775807 0 -9223372036854775807 nan", "int64[4] 2 3 1 0"});
    EXAMPLE(OP_SEARCHSORTED, {"time[3] -5 7 nan", "time[3] nan 7 -9"}, {.right = true},
            {"int64[3] 3 2 0"});
}
