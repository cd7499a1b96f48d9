// The names of errors.
#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

struct ErrorText {
  CUresult error;
  const char* name;
  const char* text;
};

#define DESCRIBE(error, text) \
  { error, #error, text }
constexpr ErrorText kErrorTexts[] = {
    DESCRIBE(CUDA_SUCCESS, "no error"),
    DESCRIBE(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    DESCRIBE(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    DESCRIBE(CUDA_ERROR_NOT_INITIALIZED, "not initialised"),
    DESCRIBE(CUDA_ERROR_DEINITIALIZED, "the driver is shutting down"),
    DESCRIBE(CUDA_ERROR_STUB_LIBRARY, "the driver is a stub"),
    DESCRIBE(CUDA_ERROR_DEVICE_UNAVAILABLE, "the device is busy"),
    DESCRIBE(CUDA_ERROR_NO_DEVICE, "no device was found"),
    DESCRIBE(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    DESCRIBE(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image"),
    DESCRIBE(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    DESCRIBE(CUDA_ERROR_NO_BINARY_FOR_GPU, "no image suits the device"),
    DESCRIBE(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices cannot be peers"),
    DESCRIBE(CUDA_ERROR_INVALID_PTX, "the PTX cannot be compiled"),
    DESCRIBE(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    DESCRIBE(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    DESCRIBE(CUDA_ERROR_ILLEGAL_STATE, "not allowed in the present state"),
    DESCRIBE(CUDA_ERROR_NOT_FOUND, "no such symbol"),
    DESCRIBE(CUDA_ERROR_NOT_READY, "not ready"),
    DESCRIBE(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    DESCRIBE(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    DESCRIBE(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out"),
    DESCRIBE(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    DESCRIBE(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access is not enabled"),
    DESCRIBE(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    DESCRIBE(CUDA_ERROR_ASSERT, "a kernel asserted"),
    DESCRIBE(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is already pinned"),
    DESCRIBE(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not pinned"),
    DESCRIBE(CUDA_ERROR_HARDWARE_STACK_ERROR, "stack error"),
    DESCRIBE(CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction"),
    DESCRIBE(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    DESCRIBE(CUDA_ERROR_INVALID_ADDRESS_SPACE, "invalid address space"),
    DESCRIBE(CUDA_ERROR_INVALID_PC, "invalid program counter"),
    DESCRIBE(CUDA_ERROR_LAUNCH_FAILED, "the launch failed"),
    DESCRIBE(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
    DESCRIBE(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the two parts of the driver do not match"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed during a capture"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture is void"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures would merge"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "the capture has unjoined work"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture would wait for work outside it"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capture"),
    DESCRIBE(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture"),
    DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began in another thread"),
    DESCRIBE(CUDA_ERROR_UNKNOWN, "unknown error"),
};
#undef DESCRIBE

CUresult describe(CUresult error, const char* ErrorText::*field, const char** result) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *result = nullptr;
  for (const ErrorText& known : kErrorTexts) {
    if (known.error == error) *result = known.*field;
  }
  return *result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuGetErrorName(CUresult error, const char** name) { return describe(error, &ErrorText::name, name); }
DRIVER_API cuGetErrorString(CUresult error, const char** text) { return describe(error, &ErrorText::text, text); }
