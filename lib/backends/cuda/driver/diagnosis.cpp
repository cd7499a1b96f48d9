#include "backends/cuda/driver/diagnosis.hpp"

#include "backends/cuda/compile/nvrtc.hpp"
#include "backends/cuda/driver/device.hpp"

namespace dynjit::cuda {
namespace {

/// `look` fills in what it learns, up to its first failure.
template <class Look>
void examine(gpu::LibraryInfo& library, const Look& look) {
  try {
    look();
    library.usable = true;
  } catch (const Error& error) {
    library.problem = error.what();
  }
}

}  // namespace

gpu::Diagnosis diagnose() {
  gpu::Diagnosis found;
  examine(found.driver, [&] {
    found.driver.path = driver().library.path();
    found.driver.version = version_text(driver_version());
    const int count = count_devices();
    for (int ordinal = 0; ordinal == 0 || ordinal < count; ++ordinal) {  // Asking for the first explains its absence.
      const Device device = query_device(ordinal);
      found.devices.push_back({ordinal, device.name, architecture_name(device.architecture.number),
                               device.multiprocessors, device.memory_bytes, device.architecture.block_shared});
    }
  });
  examine(found.nvrtc, [&] {
    const Nvrtc& nvrtc = found.driver.usable ? Nvrtc::for_driver(driver_version()) : Nvrtc::find();
    found.nvrtc.path = nvrtc.path();
    found.nvrtc.version = version_text(nvrtc.version());
    for (const int number : nvrtc.architectures()) found.architectures.push_back(architecture_name(number));
  });
  return found;
}

}  // namespace dynjit::cuda
