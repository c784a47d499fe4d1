/* Stands in for the driver's header. As with the real one, nothing links to these functions: they
 * come from cudaGetDriverEntryPointByVersion. */
#ifndef EMULATION_CUDA_H
#define EMULATION_CUDA_H

enum CUresult { CUDA_SUCCESS = 0, CUDA_ERROR_INVALID_DEVICE = 101, CUDA_ERROR_UNKNOWN = 999 };

using CUdevice = int;
using CUcontext = struct EmulatedContext *;

CUresult cuDeviceGet(CUdevice *device, int ordinal);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease(CUdevice device);
CUresult cuCtxPushCurrent(CUcontext context);
CUresult cuCtxPopCurrent(CUcontext *context);

#endif
