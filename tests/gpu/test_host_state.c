/* The program that calls the library uses CUDA too, and may leave it in any state. */
#include "cuda_device.h"

static void finish_trial(Trial *trial, tsf_context *context, tsf_status status) {
    cuda_device.synchronize();
    trial_check(trial, context, status);
    trial_end(trial, context);
}

static void check_after_an_error(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    void *memory = NULL;
    CHECK_EQUAL(cudaMalloc(&memory, (size_t)1 << 50), cudaErrorMemoryAllocation);
    const tsf_status status = invoke(context, &trial.arguments);
    (void)cudaGetLastError();
    finish_trial(&trial, context, status);
}

TEST(cuda_calls_do_not_fail_for_the_hosts_last_error) {
    for_each_family(60, 5000, check_after_an_error);
}
