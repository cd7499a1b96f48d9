#include "backends/cuda/driver/driver.hpp"

#include "support/fail.hpp"

namespace dynjit::cuda {
namespace {

struct Advice {
  Code code;
  const char* text;
};

Advice advice_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_STUB_LIBRARY:
      return {Code::unavailable,
              "This libcuda is the toolkit's link-time stub, not a driver; take its folder off LD_LIBRARY_PATH"};
    case CUDA_ERROR_NO_DEVICE:
      return {Code::unavailable,
              "No GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the cpu executor"};
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return {Code::unavailable, "libcuda does not match the kernel's driver; after an upgrade, restart the machine"};
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return {Code::unavailable, "Another process has this GPU to itself; choose another device"};
    case CUDA_ERROR_NOT_INITIALIZED:
      return {Code::unavailable,
              "CUDA cannot be used in a process forked after its parent used it; start workers by spawning"};
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return {Code::unavailable, "The driver is older than the NVRTC that compiled this kernel; update the driver"};
    case CUDA_ERROR_DEINITIALIZED:
      return {Code::device, "The process is exiting; finish GPU work before main returns"};
    case CUDA_ERROR_OUT_OF_MEMORY:
      return {Code::out_of_memory, "Free some GPU memory, or use a smaller batch"};
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
      return {Code::device,
              "A kernel in this context faulted, perhaps an earlier one, and CUDA cannot recover from that; restart "
              "the process, and check the sizes and strides of the device arrays passed to launch"};
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
      return {Code::device,
              "A graph is being captured; make kernels and workspaces beforehand, and during the capture only launch, "
              "on the capturing stream"};
    default:
      return {Code::device, "Run `dynjit doctor` to check the driver and the GPU"};
  }
}

const Driver* open_driver() {
  std::string problem;
  std::optional<SharedLibrary> library = open_library({"DYNJIT_DRIVER_LIBRARY", {"libcuda.so.1"}}, problem);
  if (!library) {
    fail(Code::unavailable, "no CUDA driver: {}. Install NVIDIA's driver, or use the cpu executor", problem);
  }
  return new Driver{std::move(*library)};
}

}  // namespace

const Driver& driver() {
  static const Driver* const opened = open_driver();  // Leaked, for callers that run while statics are destroyed.
  return *opened;
}

void fail_driver_call(CUresult result, const char* function) {
  // The stub library fails even these two.
  const char* name = nullptr;
  const char* text = nullptr;
  const bool described = driver().error_name.attempt(result, &name) == CUDA_SUCCESS &&
                         driver().error_text.attempt(result, &text) == CUDA_SUCCESS;
  const Advice advice = advice_for(result);
  fail(advice.code, "{} failed with CUDA error {}{}. {}", function, static_cast<int>(result),
       described ? fmt::format(" ({}: {})", name, text) : "", advice.text);
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace dynjit::cuda
