#include "harness/cases.h"

#include <inttypes.h>
#include <string.h>

#include "device.h"

/* A context serves several calls, so that what one leaves behind can upset the next. */
enum { CASES_PER_CONTEXT = 8 };

tsf_context *create_test_context(uint32_t variant) {
    if (test_device()->create_context)
        return test_device()->create_context(variant);
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(NULL, &context));
    return context;
}

typedef struct Invocation {
    tsf_context *context;
    const Arguments *arguments;
} Invocation;

static tsf_status run_invocation(void *argument) {
    const Invocation *invocation = argument;
    return invoke(invocation->context, invocation->arguments);
}

static bool may_find_faults(const Case *call) {
    if (is_in_family(call->op, SORT_FAMILY) ||
        (call->op == OP_GATHER_DOT && !call->inputs[1].bytes && !call->inputs[3].bytes))
        return false;
    return call->op == OP_SET_SIZE ||
           (call->op >= OP_SCATTER_ND && call->settings.out_of_range == TSF_OUT_OF_RANGE_ERROR);
}

static tsf_status call_supervised(tsf_context *context, const Trial *trial, bool has_workspace,
                                  bool has_record) {
    Invocation invocation = {context, &trial->arguments};
    TestCall call = {
        .run = run_invocation,
        .argument = &invocation,
        .context = context,
        .may_wait = is_exact_size(&trial->call) || (may_find_faults(&trial->call) && !has_record),
        .may_allocate = !has_workspace,
    };
    for (int i = 0; i < MAX_OUTPUTS; i++)
        call.may_allocate |= trial->outputs[i].delivery > INTO_BUFFER;
    const TestDevice *device = test_device();
    const tsf_status status =
        device->supervise ? device->supervise(&call) : run_invocation(&invocation);
    device->synchronize();
    return status;
}

/* Memory of exactly the queried size, at any alignment. A size of zero still needs an address. */
static void give_workspace(tsf_context *context, Trial *trial, Placed *workspace,
                           Choices *choices) {
    const size_t bytes = trial_workspace_size(trial, context);
    const size_t margin = (size_t)choose_between(choices, 1, 64);
    workspace->block = test_device()->allocate(margin + bytes);
    CHECK_OK(context, tsf_context_set_workspace(context, test_device()->device,
                                                workspace->block + margin, bytes));
}

static void give_record(tsf_context *context, Placed *record) {
    const Array zeros = new_array(UINT8, vector_shape(sizeof(tsf_status_record)));
    place(record, &zeros, CONTIGUOUS, NULL);
    CHECK_OK(context, tsf_context_set_status_record(context, record->tensor.data));
}

static void check_record(const Trial *trial, const Placed *record) {
    const tsf_status_record *expected = &trial->expected.error;
    tsf_status_record actual;
    test_device()->copy_out(&actual, record->block, sizeof actual);
    CHECK_EQUAL(actual.status, expected->status);
    CHECK_EQUAL(actual.fault, expected->fault);
    CHECK_EQUAL(actual.position, expected->position);
    CHECK_EQUAL(actual.value, expected->value);
    for (int i = 0; i < MAX_INPUTS; i++)
        CHECK(is_untouched(&trial->inputs[i]));
}

/* Only a scatter onto zeros may rely on the promise, so for any other it is a lie. */
static void promise_zeros(Trial *trial) {
    Placed *result = &trial->outputs[0].placed;
    if (trial->call.settings.target == TSF_TARGET_ZEROS) {
        if (!result->block)
            return;
        memset(result->image + result->origin, 0, bytes_of(&trial->expected.outputs[0]));
        test_device()->copy_in(result->block, result->image, result->block_bytes);
    }
    trial->options.scatter.zeroed = 1;
    trial->arguments.options = &trial->options;
}

void check_case(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, choose_one_in(choices, 4) ? INTO_BUFFER : ANY_DELIVERY, choices);
    if (is_in_family(call->op, SCATTER_FAMILY) && choose_one_in(choices, 2))
        promise_zeros(&trial);
    Placed workspace = {0};
    Placed record = {0};
    if (choose_one_in(choices, 3))
        give_workspace(context, &trial, &workspace, choices);
    if (choose_one_in(choices, 2))
        give_record(context, &record);

    const tsf_status status = call_supervised(context, &trial, workspace.block, record.block);
    /* An exact-size call waits in any case, so it may report its fault either way. */
    if (record.block && test_device()->device.device_type != TSF_DEVICE_CPU &&
        trial.expected.error.status != TSF_OK && (status == TSF_OK || !is_exact_size(call))) {
        CHECK_OK(context, status);
        check_record(&trial, &record);
    } else {
        trial_check(&trial, context, status);
        CHECK(is_untouched(&record));
    }

    CHECK_OK(context, tsf_context_set_workspace(context, test_device()->device, NULL, 0));
    CHECK_OK(context, tsf_context_set_status_record(context, NULL));
    release_placed(&workspace);
    release_placed(&record);
    trial_end(&trial, context);
}

void for_each_case(Series series, CaseTest test) {
    for_each_large_case(series, 0, test);
}

void for_each_large_case(Series series, int64_t least_count, CaseTest test) {
    const int64_t end = test_flags.first + (test_flags.cases ? test_flags.cases : series.cases);
    int64_t largest = series.largest_count ? series.largest_count : test_device()->largest_count;
    if (test_flags.largest)
        largest = test_flags.largest;
    const uint64_t seed =
        scramble((uint64_t)test_flags.seed * OPERATOR_COUNT + series.family.first);

    tsf_context *context = NULL;
    for (int64_t number = test_flags.first; number < end; number++) {
        char note[128];
        snprintf(note, sizeof note,
                 "replay with: --seed %" PRId64 " --first %" PRId64 " --cases 1 --largest %" PRId64,
                 test_flags.seed, number, largest);
        set_failure_note(note);
        if (!context || number % CASES_PER_CONTEXT == 0) {
            tsf_context_destroy(context);
            context = create_test_context(
                (uint32_t)scramble(seed - (uint64_t)(number / CASES_PER_CONTEXT)));
        }
        const void *mark = test_memory_mark();
        Choices choices = {.state = scramble(seed + (uint64_t)number),
                           .largest_count = largest,
                           .least_count = least_count};
        const Case call = choose_case(&choices, series.family);
        test(context, &call, &choices);
        test_memory_release(mark);
    }
    tsf_context_destroy(context);
    set_failure_note(NULL);
}
