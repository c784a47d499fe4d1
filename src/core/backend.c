/* The one place that knows which back ends a build has. */
#include "core/backend.h"

const Backend *tsf_backend_for(int32_t device_type) {
    switch (device_type) {
    case TSF_DEVICE_CPU:
    case TSF_DEVICE_CUDA_HOST:
        return &tsf_cpu_backend;
#ifdef TSF_WITH_CUDA
    case TSF_DEVICE_CUDA:
    case TSF_DEVICE_CUDA_MANAGED:
        return &tsf_cuda_backend;
#endif
    default:
        return NULL;
    }
}

int tsf_has_backend(int32_t device_type) {
    return tsf_backend_for(device_type) != NULL;
}
