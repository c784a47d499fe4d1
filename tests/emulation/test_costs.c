/* What a call queues and allocates. Small calls spend their time on little else, and the numbers
 * show which path a large one took. */
#include "core/tuning.h"
#include "emulation.h"
#include "samples.h"

typedef struct Costs {
    int64_t steps; /* launches, memsets and copies */
    int64_t allocations;
    int64_t waits;
} Costs;

static Costs costs_of(const Case *call, Thresholds thresholds) {
    tsf_context *context = create_test_context(thresholds * STREAM_VARIANTS);
    /* The emulated GPU is so small that it would count these calls as large. */
    if (thresholds == USUAL)
        tsf_context_tuning(context)->gpu_wave_items = 1 << 18;
    Trial trial;
    trial_start(&trial, call, FROM_CALLBACK, NULL);
    const StreamActivity before = stream_activity(NULL, 0);
    const tsf_status status = invoke(context, &trial.arguments);
    const StreamActivity after = stream_activity(NULL, 0);
    trial_check(&trial, context, status);
    trial_end(&trial, context);
    tsf_context_destroy(context);
    /* Each allocation is queued twice: to be poisoned, and to be freed. */
    const int64_t allocations = after.allocations - before.allocations;
    return (Costs){after.queued - before.queued - 2 * allocations, allocations,
                   after.waits - before.waits};
}

static void check_costs(const Case *call, Costs expected) {
    const Costs costs = costs_of(call, USUAL);
    CHECK_EQUAL(costs.steps, expected.steps);
    CHECK_EQUAL(costs.allocations, expected.allocations);
    CHECK_EQUAL(costs.waits, expected.waits);
}

static Case sum_of_rows(Array indices) {
    return (Case){.op = OP_SCATTER,
                  .inputs = {new_array(FLOAT32, matrix(512, 4)), indices,
                             inexact_terms(FLOAT32, matrix(indices.count, 4))},
                  .settings = {.reduce = TSF_REDUCE_ADD, .target = TSF_TARGET_ZEROS}};
}

TEST(cuda_small_calls_take_few_steps_and_one_allocation) {
    const Array ids = whole_numbers(INT64, vector_shape(4096), 0, 511);
    const Array table = inexact_terms(FLOAT32, matrix(512, 4));
    check_costs(&(Case){.op = OP_NONZERO, .inputs = {ids}, .settings = {.size = tsf_some(9)}},
                (Costs){3, 1, 0});
    check_costs(&(Case){.op = OP_UNIQUE, .inputs = {ids}}, (Costs){2, 1, 1});
    check_costs(&(Case){.op = OP_UNIQUE_WITH_PAD, .inputs = {table}}, (Costs){1, 0, 0});
    check_costs(&(Case){.op = OP_ISIN, .inputs = {ids, ids}}, (Costs){3, 1, 0});
    check_costs(&(Case){.op = OP_GATHER, .inputs = {table, ids}}, (Costs){1, 0, 1});
    Case scatter = sum_of_rows(ids);
    check_costs(&scatter, (Costs){4, 1, 1});
    scatter.settings.reduce = TSF_REDUCE_NONE;
    check_costs(&scatter, (Costs){3, 0, 1});
}

TEST(cuda_small_groups_segments_and_ranks_take_few_steps) {
    const Array ids = whole_numbers(INT64, vector_shape(4096), 0, 511);
    const Array table = inexact_terms(FLOAT32, matrix(512, 4));
    const Settings groups = {.num_segments = tsf_some(512)};
    check_costs(&(Case){.op = OP_GROUP_BY, .inputs = {ids}, .settings = groups}, (Costs){3, 1, 1});
    Case sum = {.op = OP_SEGMENT_REDUCE,
                .inputs = {table, ids, [SEGMENT_INDICES] = ids},
                .settings = groups};
    check_costs(&sum, (Costs){4, 1, 1});
    sum.inputs[SEGMENT_DATA] = whole_numbers(INT32, matrix(512, 4), 0, 9);
    sum.settings.dtype = INT32;
    check_costs(&sum, (Costs){2, 0, 1});
    sum = (Case){.op = OP_SEGMENT_REDUCE,
                 .inputs = {table, [SEGMENT_OFFSETS] = parse_array("int64[3] 0 9 4096"), ids}};
    check_costs(&sum, (Costs){2, 1, 1});
    /* With no long segment, there are no pieces to join. */
    sum.inputs[SEGMENT_OFFSETS] = parse_array("int64[3] 0 9 265");
    sum.settings.num_segments = tsf_some(2);
    check_costs(&sum, (Costs){1, 1, 1});
    check_costs(&(Case){.op = OP_GATHER_DOT, .inputs = {table, ids, table, ids}}, (Costs){1, 0, 1});
    check_costs(&(Case){.op = OP_TOP_K, .inputs = {table}, .settings = {.k = 2}}, (Costs){1, 0, 0});
    check_costs(&(Case){.op = OP_TOP_K, .inputs = {ids}, .settings = {.k = 99}}, (Costs){2, 1, 0});
    check_costs(&(Case){.op = OP_SORT, .inputs = {table}}, (Costs){1, 0, 0});
    check_costs(&(Case){.op = OP_SEARCHSORTED, .inputs = {parse_array("int64[2] 0 1"), table}},
                (Costs){1, 0, 0});
}

/* The steps mend the offsets, fill the result, and take each pass, with a join between two. */
TEST(cuda_softmax_by_order_neither_sorts_nor_waits) {
    Array order = new_array(INT32, vector_shape(4096));
    for (int64_t place = 0; place < order.count; place++)
        set_number(&order, place, order.count - 1 - place);
    Case call = {.op = OP_SEGMENT_SOFTMAX,
                 .inputs = {inexact_terms(FLOAT32, matrix(4096, 4)),
                            [SEGMENT_OFFSETS] = parse_array("int64[3] 0 9 4096"), order},
                 .settings = {.out_of_range = TSF_OUT_OF_RANGE_SKIP}};
    check_costs(&call, (Costs){7, 1, 0});
    call.op = OP_SOFTMAX_GRADIENT;
    check_costs(&call, (Costs){5, 1, 0});
}

TEST(cuda_sorted_indices_are_not_sorted_again) {
    Array indices = whole_numbers(INT64, vector_shape(5000), 0, 511);
    const Case call = sum_of_rows(indices);
    const int64_t shuffled = costs_of(&call, ALL_LARGE).steps;
    for (int64_t i = 0; i < indices.count; i++)
        set_number(&indices, i, (Number)(i >> 4));
    CHECK(costs_of(&call, ALL_LARGE).steps < shuffled);
}

TEST(cuda_memory_is_pinned_once_and_again_after_a_reset) {
    const Case call = {.op = OP_NONZERO, .inputs = {parse_array("bool[2] 0 1")}};
    costs_of(&call, USUAL);
    const int64_t pinnings = emulated_gpus.pinnings;
    costs_of(&call, USUAL);
    CHECK_EQUAL(emulated_gpus.pinnings, pinnings);
    emulated_gpus.pinned_memory = NULL;
    costs_of(&call, USUAL);
    CHECK_EQUAL(emulated_gpus.pinnings, pinnings + 1);
}
