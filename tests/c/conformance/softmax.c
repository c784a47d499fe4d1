#include "harness/example.h"

TEST(examples_softmax) {
    const char *const x = "float32[4,2] 3e38 0 -inf 7 3e38 -200 5 7";
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, "int8[4] 1 0 1 0"}, {.num_segments = SOME(3)},
            {"float32[4,2] 0.5 1 0 0.5 0.5 0 1 0.5"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, "int8[4] 0 2 4 4", "int8[4] 1 3 0 2"},
            .outputs = {"float32[4,2] 0.5 1 0 0.5 0.5 0 1 0.5"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {"float64[3] -1000 2 2", NULL, "int8[2] 0 3"}, {.log = true},
            {"float64[3] -1002.6931471805599 -0.6931471805599453 -0.6931471805599453"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {"float16[2,2] 60000 1 60000 2", "int8[2,2] 0 1 0 2"},
            {.num_segments = SOME(3)}, {"float16[2,2] 0.5 1 0.5 1"});
}

TEST(examples_softmax_of_what_is_not_finite) {
    const char *const x = "float32[5] -inf -inf nan -inf 1";
    const char *const offsets = "int8[3] 0 2 5";
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, offsets}, .outputs = {"float32[5] 0 0 nan 0 nan"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, offsets}, {.log = true},
            {"float32[5] -inf -inf nan -inf nan"});
    /* The sign of this NaN depends on the processor. */
    const Case infinite = {.op = OP_SEGMENT_SOFTMAX,
                           .inputs = {parse_array("float32[3] inf 1 -inf"),
                                      [SEGMENT_OFFSETS] = parse_array("int8[2] 0 3")}};
    const Array result = reference_softmax(&infinite).outputs[0];
    const Array expected = parse_array("float32[3] nan nan 0");
    check_arrays_equal(&result, &expected, (bool[]){true, true, false});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {"float32[3] inf 1 -inf", NULL, "int8[2] 0 3"});
}

TEST(examples_softmax_of_terms_in_no_segment) {
    const char *const x = "float32[4] nan 1 1 nan";
    const Settings skip = {.num_segments = SOME(1), .out_of_range = TSF_OUT_OF_RANGE_SKIP};
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, "int8[4] -1 0 0 1"}, skip, {"float32[4] 0 0.5 0.5 0"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, "int8[2] 0 4", "int8[4] 2 -1 4 1"}, skip,
            {"float32[4] 0 0.5 0.5 0"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, "int8[2] 1 2"}, {.num_segments = SOME(1), .log = true},
            {"float32[4] -inf 0 -inf -inf"});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, "int8[2] 1 2"},
            .error = {TSF_ERROR_VALUE, TSF_FAULT_ENDS_EARLY, 1, 2});
    EXAMPLE(OP_SEGMENT_SOFTMAX, {x, NULL, "int8[2] 1 4", "int8[4] 9 0 4 1"},
            .error = {TSF_ERROR_INDEX, TSF_FAULT_OUT_OF_RANGE, 2, 4});
}

TEST(examples_softmax_gradient) {
    const char *const gradient = "float32[4] 4 nan 8 3";
    const char *const offsets = "int8[3] 0 3 4";
    EXAMPLE(OP_SOFTMAX_GRADIENT, {gradient, NULL, offsets, NULL, "float32[4] 0.25 0 0.75 1"},
            .outputs = {"float32[4] -0.75 0 0.75 0"});
    EXAMPLE(OP_SOFTMAX_GRADIENT, {gradient, NULL, offsets, NULL, "float32[4] 0 -inf -200 0"},
            {.log = true}, {"float32[4] -8 0 8 0"});
    EXAMPLE(OP_SOFTMAX_GRADIENT, {gradient, "int8[4] 0 -1 1 0"},
            {.num_segments = SOME(2), .out_of_range = TSF_OUT_OF_RANGE_SKIP},
            {"float32[4] 7 0 8 7"});
}

TEST(generated_softmax) {
    for_each_case((Series){.family = SOFTMAX_FAMILY, .cases = 800, .largest_count = 60000},
                  check_case);
}
