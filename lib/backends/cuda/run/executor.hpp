// The CUDA back end, as the rest of the library sees it.
#pragma once

#include <optional>

#include "backends/cuda/kernel_source.hpp"

namespace dynjit::cuda {

/// Finds the kernel in the cache or compiles it, loads it on `executor.device`, and tunes its block size.
/// That is one layout; the runner keeps the recipe, to load others as it meets their batches.
std::shared_ptr<Runner> prepare(Recipe recipe, Executor executor, GpuOptions options);

/// Why this device cannot be used, with the remedy. It does not open NVRTC, since the cache may hold the kernels:
/// where neither has them, `prepare` fails with `Code::unavailable`.
std::optional<std::string> why_unavailable(int device) noexcept;

/// See `gpu::release_unused`.
void release_unused();

}  // namespace dynjit::cuda
