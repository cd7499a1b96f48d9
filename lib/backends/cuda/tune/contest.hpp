// Choosing between launch shapes by timing them. Use it once the context is entered.
#pragma once

#include <chrono>

#include "backends/cuda/compile/records.hpp"
#include "backends/cuda/tune/timing_rig.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::cuda {

/// A rival replaces the default only if it saves this share of the default's time. The quickest of some hundreds of
/// equal shapes is always a little quicker by chance.
inline constexpr double kWinningMargin = 0.03;

class Budget {
 public:
  explicit Budget(double seconds) : seconds_(seconds) {}
  double elapsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  double left() const { return seconds_ - elapsed(); }
  bool spent() const { return left() <= 0; }

 private:
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// What serves a batch if nothing beats it.
struct DefaultShape {
  std::int64_t batch = 0;
  std::shared_ptr<const LoadedKernel> kernel;
  int block_size = 0;
};

/// A GPU's clocks drift, and sink while a kernel compiles. So a rival is judged only against the default as timed in
/// turn with it, and rivals are compared with each other by those ratios.
class Contest {
 public:
  /// `defaults` are in ascending order of batch. The batch of `sizes` does not count.
  Contest(const SharedContext& context, const Signature& signature, const std::vector<DefaultShape>& defaults,
          const Sizes& sizes);

  /// Times the block sizes at every batch, unless the same code has entered before. Once the budget is spent, it
  /// times only the defaults that have no time yet.
  void enter(const std::shared_ptr<const LoadedKernel>& kernel, const std::vector<int>& block_sizes,
             const Budget& budget);

  void mark_incomplete() { complete_ = false; }
  Tuning tuning() const;
  const std::vector<gpu::Trial>& trials() const { return trials_; }
  std::vector<gpu::Trial> best_trials() const;

 private:
  /// How things stand at one batch.
  struct Standing {
    std::int64_t batch;
    LaunchShape by_default;
    std::optional<gpu::Trial> best = {};
    Layout best_layout = {};
    double ratio_to_beat = 1 - kWinningMargin;  ///< Of a rival's time to the default's.
  };

  void warm_clocks(const Budget& budget);
  std::vector<double> time_in_turns(std::int64_t batch, const std::vector<LaunchShape>& shapes, const Budget& budget);
  void judge(Standing& standing, const std::vector<LaunchShape>& shapes, const std::vector<double>& seconds);

  const Device& device_;
  std::int64_t value_bytes_;
  TimingRig rig_;
  std::vector<Standing> standings_;
  std::vector<Hash> entered_;  ///< Fingerprints.
  std::vector<gpu::Trial> trials_;
  bool complete_ = true;
};

}  // namespace dynjit::cuda
