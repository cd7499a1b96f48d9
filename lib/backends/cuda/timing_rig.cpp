#include "backends/cuda/timing_rig.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "backends/cuda/packed_arrays.hpp"

namespace dynjit::cuda {
namespace {

/// Kernels do not branch on their inputs. Repeated, this byte is a small positive number in both precisions.
constexpr unsigned char kInputByte = 0x3c;

// Events resolve half a microsecond, so a round is as many launches as take this long. The quickest round counts.
constexpr auto kRoundTime = std::chrono::microseconds(500);
constexpr std::int64_t kMostLaunchesInARound = 32;
constexpr int kRounds = 3;
/// A launch this long is timed once.
constexpr auto kLongLaunch = std::chrono::milliseconds(5);

}  // namespace

TimingRig::TimingRig(SharedContext context, const Signature& signature, Extents largest)
    : context_(std::move(context)),
      signature_(signature),
      largest_(largest),
      stream_(context_),
      start_(context_),
      stop_(context_),
      arrays_(context_, PackedArrays(signature, largest).bytes(), "tuning") {
  if (arrays_.bytes() > 0) driver().fill(arrays_.address(), kInputByte, arrays_.bytes(), stream_.get());
  driver().stream_synchronize(stream_.get());
}

double TimingRig::time(const LaunchShape& shape, std::int64_t batch) {
  const Driver& cu = driver();
  PackedArrays arrays(signature_, largest_);
  Batch rows = arrays.on_device(arrays_.address());
  rows.extents.batch = batch;
  grow(scratch_, context_, shape.scratch_bytes(rows.extents), "tuning");

  const auto round = [&](std::int64_t launches) {
    cu.event_record(start_.get(), stream_.get());
    for (std::int64_t i = 0; i < launches; ++i) cu.launch.check(shape.enqueue(rows, scratch_.address(), stream_.get()));
    cu.event_record(stop_.get(), stream_.get());
    cu.event_synchronize(stop_.get());
    float milliseconds = 0;
    cu.event_milliseconds(&milliseconds, start_.get(), stop_.get());
    return 1e-3 * milliseconds / static_cast<double>(launches);
  };

  // The warm-up goes by the host's clock, since it is the caller's wait that the rounds must bound.
  const auto began = std::chrono::steady_clock::now();
  round(1);
  const auto warm_up = std::chrono::steady_clock::now() - began + std::chrono::nanoseconds(1);
  const auto launches = std::clamp<std::int64_t>(kRoundTime / warm_up, 1, kMostLaunchesInARound);
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < (warm_up < kLongLaunch ? kRounds : 1); ++i) best = std::min(best, round(launches));
  return best;
}

}  // namespace dynjit::cuda
