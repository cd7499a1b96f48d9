#include "backends/cuda/tuner.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "backends/cuda/layout.hpp"
#include "backends/cuda/packed_arrays.hpp"
#include "backends/cuda/timing_rig.hpp"
#include "backends/cuda/tuning_record.hpp"
#include "cache/store.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::array kBlockSizes = {128, 256, 64, 32, 192, 96, 512, 384, 1024, 768};

// Tuning block sizes while a kernel is prepared.
constexpr double kQuickSeconds = 0.5;
constexpr std::int64_t kQuickArrayBytes = std::int64_t{128} << 20;
constexpr std::int64_t kQuickSteps = 4;

/// The wide search's arrays take at most this share of the device's memory.
constexpr std::int64_t kSearchMemoryShare = 8;

class Budget {
 public:
  explicit Budget(double seconds) : seconds_(seconds) {}
  double elapsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  bool spent() const { return elapsed() >= seconds_; }

 private:
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

bool has_time_axis(const Signature& signature) {
  const auto per_step = [](const ArrayInfo& array) { return array.per_step(); };
  return std::any_of(signature.inputs.begin(), signature.inputs.end(), per_step) ||
         std::any_of(signature.outputs.begin(), signature.outputs.end(), per_step);
}

/// Sorted and distinct, with those whose arrays would take more than `bytes` cut down to fit.
std::vector<std::int64_t> batches_within(const std::vector<std::int64_t>& batches, std::int64_t bytes,
                                         const Signature& signature, const LoadedKernel& kernel, std::int64_t steps) {
  const auto value_bytes = static_cast<std::int64_t>(signature.value_bytes());
  const std::int64_t each =
      sample_bytes(signature, steps) + checked_bytes({kernel.launch().tape_values, value_bytes, steps});
  const std::int64_t most = std::max<std::int64_t>(bytes / std::max<std::int64_t>(each, 1), 1);
  std::set<std::int64_t> distinct;
  for (const std::int64_t batch : batches) distinct.insert(std::min(batch, most));
  return {distinct.begin(), distinct.end()};
}

/// The legal ones, with the default first.
std::vector<int> block_sizes_to_try(const LoadedKernel& kernel, int fixed) {
  if (fixed != 0) return {fixed};
  std::vector<int> sizes = {kernel.default_block_size()};
  for (const int size : kBlockSizes) {
    if (size != sizes.front() && kernel.resident_blocks(size) > 0) sizes.push_back(size);
  }
  return sizes;
}

/// Times shapes at each batch size and keeps the quickest.
class Contest {
 public:
  Contest(const SharedContext& context, const Signature& signature, const std::vector<std::int64_t>& batches,
          std::int64_t steps)
      : device_(context->device()),
        value_bytes_(static_cast<std::int64_t>(signature.value_bytes())),
        batches_(batches),
        rig_(context, signature, {batches.back(), steps}),
        tuning_{.device = device_.name, .winners = std::vector<Winner>(batches.size()), .complete = true},
        best_trials_(batches.size()) {}

  /// The first block size is timed even if the budget is spent.
  void enter(const std::shared_ptr<const LoadedKernel>& kernel, const std::vector<int>& block_sizes,
             const Budget& budget) {
    for (const int block_size : block_sizes) {
      if (block_size != block_sizes.front() && budget.spent()) return mark_incomplete();
      const LaunchShape shape(kernel, block_size, device_, value_bytes_);
      for (std::size_t i = 0; i < batches_.size(); ++i) {
        const gpu::Trial trial{batches_[i], kernel->layout().tier, kernel->launch().samples_per_block, block_size,
                               rig_.time(shape, batches_[i])};
        trials_.push_back(trial);
        if (best_trials_[i].batch != 0 && best_trials_[i].seconds <= trial.seconds) continue;
        best_trials_[i] = trial;
        tuning_.winners[i] = {trial.batch, kernel->layout(), block_size, trial.seconds};
      }
    }
  }

  void mark_incomplete() { tuning_.complete = false; }
  const Tuning& tuning() const { return tuning_; }
  const std::vector<gpu::Trial>& trials() const { return trials_; }
  const std::vector<gpu::Trial>& best_trials() const { return best_trials_; }

 private:
  const Device& device_;
  std::int64_t value_bytes_;
  std::vector<std::int64_t> batches_;
  TimingRig rig_;
  Tuning tuning_;
  std::vector<gpu::Trial> trials_;
  std::vector<gpu::Trial> best_trials_;
};

/// For a batch that gives each multiprocessor one block, and for one that fills the device twice.
Tuning time_block_sizes(const SharedContext& context, const Signature& signature,
                        const std::shared_ptr<const LoadedKernel>& kernel) {
  const Budget budget(kQuickSeconds);
  const std::int64_t one_each = std::int64_t{kernel->launch().samples_per_block} * context->device().multiprocessors;
  const std::int64_t twice_full = 2 * one_each * std::max(kernel->resident_blocks(kWarpSize), 1);
  const std::int64_t steps = has_time_axis(signature) ? kQuickSteps : 0;
  Contest contest(context, signature,
                  batches_within({one_each, twice_full}, kQuickArrayBytes, signature, *kernel, steps), steps);
  contest.enter(kernel, block_sizes_to_try(*kernel, 0), budget);
  return contest.tuning();
}

/// The layouts that the options leave open. Those far apart come first, so that a short budget still sees the range.
std::vector<Layout> layouts_to_try(const GpuOptions& fixed, const Architecture& architecture) {
  std::vector<Layout> layouts;
  for (const auto& sample_counts : {std::array{32, 4, 1}, std::array{16, 8, 2}}) {
    for (const Tier tier : {Tier::shared, Tier::lite, Tier::minimal}) {
      for (const int samples : sample_counts) {
        if (fixed.tier.value_or(tier) != tier) continue;
        if (fixed.samples_per_block != 0 && fixed.samples_per_block != samples) continue;
        layouts.push_back(layout_for({.tier = tier, .shared_budget = fixed.shared_budget, .samples_per_block = samples},
                                     architecture));
      }
    }
  }
  return layouts;
}

void check_tuning(const gpu::TuneOptions& tuning) {
  if (!(tuning.budget_seconds >= 0)) {
    fail(Code::invalid_argument, "the tuning budget is {} s; give a time from 0 up", tuning.budget_seconds);
  }
  if (tuning.batches.empty() || *std::min_element(tuning.batches.begin(), tuning.batches.end()) < 1) {
    fail(Code::invalid_argument, "the batches to tune for are [{}]; give one or more sizes from 1 up",
         fmt::join(tuning.batches, ", "));
  }
  if (tuning.steps < 1) fail(Code::invalid_argument, "the steps to tune for are {}; give 1 or more", tuning.steps);
}

}  // namespace

gpu::TuneResult tune(const Recipe& recipe, int ordinal, const GpuOptions& options, const gpu::TuneOptions& tuning) {
  check_options(options);
  check_tuning(tuning);
  const Budget budget(tuning.budget_seconds);
  const SharedContext context = Context::acquire(ordinal);
  const Device& device = context->device();
  const Target target = target_of(device);
  const Signature& signature = recipe.signature;

  std::vector<Layout> others = layouts_to_try(options, device.architecture);
  gpu::TuneProgress progress{.layouts = static_cast<int>(others.size())};
  const auto announce = [&](const Layout& layout) {
    progress = {progress.layouts_done, progress.layouts, budget.elapsed(), layout.tier, layout.max_samples};
    if (tuning.progress) tuning.progress(progress);
    ++progress.layouts_done;
  };

  std::optional<Contest> contest;
  const auto time_variant = [&](const Variant& variant) {
    context->enter_beside_captures([&] {
      const auto kernel = LoadedKernel::load(context, recipe, variant);
      if (!contest) {
        const std::int64_t steps = has_time_axis(signature) ? tuning.steps : 0;
        const std::int64_t bytes = device.memory_bytes / kSearchMemoryShare;
        contest.emplace(context, signature, batches_within(tuning.batches, bytes, signature, *kernel, steps), steps);
      }
      contest->enter(kernel, block_sizes_to_try(*kernel, options.block_size), budget);
    });
  };

  // The untuned layout goes first, so that tuning never makes a kernel slower. It stands in for its exact twin.
  const Layout untuned = layout_for(options, device.architecture);
  announce(untuned);
  const Variant first = find_compile_or_substitute(recipe, target, untuned, options);
  time_variant(first);
  std::erase_if(others, [&](const Layout& layout) {
    return layout.tier == first.layout.tier && layout.max_samples == first.launch.samples_per_block;
  });

  for (const Layout& layout : others) {
    if (budget.spent()) {
      contest->mark_incomplete();
      break;
    }
    announce(layout);
    try {
      time_variant(find_or_compile(recipe, target, layout));
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) throw;
      log(LogLevel::info, "tuning passes over {}: {}", layout_label(layout), error.what());
      contest->mark_incomplete();
    }
  }

  const cache::Address address = TuningRecord::of_search(recipe, device, options).address();
  if (!cache::Store().replace(address, tuning_entry(signature, device.architecture.number, contest->tuning()))) {
    log(LogLevel::warning, "the tuning of {} was not stored, so no kernel will use it; check DYNJIT_CACHE_DIR",
        signature.algorithm);
  }
  gpu::TuneResult result{.algorithm = signature.algorithm,
                         .key = address.key.hash().hex(),
                         .device = device.name,
                         .trials = contest->trials(),
                         .winners = contest->best_trials(),
                         .complete = contest->tuning().complete,
                         .seconds = budget.elapsed()};
  contest.reset();
  context->enter_beside_captures([&] { context->free_retired_memory(); });
  return result;
}

std::optional<Tuning> stored_search(const Recipe& recipe, const Device& device, const GpuOptions& options) {
  return TuningRecord::of_search(recipe, device, options).find();
}

std::optional<Tuning> tuned_block_sizes(const SharedContext& context, const Recipe& recipe, const Variant& variant,
                                        const std::shared_ptr<const LoadedKernel>& kernel, const GpuOptions& options) {
  const Device& device = context->device();
  const TuningRecord record = TuningRecord::of_block_sizes(recipe, device, variant);
  std::optional<Tuning> tuning = record.find();
  if (tuning || !options.autotune) return tuning;

  const auto timed = [&] {
    return tuning_entry(recipe.signature, device.architecture.number,
                        time_block_sizes(context, recipe.signature, kernel));
  };
  try {
    const cache::Store store;
    tuning = read_tuning(store.get_or_build(record.address(), timed).entry);
    if (!tuning) {  // An unreadable record was in its place.
      const cache::Entry entry = timed();
      store.replace(record.address(), entry);
      tuning = read_tuning(entry);
    }
  } catch (const Error& error) {
    if (error.code() != Code::out_of_memory) throw;
    log(LogLevel::info, "{} runs untuned: {}", recipe.signature.algorithm, error.what());
  }
  context->free_retired_memory();
  return tuning;
}

}  // namespace dynjit::cuda
