#include "backends/cpu/pairing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "backends/cpu/listing_compiler.hpp"
#include "backends/cpu/work.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace dynjit::cpu {
namespace {

Sizes trial_sizes(std::int64_t batch) {
  constexpr std::int64_t kNamedSize = 2;
  Sizes sizes(Extents{batch});
  sizes.named.fill(kNamedSize);
  return sizes;
}

/// All samples read one row of ones, and write one row.
class Trial {
 public:
  Trial(const Signature& signature, std::int64_t batch) : sizes_(trial_sizes(batch)) {
    for (const ArrayInfo& array : signature.inputs) inputs_.emplace_back(row_of_ones(array, signature.dtype), 0);
    for (const ArrayInfo& array : signature.outputs) outputs_.emplace_back(row_of_ones(array, signature.dtype), 0);
  }

  double seconds_of(const LaneKernel& kernel) {
    scratch_.resize(std::max(scratch_.size(), kernel.scratch_lines(sizes_)));
    const auto start = std::chrono::steady_clock::now();
    kernel.run({inputs_, outputs_, sizes_}, 0, sizes_.batch, scratch_.data(), nullptr);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  void* row_of_ones(const ArrayInfo& array, Dtype dtype) {
    const auto values = static_cast<std::size_t>(sizes_.row_size(array)) + 1;
    if (dtype == Dtype::f32) return floats_.emplace_back(values, 1.0F).data();
    return doubles_.emplace_back(values, 1.0).data();
  }

  Sizes sizes_;
  std::vector<std::vector<float>> floats_;
  std::vector<std::vector<double>> doubles_;
  std::vector<InputView> inputs_;
  std::vector<OutputView> outputs_;
  std::vector<CacheLine> scratch_;
};

bool is_quicker(const Signature& signature, const LaneKernel& paired, const LaneKernel& plain) {
  constexpr int kRounds = 5, kGroups = 4;
  constexpr double kClearGain = 0.97;
  Trial trial(signature, std::int64_t{kGroups} * paired.lanes());
  double with_pairs = INFINITY, without = INFINITY;
  for (int round = 0; round < kRounds; ++round) {
    with_pairs = std::min(with_pairs, trial.seconds_of(paired));
    without = std::min(without, trial.seconds_of(plain));
  }
  log(LogLevel::debug, "{}: two registers for a slot take {:.2f} of the time of one", signature.name(),
      with_pairs / without);
  return with_pairs < kClearGain * without;
}

std::optional<bool> users_choice() {
  const char* const variable = std::getenv("DYNJIT_CPU_PAIRS");
  const std::string_view word = variable != nullptr ? variable : "";
  if (word.empty()) return std::nullopt;
  if (word != "0" && word != "1")
    fail(Code::invalid_argument, "DYNJIT_CPU_PAIRS is '{}'; set it to 0 or 1, or unset it", word);
  return word == "1";
}

}  // namespace

bool might_gain_from_pairs(const ir::Schedule& schedule) {
  // Longer code has enough independent work as it is, and doubling it would only overflow the caches.
  constexpr std::size_t kMostInstructions = 10'000;
  // These keep a trial to milliseconds.
  constexpr std::int64_t kMostWork = 200'000, kMostValues = 200'000;
  std::int64_t values = schedule.scratch.at(trial_sizes(1));
  for (const ir::ScheduledArray& array : schedule.arrays) values += array.width;
  // More lanes would take more turns of a guarded repeat, which a trial cannot show.
  bool has_guard = false;
  ir::for_each<ir::Repeat>(schedule.top, [&](const ir::Repeat& repeat) { has_guard |= repeat.guard != ir::kNoSlot; });
  return !has_guard && most_instructions(schedule) <= kMostInstructions && values <= kMostValues &&
         WorkEstimate(schedule).at(trial_sizes(1)) <= kMostWork;
}

Pairing try_pairs(const Target& target, const Signature& signature, const ir::Schedule& schedule, Lanes lanes,
                  const LaneKernel& plain) {
  const std::optional<Lanes> paired = target.paired_lanes(lanes);
  if (!paired) return {};
  const std::optional<bool> chosen = users_choice();
  if (!(chosen ? *chosen : might_gain_from_pairs(schedule))) return {};
  auto kernel = std::make_unique<const LaneKernel>(target, schedule, *paired);
  const DenormalsFlushed mode(target);
  const bool wins = chosen || is_quicker(signature, *kernel, plain);
  return {std::move(kernel), wins};
}

}  // namespace dynjit::cpu
