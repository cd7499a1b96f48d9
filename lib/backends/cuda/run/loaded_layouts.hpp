// The layouts of one kernel that are loaded, and which of them serves a batch.
#pragma once

#include <list>

#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/compile/records.hpp"
#include "backends/cuda/run/launch_plan.hpp"

namespace dynjit::cuda {

/// Layouts are only ever added. Choosing among them neither locks nor allocates, so it can go on beside a compile.
class LoadedLayouts {
 public:
  /// Loads the winners of a stored search, or else the one layout that the options name.
  LoadedLayouts(SharedContext context, Recipe recipe, const GpuOptions& options);

  bool would_load(std::int64_t batch) const { return !is_final_ && !ranges_[range_of(batch)].is_settled; }
  /// Loads the layout for this batch, unless the choice is final.
  void adapt_to(std::int64_t batch);
  /// Loads the layouts for these batches, and makes the choice final.
  void prepare(std::span<const std::int64_t> batches);

  /// The plan of the nearest range of batches that has one.
  const LaunchPlan& plan_for(std::int64_t batch) const;
  /// The same among those that need at most this much scratch, which may be older than a layout. Null if none does.
  const LaunchShape* shape_within(const Sizes& sizes, std::int64_t scratch_bytes) const;
  /// Enough for every launch within `capacity`, with the layouts that are loaded now.
  std::int64_t scratch_bytes(const Sizes& capacity) const;

 private:
  struct Range {
    std::atomic<const LaunchPlan*> plan = nullptr;
    std::atomic<bool> is_settled = false;  ///< Its layout is loaded, or cannot be had.
  };
  struct Loaded {
    Layout wanted;
    cache::Address address;  ///< Of what was found, which may be a substitute.
    LaunchPlan plan;
  };

  template <class Accept>
  const LaunchPlan* nearest_plan(std::int64_t batch, const Accept& accept) const;

  void settle(std::int64_t batch);
  const LaunchPlan& load_layout(std::int64_t batch);
  const LaunchPlan& load_winners(const Tuning& search);
  Variant variant_for(const Layout& layout) const;
  void add_shape(LaunchPlan& plan, const Winner& winner, const std::shared_ptr<const LoadedKernel>& kernel) const;

  SharedContext context_;
  Recipe recipe_;
  GpuOptions options_;
  std::array<Range, kBatchRanges.size()> ranges_;
  std::atomic<bool> is_final_ = false;
  std::mutex loading_;
  std::list<Loaded> loaded_;  ///< Ranges point into it.
};

}  // namespace dynjit::cuda
