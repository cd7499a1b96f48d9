#include "backends/cuda/tune/contest.hpp"

#include <algorithm>
#include <limits>

namespace dynjit::cuda {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// The clocks count as warm once a window of work is no quicker than the one before, within the tolerance.
constexpr double kWindowSeconds = 0.01;
constexpr double kSteadyTolerance = 0.01;
constexpr double kShortestWarmUpSeconds = 0.03;
constexpr double kLongestWarmUpSeconds = 0.2;

/// A pair of rounds times the shapes forward and then backward. Further pairs start only within this time.
constexpr double kRoundsSeconds = 0.05;
constexpr int kMostPairsOfRounds = 3;

}  // namespace

Contest::Contest(const SharedContext& context, const Signature& signature, const std::vector<DefaultShape>& defaults,
                 const Sizes& sizes)
    : device_(context->device()),
      value_bytes_(static_cast<std::int64_t>(signature.value_bytes())),
      rig_(context, signature, with_batch_of(defaults.back().batch, sizes)) {
  for (const auto& [batch, kernel, block_size] : defaults) {
    standings_.push_back({batch, {kernel, block_size, device_, value_bytes_}});
  }
}

void Contest::enter(const std::shared_ptr<const LoadedKernel>& kernel, const std::vector<int>& block_sizes,
                    const Budget& budget) {
  if (std::ranges::find(entered_, kernel->fingerprint()) != entered_.end()) return;
  entered_.push_back(kernel->fingerprint());
  warm_clocks(budget);
  for (Standing& standing : standings_) {
    const LaunchShape& by_default = standing.by_default;
    std::vector<LaunchShape> shapes = {by_default};
    for (const int size : block_sizes) {
      if (size == by_default.block_size() && kernel->fingerprint() == by_default.kernel().fingerprint()) continue;
      shapes.emplace_back(kernel, size, device_, value_bytes_);
    }
    const bool needs_timing = !standing.best || (shapes.size() > 1 && !budget.spent());
    const std::vector<double> seconds =
        needs_timing ? time_in_turns(standing.batch, shapes, budget) : std::vector<double>();
    if (shapes.size() > std::max<std::size_t>(seconds.size(), 1)) mark_incomplete();
    judge(standing, shapes, seconds);
  }
}

/// With the largest batch, which loads the GPU the most.
void Contest::warm_clocks(const Budget& budget) {
  const Standing& largest = standings_.back();
  const double began = rig_.busy_seconds();
  const auto warming_for = [&] { return rig_.busy_seconds() - began; };
  for (double before = kNever; !budget.spent() && warming_for() < kLongestWarmUpSeconds;) {
    double quickest = kNever;
    for (const double end = warming_for() + kWindowSeconds; warming_for() < end;) {
      quickest = std::min(quickest, rig_.time(largest.by_default, largest.batch));
    }
    if (warming_for() >= kShortestWarmUpSeconds && quickest >= before * (1 - kSteadyTolerance)) return;
    before = quickest;
  }
}

/// The quickest time of each shape that the budget reaches. The first shape, the default, also has the last turn, so
/// clocks that still rise or fall never favour a rival.
std::vector<double> Contest::time_in_turns(std::int64_t batch, const std::vector<LaunchShape>& shapes,
                                           const Budget& budget) {
  const double began = budget.elapsed();
  const double busy_before = rig_.busy_seconds();
  std::vector<double> seconds = {rig_.time(shapes.front(), batch)};
  // The way back takes as long as the way there, and must fit in the budget too.
  while (seconds.size() < shapes.size() && budget.elapsed() - began < budget.left()) {
    seconds.push_back(rig_.time(shapes[seconds.size()], batch));
  }
  if (seconds.size() == 1 && budget.spent()) return seconds;

  const auto take_turn = [&](std::size_t i) { seconds[i] = std::min(seconds[i], rig_.time(shapes[i], batch)); };
  for (int pairs = 1;; ++pairs) {
    for (std::size_t i = seconds.size(); i-- > 0;) take_turn(i);
    if (pairs == kMostPairsOfRounds || budget.spent() || rig_.busy_seconds() - busy_before >= kRoundsSeconds) break;
    for (std::size_t i = 0; i < seconds.size(); ++i) take_turn(i);
  }
  return seconds;
}

void Contest::judge(Standing& standing, const std::vector<LaunchShape>& shapes, const std::vector<double>& seconds) {
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    const bool is_default = i == 0;
    if (is_default && standing.best) continue;  // It is listed once.
    const LoadedKernel& kernel = shapes[i].kernel();
    trials_.push_back(
        {standing.batch, kernel.layout().tier, kernel.launch().samples_per_block, shapes[i].block_size(), seconds[i]});
    if (!is_default) {
      if (!(seconds[i] < standing.ratio_to_beat * seconds.front())) continue;
      standing.ratio_to_beat = seconds[i] / seconds.front();
    }
    standing.best = trials_.back();
    standing.best_layout = kernel.layout();
  }
}

Tuning Contest::tuning() const {
  Tuning tuning{.device = device_.name, .complete = complete_};
  for (const Standing& standing : standings_) {
    const gpu::Trial& best = standing.best.value();
    tuning.winners.push_back({best.batch, standing.best_layout, best.block_size, best.seconds});
  }
  return tuning;
}

std::vector<gpu::Trial> Contest::best_trials() const {
  std::vector<gpu::Trial> best;
  best.reserve(standings_.size());
  for (const Standing& standing : standings_) best.push_back(standing.best.value());
  return best;
}

}  // namespace dynjit::cuda
