#include "backends/cuda/run/host_run.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "backends/cuda/run/packed_arrays.hpp"
#include "backends/cuda/run/second_stage.hpp"
#include "backends/reduction.hpp"

namespace dynjit::cuda {
namespace {

/// One chunk can upload while another computes and a third downloads.
constexpr std::int64_t kCarriers = 3;

// A chunk fills the GPU once, but is at least large enough to hide a launch and at most this, tape included.
constexpr std::int64_t kSmallestChunkBytes = std::int64_t{2} << 20;
constexpr std::int64_t kLargestChunkBytes = std::int64_t{64} << 20;

/// What carries one chunk at a time.
struct Carrier {
  explicit Carrier(const SharedContext& context) : stream(context) {}

  PrivateStream stream;
  PinnedMemory host_arrays;
  DeviceMemory device_arrays;
  DeviceMemory scratch;
};

using Staging = std::vector<Carrier>;

/// All the kernels of a context share its staging. Runs that overlap in time each take their own.
class IdleStaging {
 public:
  static IdleStaging& instance() {
    static auto* const idle = new IdleStaging;  // Leaked, for runs while statics are destroyed.
    return *idle;
  }

  Staging take(const Context& context) {
    const std::lock_guard lock(mutex_);
    auto node = by_context_.extract(context.id());
    return node ? std::move(node.mapped()) : Staging();
  }
  void put(const Context& context, Staging staging) {
    const std::lock_guard lock(mutex_);
    by_context_.emplace(context.id(), std::move(staging));
  }
  void clear() {
    const std::lock_guard lock(mutex_);
    by_context_.clear();
  }

 private:
  std::mutex mutex_;
  std::multimap<unsigned long long, Staging> by_context_;
};

std::int64_t chunk_samples(const Signature& signature, const LaunchPlan& plan, const Sizes& sizes,
                           const Device& device) {
  const LaunchShape& shape = plan.shape_for(sizes.batch);
  // The rows that are reduced stay on the device, where the second stage has a limit of its own.
  const std::int64_t staged = sample_bytes(signature, sizes) - reduced_row_bytes(signature, sizes);
  const std::int64_t each = std::max<std::int64_t>(staged + shape.tape_bytes(with_batch_of(1, sizes)), 1);
  std::int64_t samples =
      std::clamp(shape.resident_samples(sizes), kSmallestChunkBytes / each, kLargestChunkBytes / each);
  if (samples > kWarpSize) samples -= samples % kWarpSize;  // Whole blocks, whichever the layout.
  if (!signature.has_reduction()) return std::clamp<std::int64_t>(samples, 1, sizes.batch);
  return std::min(std::max(samples, SecondStage::kFewestSamples), SecondStage::longest_chunk(signature, sizes, device));
}

/// Batches that creep upwards then reallocate seldom.
std::int64_t with_headroom(std::int64_t bytes) {
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(bytes)));
  return power <= kLargestChunkBytes ? power : bytes;
}

class HostRun {
 public:
  HostRun(const Signature& signature, const LaunchPlan& plan, const Batch& batch, const Device& device)
      : signature_(signature),
        plan_(plan),
        batch_(batch),
        chunk_samples_(chunk_samples(signature, plan, batch.sizes, device)),
        chunks_(ceil_div(batch.sizes.batch, chunk_samples_)),
        carriers_(signature.has_reduction() ? 1
                                            : std::min(chunks_, kCarriers)),  // A reduction takes its chunks in order.
        second_stage_(signature, batch.sizes, chunk_samples_) {}

  void equip(const SharedContext& context, Staging& staging) const {
    const Sizes largest = sizes_of(0);
    const std::int64_t array_bytes = with_headroom(arrays_of(0).bytes());
    while (std::ssize(staging) < carriers_) staging.emplace_back(context);
    for (Carrier& carrier : std::span(staging).first(carriers_)) {
      grow(carrier.host_arrays, context, array_bytes, "staging host arrays");
      grow(carrier.device_arrays, context, array_bytes, "staging host arrays");
      grow(carrier.scratch, context, second_stage_.ring_bytes() + plan_.scratch_bytes(largest),
           "the kernel's workspace");
    }
  }

  void run(const Staging& staging) const {
    for (std::int64_t chunk = 0; chunk < chunks_ + carriers_; ++chunk) {
      const Carrier& carrier = staging[chunk % carriers_];
      if (chunk >= carriers_) finish(chunk - carriers_, carrier);
      if (chunk < chunks_) start(chunk, carrier);
    }
  }

 private:
  Sizes sizes_of(std::int64_t chunk) const {
    return with_batch_of(std::min(chunk_samples_, batch_.sizes.batch - chunk * chunk_samples_), batch_.sizes);
  }

  PackedArrays arrays_of(std::int64_t chunk) const {
    return {signature_, batch_.sizes, sizes_of(chunk).batch, batch_.inputs};
  }

  CUresult enqueue(const Batch& part, std::int64_t first, const Carrier& carrier) const {
    const LaunchShape& shape = plan_.shape_for(part.sizes.batch);
    const CUdeviceptr scratch = carrier.scratch.address();
    if (!signature_.has_reduction()) return shape.enqueue(part, scratch, carrier.stream.get());
    return second_stage_.enqueue(shape, part, first, scratch, scratch + second_stage_.ring_bytes(),
                                 carrier.stream.get());
  }

  void start(std::int64_t chunk, const Carrier& carrier) const {
    const Driver& cu = driver();
    PackedArrays arrays = arrays_of(chunk);
    std::byte* host = carrier.host_arrays.data();
    const CUdeviceptr device = carrier.device_arrays.address();
    const std::int64_t split = arrays.input_bytes();

    arrays.gather_inputs(batch_.inputs, chunk * chunk_samples_, host);
    if (split > 0) cu.upload(device, host, split, carrier.stream.get());
    cu.launch.check(enqueue(arrays.on_device(device), chunk * chunk_samples_, carrier));
    if (arrays.bytes() > split) cu.download(host + split, device + split, arrays.bytes() - split, carrier.stream.get());
  }

  void finish(std::int64_t chunk, const Carrier& carrier) const {
    driver().stream_synchronize(carrier.stream.get());
    arrays_of(chunk).scatter_outputs(carrier.host_arrays.data(), batch_.outputs, chunk * chunk_samples_);
  }

  const Signature& signature_;
  const LaunchPlan& plan_;
  const Batch& batch_;
  std::int64_t chunk_samples_;
  std::int64_t chunks_;
  std::int64_t carriers_;
  SecondStage second_stage_;
};

}  // namespace

void run_on_host_arrays(const SharedContext& context, const Signature& signature, const LaunchPlan& plan,
                        const Batch& batch) {
  const HostRun run(signature, plan, batch, context->device());
  // After a failure the staging may have copies in flight, so it is retired rather than put back.
  Staging staging = IdleStaging::instance().take(*context);
  context->enter_beside_captures([&] {
    run.equip(context, staging);
    run.run(staging);
  });
  IdleStaging::instance().put(*context, std::move(staging));
}

void retire_idle_staging() { IdleStaging::instance().clear(); }

}  // namespace dynjit::cuda
