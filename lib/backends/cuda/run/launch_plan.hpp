// Which loaded kernel, block size and grid serve a batch, and the launch itself.
#pragma once

#include "backends/cuda/run/loaded_kernel.hpp"

namespace dynjit::cuda {

/// Arrays and scratch areas that we place start on a multiple of this.
inline constexpr std::int64_t kArrayAlignment = 256;

/// The product, or `Code::limit_exceeded` if no memory could hold that many bytes.
std::int64_t checked_bytes(std::initializer_list<std::int64_t> factors);

/// A loaded kernel with its block size. Make it and launch it once the context is entered.
class LaunchShape {
 public:
  LaunchShape(std::shared_ptr<const LoadedKernel> kernel, int block_size, const Device& device,
              std::int64_t value_bytes);

  const LoadedKernel& kernel() const { return *kernel_; }
  int block_size() const { return block_size_; }
  /// The samples that the device works on at once.
  std::int64_t resident_samples(const Sizes& sizes) const {
    return most_blocks(sizes) * kernel_->launch().samples_per_block;
  }

  std::int64_t tape_bytes(const Sizes& sizes) const;
  /// The blocks' workspace, then the tape. It never shrinks as a size grows, so what serves a capacity serves less.
  std::int64_t scratch_bytes(const Sizes& sizes) const;

  /// Allocates nothing and waits for nothing.
  CUresult enqueue(const Batch& batch, CUdeviceptr scratch, CUstream stream) const;

 private:
  std::int64_t block_workspace_bytes(const Sizes& sizes) const;
  std::int64_t most_blocks(const Sizes& sizes) const;
  std::int64_t workspace_bytes(const Sizes& sizes) const;

  std::shared_ptr<const LoadedKernel> kernel_;
  int block_size_;
  std::int64_t value_bytes_;
  std::int64_t resident_blocks_;
  std::int64_t workspace_budget_;
};

/// A shape for every batch size.
class LaunchPlan {
 public:
  /// Add them in ascending order. A batch gets the nearest by ratio, and one of its own range if there is any.
  void add(std::int64_t batch, LaunchShape shape);

  const LaunchShape& shape_for(std::int64_t batch) const;
  /// Enough for every launch within `capacity`.
  std::int64_t scratch_bytes(const Sizes& capacity) const;

 private:
  struct Bucket {
    std::int64_t batch;
    std::int64_t largest_batch;
    LaunchShape shape;
  };
  std::vector<Bucket> buckets_;
};

}  // namespace dynjit::cuda
