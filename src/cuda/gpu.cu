#include "cuda/gpu.cuh"

namespace tsf {

void check(Gpu *gpu, cudaError_t error) {
    if (error == cudaSuccess)
        return;
    forget_last_error();
    if (gpu->status != TSF_OK)
        return;
    gpu->status = error == cudaErrorMemoryAllocation ? TSF_ERROR_MEMORY : TSF_ERROR_DEVICE;
    tsf_call_explain(gpu->call, "CUDA failed on device %d: %s", gpu->call->device.device_id,
                     cudaGetErrorString(error));
}

void *take_bytes(Gpu *gpu, int64_t count, int64_t item_bytes) {
    if (gpu->is_planning) {
        gpu->planned_bytes += tsf_scratch_size(count, item_bytes);
        gpu->peak_bytes = max_i64(gpu->peak_bytes, gpu->planned_bytes);
    }
    if (!is_live(gpu))
        return nullptr;
    void *memory = tsf_scratch_take(gpu->call, count, item_bytes);
    if (!memory)
        gpu->status = TSF_ERROR_MEMORY;
    return memory;
}

void set_bytes(Gpu *gpu, void *memory, int byte, int64_t count, int64_t item_bytes) {
    if (is_live(gpu) && count > 0)
        check(gpu, cudaMemsetAsync(memory, byte, (size_t)(count * item_bytes), gpu->stream));
}

void copy_bytes(Gpu *gpu, void *to, const void *from, int64_t bytes) {
    if (is_live(gpu) && bytes > 0)
        check(gpu, cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDeviceToDevice, gpu->stream));
}

Checkpoint checkpoint(const Gpu *gpu) {
    return {tsf_scratch_mark(gpu->call), gpu->planned_bytes};
}

void give_back(Gpu *gpu, Checkpoint since) {
    tsf_scratch_restore(gpu->call, since.mark);
    gpu->planned_bytes = since.planned_bytes;
}

bool obtain_results(Gpu *gpu, int64_t length) {
    if (is_live(gpu))
        gpu->status = tsf_results_obtain(gpu->call, length);
    return is_live(gpu);
}

bool has_open_result(const Gpu *gpu) {
    for (int i = 0; i < gpu->call->result_count; i++) {
        if (gpu->call->results[i].open_axis >= 0)
            return true;
    }
    return false;
}

} // namespace tsf
