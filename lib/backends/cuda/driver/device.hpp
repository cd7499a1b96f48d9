// What the driver says of a GPU. Asking makes no context.
#pragma once

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/driver/driver.hpp"

namespace dynjit::cuda {

struct Device {
  int ordinal = 0;
  CUdevice handle = 0;
  std::string name;
  Architecture architecture;
  int multiprocessors = 0;
  std::int64_t memory_bytes = 0;
  bool reads_host_memory = false;  ///< Whether kernels can use memory from malloc.
  int driver_version = 0;
};

/// Initialises the driver, and fails with `Code::unavailable` if it cannot be used.
int count_devices();
int driver_version();

/// Fails with `Code::unavailable` if there is no such device.
Device query_device(int ordinal);

/// What a pointer points into.
struct MemoryOwner {
  enum class Kind { unknown, pinned_host, managed, device };

  Kind kind = Kind::unknown;
  int ordinal = 0;  ///< Of the device that it was allocated for.
  /// Whether kernels of the current context can use it. Those of another device can once peer access is enabled.
  bool reachable = false;
};

/// One driver call. Make it once the context is entered.
MemoryOwner locate_memory(const void* pointer);

}  // namespace dynjit::cuda
