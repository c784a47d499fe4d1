/* Each typed path of dedupe and lookup, and both sides of each switch between them. */
#include "core/tuning.h"
#include "samples.h"

enum { VALUES = 1 << 0, COUNTS = 1 << 3 };

/* Keys from a pool of so many, spread over the whole type. The pool starts with the type's edges,
 * among them both zeros, NaNs, and the key that marks an empty slot. */
static Array scattered_keys(tsf_dtype type, int64_t count, int64_t pool) {
    enum { EDGES = 40 };
    Array keys = new_array(type, vector_shape(count));
    for (int64_t i = 0; i < count; i++) {
        const int64_t drawn = choose_below(&sample_choices, pool);
        set_bits(&keys, i,
                 drawn < EDGES ? choose_edge_bits(&sample_choices, type)
                               : scramble((uint64_t)drawn));
    }
    return keys;
}

static void check_orders(Array x, Settings settings, Thresholds thresholds) {
    for (tsf_order order = TSF_ORDER_SORTED; order <= TSF_ORDER_CONSECUTIVE; order++) {
        settings.order = order;
        const Case call = {.op = OP_UNIQUE, .inputs = {x}, .settings = settings};
        check_plain(&call, thresholds, ALL_OUTPUTS);
        check_plain(&call, thresholds, VALUES | COUNTS);
    }
}

TEST(generated_paths_of_unique_in_one_block) {
    for (int64_t count = 4096; count <= 4097; count++) {
        check_orders(scattered_keys(INT64, count, 100000), (Settings){0}, USUAL);
        check_orders(scattered_keys(FLOAT32, count, 300),
                     (Settings){.distinct_nan = true, .size = tsf_some(200)}, USUAL);
    }
}

/* Few keys go to a table, and many to a sort or the generic table. Without a wait, the device sizes
 * the table, and its groups take several merges. */
TEST(generated_paths_of_unique_by_distinct_keys) {
    const tsf_dtype types[] = {INT64, FLOAT32, FLOAT64, INT32};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const Array few = scattered_keys(types[i], 5000, 500);
        const Array many = scattered_keys(types[i], 5000, 20000);
        check_orders(few, (Settings){0}, ALL_LARGE);
        check_orders(many, (Settings){.distinct_nan = i == 2}, ALL_LARGE);
        check_orders(i % 2 ? few : many, (Settings){.size = tsf_some(3000)}, ALL_LARGE);
    }
}

TEST(generated_paths_of_unique_after_a_wrong_estimate) {
    const Array x = scattered_keys(INT64, 3000, 500);
    for (int variant = 0; variant < 4; variant++) {
        const Case call = {
            .op = OP_UNIQUE,
            .inputs = {x},
            .settings = {.order = (tsf_order)(variant % 2),
                         .size = variant / 2 ? tsf_some(400) : (tsf_optional){.is_set = 0}}};
        tsf_context *context = create_test_context(ALL_LARGE * STREAM_VARIANTS);
        tsf_context_tuning(context)->gpu_underestimates = true;
        check_plain_in(context, &call, ALL_OUTPUTS);
        tsf_context_destroy(context);
    }
}

/* Ranges within and past a block's cache, and types so narrow that nothing is surveyed. */
TEST(generated_paths_of_unique_by_range) {
    const Shape shape = vector_shape(5000);
    for (int fixed = 0; fixed < 2; fixed++) {
        const Settings settings = {.size = fixed ? tsf_some(700) : (tsf_optional){.is_set = 0}};
        check_orders(whole_numbers(INT32, shape, -500, 499), settings, ALL_LARGE);
        check_orders(whole_numbers(INT64, shape, -5000000000, -4999994000), settings, ALL_LARGE);
        check_orders(whole_numbers(UINT8, shape, 0, 255), settings, NOTHING_SMALL);
    }
    check_orders(scattered_keys(BFLOAT16, 44000, 3000), (Settings){0}, USUAL);
}

TEST(generated_paths_of_unique_with_where) {
    for (Thresholds thresholds = USUAL; thresholds < THRESHOLDS_COUNT; thresholds++) {
        for (int variant = 0; variant < 4; variant++) {
            Case call = {
                .op = OP_UNIQUE,
                .settings = {.order = (tsf_order)(variant % 2),
                             .size = variant / 2 ? tsf_some(90) : (tsf_optional){.is_set = 0}}};
            call.inputs[0] = scattered_keys(INT64, 3000, 200);
            call.inputs[1] = whole_numbers(BOOL, vector_shape(3000), 0, 1);
            check_plain(&call, thresholds, ALL_OUTPUTS);
        }
    }
}

/* Rows that pack into 32 bits, into exactly 64, and into too many. */
TEST(generated_paths_of_unique_rows) {
    const int64_t shapes[][2] = {{3, 7}, {4, 65535}, {4, 65536}, {16, 1}, {17, 1}};
    const Settings by_rows = {.axis = tsf_some(0)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        Array rows = whole_numbers(INT32, matrix(1500, shapes[i][0]), -3, shapes[i][1] - 3);
        set_number(&rows, 0, -3);
        set_number(&rows, 1, (Number)(shapes[i][1] - 3));
        check_orders(rows, by_rows, i % 2 ? ALL_LARGE : USUAL);
    }
    check_orders(whole_numbers(INT64, matrix(3000, 2), 0, 20), by_rows, ALL_LARGE);
    check_orders(whole_numbers(FLOAT32, matrix(3000, 2), -9, 9),
                 (Settings){.axis = tsf_some(0), .size = tsf_some(400)}, ALL_LARGE);
}

/* Each column lies in one piece, as a row would, but its values do not in the result. */
TEST(generated_paths_of_unique_columns) {
    const Settings by_columns = {.axis = tsf_some(1), .size = tsf_some(4)};
    check_orders(parse_array("int32[3,1] 1 2 3"), by_columns, USUAL);

    const Case call = {
        .op = OP_UNIQUE, .inputs = {parse_array("int32[2,3] 1 3 5 2 4 6")}, .settings = by_columns};
    const Array transposed = parse_array("int32[3,2] 1 2 3 4 5 6");
    tsf_context *context = create_test_context(0);
    Trial trial;
    trial_start(&trial, &call, FROM_CALLBACK, NULL);
    Placed memory;
    place(&memory, &transposed, CONTIGUOUS, NULL);
    trial.inputs[0].tensor.data = memory.tensor.data;
    trial.inputs[0].tensor.strides = (int64_t[]){1, 2};
    const tsf_status status = invoke(context, &trial.arguments);
    cuda_device.synchronize();
    trial_check(&trial, context, status);
    trial_end(&trial, context);
    release_placed(&memory);
    tsf_context_destroy(context);
}

TEST(generated_paths_of_padded_rows) {
    const int64_t shapes[][2] = {{5000, 1}, {100, 70}, {3, 1025}, {2, 2048}, {2, 2049}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        Case call = {.op = OP_UNIQUE_WITH_PAD};
        call.inputs[0] =
            scattered_keys(i % 2 ? FLOAT64 : FLOAT16, shapes[i][0] * shapes[i][1], 900);
        call.inputs[0].shape = matrix(shapes[i][0], shapes[i][1]);
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}

/* Blocks take chunks of 1024 items. Each list of lengths ends at a zero. */
static const int64_t SEGMENT_LENGTHS[][8] = {{5, 1000, 19, 1023, 1, 700},
                                             {1, 2046, 1, 3},
                                             {1024, 1, 1023, 1025},
                                             {1000, 1048, 7, 3000, 40},
                                             {3000}};

TEST(generated_paths_of_segments_and_sets) {
    for (size_t i = 0; i < COUNT_OF(SEGMENT_LENGTHS); i++) {
        const int64_t *lengths = SEGMENT_LENGTHS[i];
        int64_t segments = 0;
        int64_t count = 0;
        while (lengths[segments] > 0)
            count += lengths[segments++];
        Array offsets = new_array(INT64, vector_shape(segments + 1));
        Array indices = new_array(i % 2 ? INT32 : INT64, matrix(count, 2));
        for (int64_t segment = 0, entry = 0; segment < segments; segment++) {
            for (int64_t column = 0; column < lengths[segment]; column++, entry++) {
                set_number(&indices, 2 * entry, (Number)(2 * segment));
                set_number(&indices, 2 * entry + 1, (Number)column);
            }
            set_number(&offsets, segment + 1, (Number)entry);
        }
        const Array values = scattered_keys(i % 2 ? FLOAT32 : INT64, count, 600);
        check_plain(&(Case){.op = OP_UNIQUE_SEGMENTS, .inputs = {values, offsets}}, USUAL,
                    ALL_OUTPUTS);
        Case sets = {.op = OP_SET_SIZE,
                     .inputs = {indices, values},
                     .settings = {.shape = matrix(2 * segments, 3000), .any_order = i % 2}};
        check_plain(&sets, USUAL, ALL_OUTPUTS);
        check_sample(&sets);
        /* One entry astray, which leaves every set to the generic table. */
        set_number(&indices, 2 * (count - 1), 0);
        sets.settings.any_order = true;
        check_plain(&sets, USUAL, ALL_OUTPUTS);
    }
}

TEST(generated_paths_of_lookup) {
    const tsf_dtype types[] = {INT64, FLOAT32, FLOAT16, UINT8};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        Case call = {.op = i % 2 ? OP_ISIN : OP_INDEX_OF};
        call.inputs[0] = scattered_keys(types[i / 2], 1500, 1000);
        call.inputs[1] = scattered_keys(types[i / 2], 2500, 500);
        check_plain(&call, USUAL, ALL_OUTPUTS);
    }
}
