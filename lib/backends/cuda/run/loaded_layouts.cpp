#include "backends/cuda/run/loaded_layouts.hpp"

#include <algorithm>
#include <map>

#include "backends/cuda/tune/tuner.hpp"
#include "support/log.hpp"

namespace dynjit::cuda {

LoadedLayouts::LoadedLayouts(SharedContext context, Recipe recipe, const GpuOptions& options)
    : context_(std::move(context)), recipe_(std::move(recipe)), options_(options) {
  context_->enter_beside_captures([&] {
    const std::optional<Tuning> search = stored_search(recipe_, context_->device(), options_);
    const std::int64_t batch = options_.expected_batch != 0 ? options_.expected_batch : options_.first_batch;
    ranges_[range_of(batch)].plan = search ? &load_winners(*search) : &load_layout(batch);
    ranges_[range_of(batch)].is_settled = true;
    if (search || options_.expected_batch != 0) {
      for (Range& range : ranges_) range.is_settled = true;
    }
  });
}

void LoadedLayouts::adapt_to(std::int64_t batch) {
  if (!would_load(batch)) return;  // So that a call whose layout is here does not wait for another's compile.
  const std::lock_guard lock(loading_);
  if (!is_final_) settle(batch);
}

void LoadedLayouts::prepare(std::span<const std::int64_t> batches) {
  const std::lock_guard lock(loading_);
  for (const std::int64_t batch : batches) settle(batch);
  is_final_ = true;
}

template <class Accept>
const LaunchPlan* LoadedLayouts::nearest_plan(std::int64_t batch, const Accept& accept) const {
  const std::size_t own = range_of(batch);
  for (std::size_t distance = 0; distance < ranges_.size(); ++distance) {
    // Too few samples in a block cost more than too many. An index below zero wraps to one past the end.
    for (const std::size_t index : {own + distance, own - distance}) {
      const LaunchPlan* plan = index < ranges_.size() ? ranges_[index].plan.load() : nullptr;
      if (plan != nullptr && accept(*plan)) return plan;
    }
  }
  return nullptr;
}

const LaunchPlan& LoadedLayouts::plan_for(std::int64_t batch) const {
  return *nearest_plan(batch, [](const LaunchPlan&) { return true; });
}

const LaunchShape* LoadedLayouts::shape_within(const Sizes& sizes, std::int64_t scratch_bytes) const {
  const LaunchPlan* plan = nearest_plan(sizes.batch, [&](const LaunchPlan& candidate) {
    return candidate.shape_for(sizes.batch).scratch_bytes(sizes) <= scratch_bytes;
  });
  return plan != nullptr ? &plan->shape_for(sizes.batch) : nullptr;
}

std::int64_t LoadedLayouts::scratch_bytes(const Sizes& capacity) const {
  std::int64_t bytes = 0;
  for (const BatchRange& range : std::span(kBatchRanges).first(range_of(capacity.batch) + 1)) {
    const std::int64_t batch = std::min(capacity.batch, range.largest);
    bytes = std::max(bytes, plan_for(batch).scratch_bytes(with_batch_of(batch, capacity)));
  }
  return bytes;
}

void LoadedLayouts::settle(std::int64_t batch) {
  Range& range = ranges_[range_of(batch)];
  if (range.is_settled) return;
  try {
    context_->enter_beside_captures([&] { range.plan = &load_layout(batch); });
  } catch (const Error& error) {
    if (error.code() != Code::unavailable) throw;
    log(LogLevel::info, "{} keeps the layout that it has for a batch of {}: {}", recipe_.signature.name(), batch,
        error.what());
  }
  range.is_settled = true;
}

const LaunchPlan& LoadedLayouts::load_layout(std::int64_t batch) {
  GpuOptions sized = options_;
  sized.expected_batch = batch;
  const Layout wanted = layout_for(sized, context_->device().architecture);
  // Ranges share a layout where the options leave them no difference, or where one substitute stands for both.
  if (const auto same = std::ranges::find(loaded_, wanted, &Loaded::wanted); same != loaded_.end()) return same->plan;
  const Variant variant = variant_for(wanted);
  if (const auto same = std::ranges::find(loaded_, variant.address, &Loaded::address); same != loaded_.end()) {
    return same->plan;
  }

  const auto kernel = LoadedKernel::load(context_, recipe_, variant);
  const std::optional<Tuning> tuning =
      options_.block_size == 0 ? tuned_block_sizes(context_, recipe_, variant, kernel, sized) : std::nullopt;
  LaunchPlan plan;
  for (const Winner& winner : tuning ? tuning->winners : std::vector<Winner>{{.batch = 1}}) {
    add_shape(plan, winner, kernel);
  }
  return loaded_.emplace_back(Loaded{wanted, variant.address, std::move(plan)}).plan;
}

const LaunchPlan& LoadedLayouts::load_winners(const Tuning& search) {
  LaunchPlan plan;
  std::map<std::string, std::shared_ptr<const LoadedKernel>> by_layout;
  for (const Winner& winner : search.winners) {
    auto& kernel = by_layout[layout_label(winner.layout)];
    if (!kernel) kernel = LoadedKernel::load(context_, recipe_, variant_for(winner.layout));
    add_shape(plan, winner, kernel);
  }
  return loaded_.emplace_back(Loaded{.plan = std::move(plan)}).plan;
}

Variant LoadedLayouts::variant_for(const Layout& layout) const {
  return find_compile_or_substitute(recipe_, target_of(context_->device()), layout, options_);
}

/// A stored block size may not suit this kernel, which may be a substitute or come from another compiler.
void LoadedLayouts::add_shape(LaunchPlan& plan, const Winner& winner,
                              const std::shared_ptr<const LoadedKernel>& kernel) const {
  int block_size = options_.block_size;
  if (block_size == 0) {
    block_size = kernel->resident_blocks(winner.block_size) > 0 ? winner.block_size : kernel->default_block_size();
  }
  const auto value_bytes = static_cast<std::int64_t>(recipe_.signature.value_bytes());
  plan.add(winner.batch, {kernel, block_size, context_->device(), value_bytes});
}

}  // namespace dynjit::cuda
