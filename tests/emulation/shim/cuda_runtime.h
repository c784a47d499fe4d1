/* Stands in for CUDA's header: adds kernels and their launches to the C interface. */
#ifndef EMULATION_CUDA_RUNTIME_H
#define EMULATION_CUDA_RUNTIME_H

#include <functional>

#include "cuda_runtime_api.h"
#include "device_functions.h"

struct cudaLaunchConfig_t {
    dim3 gridDim;
    dim3 blockDim;
    cudaStream_t stream;
};

namespace emulation {

using Work = std::function<void()>;

int current_device();

/* For each call that can fail to ask once. */
bool is_due_to_fail();

/* Calls `thread` for each thread of each block, both in shuffled order. */
void run_grid(unsigned blocks, unsigned threads, const Work &thread);

/* Does the work at once, or records it if the stream is capturing. */
cudaError_t enqueue(cudaStream_t stream, const Work &work);
cudaError_t enqueue_kernel(const cudaLaunchConfig_t *config, const Work &thread);

/* CUB's protocol: null storage asks for its size. The work finds the storage and leaves it junk. */
cudaError_t enqueue_primitive(void *storage, size_t &bytes, size_t needed, cudaStream_t stream,
                              const Work &work);

} // namespace emulation

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               const Arguments &...arguments) {
    return emulation::enqueue_kernel(config, [=] { kernel(arguments...); });
}

#endif
