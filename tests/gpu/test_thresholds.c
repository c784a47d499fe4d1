/* Shapes on both sides of the sizes at which a kernel changes its method, in any layout. */
#include "samples.h"

TEST(cuda_thresholds_of_reductions_into_hot_rows) {
    const tsf_dtype types[] = {FLOAT32, {TSF_TYPE_FLOAT, 64, 1}, {TSF_TYPE_FLOAT, 16, 1}};
    /* Slots, rows and columns: runs of about 256, and runs that take several rounds to stage. */
    const int64_t shapes[][3] = {{1536, 5, 3}, {9000, 1, 1}, {1500, 1, 19}, {4000, 2, 2}};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(types); i++) {
        const int64_t *shape = shapes[i / COUNT_OF(types)];
        for (tsf_reduce reduce = TSF_REDUCE_ADD; reduce <= TSF_REDUCE_MEAN; reduce++) {
            const Case call =
                scatter_rows(types[i % COUNT_OF(types)], shape[0], shape[1], shape[2], reduce);
            check_sample(&call);
        }
    }
}

TEST(cuda_thresholds_of_overwriting) {
    const int64_t shapes[][3] = {{1024, 300, 4}, {1025, 300, 4}, {6, 2, 4100}, {6, 2, 1025}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const Case call =
            scatter_rows(FLOAT32, shapes[i][0], shapes[i][1], shapes[i][2], TSF_REDUCE_NONE);
        check_sample(&call);
    }
}

/* Rows that repeat, and that differ only here and there, at any depth. */
static Array similar_rows(int64_t rows, int64_t columns) {
    Array array = new_array(FLOAT32, matrix(rows, columns));
    const Array values = parse_array("float32[4] -1 -0 2 nan");
    for (int64_t row = 0; row < rows; row++)
        copy_element(&array, row * columns + choose_below(&sample_choices, columns), &values,
                     choose_below(&sample_choices, values.count));
    return array;
}

TEST(cuda_thresholds_of_row_width) {
    const int64_t widths[] = {2, 3, 31, 32, 33, 70};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        const Array rows = similar_rows(150, widths[i]);
        for (int variant = 0; variant < 12; variant++)
            check_sample(&(Case){
                .op = OP_UNIQUE,
                .inputs = {rows},
                .settings = {.axis = tsf_some(0),
                             .order = (tsf_order)(variant % 3),
                             .distinct_nan = variant & 1,
                             .size = variant < 6 ? tsf_some(40) : (tsf_optional){.is_set = 0}}});
        check_sample(&(Case){.op = OP_INDEX_OF,
                             .inputs = {similar_rows(50, widths[i]), rows},
                             .settings = {.rows = true}});
    }
}

/* More groups than a block has counters. */
TEST(cuda_thresholds_of_counting) {
    const Case call = {.op = OP_UNIQUE,
                       .inputs = {whole_numbers(INT64, vector_shape(20000), 0, 5000)}};
    for (int delivery = 0; delivery < 4; delivery++)
        check_sample(&call);
}

/* Whole tiles of every type are read as vectors, and more tiles than a launch has warps. */
TEST(cuda_thresholds_of_selecting) {
    for (int i = 0; i < NUMERIC_TYPES; i++) {
        const int64_t count = i == 0 ? 600000 : 2047 + i % 3;
        const Array mask = whole_numbers(element_types[i].type, vector_shape(count), 0, 1);
        const Case call = {.op = OP_COND_TAKE, .inputs = {mask, mask}};
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}
