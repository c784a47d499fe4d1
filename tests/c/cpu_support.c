#include "cpu_support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Entry {
    size_t bytes;
    max_align_t memory[];
} Entry;

static void *allocate_on_record(void *user, size_t bytes, tsf_device device, void *stream) {
    Ledger *ledger = user;
    CHECK(bytes > 0 && device.device_type == TSF_DEVICE_CPU && !stream);
    if (++ledger->requests >= ledger->refused_request && ledger->refused_request > 0)
        return NULL;
    Entry *entry = malloc(sizeof(Entry) + bytes);
    CHECK(entry);
    entry->bytes = bytes;
    memset(entry->memory, 0xcd, bytes); /* so that nothing can count on zeros */
    ledger->live_bytes += (int64_t)bytes;
    ledger->peak_bytes = greater(ledger->peak_bytes, ledger->live_bytes);
    return entry->memory;
}

static void release_on_record(void *user, void *memory, tsf_device device, void *stream) {
    Ledger *ledger = user;
    CHECK(memory && device.device_type == TSF_DEVICE_CPU && !stream);
    Entry *entry = (Entry *)((char *)memory - offsetof(Entry, memory));
    ledger->live_bytes -= (int64_t)entry->bytes;
    free(entry);
}

tsf_context_options ledger_options(Ledger *ledger) {
    return (tsf_context_options){.struct_size = sizeof(tsf_context_options),
                                 .host_allocator = {allocate_on_record, release_on_record, ledger}};
}

tsf_context *create_ledger_context(Ledger *ledger, uint32_t variant) {
    const tsf_context_options options = ledger_options(ledger);
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(&options, &context));
    vary_context(context, variant);
    return context;
}

tsf_context *create_context_with_threads(int threads) {
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(NULL, &context));
    CHECK_OK(context, tsf_context_set_threads(context, threads));
    return context;
}

Case threaded_case(void) {
    Case call = {.op = OP_NONZERO, .settings = {.size = tsf_some(2000)}};
    call.inputs[0] = new_array(INT64, vector_shape(1 << 20));
    for (int64_t i = 0; i < call.inputs[0].count; i += 1000)
        set_bits(&call.inputs[0], i, 1);
    return call;
}

void check_plainly(tsf_context *context, const Case *call) {
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, NULL);
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
}

void check_in_child(void (*run)(void *argument), void *argument) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(60); /* so that a child that hangs does not outlive the test */
        run(argument);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}
