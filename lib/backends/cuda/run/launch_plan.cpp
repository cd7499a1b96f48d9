#include "backends/cuda/run/launch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cuda/compile/layout.hpp"
#include "dynjit/kernel.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::int64_t kMostBytes = std::int64_t{1} << 52;

/// Fewer blocks run than would fit, where their workspace would take more than this share of the device's memory.
constexpr std::int64_t kWorkspaceShare = 32;

}  // namespace

std::int64_t checked_bytes(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product) || product > kMostBytes) {
      fail(Code::limit_exceeded, "{} bytes is more than any GPU holds; use a smaller batch or fewer steps",
           joined(factors, " x "));
    }
  }
  return product;
}

LaunchShape::LaunchShape(std::shared_ptr<const LoadedKernel> kernel, int block_size, const Device& device,
                         std::int64_t value_bytes)
    : kernel_(std::move(kernel)),
      block_size_(block_size),
      value_bytes_(value_bytes),
      resident_blocks_(std::int64_t{kernel_->resident_blocks(block_size)} * device.multiprocessors),
      workspace_budget_(device.memory_bytes / kWorkspaceShare) {
  if (resident_blocks_ == 0) {
    fail(Code::invalid_argument, "a block of {} threads of this kernel does not fit on {}; use a smaller block_size",
         block_size, device.name);
  }
}

std::int64_t LaunchShape::block_workspace_bytes(const Sizes& sizes) const {
  const LaunchDescription& launch = kernel_->launch();
  std::int64_t bytes = launch.workspace_bytes;
  for (int k = 0; k < kMaxSizes; ++k) bytes += checked_bytes({launch.workspace_per_size[k], sizes.named[k]});
  return bytes;
}

std::int64_t LaunchShape::most_blocks(const Sizes& sizes) const {
  const std::int64_t bytes = block_workspace_bytes(sizes);
  return bytes == 0 ? resident_blocks_ : std::clamp<std::int64_t>(workspace_budget_ / bytes, 1, resident_blocks_);
}

std::int64_t LaunchShape::workspace_bytes(const Sizes& sizes) const {
  const std::int64_t each = block_workspace_bytes(sizes);
  const std::int64_t blocks = std::min(ceil_div(sizes.batch, kernel_->launch().samples_per_block), resident_blocks_);
  // All of the budget is taken where it caps the grid, since smaller blocks may fill more of it.
  return round_up(blocks <= most_blocks(sizes) ? blocks * each : std::max(workspace_budget_, each), kArrayAlignment);
}

std::int64_t LaunchShape::tape_bytes(const Sizes& sizes) const {
  return checked_bytes({kernel_->launch().tape_values, value_bytes_, sizes.named[0], sizes.batch});
}

std::int64_t LaunchShape::scratch_bytes(const Sizes& sizes) const { return workspace_bytes(sizes) + tape_bytes(sizes); }

CUresult LaunchShape::enqueue(const Batch& batch, CUdeviceptr scratch, CUstream stream) const {
  const LaunchDescription& launch = kernel_->launch();
  const Sizes& sizes = batch.sizes;
  const std::int64_t blocks = std::min(ceil_div(sizes.batch, launch.samples_per_block), most_blocks(sizes));

  std::array<std::uint64_t, 2 * (2 * kMaxArrays + 1) + 2 + kMaxSizes> fields;
  std::uint64_t* next = fields.data();
  const auto put_array = [&](std::uint64_t address, std::int64_t stride) {
    *next++ = address;
    *next++ = stride;
  };
  for (const InputView& view : batch.inputs) put_array(reinterpret_cast<std::uintptr_t>(view.data), view.stride);
  for (const OutputView& view : batch.outputs) put_array(reinterpret_cast<std::uintptr_t>(view.data), view.stride);
  if (launch.tape_values > 0) put_array(scratch + workspace_bytes(sizes), sizes.named[0] * launch.tape_values);
  *next++ = scratch;
  *next++ = sizes.batch;
  std::ranges::copy(sizes.named, next);  // The driver takes only as many as the kernel declares.

  void* parameter = fields.data();
  return driver().launch.attempt(kernel_->function(), static_cast<unsigned>(blocks), 1, 1, block_size_, 1, 1,
                                 static_cast<unsigned>(launch.shared_bytes), stream, &parameter, nullptr);
}

void LaunchPlan::add(std::int64_t batch, LaunchShape shape) {
  if (!buckets_.empty()) {
    Bucket& below = buckets_.back();
    below.largest_batch =
        std::llround(std::floor(std::sqrt(static_cast<double>(below.batch) * static_cast<double>(batch))));
    // A winner has beaten the untuned layout only of its own range.
    if (const std::size_t lower = range_of(below.batch), upper = range_of(batch); lower != upper) {
      below.largest_batch =
          std::clamp(below.largest_batch, kBatchRanges[lower].largest, kBatchRanges[upper - 1].largest);
    }
  }
  buckets_.push_back({batch, std::numeric_limits<std::int64_t>::max(), std::move(shape)});
}

const LaunchShape& LaunchPlan::shape_for(std::int64_t batch) const {
  const auto serves = [&](const Bucket& bucket) { return batch <= bucket.largest_batch; };
  return std::find_if(buckets_.begin(), buckets_.end(), serves)->shape;
}

std::int64_t LaunchPlan::scratch_bytes(const Sizes& capacity) const {
  std::int64_t bytes = 0;
  for (const Bucket& bucket : buckets_) {
    bytes = std::max(
        bytes, bucket.shape.scratch_bytes(with_batch_of(std::min(capacity.batch, bucket.largest_batch), capacity)));
    if (capacity.batch <= bucket.largest_batch) break;
  }
  return bytes;
}

}  // namespace dynjit::cuda
