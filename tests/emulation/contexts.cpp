/* Devices, their contexts, and which of them is current. */
#include <map>
#include <string>
#include <vector>

#include <cuda.h>
#include <cuda_runtime.h>

#include "check.h"
#include "emulation.h"

struct EmulatedContext {
    int device;
};

static EmulatedContext primary_contexts[EMULATED_DEVICES] = {{0}, {1}};

/* The last is current. The first stands for a thread that has none, which CUDA gives device 0. */
static std::vector<int> device_stack = {0};

int emulation::current_device() {
    return device_stack.back();
}

static bool is_device(int ordinal) {
    return ordinal >= 0 && ordinal < EMULATED_DEVICES;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = EMULATED_DEVICES;
    return cudaSuccess;
}

/* Never made to fail: it does so only without a driver, and then there is no memory to free. */
cudaError_t cudaGetDevice(int *device) {
    *device = emulation::current_device();
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (!is_device(device))
        return cudaErrorInvalidDevice;
    emulated_gpus.has_context[device] = true;
    device_stack.back() = device;
    return cudaSuccess;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return is_device(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    if (emulation::is_due_to_fail())
        return CUDA_ERROR_UNKNOWN;
    emulated_gpus.has_context[device] = true;
    emulated_gpus.retained_contexts++;
    *context = &primary_contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
    CHECK(emulated_gpus.retained_contexts-- > 0);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (emulation::is_due_to_fail())
        return CUDA_ERROR_UNKNOWN;
    device_stack.push_back(context->device);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    CHECK(device_stack.size() > 1);
    *context = &primary_contexts[device_stack.back()];
    device_stack.pop_back();
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned,
                                             unsigned long long) {
    const std::map<std::string, void *> functions = {
        {"cuDeviceGet", (void *)cuDeviceGet},
        {"cuDevicePrimaryCtxRetain", (void *)cuDevicePrimaryCtxRetain},
        {"cuDevicePrimaryCtxRelease", (void *)cuDevicePrimaryCtxRelease},
        {"cuCtxPushCurrent", (void *)cuCtxPushCurrent},
        {"cuCtxPopCurrent", (void *)cuCtxPopCurrent}};
    *function = functions.at(name);
    return cudaSuccess;
}
