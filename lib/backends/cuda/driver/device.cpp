#include "backends/cuda/driver/device.hpp"

#include <array>

#include "support/fail.hpp"

namespace dynjit::cuda {
namespace {

constexpr int kOldestDriver = 12000;

}  // namespace

int driver_version() {
  int version = 0;
  driver().version(&version);
  return version;
}

int count_devices() {
  const Driver& cu = driver();
  try {
    cu.init(0);
  } catch (const Error& error) {
    fail(Code::unavailable, "the CUDA driver '{}' does not start: {}", cu.library.path().native(), error.what());
  }
  if (const int version = driver_version(); version < kOldestDriver) {
    fail(Code::unavailable, "the driver supports CUDA {}, and dynjit needs {}; update NVIDIA's driver",
         version_text(version), version_text(kOldestDriver));
  }
  int count = 0;
  cu.device_count(&count);
  return count;
}

Device query_device(int ordinal) {
  const int count = count_devices();
  if (ordinal < 0 || ordinal >= count) {
    fail(Code::unavailable,
         "there is no CUDA device {}: {} visible, numbered from 0. `dynjit doctor` lists them, and "
         "CUDA_VISIBLE_DEVICES may hide some",
         ordinal, count == 1 ? "1 is" : fmt::format("{} are", count));
  }
  const Driver& cu = driver();
  Device device{.ordinal = ordinal, .driver_version = driver_version()};
  cu.device_get(&device.handle, ordinal);

  std::array<char, 256> name{};
  cu.device_name(name.data(), name.size() - 1, device.handle);
  device.name = name.data();
  std::size_t memory = 0;
  cu.device_memory(&memory, device.handle);
  device.memory_bytes = static_cast<std::int64_t>(memory);

  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cu.device_attribute(&value, which, device.handle);
    return value;
  };
  device.architecture = {
      .number = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .block_shared = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .multiprocessor_shared = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .multiprocessor_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .multiprocessor_blocks = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
  };
  device.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.reads_host_memory = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  return device;
}

MemoryOwner locate_memory(const void* pointer) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  CUdeviceptr in_this_context = 0;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, attributes.size()> answers = {&type, &is_managed, &ordinal, &in_this_context};
  driver().pointer_attributes(attributes.size(), attributes.data(), answers.data(),
                              reinterpret_cast<CUdeviceptr>(pointer));
  using enum MemoryOwner::Kind;
  if (type == 0) return {};
  return {is_managed != 0 ? managed : type == CU_MEMORYTYPE_HOST ? pinned_host : device, ordinal, in_this_context != 0};
}

}  // namespace dynjit::cuda
