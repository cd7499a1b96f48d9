// Starting the driver, and what it says of its devices.
#include <unistd.h>

#include <cstdio>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {

const Device& device_at(CUdevice ordinal) {
  const std::vector<Device>& devices = state().configuration.devices;
  if (ordinal < 0 || ordinal >= std::ssize(devices)) {
    refuse(Fault::bad_argument, CUDA_ERROR_INVALID_DEVICE, "there is no device {}", ordinal);
  }
  return devices[ordinal];
}

bool can_be_peers(CUdevice device, CUdevice peer) { return &device_at(device) != &device_at(peer); }

Limits limits_of(const Device& device) {
  constexpr int kKiB = 1024;
  const int architecture = device.architecture;
  if (architecture < 75) return {96 * kKiB, 96 * kKiB, 0, 2048, 32};
  if (architecture < 80) return {64 * kKiB, 64 * kKiB, 0, 1024, 16};
  if (architecture == 80) return {163 * kKiB, 164 * kKiB, kKiB, 2048, 32};
  if (architecture == 87) return {163 * kKiB, 164 * kKiB, kKiB, 1536, 16};
  if (architecture < 89) return {99 * kKiB, 100 * kKiB, kKiB, 1536, 16};
  if (architecture == 101 || architecture == 110) return {227 * kKiB, 228 * kKiB, kKiB, 1536, 24};
  if (architecture == 107) return {227 * kKiB, 228 * kKiB, kKiB, 1024, 16};
  if (architecture >= 90 && architecture < 120) return {227 * kKiB, 228 * kKiB, kKiB, 2048, 32};
  return {99 * kKiB, 100 * kKiB, kKiB, 1536, 24};
}

namespace {

int attribute_of(const Device& device, CUdevice_attribute attribute) {
  const Limits limits = limits_of(device);
  const std::map<CUdevice_attribute, int> attributes = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device.architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device.architecture % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, kLanes},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMostThreadsInBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, kMostThreadsInBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 0x7fffffff},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, kRegistersInMultiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, kRegistersInMultiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kDefaultSharedBytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, limits.shared_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, limits.shared_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, limits.reserved_shared},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, limits.threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, limits.blocks_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0},
      {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0}};
  require(attributes.contains(attribute), "the emulator does not know this attribute");
  return attributes.at(attribute);
}

}  // namespace

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuInit(unsigned flags) {
  return driver_call("cuInit", CallKind::before_init, [&] {
    require(flags == 0, "the flags must be 0");
    if (state().configuration.devices.empty()) throw Failure{CUDA_ERROR_NO_DEVICE};
    if (process().initialised_in == 0) process().initialised_in = getpid();
    if (process().initialised_in != getpid()) throw Failure{CUDA_ERROR_NOT_INITIALIZED};
  });
}

DRIVER_API cuDriverGetVersion(int* version) {
  return driver_call("cuDriverGetVersion", CallKind::before_init,
                     [&] { output(version) = state().configuration.driver_version; });
}

DRIVER_API cuDeviceGetCount(int* count) {
  return driver_call("cuDeviceGetCount", [&] { output(count) = state().configuration.devices.size(); });
}

DRIVER_API cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call("cuDeviceGet", [&] {
    device_at(ordinal);
    output(device) = ordinal;
  });
}

DRIVER_API cuDeviceGetName(char* name, int length, CUdevice device) {
  return driver_call("cuDeviceGetName", [&] {
    require(length > 0, "there is no room for the name");
    std::snprintf(&output(name), length, "Emulated GPU (sm_%d)", device_at(device).architecture);
  });
}

DRIVER_API cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver_call("cuDeviceGetAttribute", [&] { output(value) = attribute_of(device_at(device), attribute); });
}

DRIVER_API cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return driver_call("cuDeviceCanAccessPeer", [&] { output(can) = can_be_peers(device, peer); });
}

DRIVER_API cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice device) {
  return driver_call("cuDeviceTotalMem", [&] { output(bytes) = device_at(device).memory_bytes; });
}

/// NVRTC calls this if the driver is loaded, and crashes if it is missing.
DRIVER_API cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
