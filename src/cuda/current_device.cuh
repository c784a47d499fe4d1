/* Making a device current for a while, and leaving the thread exactly as it was. */
#ifndef TSF_CUDA_CURRENT_DEVICE_CUH
#define TSF_CUDA_CURRENT_DEVICE_CUH

#include <cuda.h>
#include <cuda_runtime.h>

namespace tsf {

struct DeviceVisit {
    bool is_pushed; /* false if the device was current already */
    CUdevice device;
};

/* Leaving after a failure to enter does nothing. */
cudaError_t enter_device(int ordinal, DeviceVisit *visit);
cudaError_t leave_device(DeviceVisit visit);

} // namespace tsf

#endif
