// The layout and block size that a kernel gets before anything has been timed.
#pragma once

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/kernel_source.hpp"

namespace dynjit::cuda {

inline constexpr int kMostSamplesPerBlock = 32;

/// Fails with `Code::invalid_argument` unless some kernel can be launched with these options.
void check_options(const GpuOptions& options);

/// What the options ask for on this architecture, with the defaults for what they leave open.
Layout layout_for(const GpuOptions& options, const Architecture& architecture);

/// Such as "shared-232448-s32", or "lite-49152-upto8" where the generator may take fewer samples.
std::string layout_label(const Layout& layout);

/// Enough warps for the kernel's tasks, and more for its copies as long as they cost no residency.
/// `resident_blocks` gives the blocks that fit on a multiprocessor at a block size.
int default_block_size(const LaunchDescription& launch, int most_threads,
                       const std::function<int(int)>& resident_blocks);

}  // namespace dynjit::cuda
