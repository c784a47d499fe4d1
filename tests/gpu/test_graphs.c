/* Graph capture and the status record. */
#include <string.h>

#include "cuda_device.h"
#include "harness/cases.h"

static bool is_checked[OPERATOR_COUNT];

/* For a test that passes over some cases, and so might pass over all of a family's. */
static void check_each_family(CaseTest test) {
    memset(is_checked, 0, sizeof is_checked);
    for_each_family(200, 5000, test);
    CHECK(is_checked[OP_NONZERO] && is_checked[OP_UNIQUE] && is_checked[OP_SCATTER] &&
          is_checked[OP_GATHER] && is_checked[OP_GROUP_BY] && is_checked[OP_SEGMENT_REDUCE] &&
          is_checked[OP_GATHER_DOT] && is_checked[OP_SEGMENT_SOFTMAX]);
}

/* In the strictest mode, where CUDA itself refuses anything that could wait. */
static tsf_status capture(tsf_context *context, const Trial *trial, cudaGraph_t *graph) {
    CHECK_OK(context, tsf_context_set_stream(context, cuda_device.device, side_stream()));
    CHECK_CUDA(cudaStreamBeginCapture(side_stream(), cudaStreamCaptureModeGlobal));
    const tsf_status status = invoke(context, &trial->arguments);
    CHECK_CUDA(cudaStreamEndCapture(side_stream(), graph));
    return status;
}

static void set_inputs(const Trial *trial, bool scrambled) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        const Placed *input = &trial->inputs[i];
        if (!input->block || input->block_bytes == 0)
            continue;
        uint8_t *bytes = test_memory((int64_t)input->block_bytes, 1);
        for (size_t k = 0; k < input->block_bytes; k++)
            bytes[k] = input->image[scrambled ? input->block_bytes - 1 - k : k];
        cuda_device.copy_in(input->block, bytes, input->block_bytes);
    }
}

/* The graph is captured and first launched on other data, which may well be faulty. */
static void check_replay(tsf_context *context, const Case *call, Choices *choices) {
    if (is_exact_size(call))
        return;
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    if (trial.expected.error.status == TSF_OK) {
        Placed record;
        const Array zeros = new_array(UINT8, vector_shape(sizeof(tsf_status_record)));
        place(&record, &zeros, CONTIGUOUS, NULL);
        CHECK_OK(context, tsf_context_set_status_record(context, record.tensor.data));
        set_inputs(&trial, true);
        cudaGraph_t graph = NULL;
        CHECK_OK(context, capture(context, &trial, &graph));
        replay(graph, side_stream());
        set_inputs(&trial, false);
        replay(graph, side_stream());
        CHECK_CUDA(cudaGraphDestroy(graph));
        trial_check(&trial, context, TSF_OK);
        release_placed(&record);
        is_checked[call->op] = true;
    }
    trial_end(&trial, context);
}

TEST(cuda_graphs_replay_with_changed_data) {
    check_each_family(check_replay);
    CHECK(is_checked[OP_TOP_K]);
}

static bool has_indices(const Case *call) {
    const Array *inputs = call->inputs;
    if (call->settings.broadcast && inputs[0].count == 0)
        return false; /* they may be broadcast to none */
    if (call->op == OP_GROUP_BY)
        return inputs[0].count > 0;
    if (call->op == OP_SEGMENT_REDUCE || is_in_family(call->op, SOFTMAX_FAMILY))
        return inputs[SEGMENT_IDS].count > 0 || inputs[SEGMENT_OFFSETS].count > 0;
    return is_in_family(call->op, (Family){OP_SCATTER_ND, OP_GATHER_DOT}) &&
           (inputs[1].count > 0 || inputs[3].count > 0);
}

/* Null if the call has no need to wait. */
static const char *remedy_for(const Case *call) {
    if (is_exact_size(call))
        return "`size`";
    if (call->op == OP_SET_SIZE)
        return call->inputs[1].count > 0 ? "status record" : NULL;
    const bool checks_indices =
        has_indices(call) && call->settings.out_of_range == TSF_OUT_OF_RANGE_ERROR;
    return checks_indices ? "out_of_range=\"skip\"" : NULL;
}

static void check_refusal(tsf_context *context, const Case *call, Choices *choices) {
    if (!remedy_for(call))
        return;
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    cudaGraph_t graph = NULL;
    CHECK_STATUS(context, capture(context, &trial, &graph), TSF_ERROR_WOULD_WAIT);
    CHECK_CONTAINS(tsf_context_message(context), remedy_for(call));
    size_t nodes = 0;
    CHECK_CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    CHECK_EQUAL(nodes, 0);
    CHECK_CUDA(cudaGraphDestroy(graph));
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
    is_checked[call->op] = true;
}

TEST(cuda_graphs_refuse_a_wait_before_queueing_anything) {
    check_each_family(check_refusal);
}

TEST(cuda_status_record_keeps_its_first_fault) {
    tsf_context *context = create_test_context(0);
    tsf_status_record record = {0};
    tsf_status_record *on_device = cuda_device.allocate(sizeof record);
    cuda_device.copy_in(on_device, &record, sizeof record);
    CHECK_OK(context, tsf_context_set_status_record(context, on_device));
    const char *const indices[] = {"int8[2] 0 1", "int8[3] 0 -7 9", "int8[1] 5", "int8[1] 0"};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        const Case call = {.op = OP_GATHER,
                           .inputs = {parse_array("int32[2] 1 2"), parse_array(indices[i])}};
        Trial trial;
        trial_start(&trial, &call, INTO_BUFFER, NULL);
        CHECK_OK(context, invoke(context, &trial.arguments));
        cuda_device.synchronize();
        if (trial.expected.error.status == TSF_OK)
            trial_check(&trial, context, TSF_OK);
        trial_end(&trial, context);
    }
    cuda_device.copy_out(&record, on_device, sizeof record);
    CHECK_EQUAL(record.status, TSF_ERROR_INDEX);
    CHECK_EQUAL(record.position, 1);
    CHECK_EQUAL(record.value, -7);
    cuda_device.release(on_device);
    tsf_context_destroy(context);
}
