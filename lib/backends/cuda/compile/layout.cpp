#include "backends/cuda/compile/layout.hpp"

#include <algorithm>
#include <bit>

#include "support/fail.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::int64_t kLiteSharedBytes = 48 * 1024;

/// Past this, more threads for copying gain little.
constexpr int kMostCopyingThreads = 256;

std::int64_t tier_budget(Tier tier, const Architecture& architecture) {
  if (tier == Tier::minimal) return 0;
  return tier == Tier::lite ? std::min(kLiteSharedBytes, architecture.block_shared) : architecture.block_shared;
}

}  // namespace

std::size_t range_of(std::int64_t batch) {
  const auto holds = [&](const BatchRange& range) { return batch <= range.largest; };
  return batch == 0 ? kBatchRanges.size() - 1 : std::ranges::find_if(kBatchRanges, holds) - kBatchRanges.begin();
}

void check_options(const GpuOptions& options) {
  const int samples = options.samples_per_block;
  if (samples < 0 || samples > kMostSamplesPerBlock || std::popcount(static_cast<unsigned>(samples)) > 1) {
    fail(Code::invalid_argument, "samples_per_block is {}; use 1, 2, 4, 8, 16 or 32, or 0 to let dynjit choose",
         samples);
  }
  const Tier tier = options.tier.value_or(Tier::shared);
  if (options.block_size != 0 && (options.block_size < kWarpSize || options.block_size > launch_bound(tier))) {
    fail(Code::invalid_argument,
         "block_size is {}, but tier {} takes {} to {} threads (lite takes up to {}, minimal {}); 0 lets dynjit choose",
         options.block_size, name_of(tier), kWarpSize, launch_bound(tier), launch_bound(Tier::lite),
         launch_bound(Tier::minimal));
  }
  if (options.shared_budget.value_or(0) < 0) {
    fail(Code::invalid_argument, "shared_budget is {}; give a number of bytes from 0 up", *options.shared_budget);
  }
  if (options.expected_batch < 0) {
    fail(Code::invalid_argument, "expected_batch is {}; give a batch size, or 0 for large batches",
         options.expected_batch);
  }
}

Layout layout_for(const GpuOptions& options, const Architecture& architecture) {
  const Tier tier = options.tier.value_or(Tier::shared);
  const std::int64_t budget = tier_budget(tier, architecture);
  const bool exact = options.samples_per_block != 0;
  const BatchRange& range = kBatchRanges[range_of(options.expected_batch)];
  return {.tier = tier,
          .shared_budget = std::min(budget, options.shared_budget.value_or(budget)),
          .max_samples = exact ? options.samples_per_block : range.max_samples,
          .exact_samples = exact,
          .batch_class = range.batch_class};
}

std::string layout_label(const Layout& layout) {
  return fmt::format("{}-{}-{}{}-{}", name_of(layout.tier), layout.shared_budget, layout.exact_samples ? "s" : "upto",
                     layout.max_samples, kBatchClassNames[static_cast<int>(layout.batch_class)]);
}

int default_block_size(const LaunchDescription& launch, int most_threads,
                       const std::function<int(int)>& resident_blocks) {
  int size = kWarpSize * std::clamp(launch.useful_warps, 1, std::max(most_threads / kWarpSize, 1));
  const int resident = resident_blocks(size);
  const int limit = std::min(most_threads, kMostCopyingThreads);
  while (size + kWarpSize <= limit && resident_blocks(size + kWarpSize) == resident) size += kWarpSize;
  return size;
}

}  // namespace dynjit::cuda
