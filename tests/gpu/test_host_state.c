/* The program that calls the library uses CUDA too, and may leave it in any state. */
#include <stdio.h>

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

static void check_from_second_device(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    CHECK_CUDA(cudaSetDevice(1));
    const tsf_status status = invoke(context, &trial.arguments);
    CHECK_EQUAL(current_device(), 1);
    CHECK_CUDA(cudaSetDevice(0));
    finish_trial(&trial, context, status);
}

TEST(cuda_calls_work_while_another_device_is_current) {
    int count = 0;
    CHECK_CUDA(cudaGetDeviceCount(&count));
    if (count > 1)
        for_each_family(60, 5000, check_from_second_device);
    else
        puts("  skipped: it needs two GPUs");
}
