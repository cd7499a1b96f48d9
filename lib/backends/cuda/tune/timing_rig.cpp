#include "backends/cuda/tune/timing_rig.hpp"

#include <algorithm>
#include <chrono>

#include "backends/cuda/run/packed_arrays.hpp"
#include "support/uniform.hpp"

namespace dynjit::cuda {
namespace {

/// The inputs repeat after this many values. It is a prime, so that neighbouring rows differ whatever their width.
constexpr std::int64_t kDistinctValues = 65521;

// Events resolve half a microsecond, so a burst is as many launches as take this long.
constexpr double kBurstSeconds = 500e-6;
constexpr double kMostLaunchesInABurst = 32;
/// A launch this long is timed alone, since cold caches hardly count in it.
constexpr double kLongLaunchSeconds = 5e-3;

/// A kernel may loop or branch on its inputs, and a warp then waits for its slowest sample. So the samples differ, as
/// real ones do. The values are positive and near 1, which is safe for divisors, roots and the step of a loop.
template <class T>
void upload_varied_values(CUdeviceptr address, std::int64_t bytes, CUstream stream) {
  const std::vector<double> drawn = Uniform(0)(std::min<std::int64_t>(bytes / sizeof(T), kDistinctValues), 0.25, 1);
  const std::vector<T> values(drawn.begin(), drawn.end());
  const std::int64_t period = std::ssize(values) * sizeof(T);
  for (std::int64_t done = 0; done < bytes; done += period) {
    driver().upload(address + done, values.data(), std::min(period, bytes - done), stream);
  }
  driver().stream_synchronize(stream);
}

Signature without_reductions(Signature signature) {
  for (ArrayInfo& output : signature.outputs) {
    output.shared = false;
    output.reduction = Reduction::none;
  }
  return signature;
}

}  // namespace

TimingRig::TimingRig(SharedContext context, const Signature& signature, const Sizes& largest)
    : context_(std::move(context)),
      signature_(without_reductions(signature)),
      largest_(largest),
      stream_(context_),
      start_(context_),
      stop_(context_),
      arrays_(context_, PackedArrays(signature_, largest, largest.batch).bytes(), "tuning") {
  const auto upload = signature.dtype == Dtype::f32 ? upload_varied_values<float> : upload_varied_values<double>;
  upload(arrays_.address(), PackedArrays(signature_, largest, largest.batch).input_bytes(), stream_.get());
}

double TimingRig::time(const LaunchShape& shape, std::int64_t batch) {
  const Driver& cu = driver();
  PackedArrays arrays(signature_, largest_, largest_.batch);
  Batch rows = arrays.on_device(arrays_.address());
  rows.sizes.batch = batch;
  grow(scratch_, context_, shape.scratch_bytes(rows.sizes), "tuning");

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
