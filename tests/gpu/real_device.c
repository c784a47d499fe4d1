#include "cuda_device.h"

/* Fails with CUDA's reason, which tells a missing GPU from a driver that is too old. */
const TestDevice *test_device(void) {
    static int count;
    if (count == 0)
        CHECK_CUDA(cudaGetDeviceCount(&count));
    return &cuda_device;
}
