// The layout and block size that a kernel gets before anything has been timed.
#pragma once

#include <array>
#include <limits>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/kernel_source.hpp"

namespace dynjit::cuda {

inline constexpr int kMostSamplesPerBlock = 32;

/// Batches up to `largest` share a layout. The ranges are few, since each can cost a compile.
struct BatchRange {
  std::int64_t largest;
  int max_samples;
  BatchClass batch_class;
};

/// The device has no say, so that a kernel compiled ahead of time is the one that each device asks for. A range's
/// samples spread its batches over some dozens of blocks, and a large batch has a warp for each scheduler of an H100.
inline constexpr std::array<BatchRange, 4> kBatchRanges = {
    {{64, 1, BatchClass::small},
     {512, 4, BatchClass::small},
     {16383, 16, BatchClass::medium},
     {std::numeric_limits<std::int64_t>::max(), kMostSamplesPerBlock, BatchClass::large}}};

/// The index in `kBatchRanges`. A batch of 0 is unknown, and is taken to be large.
std::size_t range_of(std::int64_t batch);

/// By BatchClass, as labels and records spell them.
inline constexpr std::array<std::string_view, 3> kBatchClassNames = {"small", "medium", "large"};

/// Fails with `Code::invalid_argument` unless some kernel can be launched with these options.
void check_options(const GpuOptions& options);

/// What the options ask for on this architecture, with the defaults for what they leave open.
Layout layout_for(const GpuOptions& options, const Architecture& architecture);

/// Such as "shared-232448-s32-large", or "lite-49152-upto4-small" where the generator may take fewer samples.
std::string layout_label(const Layout& layout);

/// Enough warps for the kernel's tasks, and more for its copies as long as they cost no residency.
/// `resident_blocks` gives the blocks that fit on a multiprocessor at a block size.
int default_block_size(const LaunchDescription& launch, int most_threads,
                       const std::function<int(int)>& resident_blocks);

}  // namespace dynjit::cuda
