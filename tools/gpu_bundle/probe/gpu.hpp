// The GPU that the probe works on, through the Driver API, so that every side is launched and timed alike.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/cuda/driver/driver.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::probe {

using Bytes = std::vector<std::byte>;
using Graph = std::shared_ptr<CUgraphExec_st>;

/// A driver function that the library itself does not call, by its exact symbol.
template <class Signature>
cuda::DriverCall<Signature> driver_call(const char* name) {
  return {cuda::driver().library, name};
}

inline CUdeviceptr address_of(const gpu::DeviceBuffer& buffer) { return reinterpret_cast<CUdeviceptr>(buffer.data()); }

/// Makes a device's primary context current for the rest of the process. All work goes on one stream.
class Gpu {
 public:
  explicit Gpu(int ordinal);

  int ordinal() const { return ordinal_; }
  CUstream stream() const { return stream_; }
  int attribute(CUdevice_attribute attribute) const;
  std::int64_t memory_bytes() const;

  gpu::DeviceBuffer allocate(std::int64_t bytes) const;
  gpu::DeviceBuffer upload(std::span<const std::byte> bytes) const;
  Bytes download(const gpu::DeviceBuffer& buffer, std::int64_t offset, std::int64_t bytes) const;
  void fill(const gpu::DeviceBuffer& buffer, unsigned char byte) const;
  void wait() const;

  /// A kernel of a cubin or PTX file, which is loaded once.
  CUfunction function(const std::string& file, const std::string& entry);
  void launch(CUfunction function, int blocks, int threads, int shared_bytes, void** arguments) const;

  /// In the global mode, which is the strictest and is PyTorch's.
  Graph capture(const std::function<void()>& work) const;
  void replay(const Graph& graph) const;

 private:
  int ordinal_;
  CUdevice device_ = 0;
  CUstream stream_ = nullptr;
  std::map<std::string, CUmodule> modules_;
};

}  // namespace dynjit::probe
