/* The workspace that a GPU call asks for. */
#include "cuda_device.h"
#include "harness/operators.h"

enum { SIDES = 3 };

/* Tensors without data: a query reads none. */
typedef struct Shapes {
    int64_t extents[MAX_INPUTS][2];
    tsf_tensor tensors[MAX_INPUTS];
} Shapes;

static const tsf_tensor *describe(Shapes *shapes, int input, tsf_dtype type, int rank, int64_t rows,
                                  int64_t columns) {
    shapes->extents[input][0] = rows;
    shapes->extents[input][1] = columns;
    shapes->tensors[input] = (tsf_tensor){
        .device = cuda_device.device, .ndim = rank, .dtype = type, .shape = shapes->extents[input]};
    return &shapes->tensors[input];
}

/* The sides are the number of items, their width, and the length of any other tensor: or the
 * number of groups, or k. */
static size_t query(Operator op, Settings settings, const int64_t side[SIDES]) {
    Shapes shapes;
    const bool has_ids = settings.num_segments.is_set;
    settings.num_segments.value = side[2];
    settings.k = op == OP_TOP_K ? lesser(side[2], side[0]) : 0;
    Arguments arguments = arguments_for(op, &settings);
    const tsf_tensor **inputs = arguments.inputs;
    if (op == OP_SCATTER) {
        inputs[0] = describe(&shapes, 0, FLOAT32, 2, side[2], side[1]);
        inputs[1] = describe(&shapes, 1, INT64, 1, side[0], 0);
        inputs[2] = describe(&shapes, 2, FLOAT32, 2, side[0], side[1]);
    } else if (op == OP_GROUP_BY) {
        inputs[0] = describe(&shapes, 0, INT64, 1, side[0], 0);
    } else if (op == OP_SEGMENT_REDUCE) {
        const int grouping = has_ids ? SEGMENT_IDS : SEGMENT_OFFSETS;
        inputs[0] = describe(&shapes, 0, FLOAT32, 2, side[0], side[1]);
        inputs[grouping] =
            describe(&shapes, grouping, INT64, 1, has_ids ? side[0] : side[2] + 1, 0);
    } else if (op == OP_TOP_K) {
        inputs[0] = describe(&shapes, 0, FLOAT32, 2, side[1], side[0]);
    } else if (op == OP_COMPRESS) {
        inputs[0] = describe(&shapes, 0, BOOL, 1, side[2], 0);
        inputs[1] = describe(&shapes, 1, FLOAT32, 2, side[0], side[1]);
    } else {
        inputs[0] = describe(&shapes, 0, UINT8, 2, side[0], side[1]);
        inputs[1] = describe(&shapes, 1, UINT8, 2, side[2], side[1]);
    }
    const Options options = options_for(op, &settings, op == OP_SEGMENT_REDUCE ? inputs : NULL);
    arguments.options = &options;
    tsf_tensor results[MAX_OUTPUTS];
    for (int i = 0; i < MAX_OUTPUTS && settings.target != TSF_TARGET_IN_PLACE; i++)
        arguments.outputs[i] = tsf_output_new(&results[i]);
    tsf_context *context = cuda_device.create_context(0);
    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    CHECK_OK(context, invoke(context, &arguments));
    const size_t bytes = tsf_context_end_workspace_query(context);
    tsf_context_destroy(context);
    return bytes;
}

static void check_growth(Operator op, Settings settings) {
    static const int64_t lengths[] = {0, 1, 2, 33, 256, 1024, 1025, 4097, 70000};
    const int steps = COUNT_OF(lengths) - 1;
    for (int point = 0; point < steps * steps * steps; point++) {
        const int at[SIDES] = {point % steps, point / steps % steps, point / steps / steps};
        const size_t bytes =
            query(op, settings, (int64_t[]){lengths[at[0]], lengths[at[1]], lengths[at[2]]});
        for (int grown = 0; grown < SIDES; grown++) {
            int64_t side[SIDES];
            for (int i = 0; i < SIDES; i++)
                side[i] = lengths[at[i] + (i == grown)];
            CHECK(query(op, settings, side) >= bytes);
        }
    }
}

TEST(cuda_workspace_suffices_for_smaller_shapes) {
    check_growth(OP_NONZERO, (Settings){.size = tsf_some(9), .batch_dims = 1});
    check_growth(OP_COMPRESS, (Settings){.axis = tsf_some(0)});
    check_growth(OP_UNIQUE, (Settings){.axis = tsf_some(0)});
    check_growth(OP_UNIQUE, (Settings){0});
    check_growth(OP_UNIQUE, (Settings){.size = tsf_some(9), .order = TSF_ORDER_FIRST});
    check_growth(OP_UNIQUE, (Settings){.order = TSF_ORDER_CONSECUTIVE});
    check_growth(OP_UNIQUE_WITH_PAD, (Settings){0});
    check_growth(OP_ISIN, (Settings){0});
    check_growth(OP_INDEX_OF, (Settings){.rows = true});
    check_growth(OP_SCATTER, (Settings){0});
    check_growth(OP_SCATTER, (Settings){.reduce = TSF_REDUCE_ADD, .any_order = true});
    check_growth(OP_GROUP_BY, (Settings){0});
    check_growth(OP_SEGMENT_REDUCE, (Settings){.reduce = TSF_REDUCE_MAX});
    check_growth(OP_SEGMENT_REDUCE,
                 (Settings){.reduce = TSF_REDUCE_MAX, .num_segments = tsf_some(0)});
    check_growth(OP_TOP_K, (Settings){0});
}

TEST(cuda_workspace_in_place_follows_the_updates) {
    for (tsf_reduce reduce = TSF_REDUCE_NONE; reduce <= TSF_REDUCE_MEAN; reduce++) {
        const Settings settings = {.target = TSF_TARGET_IN_PLACE, .reduce = reduce};
        const size_t bytes = query(OP_SCATTER, settings, (int64_t[]){5000, 64, 10});
        CHECK(bytes > 0);
        CHECK_EQUAL(query(OP_SCATTER, settings, (int64_t[]){5000, 64, INT64_C(1) << 40}), bytes);
    }
}

TEST(cuda_workspace_of_segments_holds_only_partial_results) {
    const int64_t terms = 1 << 30;
    const int64_t segments = 1 << 20;
    const size_t pieces = terms / 256 + segments;
    for (int has_ids = 0; has_ids <= 1; has_ids++) {
        const Settings settings = {.reduce = TSF_REDUCE_MAX,
                                   .num_segments =
                                       has_ids ? tsf_some(0) : (tsf_optional){.is_set = 0}};
        const size_t bytes = query(OP_SEGMENT_REDUCE, settings, (int64_t[]){terms, 1, segments});
        CHECK(bytes < (has_ids ? (size_t)33 * terms : 8 * segments + 52 * pieces));
        /* A float and a position for each further column. */
        CHECK_EQUAL(query(OP_SEGMENT_REDUCE, settings, (int64_t[]){terms, 4096, segments}) - bytes,
                    pieces * 4095 * 12);
    }
}

static void check_bytes_per_item(int64_t count) {
    const int64_t side[SIDES] = {count, 8, 1};
    const Settings by_rows = {.axis = tsf_some(0)};
    const Settings by_first = {.axis = tsf_some(0), .order = TSF_ORDER_FIRST};
    CHECK(query(OP_NONZERO, (Settings){0}, (int64_t[]){count, 1, 0}) < (size_t)count / 7);
    CHECK(query(OP_UNIQUE, by_first, side) < (size_t)count * 41);
    CHECK(query(OP_UNIQUE, by_rows, side) < (size_t)count * 61);
    CHECK(query(OP_SCATTER, (Settings){0}, side) < (size_t)count * 29);
    CHECK(query(OP_SCATTER, (Settings){.reduce = TSF_REDUCE_MEAN}, side) < (size_t)count * 33);
    CHECK(query(OP_GROUP_BY, (Settings){0}, side) < (size_t)count * 33);
    CHECK(query(OP_TOP_K, (Settings){0}, (int64_t[]){count, 1, 2048}) < (size_t)count * 2);
    CHECK(query(OP_TOP_K, (Settings){0}, (int64_t[]){count, 1, count}) < (size_t)count * 57);
}

TEST(cuda_workspace_stays_within_the_documented_bytes_per_item) {
    for (int64_t count = INT64_C(1) << 30; count <= INT64_C(1) << 33; count *= 8)
        check_bytes_per_item(count);
}
