// Finding the quickest launch shapes by timing them, and keeping the winners in the cache.
#pragma once

#include "backends/cuda/compile/records.hpp"
#include "backends/cuda/run/loaded_kernel.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::cuda {

/// The wide search, over tiers, samples per block, classes of batch and block sizes. It stores its winners.
gpu::TuneResult tune(const Recipe& recipe, int ordinal, const GpuOptions& options, const gpu::TuneOptions& tuning);

/// What `tune` stored for a device of this kind, with the same options held fixed. Until this release has stored one,
/// an earlier release's serves.
std::optional<Tuning> stored_search(const Recipe& recipe, const Device& device, const GpuOptions& options);

/// The block sizes of one variant: those stored, else timed now if the options allow it. Call it once entered.
std::optional<Tuning> tuned_block_sizes(const SharedContext& context, const Recipe& recipe, const Variant& variant,
                                        const std::shared_ptr<const LoadedKernel>& kernel, const GpuOptions& options);

}  // namespace dynjit::cuda
