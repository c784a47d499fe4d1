/* Each path of group_by, segment_reduce, gather_dot and the casts, and both sides of each switch.
 */
#include <math.h>

#include "samples.h"

enum { ROWS = 50 };

/* A long segment, one just short, one just long, an empty one, and one of several pieces. Terms lie
 * before and after them, and some indices are -1. */
static Case bags(tsf_dtype type, Shape row, tsf_reduce reduce) {
    Case call = {.op = OP_SEGMENT_REDUCE,
                 .settings = {.reduce = reduce,
                              .dtype = type,
                              .out_of_range = TSF_OUT_OF_RANGE_SKIP,
                              .fill = tsf_signed(7)}};
    call.inputs[SEGMENT_DATA] = inexact_terms(type, shape_join(vector_shape(ROWS), row));
    call.inputs[SEGMENT_OFFSETS] = parse_array("int64[7] 3 303 559 816 816 823 2997");
    call.inputs[SEGMENT_INDICES] = whole_numbers(INT32, vector_shape(3000), -1, ROWS - 1);
    return call;
}

/* Each fold kernel, by vectors and by elements: with no weights, with weights of the data's type
 * for each head, and with float32 for each term. */
TEST(generated_paths_of_segment_folding) {
    const tsf_dtype types[] = {FLOAT32, FLOAT64, FLOAT16, BFLOAT16, INT16};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const tsf_dtype type = types[i / 2];
        const Shape row = i % 2 ? matrix(3, 1) : matrix(3, 8);
        const tsf_reduce last = is_float_type(type) ? TSF_REDUCE_MEAN : TSF_REDUCE_MAX;
        for (tsf_reduce reduce = TSF_REDUCE_ADD; reduce <= last; reduce++) {
            Case call = bags(type, row, reduce);
            check_plain(&call, USUAL, ALL_OUTPUTS);
            const bool is_single = is_half_type(type) && reduce % 2;
            call.inputs[SEGMENT_WEIGHTS] = is_single ? inexact_terms(FLOAT32, vector_shape(3000))
                                                     : inexact_terms(type, matrix(3000, 3));
            if (i % 2 || reduce == TSF_REDUCE_ADD)
                check_plain(&call, USUAL, ALL_OUTPUTS);
        }
    }
    Case halves = bags(FLOAT16, vector_shape(8), TSF_REDUCE_MEAN);
    halves.inputs[SEGMENT_WEIGHTS] = inexact_terms(FLOAT16, vector_shape(3000));
    check_plain(&halves, USUAL, ALL_OUTPUTS);
}

/* A fold starts from the identity, which no such term beats. Some segments keep no term at all. */
TEST(generated_paths_of_terms_that_equal_the_identity) {
    for (int64_t columns = 1; columns <= 4; columns += 3) {
        Case call = bags(FLOAT32, vector_shape(columns), TSF_REDUCE_MAX);
        for (int64_t i = 0; i < call.inputs[SEGMENT_DATA].count; i++)
            set_number(&call.inputs[SEGMENT_DATA], i, -INFINITY);
        for (int64_t i = 0; i < 1500; i++)
            set_number(&call.inputs[SEGMENT_INDICES], i, i > 310 && i < 820 ? 0 : -1);
        check_plain(&call, USUAL, ALL_OUTPUTS);
        check_plain(&call, USUAL, 2);
    }
}

/* Each number of lanes that join a column, a second round of them, and a second set of columns. */
TEST(generated_paths_of_joining_pieces) {
    const Array offsets = parse_array("int32[8] 1 258 771 1796 3845 7942 16135 50000");
    const tsf_dtype types[] = {FLOAT32, FLOAT64, INT32};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        Case call = bags(types[i / 2], vector_shape(i < 2 ? 36 : 3),
                         i % 2 ? TSF_REDUCE_MIN : TSF_REDUCE_ADD);
        call.inputs[SEGMENT_OFFSETS] = offsets;
        call.inputs[SEGMENT_INDICES] = whole_numbers(INT64, vector_shape(50000), -1, ROWS - 1);
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}

/* By vectors and by elements, with weights for each head. Then with a bad index, and a bad id. */
TEST(generated_paths_of_atomic_segment_sums) {
    const tsf_dtype types[] = {FLOAT32, FLOAT32, FLOAT64, INT32, INT64};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        Case call = {.op = OP_SEGMENT_REDUCE,
                     .settings = {.num_segments = tsf_some(40), .any_order = true}};
        call.settings.dtype = types[i];
        call.inputs[SEGMENT_DATA] =
            whole_numbers(types[i], shape_append(matrix(ROWS, 2), i == 0 ? 8 : 3), 1, 99);
        call.inputs[SEGMENT_IDS] = whole_numbers(INT64, vector_shape(500), 0, 38);
        call.inputs[SEGMENT_INDICES] = whole_numbers(INT32, vector_shape(500), 0, ROWS - 1);
        check_plain(&call, USUAL, 1);
        call.inputs[SEGMENT_WEIGHTS] = whole_numbers(types[i], matrix(500, 2), 1, 9);
        for (int input = 0; input < 3; input++) {
            for (int skips = 0; skips < 2; skips++) {
                call.settings.out_of_range = (tsf_out_of_range)skips;
                check_plain(&call, USUAL, 1);
            }
            set_number(&call.inputs[input ? SEGMENT_IDS : SEGMENT_INDICES], 499, 77);
        }
    }
}

/* One block, its second round, and several blocks; then with a fault that the others must mend. */
TEST(generated_paths_of_mending_offsets) {
    const int64_t counts[] = {4096, 4097, 8192, 8193};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        const int64_t count = counts[i / 2];
        Case call = {.op = OP_SEGMENT_REDUCE,
                     .settings = {.out_of_range = (tsf_out_of_range)(i % 2)}};
        call.inputs[SEGMENT_DATA] = inexact_terms(FLOAT32, vector_shape(count + 300));
        Array *offsets = &call.inputs[SEGMENT_OFFSETS];
        *offsets = new_array(INT32, vector_shape(count));
        for (int64_t k = 0; k < count; k++)
            set_number(offsets, k, (Number)(k + (k == count - 1 ? 300 : 0)));
        check_plain(&call, USUAL, ALL_OUTPUTS);
        set_number(offsets, 7, (Number)(count - 2));
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}

/* A sort by counting, one by merging, no sort for ids that are in order, and the generic plan for
 * narrow ids. */
TEST(generated_paths_of_grouping) {
    for (int path = 0; path < 4; path++) {
        const int64_t count = path == 0 ? 4096 : 4097;
        Array ids = whole_numbers(path == 3 ? INT16 : INT64, vector_shape(count), 0, 599);
        for (int64_t i = 0; i < count; i += path == 2 ? 1 : 5)
            set_number(&ids, i, (Number)(path == 2 ? i / 300 * 40 : 77));
        const Settings settings = {.num_segments = tsf_some(600)};
        Case sum = {.op = OP_SEGMENT_REDUCE, .settings = settings};
        sum.inputs[SEGMENT_DATA] = inexact_terms(FLOAT32, vector_shape(count));
        sum.inputs[SEGMENT_IDS] = ids;
        Case most = sum;
        most.settings.reduce = TSF_REDUCE_MAX;
        most.inputs[SEGMENT_INDICES] = whole_numbers(INT64, ids.shape, 0, 99);
        const Case calls[] = {
            {.op = OP_GROUP_BY, .inputs = {ids}, .settings = settings}, sum, most};
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            check_plain(&calls[i], ALL_LARGE * (path == 2), ALL_OUTPUTS);
        /* A bad index is reported, unless there is a bad id too, however late. */
        set_number(&most.inputs[SEGMENT_INDICES], 5, (Number)(INT64_C(1) << 32));
        check_plain(&most, ALL_LARGE * (path == 2), ALL_OUTPUTS);
        set_number(&ids, count - 1, 600);
        check_plain(&most, ALL_LARGE * (path == 2), ALL_OUTPUTS);
    }
}

/* Each number of lanes, by vectors and by elements, and heads that take several rounds. */
TEST(generated_paths_of_dot_products) {
    const tsf_dtype types[] = {FLOAT32, FLOAT64, FLOAT16, BFLOAT16};
    const int64_t lengths[] = {1, 2, 3, 4, 7, 8, 12, 16, 17, 136};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(lengths); i++) {
        const tsf_dtype type = types[i % COUNT_OF(types)];
        const Shape shape = shape_append(matrix(37, 2), lengths[i / COUNT_OF(types)]);
        check_plain(
            &(Case){.op = OP_GATHER_DOT,
                    .inputs = {inexact_terms(type, shape),
                               {.bytes = NULL},
                               inexact_terms(type, shape),
                               whole_numbers(INT64, vector_shape(37), -1, 36)},
                    .settings = {.unsummed_dims = 1, .out_of_range = TSF_OUT_OF_RANGE_SKIP}},
            USUAL, ALL_OUTPUTS);
    }
}

/* The typed casts, and one that is not, of all manner of bits. */
TEST(generated_paths_of_casting) {
    const tsf_dtype pairs[][2] = {{FLOAT16, FLOAT32},
                                  {BFLOAT16, FLOAT32},
                                  {FLOAT32, FLOAT64},
                                  {INT32, INT64},
                                  {INT16, FLOAT32}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Case call = {.op = OP_SCATTER,
                     .inputs = {new_array(pairs[i][1], matrix(1, 1100)), parse_array("int64[1] 0"),
                                new_array(pairs[i][0], matrix(1, 1100))}};
        for (int64_t k = 0; k < (int64_t)bytes_of(&call.inputs[2]); k++)
            call.inputs[2].bytes[k] = (uint8_t)scramble((uint64_t)k);
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}
