/* How the back end uses the CUDA runtime: devices, waits, allocators, and calls that fail. */
#include "cuda_device.h"
#include "emulation.h"
#include "harness/key_table.h"
#include "samples.h"

/* Fails each runtime call in turn, until a run is too short to reach the failure. */
static void check_failures(tsf_context *context, const Case *call, Choices *choices) {
    (void)choices;
    for (int64_t failing = 0, remaining = -1; remaining < 0; failing++) {
        const int64_t allocations = emulated_gpus.live_allocations;
        const void *mark = test_memory_mark();
        Trial trial;
        trial_start(&trial, call, NEWLY_MADE, NULL);
        emulated_gpus.calls_until_failure = failing;
        const tsf_status status = invoke(context, &trial.arguments);
        remaining = emulated_gpus.calls_until_failure;
        emulated_gpus.calls_until_failure = -1;
        CHECK_EQUAL(cudaPeekAtLastError(), cudaSuccess);
        if (remaining < 0 && status == TSF_ERROR_DEVICE)
            CHECK_CONTAINS(tsf_context_message(context), operator_facts[call->op].name);
        else
            trial_check(&trial, context, status); /* at most, giving memory back has failed */
        trial_end(&trial, context);
        test_memory_release(mark);
        CHECK_EQUAL(emulated_gpus.live_allocations, allocations);
    }
}

TEST(cuda_runtime_failures_are_reported_and_leave_nothing_behind) {
    for_each_family(40, 2000, check_failures);
}

static void check_failed_inserts(Shape shape) {
    const bool rows = shape.rank == 2;
    const Array batch = whole_numbers(INT64, shape, 0, 1000);
    const Array first = items_between(&batch, rows, 0, 10);
    tsf_context *context = create_cuda_context(0);
    Placed x;
    place(&x, &batch, CONTIGUOUS, NULL);
    for (int64_t failing = 0, remaining = -1; remaining < 0; failing++) {
        ModelTable model = {.options = {.rows = rows}};
        CHECK_OK(context, model_create(context, &model, &first, NULL));
        emulated_gpus.calls_until_failure = failing;
        const tsf_status status =
            tsf_key_table_insert(context, model.table, &x.tensor, NULL, tsf_output_none());
        remaining = emulated_gpus.calls_until_failure;
        emulated_gpus.calls_until_failure = -1;
        if (status == TSF_OK)
            (void)model_add(&model, &batch, NULL);
        CHECK_OK(context, model_look_up(context, &model, &batch, NULL));
        CHECK_OK(context, model_insert(context, &model, &batch, NULL, NULL));
        model_check_keys(context, &model, NULL);
        tsf_key_table_destroy(context, model.table);
    }
    release_placed(&x);
    tsf_context_destroy(context);
}

TEST(cuda_runtime_failures_leave_a_growing_key_table_as_it_was) {
    check_failed_inserts(vector_shape(100));
    check_failed_inserts(matrix(100, 2));
}

static void check_waits(tsf_context *context, const Case *call, Choices *choices) {
    if (!is_exact_size(call))
        return;
    Trial trial;
    trial_start(&trial, call, FROM_CALLBACK, choices);
    const int64_t before = stream_activity(context_stream(), 0).waits;
    const tsf_status status = invoke(context, &trial.arguments);
    const int64_t waits = stream_activity(context_stream(), 0).waits - before;
    CHECK(waits == 1 || (waits == 2 && call->op == OP_UNIQUE));
    trial_check(&trial, context, status);
    trial_end(&trial, context);
}

TEST(cuda_exact_size_calls_wait_once_and_unique_at_most_twice) {
    for_each_family(100, 2000, check_waits);
}

static tsf_status dedupe_on(tsf_context *context, int device, tsf_tensor *result) {
    int64_t length = 100;
    void *data = cuda_device.allocate((size_t)length);
    const tsf_tensor x = {data, {TSF_DEVICE_CUDA, device}, 1, UINT8, &length, NULL, 0};
    const tsf_output none = tsf_output_none();
    const tsf_status status =
        tsf_unique(context, &x, NULL, tsf_output_new(result), none, none, none, none);
    cuda_device.release(data);
    return status;
}

TEST(cuda_device_is_current_only_during_the_call) {
    tsf_context *context = create_test_context(0);
    const int64_t on_first = stream_activity(NULL, 0).queued;
    const int64_t on_second = stream_activity(NULL, 1).queued;
    tsf_tensor result;
    CHECK_OK(context, dedupe_on(context, 1, &result));
    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(result.device.device_id, 1);
    tsf_tensor_free(context, &result);
    CHECK_EQUAL(current_device(), 0);
    CHECK_EQUAL(stream_activity(NULL, 0).queued, on_first);
    CHECK(stream_activity(NULL, 1).queued > on_second);

    CHECK_STATUS(context, dedupe_on(context, EMULATED_DEVICES, &result), TSF_ERROR_DEVICE);
    CHECK_CONTAINS(tsf_context_message(context), "device 2: invalid device ordinal");
    CHECK_EQUAL(current_device(), 0);
    tsf_context_destroy(context);
}

/* Each context holds memory, so a job with a process for each GPU would fill the first one. */
TEST(cuda_device_that_a_call_does_not_use_gets_no_context) {
    tsf_context *context = create_test_context(0);
    emulated_gpus.has_context[0] = false;
    tsf_tensor result;
    CHECK_OK(context, dedupe_on(context, 1, &result));
    tsf_tensor_free(context, &result);
    CHECK(!emulated_gpus.has_context[0]);
    CHECK_EQUAL(emulated_gpus.retained_contexts, 0);
    tsf_context_destroy(context);
}

TEST(cuda_device_must_be_that_of_the_stream) {
    tsf_context *context = create_test_context(0);
    CHECK_OK(context, tsf_context_set_stream(context, cuda_device.device, side_stream()));
    tsf_tensor result;
    CHECK_STATUS(context, dedupe_on(context, 1, &result), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "x is on GPU 1, but the stream is for GPU 0");
    tsf_context_destroy(context);
}

TEST(cuda_items_of_an_odd_size_take_no_batches_and_no_fill) {
    tsf_context *context = create_test_context(0);
    int64_t shape[] = {2, 2};
    const tsf_tensor data = {NULL, cuda_device.device, 2, {TSF_TYPE_OPAQUE, 8, 3}, shape, NULL, 0};
    const tsf_tensor mask = {NULL, cuda_device.device, 2, BOOL, shape, NULL, 0};
    const tsf_cond_take_options options[] = {
        {.struct_size = sizeof *options, .size = tsf_some(1), .batch_dims = 1},
        {.struct_size = sizeof *options,
         .size = tsf_some(1),
         .fill = {.kind = TSF_SCALAR_ADDRESS, .as.address = "abc"}}};
    const tsf_output none = tsf_output_none();
    tsf_tensor values;
    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    for (int i = 0; i < 2; i++) {
        CHECK_STATUS(
            context,
            tsf_cond_take(context, &data, &mask, &options[i], tsf_output_new(&values), none, none),
            i == 0 ? TSF_ERROR_TYPE : TSF_ERROR_VALUE);
        CHECK_CONTAINS(tsf_context_message(context), "on a GPU");
    }
    tsf_context_destroy(context);
}

TEST(cuda_device_is_restored_after_a_failure) {
    tsf_context *context = create_test_context(0);
    for (int64_t failing = 0; failing < 5; failing++) {
        emulated_gpus.calls_until_failure = failing;
        tsf_tensor result;
        CHECK_STATUS(context, dedupe_on(context, 1, &result), TSF_ERROR_DEVICE);
        CHECK_EQUAL(current_device(), 0);
        CHECK_EQUAL(emulated_gpus.retained_contexts, 0);
    }
    tsf_context_destroy(context);
}

static void *allocate_counted(void *user, size_t bytes, tsf_device device, void *stream) {
    CHECK(device.device_type == TSF_DEVICE_CUDA && stream == side_stream());
    ++*(int *)user;
    return cuda_device.allocate(bytes);
}

static void release_counted(void *user, void *memory, tsf_device device, void *stream) {
    CHECK(device.device_type == TSF_DEVICE_CUDA && stream == side_stream());
    --*(int *)user;
    cuda_device.release(memory);
}

TEST(cuda_memory_comes_from_the_callers_allocator) {
    int held = 0;
    const tsf_context_options options = {
        .struct_size = sizeof options,
        .device_allocator = {allocate_counted, release_counted, &held}};
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(&options, &context));
    CHECK_OK(context, tsf_context_set_stream(context, cuda_device.device, side_stream()));
    const int64_t before = stream_activity(side_stream(), 0).allocations;
    tsf_tensor result;
    CHECK_OK(context, dedupe_on(context, 0, &result));
    CHECK_EQUAL(held, 1);
    tsf_tensor_free(context, &result);
    CHECK_EQUAL(held, 0);
    CHECK_EQUAL(stream_activity(side_stream(), 0).allocations, before);
    tsf_context_destroy(context);
}

TEST(cuda_result_too_large_fails_before_any_work) {
    tsf_context *context = create_test_context(0);
    void *byte = cuda_device.allocate(1);
    int64_t length = INT64_C(1) << 40;
    int64_t stride = 0;
    const tsf_tensor repeated = {byte, cuda_device.device, 1, UINT8, &length, &stride, 0};
    const int64_t queued = emulated_gpus.total_queued;
    tsf_tensor result;
    CHECK_STATUS(context, tsf_gather(context, &repeated, &repeated, NULL, tsf_output_new(&result)),
                 TSF_ERROR_MEMORY);
    CHECK_EQUAL(emulated_gpus.total_queued, queued);
    cuda_device.release(byte);
    tsf_context_destroy(context);
}
