/* Sets trials up and takes them down. verdict.c judges them. */
#include "harness/trial.h"

#include <ctype.h>
#include <string.h>

/* A tampered descriptor can ask for any amount. */
static const double most_elements_granted = 1 << 27;

int output_count(Operator op) {
    return (int)strlen(operator_facts[op].outputs);
}

/* Only a min or a max has positions, and in any order a tie leaves them open. */
int wantable_outputs(const Case *call) {
    const bool has_positions = is_extreme(call->settings.reduce) && !call->settings.any_order;
    return output_count(call->op) - (call->op == OP_SEGMENT_REDUCE && !has_positions);
}

bool has_open_length(Operator op, int output) {
    return isupper(operator_facts[op].outputs[output]);
}

bool is_exact_size(const Case *call) {
    return has_open_length(call->op, 0) && !call->settings.size.is_set;
}

bool is_in_place(const Case *call) {
    return call->settings.target == TSF_TARGET_IN_PLACE;
}

static bool is_ready_for(const Placed *placed, const tsf_tensor *request) {
    return placed->image && types_equal(placed->tensor.dtype, request->dtype) &&
           placed->shape.rank == request->ndim &&
           memcmp(placed->shape.extent, request->shape, (size_t)request->ndim * sizeof(int64_t)) ==
               0;
}

/* The expected output has been placed beforehand, because placing one waits for the device. */
static tsf_status provide_output(void *user, tsf_context *context, const tsf_tensor *request,
                                 void **data) {
    Receiver *receiver = user;
    Placed *placed = &receiver->placed;
    CHECK(context && !request->data);
    CHECK_EQUAL(++receiver->requests, 1);
    if (!is_ready_for(placed, request)) {
        double count = 1;
        for (int axis = 0; axis < request->ndim; axis++)
            count *= (double)greater(request->shape[axis], 1);
        if (count > most_elements_granted)
            return TSF_ERROR_MEMORY;
        release_placed(placed);
        place_junk(placed, request->dtype, shape_of_tensor(request), NULL);
    }
    CHECK_EQUAL(request->device.device_type, placed->tensor.device.device_type);
    *data = placed->block ? placed->block + placed->origin : NULL;
    return TSF_OK;
}

static void place_inputs(Trial *trial, Choices *choices) {
    const Case *call = &trial->call;
    for (int i = 0; i < MAX_INPUTS; i++) {
        if (!call->inputs[i].bytes)
            continue;
        if (i > 0 && call->inputs[i].bytes == call->inputs[0].bytes) {
            trial->arguments.inputs[i] = trial->arguments.inputs[0];
            continue;
        }
        place(&trial->inputs[i], &call->inputs[i], i == 0 && is_in_place(call) ? DISJOINT : SHARED,
              choices);
        trial->arguments.inputs[i] = &trial->inputs[i].tensor;
    }
    if (call->settings.target == TSF_TARGET_ZEROS && (!choices || choose_one_in(choices, 2))) {
        trial->inputs[0].tensor.data = NULL;
        trial->inputs[0].tensor.byte_offset = 0;
    }
}

static tsf_output prepare_output(Trial *trial, int output, Delivery delivery, Choices *choices) {
    Receiver *receiver = &trial->outputs[output];
    const Array *expected = &trial->expected.outputs[output];
    const bool is_open = is_exact_size(&trial->call) && has_open_length(trial->call.op, output);
    if (delivery == INTO_BUFFER && (is_open || !expected->bytes))
        delivery = FROM_CALLBACK;
    receiver->delivery = delivery;
    if (delivery == UNWANTED)
        return tsf_output_none();
    if (delivery == NEWLY_MADE)
        return tsf_output_new(&receiver->made);
    if (expected->bytes)
        place_junk(&receiver->placed, expected->type, expected->shape, choices);
    return delivery == INTO_BUFFER ? tsf_output_into(&receiver->placed.tensor)
                                   : tsf_output_from(provide_output, receiver);
}

static void prepare_outputs(Trial *trial, Delivery delivery, Choices *choices) {
    static const Delivery drawn[] = {INTO_BUFFER, FROM_CALLBACK, NEWLY_MADE, UNWANTED, UNWANTED};
    const int count = wantable_outputs(&trial->call);
    const int needed = delivery == ANY_DELIVERY ? choose_between(choices, 0, count - 1) : 0;
    for (int i = 0; i < count; i++) {
        Delivery own = delivery == ANY_DELIVERY ? CHOOSE_FROM(choices, drawn) : delivery;
        if (own == UNWANTED && i == needed)
            own = FROM_CALLBACK;
        trial->arguments.outputs[i] =
            prepare_output(trial, i, is_in_place(&trial->call) ? UNWANTED : own, choices);
    }
}

/* A buffer's shape implies the size, and its type implies the index type. */
static void omit_what_buffers_imply(const Trial *trial, Settings *settings, Choices *choices) {
    const Operator op = trial->call.op;
    for (int i = 0; i < output_count(op); i++) {
        if (trial->outputs[i].delivery != INTO_BUFFER)
            continue;
        if (has_open_length(op, i) && choose_one_in(choices, 2))
            settings->size = (tsf_optional){0};
        if (tolower(operator_facts[op].outputs[i]) == 'i' && choose_one_in(choices, 2))
            settings->index_dtype = (tsf_dtype){0};
        if (i == 0 && choose_one_in(choices, 2))
            settings->dtype = (tsf_dtype){0};
    }
}

static bool has_only_defaults(const Options *options) {
    const uint8_t *bytes = (const uint8_t *)options;
    for (size_t i = sizeof options->struct_size; i < options->struct_size; i++)
        if (bytes[i])
            return false;
    return true;
}

void trial_start(Trial *trial, const Case *call, Delivery delivery, Choices *choices) {
    *trial = (Trial){.call = *call, .expected = operator_facts[call->op].reference(call)};
    trial->arguments = arguments_for(call->op, &call->settings);
    place_inputs(trial, choices);
    prepare_outputs(trial, delivery, choices);

    Settings settings = call->settings;
    if (choices)
        omit_what_buffers_imply(trial, &settings, choices);
    trial->options = options_for(call->op, &settings, trial->arguments.inputs);
    const bool null_will_do = choices && choose_one_in(choices, 2);
    if (!null_will_do || !has_only_defaults(&trial->options))
        trial->arguments.options = &trial->options;
    explain_with_trial(trial);
}

void trial_want_only(Trial *trial, unsigned wanted) {
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        if (!(wanted >> i & 1)) {
            trial->outputs[i].delivery = UNWANTED;
            trial->arguments.outputs[i] = tsf_output_none();
        }
    }
}

size_t trial_workspace_size(Trial *trial, tsf_context *context) {
    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    CHECK_OK(context, invoke(context, &trial->arguments));
    for (int i = 0; i < MAX_OUTPUTS; i++)
        CHECK_EQUAL(trial->outputs[i].requests, 0);
    return tsf_context_end_workspace_query(context);
}

void trial_end(Trial *trial, tsf_context *context) {
    for (int i = 0; i < MAX_INPUTS; i++)
        release_placed(&trial->inputs[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        release_placed(&trial->outputs[i].placed);
        tsf_tensor_free(context, &trial->outputs[i].made);
    }
    explain_with_trial(NULL);
}
