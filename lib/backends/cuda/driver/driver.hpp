// The CUDA Driver API, opened at run time.
#pragma once

#include <cuda.h>

#include "backends/cuda/driver/shared_library.hpp"
#include "dynjit/error.hpp"

namespace dynjit::cuda {

/// Throws the Error that explains a failed call.
[[noreturn]] void fail_driver_call(CUresult result, const char* function);

/// "13.0" from 13000, the form in which the driver gives its version.
std::string version_text(int version);

template <class Signature>
class DriverCall;

template <class... Args>
class DriverCall<CUresult(Args...)> {
 public:
  DriverCall(const SharedLibrary& library, const char* name)
      : function_(reinterpret_cast<CUresult (*)(Args...)>(library.symbol(name))), name_(name) {}

  void operator()(Args... args) const { check(function_(args...)); }

  /// For callers that expect certain failures, or must not throw.
  CUresult attempt(Args... args) const { return function_(args...); }
  void check(CUresult result) const {
    if (result != CUDA_SUCCESS) fail_driver_call(result, name_);
  }

 private:
  CUresult (*function_)(Args...);
  const char* name_;
};

/// Each function is taken by its exact symbol, since cuda.h moves its names to new symbols between releases.
/// All of these are in every driver from CUDA 12.0.
struct Driver {
  SharedLibrary library;

  DriverCall<decltype(cuInit)> init{library, "cuInit"};
  DriverCall<decltype(cuDriverGetVersion)> version{library, "cuDriverGetVersion"};
  DriverCall<decltype(cuGetErrorName)> error_name{library, "cuGetErrorName"};
  DriverCall<decltype(cuGetErrorString)> error_text{library, "cuGetErrorString"};

  DriverCall<decltype(cuDeviceGetCount)> device_count{library, "cuDeviceGetCount"};
  DriverCall<decltype(cuDeviceGet)> device_get{library, "cuDeviceGet"};
  DriverCall<decltype(cuDeviceGetName)> device_name{library, "cuDeviceGetName"};
  DriverCall<decltype(cuDeviceGetAttribute)> device_attribute{library, "cuDeviceGetAttribute"};
  DriverCall<decltype(cuDeviceTotalMem)> device_memory{library, "cuDeviceTotalMem_v2"};

  DriverCall<decltype(cuDevicePrimaryCtxGetState)> primary_state{library, "cuDevicePrimaryCtxGetState"};
  DriverCall<decltype(cuDevicePrimaryCtxRetain)> primary_retain{library, "cuDevicePrimaryCtxRetain"};
  DriverCall<decltype(cuDevicePrimaryCtxRelease)> primary_release{library, "cuDevicePrimaryCtxRelease_v2"};
  DriverCall<decltype(cuCtxGetCurrent)> context_current{library, "cuCtxGetCurrent"};
  DriverCall<CUresult(CUdevice*)> context_device{library, "cuCtxGetDevice"};
  DriverCall<decltype(cuCtxGetId)> context_id{library, "cuCtxGetId"};
  DriverCall<decltype(cuCtxPushCurrent)> context_push{library, "cuCtxPushCurrent_v2"};
  DriverCall<decltype(cuCtxPopCurrent)> context_pop{library, "cuCtxPopCurrent_v2"};
  DriverCall<decltype(cuCtxGetLimit)> context_limit{library, "cuCtxGetLimit"};
  DriverCall<decltype(cuCtxSetLimit)> set_context_limit{library, "cuCtxSetLimit"};
  DriverCall<CUresult()> context_synchronize{library, "cuCtxSynchronize"};
  DriverCall<decltype(cuThreadExchangeStreamCaptureMode)> swap_capture_mode{library,
                                                                            "cuThreadExchangeStreamCaptureMode"};

  DriverCall<decltype(cuModuleLoadData)> module_load{library, "cuModuleLoadData"};
  DriverCall<decltype(cuModuleUnload)> module_unload{library, "cuModuleUnload"};
  DriverCall<decltype(cuModuleGetFunction)> module_function{library, "cuModuleGetFunction"};
  DriverCall<decltype(cuFuncGetAttribute)> function_attribute{library, "cuFuncGetAttribute"};
  DriverCall<decltype(cuFuncSetAttribute)> set_function_attribute{library, "cuFuncSetAttribute"};
  DriverCall<decltype(cuOccupancyMaxActiveBlocksPerMultiprocessor)> resident_blocks{
      library, "cuOccupancyMaxActiveBlocksPerMultiprocessor"};
  DriverCall<decltype(cuLaunchKernel)> launch{library, "cuLaunchKernel"};

  DriverCall<decltype(cuMemAlloc)> allocate{library, "cuMemAlloc_v2"};
  DriverCall<decltype(cuMemFree)> free{library, "cuMemFree_v2"};
  DriverCall<decltype(cuMemAllocHost)> allocate_pinned{library, "cuMemAllocHost_v2"};
  DriverCall<decltype(cuMemFreeHost)> free_pinned{library, "cuMemFreeHost"};
  DriverCall<decltype(cuMemcpyHtoDAsync)> upload{library, "cuMemcpyHtoDAsync_v2"};
  DriverCall<decltype(cuMemcpyDtoHAsync)> download{library, "cuMemcpyDtoHAsync_v2"};
  DriverCall<decltype(cuMemsetD8Async)> fill{library, "cuMemsetD8Async"};
  DriverCall<decltype(cuPointerGetAttributes)> pointer_attributes{library, "cuPointerGetAttributes"};

  DriverCall<decltype(cuStreamCreate)> stream_create{library, "cuStreamCreate"};
  DriverCall<decltype(cuStreamDestroy)> stream_destroy{library, "cuStreamDestroy_v2"};
  DriverCall<decltype(cuStreamSynchronize)> stream_synchronize{library, "cuStreamSynchronize"};
  DriverCall<decltype(cuStreamIsCapturing)> stream_capture_status{library, "cuStreamIsCapturing"};
  DriverCall<CUresult(CUstream, CUcontext*)> stream_context{library, "cuStreamGetCtx"};

  DriverCall<decltype(cuEventCreate)> event_create{library, "cuEventCreate"};
  DriverCall<decltype(cuEventDestroy)> event_destroy{library, "cuEventDestroy_v2"};
  DriverCall<decltype(cuEventRecord)> event_record{library, "cuEventRecord"};
  DriverCall<decltype(cuEventSynchronize)> event_synchronize{library, "cuEventSynchronize"};
  DriverCall<CUresult(float*, CUevent, CUevent)> event_milliseconds{library, "cuEventElapsedTime"};
};

/// Opens the library on first use, without calling cuInit. Fails with `Code::unavailable`, and then tries again on
/// the next call.
const Driver& driver();

}  // namespace dynjit::cuda
