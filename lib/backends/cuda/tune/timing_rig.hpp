// Times launches with CUDA events, on a stream and arrays of its own. Use it once its context is entered.
#pragma once

#include "backends/cuda/run/launch_plan.hpp"

namespace dynjit::cuda {

/// It leaves out the second stage, which is the same for every layout.
class TimingRig {
 public:
  TimingRig(SharedContext context, const Signature& signature, const Sizes& largest);

  /// The seconds of one launch, on warm caches.
  double time(const LaunchShape& shape, std::int64_t batch);
  /// Spent in `time` so far, by the host's clock or the GPU's, whichever saw more.
  double busy_seconds() const { return busy_seconds_; }

 private:
  SharedContext context_;
  Signature signature_;  ///< With a row for each sample in every output.
  Sizes largest_;
  PrivateStream stream_;
  Event start_;
  Event stop_;
  DeviceMemory arrays_;
  DeviceMemory scratch_;
  double busy_seconds_ = 0;
};

}  // namespace dynjit::cuda
