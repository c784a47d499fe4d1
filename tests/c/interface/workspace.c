#include <stdlib.h>
#include <string.h>

#include "cpu_support.h"

static const tsf_device cpu = {TSF_DEVICE_CPU, 0};

/* The query must not need the data, so it does not get any. */
static size_t query_without_data(Trial *trial, tsf_context *context) {
    void *data[MAX_INPUTS];
    for (int i = 0; i < MAX_INPUTS; i++) {
        data[i] = trial->inputs[i].tensor.data;
        trial->inputs[i].tensor.data = NULL;
    }
    const size_t bytes = trial_workspace_size(trial, context);
    for (int i = 0; i < MAX_INPUTS; i++)
        trial->inputs[i].tensor.data = data[i];
    return bytes;
}

static void check_exact_workspace(tsf_context *unused, const Case *call, Choices *choices) {
    (void)unused;
    Ledger ledger = {0};
    tsf_context *context = create_ledger_context(&ledger, (uint32_t)choose_bits(choices));
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    const size_t bytes = query_without_data(&trial, context);
    const size_t margin = (size_t)choose_between(choices, 1, 256);
    uint8_t *memory = malloc(margin + bytes);
    CHECK(memory);
    memset(memory, 0xff, margin + bytes);

    if (bytes > 0) {
        CHECK_OK(context, tsf_context_set_workspace(context, cpu, memory + margin, bytes - 1));
        CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_WORKSPACE);
        trial_check_refused(&trial, context);
    }
    CHECK_OK(context, tsf_context_set_workspace(context, cpu, memory + margin, bytes));
    trial_check(&trial, context, invoke(context, &trial.arguments));
    CHECK_EQUAL(ledger.requests, 1); /* for the context itself */

    trial_end(&trial, context);
    tsf_context_destroy(context);
    free(memory);
}

TEST(workspace_of_the_queried_size_suffices_and_no_less) {
    for_each_case((Series){EVERY_OPERATOR, 1500, 0}, check_exact_workspace);
}

/* Keys that are all distinct and spread over 64 bits need the most room under any strategy. */
TEST(workspace_suffices_for_the_worst_keys) {
    Case call = {.op = OP_UNIQUE, .inputs = {new_array(INT64, vector_shape(140000))}};
    for (int64_t i = 0; i < call.inputs[0].count; i++)
        set_bits(&call.inputs[0], i, scramble((uint64_t)i));
    for (uint64_t variant = 0; variant < 12; variant++) {
        const void *mark = test_memory_mark();
        call.settings.order = variant % 2 ? TSF_ORDER_FIRST : TSF_ORDER_SORTED;
        check_exact_workspace(NULL, &call, &(Choices){.state = scramble(variant)});
        test_memory_release(mark);
    }
}

/* Rows of this length get a large table on each of many workers, which outweighs all else. */
TEST(workspace_suffices_for_medium_rows) {
    tsf_context *context = create_context_with_threads(256);
    CHECK_OK(context, tsf_context_set_parallel_for(context, run_tasks_backwards, NULL));
    const Case call = {.op = OP_UNIQUE_WITH_PAD,
                       .inputs = {new_array(UINT8, (Shape){2, {24, 21846}})}};
    Trial trial;
    trial_start(&trial, &call, INTO_BUFFER, NULL);
    const size_t bytes = query_without_data(&trial, context);
    CHECK_OK(context,
             tsf_context_set_workspace(context, cpu, test_memory((int64_t)bytes, 1), bytes));
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
    tsf_context_destroy(context);
}

/* Each thread takes a short piece of the line, and the length leaves various remainders. */
TEST(workspace_suffices_for_pieces_of_a_line) {
    tsf_context *context = create_context_with_threads(64);
    CHECK_OK(context, tsf_context_set_parallel_for(context, run_tasks_backwards, NULL));
    tsf_context_tuning(context)->eager_threads = true;
    tsf_context_tuning(context)->top_k = TOP_K_FILTERED;
    for (int64_t length = 1; length < 3000; length += 59)
        check_plainly(context, &(Case){.op = OP_TOP_K,
                                       .inputs = {new_array(UINT8, vector_shape(length))},
                                       .settings = {.k = 1}});
    tsf_context_destroy(context);
}

static bool is_tuple_length(const Case *call, int input, int axis) {
    const bool has_tuples = call->op == OP_SET_SIZE ? input == 0
                                                    : input == 1 && (call->op == OP_SCATTER_ND ||
                                                                     call->op == OP_GATHER_ND);
    return has_tuples && axis == call->inputs[input].shape.rank - 1;
}

/* Adding to every extent from some size up keeps all the inputs' shapes in agreement. */
static void grow_descriptors(Trial *trial, int64_t from_extent, int64_t added) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        Shape *shape = &trial->inputs[i].shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->extent[axis] >= from_extent && !is_tuple_length(&trial->call, i, axis))
                shape->extent[axis] += added;
    }
}

static void check_bound_grows_with_shape(tsf_context *context, const Case *given,
                                         Choices *choices) {
    int rank = 1;
    for (int i = 0; i < MAX_INPUTS; i++)
        rank += given->inputs[i].shape.rank;
    if (rank > 12)
        return;
    Case call = *given;
    call.settings.index_dtype = INT64;
    if (call.op == OP_NONZERO || call.op == OP_ARGWHERE) /* their fill has the former index type */
        call.settings.fill = (tsf_scalar){0};
    if (call.op == OP_COMPRESS) /* so that the condition may outgrow x */
        call.settings.size = (tsf_optional){0};
    if (call.inputs[SEGMENT_OFFSETS].bytes) /* so that the offsets may grow */
        call.settings.num_segments = (tsf_optional){0};
    Trial trial;
    trial_start(&trial, &call, FROM_CALLBACK, NULL);
    /* An extent of 1 that is broadcast must stay 1. */
    const bool broadcasts = call.op == OP_MASKED_SELECT || call.settings.broadcast ||
                            is_in_family(call.op, SCATTER_FAMILY) ||
                            call.inputs[SEGMENT_WEIGHTS].bytes;
    const int64_t from_extent = choose_magnitude(choices, 30) + (broadcasts ? 1 : -1);
    size_t previous = query_without_data(&trial, context);
    for (int64_t added = 1; added < INT64_C(1) << (44 / rank); added += 1 + added / 2) {
        grow_descriptors(&trial, from_extent, added);
        const size_t bytes = query_without_data(&trial, context);
        if (bytes < previous)
            FAIL("the size fell from %zu to %zu as the shapes grew", previous, bytes);
        previous = bytes;
    }
    trial_end(&trial, context);
}

TEST(workspace_for_a_shape_suffices_for_smaller_ones) {
    for_each_case((Series){EVERY_OPERATOR, 2000, 1000}, check_bound_grows_with_shape);
}

/* Long lookups of single numbers have a strategy of their own, with a larger bound. */
TEST(workspace_for_rows_suffices_for_narrower_ones) {
    tsf_context *context = create_context_with_threads(2);
    const tsf_index_of_options options = {.struct_size = sizeof options, .rows = 1};
    size_t previous = 0;
    for (int64_t columns = 1; columns <= 3; columns++) {
        const tsf_tensor x = TENSOR(NULL, INT64, 1 << 19, columns);
        tsf_tensor result;
        CHECK_OK(context, tsf_context_begin_workspace_query(context));
        CHECK_OK(context, tsf_index_of(context, &x, &x, &options, tsf_output_new(&result)));
        const size_t bytes = tsf_context_end_workspace_query(context);
        CHECK(bytes >= previous);
        previous = bytes;
    }
    tsf_context_destroy(context);
}

TEST(workspace_query_covers_several_calls) {
    tsf_context *context = create_context_with_threads(2);
    const tsf_tensor small = TENSOR(NULL, INT64, 100);
    const tsf_tensor large = TENSOR(NULL, INT64, 1000000);
    const tsf_tensor *const series[][3] = {
        {&small, &small, &small}, {&large, &large, &large}, {&small, &large, &small}};
    size_t bytes[COUNT_OF(series)];
    tsf_tensor result;
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        CHECK_OK(context, tsf_context_begin_workspace_query(context));
        for (size_t j = 0; j < COUNT_OF(series[i]); j++)
            CHECK_OK(context, tsf_nonzero(context, series[i][j], NULL, tsf_output_new(&result),
                                          tsf_output_none()));
        bytes[i] = tsf_context_end_workspace_query(context);
    }
    CHECK(!result.shape);
    CHECK(bytes[0] < bytes[1]);
    CHECK_EQUAL(bytes[2], bytes[1]);
    tsf_context_destroy(context);
}

TEST(workspace_on_another_device_is_refused) {
    tsf_context *context = create_context_with_threads(1);
    const Case call = threaded_case();
    Trial trial;
    trial_start(&trial, &call, INTO_BUFFER, NULL);
    CHECK_OK(context, tsf_context_set_workspace(context, (tsf_device){TSF_DEVICE_CUDA, 0}, &trial,
                                                SIZE_MAX));
    CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_VALUE);
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
    tsf_context_destroy(context);
}
