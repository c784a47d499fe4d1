#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_support.h"

TEST(interface_version_matches_the_header) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", TSF_VERSION_MAJOR, TSF_VERSION_MINOR,
             TSF_VERSION_PATCH);
    CHECK(strcmp(tsf_version(), version) == 0);
}

TEST(interface_each_status_has_its_own_text) {
    for (int a = TSF_OK; a <= TSF_ERROR_DEVICE + 1; a++)
        for (int b = TSF_OK; b < a; b++)
            CHECK(strcmp(tsf_status_text((tsf_status)a), tsf_status_text((tsf_status)b)) != 0);
}

TEST(interface_backends) {
    CHECK(tsf_has_backend(TSF_DEVICE_CPU));
    CHECK(tsf_has_backend(TSF_DEVICE_CUDA_HOST));
    CHECK_EQUAL(tsf_has_backend(TSF_DEVICE_CUDA_MANAGED), tsf_has_backend(TSF_DEVICE_CUDA));
    CHECK(!tsf_has_backend(7));
}

TEST(interface_null_context_is_refused) {
    const tsf_device cpu = {TSF_DEVICE_CPU, 0};
    CHECK_STATUS(NULL, tsf_context_create(NULL, NULL), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_set_threads(NULL, 1), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_set_parallel_for(NULL, NULL, NULL), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_set_stream(NULL, cpu, NULL), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_set_status_record(NULL, NULL), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_set_workspace(NULL, cpu, NULL, 0), TSF_ERROR_VALUE);
    CHECK_STATUS(NULL, tsf_context_begin_workspace_query(NULL), TSF_ERROR_VALUE);
    CHECK_EQUAL(tsf_context_end_workspace_query(NULL), 0);
    CHECK_EQUAL(tsf_context_threads(NULL), 0);
    CHECK_CONTAINS(tsf_context_message(NULL), "null");
    CHECK(tsf_context_isa(NULL));
    tsf_context_release_scratch(NULL);
    tsf_tensor_free(NULL, NULL);
    tsf_context_destroy(NULL);
    for (int op = 0; op < OPERATOR_COUNT; op++)
        CHECK_STATUS(NULL, invoke(NULL, &(Arguments){.op = (Operator)op}), TSF_ERROR_VALUE);
}

static void check_creation_fails(const tsf_context_options *options, tsf_status status) {
    char anything = 0;
    tsf_context *context = (tsf_context *)&anything;
    CHECK_STATUS(NULL, tsf_context_create(options, &context), status);
    CHECK(!context);
}

TEST(interface_bad_context_options) {
    Ledger ledger = {.refused_request = 1};
    const tsf_context_options good = ledger_options(&ledger);
    check_creation_fails(&good, TSF_ERROR_MEMORY);

    tsf_context_options bad[] = {good, good, good, good};
    bad[0].struct_size = 0;
    bad[1].host_allocator.release = NULL;
    bad[2].device_allocator.release = good.host_allocator.release;
    bad[3].kept_scratch = tsf_some(-1);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        check_creation_fails(&bad[i], TSF_ERROR_VALUE);
    CHECK_EQUAL(ledger.live_bytes, 0);
}

static void *allocate_misaligned(void *user, size_t bytes, tsf_device device, void *stream) {
    (void)user, (void)device, (void)stream;
    return (char *)test_memory((int64_t)bytes + 1, 1) + 1;
}

static void count_release(void *user, void *memory, tsf_device device, void *stream) {
    (void)memory, (void)device, (void)stream;
    ++*(int *)user;
}

TEST(interface_misaligned_allocator_is_refused) {
    int releases = 0;
    const tsf_context_options options = {
        .struct_size = sizeof options,
        .host_allocator = {allocate_misaligned, count_release, &releases}};
    check_creation_fails(&options, TSF_ERROR_VALUE);
    CHECK_EQUAL(releases, 1);
    CHECK_CONTAINS(tsf_context_message(NULL), "aligned");
}

static tsf_context *create_under(const char *variable, const char *value) {
    CHECK(setenv(variable, value, 1) == 0);
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(NULL, &context));
    CHECK(unsetenv(variable) == 0);
    return context;
}

static int threads_under(const char *setting) {
    tsf_context *context = create_under("TENSIFT_NUM_THREADS", setting);
    const int threads = tsf_context_threads(context);
    tsf_context_destroy(context);
    return threads;
}

TEST(interface_thread_count_from_the_environment) {
    const int usual = threads_under("");
    CHECK(usual >= 1);
    CHECK_EQUAL(threads_under("5"), 5);
    CHECK_EQUAL(threads_under("99999999999999999999"), TSF_MAX_THREADS);
    CHECK_EQUAL(threads_under("-2"), usual);
    CHECK_EQUAL(threads_under("many"), usual);
}

static void check_one_processor_gives_one_thread(void *unused) {
    (void)unused;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK_EQUAL(threads_under(""), 1);
}

TEST(interface_thread_count_follows_affinity) {
    check_in_child(check_one_processor_gives_one_thread, NULL);
}

TEST(interface_set_threads) {
    tsf_context *context = create_context_with_threads(0);
    const int usual = tsf_context_threads(context);
    CHECK_OK(context, tsf_context_set_threads(context, TSF_MAX_THREADS + 1));
    CHECK_EQUAL(tsf_context_threads(context), TSF_MAX_THREADS);
    CHECK_STATUS(context, tsf_context_set_threads(context, -3), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "-3");
    CHECK_EQUAL(tsf_context_threads(context), TSF_MAX_THREADS);
    CHECK_OK(context, tsf_context_set_threads(context, 0));
    CHECK_EQUAL(tsf_context_threads(context), usual);
    tsf_context_destroy(context);
}

static void check_isa_under(const char *setting, const char *expected) {
    tsf_context *context = create_under("TENSIFT_ISA", setting);
    CHECK_CONTAINS(tsf_context_isa(context), expected);
    tsf_context_destroy(context);
}

TEST(interface_instruction_set_from_the_environment) {
    check_isa_under("scalar", "scalar");
#ifdef __x86_64__
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    check_isa_under("avx2", has_avx2 ? "avx2" : "scalar");
    check_isa_under("", has_avx2 ? "avx" : "scalar");
#endif
}

/* The bytes that a context still holds after a call, beyond what it started with. */
static int64_t scratch_kept_under(tsf_optional bound) {
    Ledger ledger = {0};
    tsf_context_options options = ledger_options(&ledger);
    options.kept_scratch = bound;
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(&options, &context));
    const int64_t own_bytes = ledger.live_bytes;

    const Case call = threaded_case();
    check_plainly(context, &call);
    const int64_t kept = ledger.live_bytes - own_bytes;
    const int64_t requests = ledger.requests;
    check_plainly(context, &call);
    CHECK_EQUAL(ledger.requests == requests, kept == ledger.peak_bytes - own_bytes);

    tsf_context_release_scratch(context);
    CHECK_EQUAL(ledger.live_bytes, own_bytes);
    tsf_context_destroy(context);
    CHECK_EQUAL(ledger.live_bytes, 0);
    return kept;
}

TEST(interface_kept_scratch_is_bounded_and_reused) {
    const int64_t kept = scratch_kept_under((tsf_optional){0});
    CHECK(kept > 0);
    CHECK(scratch_kept_under(tsf_some(kept - 1)) < kept);
    CHECK_EQUAL(scratch_kept_under(tsf_some(0)), 0);
}

TEST(interface_pinned_memory_counts_as_the_cpu) {
    tsf_context *context = create_context_with_threads(1);
    const Case call = {.op = OP_ISIN,
                       .inputs = {parse_array("int8[2] 1 2"), parse_array("int8[1] 2")}};
    Trial trial;
    trial_start(&trial, &call, INTO_BUFFER, NULL);
    trial.inputs[1].tensor.device = (tsf_device){TSF_DEVICE_CUDA_HOST, 3};
    /* A stream that is set for a GPU does not concern a call on the CPU. */
    CHECK_OK(context, tsf_context_set_stream(context, (tsf_device){TSF_DEVICE_CUDA, 1}, &trial));
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
    tsf_context_destroy(context);
}
