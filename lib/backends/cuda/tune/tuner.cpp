#include "backends/cuda/tune/tuner.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/run/packed_arrays.hpp"
#include "backends/cuda/tune/contest.hpp"
#include "backends/cuda/tune/tuning_record.hpp"
#include "cache/store.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::array kBlockSizes = {128, 256, 64, 32, 192, 96, 512, 384, 1024, 768};

// Tuning block sizes while a kernel is prepared.
constexpr double kQuickSeconds = 0.5;
constexpr std::int64_t kQuickArrayBytes = std::int64_t{128} << 20;
constexpr std::int64_t kQuickSteps = 4;

/// The wide search's arrays take at most this share of the device's memory.
constexpr std::int64_t kSearchMemoryShare = 8;

/// One sample, with this length for each of the kernel's named sizes.
Sizes sizes_to_time(const Signature& signature, std::int64_t length) {
  Sizes sizes = Extents();
  std::fill_n(sizes.named.begin(), signature.size_count(), length);
  return sizes;
}

/// Sorted and distinct, with those whose arrays would take more than `bytes` cut down to fit.
std::vector<std::int64_t> batches_within(const std::vector<std::int64_t>& batches, std::int64_t bytes,
                                         const Signature& signature, const LaunchDescription& launch,
                                         const Sizes& lengths) {
  const auto value_bytes = static_cast<std::int64_t>(signature.value_bytes());
  const std::int64_t each =
      sample_bytes(signature, lengths) + checked_bytes({launch.tape_values, value_bytes, lengths.named[0]});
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

/// For a batch that gives each multiprocessor one block, and for one that fills the device twice.
Tuning time_block_sizes(const SharedContext& context, const Signature& signature,
                        const std::shared_ptr<const LoadedKernel>& kernel) {
  const Budget budget(kQuickSeconds);
  const std::int64_t one_each = std::int64_t{kernel->launch().samples_per_block} * context->device().multiprocessors;
  const std::int64_t twice_full = 2 * one_each * std::max(kernel->resident_blocks(kWarpSize), 1);
  const Sizes lengths = sizes_to_time(signature, kQuickSteps);
  const std::vector<int> sizes = block_sizes_to_try(*kernel, 0);
  std::vector<DefaultShape> defaults;
  for (const std::int64_t batch :
       batches_within({one_each, twice_full}, kQuickArrayBytes, signature, kernel->launch(), lengths)) {
    defaults.push_back({batch, kernel, sizes.front()});
  }
  Contest contest(context, signature, defaults, lengths);
  contest.enter(kernel, sizes, budget);
  return contest.tuning();
}

/// The class decides much at 32 samples. With fewer it matters only to a kernel without loops, so the class of the
/// batches that take so few stands for the others, unless those samples are all that the search may try.
std::vector<BatchClass> classes_to_try(int samples, const GpuOptions& fixed) {
  if (samples == kMostSamplesPerBlock || fixed.samples_per_block != 0) {
    return {BatchClass::large, BatchClass::medium, BatchClass::small};
  }
  const auto has_room = [&](const BatchRange& range) { return range.max_samples >= samples; };
  return {std::ranges::find_if(kBatchRanges, has_room)->batch_class};
}

/// The layouts that the options leave open. Those far apart come first, so that a short budget still sees the range.
std::vector<Layout> layouts_to_try(const GpuOptions& fixed, const Architecture& architecture) {
  std::vector<Layout> layouts;
  for (const auto& sample_counts : {std::array{32, 4, 1}, std::array{16, 8, 2}}) {
    for (const Tier tier : {Tier::shared, Tier::lite, Tier::minimal}) {
      for (const int samples : sample_counts) {
        if (fixed.tier.value_or(tier) != tier) continue;
        if (fixed.samples_per_block != 0 && fixed.samples_per_block != samples) continue;
        Layout layout = layout_for({.tier = tier, .shared_budget = fixed.shared_budget, .samples_per_block = samples},
                                   architecture);
        for (const BatchClass batch_class : classes_to_try(samples, fixed)) {
          layout.batch_class = batch_class;
          layouts.push_back(layout);
        }
      }
    }
  }
  return layouts;
}

/// One run of the wide search.
class Search {
 public:
  Search(const SharedContext& context, const Recipe& recipe, const GpuOptions& options, const gpu::TuneOptions& tuning,
         const Budget& budget)
      : context_(context),
        target_(target_of(context->device())),
        recipe_(recipe),
        options_(options),
        tuning_(tuning),
        budget_(budget) {}

  /// Each batch's untuned layout is timed whatever the budget, since no winner may be chosen without it.
  Contest run() {
    const Sizes lengths = sizes_to_time(recipe_.signature, tuning_.steps);
    const std::vector<DefaultShape> defaults = load_defaults(lengths);
    std::optional<Contest> contest;
    context_->enter_beside_captures([&] { contest.emplace(context_, recipe_.signature, defaults, lengths); });
    for (const DefaultShape& shape : defaults) enter(*contest, shape.kernel);

    for (const Layout& layout : layouts_) {
      if (untuned_.contains(layout_label(layout))) continue;
      if (budget_.spent()) {
        contest->mark_incomplete();
        break;
      }
      announce(layout);
      try {
        enter(*contest, load(find_or_compile(recipe_, target_, layout)));
      } catch (const Error& error) {
        if (error.code() != Code::unavailable) throw;
        log(LogLevel::info, "tuning passes over {}: {}", layout_label(layout), error.what());
        contest->mark_incomplete();
      }
    }
    return std::move(*contest);
  }

 private:
  using SharedKernel = std::shared_ptr<const LoadedKernel>;

  Layout untuned_layout(std::int64_t batch) const {
    GpuOptions sized = options_;
    if (sized.expected_batch == 0) sized.expected_batch = batch;
    return layout_for(sized, target_.architecture);
  }

  /// The untuned layouts of these batches, and then their rivals, each once.
  void list_layouts(const std::vector<std::int64_t>& batches) {
    layouts_.clear();
    const auto add = [&](const Layout& layout) {
      if (std::ranges::find(layouts_, layout) == layouts_.end()) layouts_.push_back(layout);
    };
    for (const std::int64_t batch : batches) add(untuned_layout(batch));
    for (const Layout& layout : layouts_to_try(options_, target_.architecture)) add(layout);
  }

  std::vector<DefaultShape> load_defaults(const Sizes& lengths) {
    // Only a kernel tells how large its tape is, and so which batches fit.
    list_layouts(tuning_.batches);
    const SharedKernel first = untuned_kernel(std::ranges::min(tuning_.batches));
    const std::vector<std::int64_t> batches =
        batches_within(tuning_.batches, context_->device().memory_bytes / kSearchMemoryShare, recipe_.signature,
                       first->launch(), lengths);
    list_layouts(batches);

    std::vector<DefaultShape> defaults;
    for (const std::int64_t batch : batches) {
      DefaultShape& shape = defaults.emplace_back(DefaultShape{batch, untuned_kernel(batch), options_.block_size});
      if (shape.block_size == 0) context_->enter([&] { shape.block_size = shape.kernel->default_block_size(); });
    }
    return defaults;
  }

  SharedKernel untuned_kernel(std::int64_t batch) {
    const Layout layout = untuned_layout(batch);
    SharedKernel& kernel = untuned_[layout_label(layout)];
    if (!kernel) {
      announce(layout);
      kernel = load(find_compile_or_substitute(recipe_, target_, layout, options_));
    }
    return kernel;
  }

  SharedKernel load(const Variant& variant) const {
    SharedKernel kernel;
    context_->enter_beside_captures([&] { kernel = LoadedKernel::load(context_, recipe_, variant); });
    return kernel;
  }

  void enter(Contest& contest, const SharedKernel& kernel) const {
    context_->enter_beside_captures(
        [&] { contest.enter(kernel, block_sizes_to_try(*kernel, options_.block_size), budget_); });
  }

  void announce(const Layout& layout) {
    const int layouts = static_cast<int>(layouts_.size());
    if (tuning_.progress) tuning_.progress({announced_, layouts, budget_.elapsed(), layout.tier, layout.max_samples});
    ++announced_;
  }

  const SharedContext& context_;
  Target target_;
  const Recipe& recipe_;
  const GpuOptions& options_;
  const gpu::TuneOptions& tuning_;
  const Budget& budget_;
  std::vector<Layout> layouts_;
  std::map<std::string, SharedKernel> untuned_;  ///< By the label of the layout that was asked for.
  int announced_ = 0;
};

void check_tuning(const gpu::TuneOptions& tuning) {
  if (!(tuning.budget_seconds >= 0)) {
    fail(Code::invalid_argument, "the tuning budget is {} s; give a time from 0 up", tuning.budget_seconds);
  }
  if (tuning.batches.empty() || *std::min_element(tuning.batches.begin(), tuning.batches.end()) < 1) {
    fail(Code::invalid_argument, "the batches to tune for are [{}]; give one or more sizes from 1 up",
         joined(tuning.batches));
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
  const Signature& signature = recipe.signature;
  std::optional<Contest> contest = Search(context, recipe, options, tuning, budget).run();

  const cache::Address address = TuningRecord::of_search(recipe, device, options).address();
  if (!cache::Store().replace(address, tuning_entry(signature, device.architecture.number, contest->tuning()))) {
    log(LogLevel::warning, "the tuning of {} was not stored, so no kernel will use it; check DYNJIT_CACHE_DIR",
        signature.name());
  }
  gpu::TuneResult result{.algorithm = signature.name(),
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
    log(LogLevel::info, "{} runs untuned: {}", recipe.signature.name(), error.what());
  }
  context->free_retired_memory();
  return tuning;
}

}  // namespace dynjit::cuda
