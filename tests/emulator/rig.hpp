// The fixture of the emulator's own tests.
#pragma once

#include <map>

#include "backends/cuda/compile/nvrtc.hpp"
#include "emulator/emulator.hpp"
#include "support/catch.hpp"

#define MUST(call) REQUIRE((call) == CUDA_SUCCESS)

namespace dynjit::emulator {

/// NVRTC has one compiler for architectures before sm_100 and another from then on, and their PTX differs.
inline std::vector<int> both_compilers() { return {90, cuda::Nvrtc::find().architectures().back()}; }

inline const cuda::Binary& compiled(const std::string& source, int architecture = 90) {
  static std::map<std::pair<std::string, int>, cuda::Binary> binaries;
  const auto [entry, is_new] = binaries.try_emplace({source, architecture});
  if (is_new)
    entry->second =
        cuda::Nvrtc::find().compile("#define KERNEL extern \"C\" __global__ void\n" + source, {}, architecture);
  return entry->second;
}

struct Grid {
  unsigned blocks = 1;
  unsigned threads = 32;
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
};

/// A fresh driver with two devices, the first one's primary context current, and a module loaded in it.
class Rig {
 public:
  explicit Rig(const std::string& source, int architecture = 90) {
    reset({.devices = {{architecture}, {architecture}}});
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxPushCurrent(context));
    if (source.starts_with(".version")) {
      MUST(cuModuleLoadData(&module, source.c_str()));
      return;
    }
    const cuda::Binary& binary = compiled(source, architecture);
    register_image(binary.cubin, binary.ptx);
    MUST(cuModuleLoadData(&module, binary.cubin.data()));
  }

  CUfunction kernel(const char* name) const {
    CUfunction function = nullptr;
    MUST(cuModuleGetFunction(&function, module, name));
    return function;
  }

  template <class... Arguments>
  CUresult launch(const char* name, Grid grid, Arguments... arguments) const {
    void* pointers[] = {&arguments..., nullptr};
    return cuLaunchKernel(kernel(name), grid.blocks, 1, 1, grid.threads, 1, 1, grid.shared_bytes, grid.stream, pointers,
                          nullptr);
  }

  /// Launches and waits.
  template <class... Arguments>
  CUresult run(const char* name, Grid grid, Arguments... arguments) const {
    MUST(launch(name, grid, arguments...));
    return cuCtxSynchronize();
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
};

inline CUdeviceptr fresh_memory(std::size_t bytes) {
  CUdeviceptr address = 0;
  MUST(cuMemAlloc(&address, bytes));
  return address;
}

template <class T>
CUdeviceptr on_device(const std::vector<T>& values) {
  const CUdeviceptr address = fresh_memory(values.size() * sizeof(T));
  MUST(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(T)));
  MUST(cuStreamSynchronize(nullptr));
  return address;
}

template <class T>
std::vector<T> on_host(CUdeviceptr address, std::size_t count) {
  std::vector<T> values(count);
  MUST(cuMemcpyDtoH(values.data(), address, count * sizeof(T)));
  return values;
}

/// The message of the only finding, which must be of this kind.
inline std::string only_finding(Fault fault) {
  const std::vector<Finding> all = findings();
  REQUIRE(all.size() == 1);
  CAPTURE(all[0].message);
  CHECK(all[0].fault == fault);
  return all[0].message;
}

}  // namespace dynjit::emulator
