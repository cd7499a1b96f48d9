// Launching a kernel whose outputs are reduced. The batch goes through in chunks, so that the rows of all its samples
// need never exist at once. After each chunk, kernels_src/reduction.cuh computes the nodes that have become complete,
// five levels of the tree with each launch.
//
// The nodes of each such stage lie in a ring of rows, which holds those of one chunk and the up to 31 before them
// that still wait for their siblings. So a chunk may end anywhere in a group, and its length changes no bit.
#pragma once

#include "backends/cuda/run/launch_plan.hpp"

namespace dynjit::cuda {

class SecondStage {
 public:
  /// A chunk that is not the whole batch has at least this many samples.
  static constexpr std::int64_t kFewestSamples = 32;

  /// The most samples whose rows this device can spare the memory for.
  static std::int64_t longest_chunk(const Signature& signature, const Sizes& sizes, const Device& device);
  /// For the rings of that chunk, with any group and any smaller sizes. It is 0 without a reduction.
  static std::int64_t most_ring_bytes(const Signature& signature, const Sizes& sizes, const Device& device);

  SecondStage(const Signature& signature, const Sizes& sizes, std::int64_t chunk)
      : signature_(signature), sizes_(sizes), chunk_(chunk) {}

  std::int64_t ring_bytes() const;

  /// Both stages for the chunk from sample `first`, with its views as `BatchPart` has them. Enqueue every chunk, in
  /// order and in one stream. Allocates nothing and waits for nothing.
  CUresult enqueue(const LaunchShape& shape, const Batch& part, std::int64_t first, CUdeviceptr rings,
                   CUdeviceptr scratch, CUstream stream) const;

 private:
  std::int64_t ring_rows(int stage) const;
  /// The rows of the rings of all earlier stages.
  std::int64_t rows_before(int stage) const;
  /// `rings` are those of this output. The job has no parents if this chunk completes none.
  ReductionJob job_for(const ArrayInfo& output, OutputView result, CUdeviceptr rings, int stage, std::int64_t first,
                       std::int64_t end) const;

  const Signature& signature_;
  Sizes sizes_;
  std::int64_t chunk_;
};

}  // namespace dynjit::cuda
