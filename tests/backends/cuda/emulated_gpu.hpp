// The fixture of the runtime's tests: an emulated machine, and the CUDA calls that a host program would make.
#pragma once

#include "backends/cuda/process.hpp"
#include "backends/cuda/run/executor.hpp"
#include "backends/cuda/toy_kernel.hpp"
#include "emulator/emulator.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

#define REQUIRE_CUDA(call) REQUIRE((call) == CUDA_SUCCESS)

namespace dynjit::testing {

/// One layout for every batch, so one compile.
inline constexpr GpuOptions kUntuned = {.expected_batch = kLargestExtent, .autotune = false};

/// A fresh driver and an empty cache. At its end nothing may have leaked, and the driver must have seen no misuse.
class EmulatedGpu {
 public:
  explicit EmulatedGpu(const emulator::Configuration& configuration = {}) { emulator::reset(configuration); }
  ~EmulatedGpu() {
    emulator::cancel_failures();
    CHECK_NOTHROW(cuda::release_unused());
    CHECK(emulator::findings().size() == expected_findings);
    CHECK(emulator::live_resources() == emulator::Resources());
  }

  /// Stands for a later process, perhaps on another machine, with the same cache.
  void restart(const emulator::Configuration& configuration = {}) {
    cuda::release_unused();
    CHECK(emulator::findings().empty());
    CHECK(emulator::live_resources() == emulator::Resources());
    emulator::reset(configuration);
  }

  const std::filesystem::path& cache_folder() const { return folder_.path(); }

  std::size_t expected_findings = 0;

 private:
  TemporaryFolder folder_;
  ScopedVariable cache_{"DYNJIT_CACHE_DIR", folder_.path()};
};

/// It loads no further layout, whatever batches it meets.
inline std::shared_ptr<Runner> prepare_toy(const Toy& toy, const GpuOptions& options = kUntuned, int device = 0) {
  auto runner = cuda::prepare(toy.recipe(), Executor::cuda(device), options);
  runner->prepare({});
  return runner;
}

inline bool computes(const Runner& runner, const Toy& toy, std::int64_t batch = 45) {
  return ToyArrays<float>(toy, {batch, toy.timed ? 3 : 0}).run(runner);
}

/// The launch with which the runner serves this batch.
inline emulator::Launch launch_for(const Runner& runner, const Toy& toy, std::int64_t batch) {
  emulator::clear_logs();
  ToyArrays<float>(toy, {batch, toy.timed ? 3 : 0}).run(runner);
  return emulator::launches().at(0);
}

/// The message of the Error that `action` must throw.
template <class Action>
std::string message_of(Code code, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    CAPTURE(error.what());
    CHECK(error.code() == code);
    return error.what();
  }
  return "nothing was thrown";
}

inline CUcontext current_context() {
  CUcontext context = nullptr;
  REQUIRE_CUDA(cuCtxGetCurrent(&context));
  return context;
}

/// A context of the host program's own, current until the end of the scope.
class HostContext {
 public:
  enum Kind { primary, created };

  explicit HostContext(Kind kind = primary, int device = 0) : kind_(kind), device_(device) {
    REQUIRE_CUDA(cuInit(0));
    if (kind == primary) {
      REQUIRE_CUDA(cuDevicePrimaryCtxRetain(&handle, device));
      REQUIRE_CUDA(cuCtxPushCurrent(handle));
    } else {
#if CUDA_VERSION >= 13000
      REQUIRE_CUDA(cuCtxCreate(&handle, nullptr, 0, device));
#else
      REQUIRE_CUDA(cuCtxCreate(&handle, 0, device));
#endif
    }
    REQUIRE_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext() {
    if (stream != nullptr) cuStreamDestroy(stream);
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
    CHECK(popped == handle);
    kind_ == primary ? cuDevicePrimaryCtxRelease(device_) : cuCtxDestroy(handle);
  }

  CUcontext handle = nullptr;
  CUstream stream = nullptr;

 private:
  Kind kind_;
  int device_;
};

/// A toy's arrays in the current context's memory.
class DeviceToyArrays {
 public:
  explicit DeviceToyArrays(ToyArrays<float> host) : host_(std::move(host)) {
    inputs = {InputView(copy_of(host_.x), host_.stride), InputView(copy_of(host_.c), host_.c_stride)};
    outputs = {OutputView(copy_of(host_.y), host_.stride)};
    REQUIRE_CUDA(cuCtxSynchronize());
  }
  DeviceToyArrays(const DeviceToyArrays&) = delete;
  DeviceToyArrays& operator=(const DeviceToyArrays&) = delete;
  ~DeviceToyArrays() {
    for (const CUdeviceptr allocation : allocations_) cuMemFree(allocation);
  }

  Batch batch() const { return {inputs, outputs, host_.extents}; }

  /// Waits for the stream, and then spoils the result for the next launch.
  bool hold_the_result(CUstream stream) {
    const std::size_t bytes = host_.y.size() * sizeof(float);
    std::vector<float> result(host_.y.size());
    REQUIRE_CUDA(cuStreamSynchronize(stream));
    REQUIRE_CUDA(cuMemcpyDtoH(result.data(), allocations_.back(), bytes));
    REQUIRE_CUDA(cuMemcpyHtoD(allocations_.back(), host_.y.data(), bytes));
    REQUIRE_CUDA(cuCtxSynchronize());
    return result == host_.expected;
  }

  std::array<InputView, 2> inputs;
  std::array<OutputView, 1> outputs;

 private:
  void* copy_of(const std::vector<float>& values) {
    CUdeviceptr& address = allocations_.emplace_back();
    REQUIRE_CUDA(cuMemAlloc(&address, values.size() * sizeof(float)));
    REQUIRE_CUDA(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(float)));
    return reinterpret_cast<void*>(address);
  }

  ToyArrays<float> host_;
  std::vector<CUdeviceptr> allocations_;
};

}  // namespace dynjit::testing
