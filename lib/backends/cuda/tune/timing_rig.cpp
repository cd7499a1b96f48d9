#include "backends/cuda/tune/timing_rig.hpp"

#include <algorithm>
#include <chrono>

#include "backends/cuda/run/packed_arrays.hpp"

namespace dynjit::cuda {
namespace {

/// Kernels do not branch on their inputs. Repeated, this byte is a small positive number in both precisions.
constexpr unsigned char kInputByte = 0x3c;

// Events resolve half a microsecond, so a burst is as many launches as take this long.
constexpr double kBurstSeconds = 500e-6;
constexpr double kMostLaunchesInABurst = 32;
/// A launch this long is timed alone, since cold caches hardly count in it.
constexpr double kLongLaunchSeconds = 5e-3;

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

  const auto burst = [&](int launches) {
    const auto began = std::chrono::steady_clock::now();
    cu.event_record(start_.get(), stream_.get());
    for (int i = 0; i < launches; ++i) cu.launch.check(shape.enqueue(rows, scratch_.address(), stream_.get()));
    cu.event_record(stop_.get(), stream_.get());
    cu.event_synchronize(stop_.get());
    float milliseconds = 0;
    cu.event_milliseconds(&milliseconds, start_.get(), stop_.get());
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - began;
    busy_seconds_ += std::max(waited.count(), 1e-3 * milliseconds);
    return 1e-3 * milliseconds / launches;
  };

  // The first launch fetches the code, which another shape may have displaced, and tells how long a burst may be.
  const double busy_before = busy_seconds_;
  const double first = burst(1);
  const double cost = busy_seconds_ - busy_before;
  if (cost >= kLongLaunchSeconds) return first;
  return burst(static_cast<int>(std::clamp(kBurstSeconds / cost, 1.0, kMostLaunchesInABurst)));
}

}  // namespace dynjit::cuda
