#include "backends/cuda/run/second_stage.hpp"

#include <algorithm>

#include "backends/batch_part.hpp"
#include "backends/reduction.hpp"

namespace dynjit::cuda {
namespace {

/// The rows of samples take at most this share of the device's memory, and at most this much.
constexpr std::int64_t kSampleRowsShare = 32;
constexpr std::int64_t kMostSampleRowBytes = std::int64_t{1} << 30;

/// A ring holds the nodes that wait, and up to three that a chunk completes only in part or that end a group.
constexpr std::int64_t kSpareRingRows = kReductionChildren + 3;

constexpr std::int64_t kMostReductionBlocks = 1 << 16;

/// The samples that a whole node of this stage covers.
std::int64_t samples_per_node(int stage) {
  std::int64_t samples = 1;
  while (stage-- > 0) samples *= kReductionChildren;
  return samples;
}

/// The launches that bring a group down to one node. A group of one sample still needs its row copied.
int stages_for(std::int64_t group) {
  int stages = 1;
  while (samples_per_node(stages) < group) ++stages;
  return stages;
}

/// For the first ring, which holds two chunks unless one is the whole batch.
std::int64_t sample_row_budget(std::int64_t row_bytes, const Device& device) {
  return std::max(std::min(device.memory_bytes / kSampleRowsShare, kMostSampleRowBytes),
                  2 * SecondStage::kFewestSamples * row_bytes);
}

/// Collects jobs, and launches as many at a time as the kernel takes.
class JobQueue {
 public:
  JobQueue(CUfunction kernel, CUstream stream) : kernel_(kernel), stream_(stream) {}

  CUresult add(const ReductionJob& job) {
    const std::int64_t values = job.parent_count * job.width;
    if (values == 0) return CUDA_SUCCESS;
    jobs_[count_++] = job;
    blocks_ = std::max(blocks_, std::min(ceil_div(values, kReductionThreads), kMostReductionBlocks));
    return count_ == jobs_.size() ? launch() : CUDA_SUCCESS;
  }

  CUresult launch() {
    if (count_ == 0) return CUDA_SUCCESS;
    void* parameter = jobs_.data();
    return driver().launch.attempt(kernel_, static_cast<unsigned>(std::exchange(blocks_, 0)), std::exchange(count_, 0),
                                   1, kReductionThreads, 1, 1, 0, stream_, &parameter, nullptr);
  }

 private:
  CUfunction kernel_;
  CUstream stream_;
  std::array<ReductionJob, kMostReductionJobs> jobs_{};
  unsigned count_ = 0;
  std::int64_t blocks_ = 0;
};

}  // namespace

std::int64_t SecondStage::longest_chunk(const Signature& signature, const Sizes& sizes, const Device& device) {
  const std::int64_t row_bytes = std::max<std::int64_t>(reduced_row_bytes(signature, sizes), 1);
  const std::int64_t rows = sample_row_budget(row_bytes, device) / row_bytes;
  return sizes.batch <= rows ? sizes.batch : rows / (2 * kFewestSamples) * kFewestSamples;
}

std::int64_t SecondStage::most_ring_bytes(const Signature& signature, const Sizes& sizes, const Device& device) {
  const std::int64_t row_bytes = reduced_row_bytes(signature, sizes);
  if (row_bytes == 0) return 0;
  const std::int64_t budget = sample_row_budget(row_bytes, device);
  const std::int64_t samples = sizes.batch <= budget / row_bytes ? sizes.batch * row_bytes : budget;
  // Apart from their spare rows, the later rings take 2/32 + 2/32^2 + ... of that.
  const std::int64_t later = ceil_div(2 * samples, kReductionChildren - 1);
  return round_up(samples + later + (stages_for(sizes.batch) - 1) * kSpareRingRows * row_bytes, kArrayAlignment);
}

std::int64_t SecondStage::ring_rows(int stage) const {
  if (stage == 0) return chunk_ < sizes_.batch ? 2 * chunk_ : sizes_.batch;
  // A group's last node may be short, so there can be twice as many nodes as whole ones.
  return 2 * (chunk_ / samples_per_node(stage)) + kSpareRingRows;
}

std::int64_t SecondStage::rows_before(int stage) const {
  std::int64_t rows = 0;
  while (stage-- > 0) rows += ring_rows(stage);
  return rows;
}

std::int64_t SecondStage::ring_bytes() const {
  return round_up(checked_bytes({rows_before(stages_for(sizes_.batch)), reduced_row_bytes(signature_, sizes_)}),
                  kArrayAlignment);
}

ReductionJob SecondStage::job_for(const ArrayInfo& output, OutputView result, CUdeviceptr rings, int stage,
                                  std::int64_t first, std::int64_t end) const {
  const std::int64_t group = samples_per_row(output, sizes_), width = sizes_.row_size(output);
  if (stage >= stages_for(group)) return {};
  const std::int64_t span = samples_per_node(stage + 1);
  const auto parents_done = [&](std::int64_t samples) {
    return samples / group * ceil_div(group, span) + samples % group / span;
  };
  const std::uint64_t row_bytes = width * signature_.value_bytes();
  ReductionJob job{.children = rings + rows_before(stage) * row_bytes,
                   .child_rows = ring_rows(stage),
                   .children_per_group = ceil_div(group, samples_per_node(stage)),
                   .parents = rings + rows_before(stage + 1) * row_bytes,
                   .parent_rows = ring_rows(stage + 1),
                   .parent_stride = width,
                   .first_parent = parents_done(first),
                   .parent_count = parents_done(end) - parents_done(first),
                   .width = width,
                   .operation = static_cast<std::int64_t>(output.reduction)};
  if (span < group) return job;

  // The parents are whole groups, and go to the caller's array. Its view starts at the first of this chunk.
  job.parents =
      reinterpret_cast<CUdeviceptr>(result.data) - signature_.value_bytes() * job.first_parent * result.stride;
  job.parent_rows = sizes_.rows(output);
  job.parent_stride = result.stride;
  return job;
}

CUresult SecondStage::enqueue(const LaunchShape& shape, const Batch& part, std::int64_t first, CUdeviceptr rings,
                              CUdeviceptr scratch, CUstream stream) const {
  const int stages = stages_for(sizes_.batch);
  std::array<CUdeviceptr, kMaxArrays> rings_of{};
  std::array<OutputView, kMaxArrays> per_sample;
  for (std::size_t k = 0; k < part.outputs.size(); ++k) {
    per_sample[k] = part.outputs[k];
    if (signature_.outputs[k].reduction == Reduction::none) continue;
    const std::int64_t width = sizes_.row_size(signature_.outputs[k]), row_bytes = width * signature_.value_bytes();
    rings_of[k] = std::exchange(rings, rings + rows_before(stages) * row_bytes);
    per_sample[k] = {reinterpret_cast<void*>(rings_of[k] + first % ring_rows(0) * row_bytes), width};
  }
  CUresult result = shape.enqueue({part.inputs, {per_sample.data(), part.outputs.size()}, part.sizes}, scratch, stream);

  JobQueue queue(shape.kernel().reduction_function(), stream);
  for (int stage = 0; stage < stages && result == CUDA_SUCCESS; ++stage) {
    for (std::size_t k = 0; k < part.outputs.size() && result == CUDA_SUCCESS; ++k) {
      const ArrayInfo& output = signature_.outputs[k];
      if (output.reduction == Reduction::none) continue;
      result = queue.add(job_for(output, part.outputs[k], rings_of[k], stage, first, first + part.sizes.batch));
    }
    if (result == CUDA_SUCCESS) result = queue.launch();
  }
  return result;
}

}  // namespace dynjit::cuda
