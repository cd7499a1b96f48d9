#include "backends/cuda/run/packed_arrays.hpp"

#include <algorithm>
#include <cstring>

#include "backends/batch_part.hpp"
#include "backends/cuda/run/launch_plan.hpp"

namespace dynjit::cuda {
namespace {

std::int64_t row_bytes(const ArrayInfo& array, const Signature& signature, const Sizes& sizes) {
  return checked_bytes({array.size(), static_cast<std::int64_t>(signature.value_bytes()),
                        array.per_step() ? sizes.of(array.shape[0]) : 1});
}

/// Strides and the width are in bytes.
void copy_rows(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
               std::int64_t width, std::int64_t rows) {
  if (width == 0) return;
  if (to_stride == width && from_stride == width) {
    std::memcpy(to, from, rows * width);
    return;
  }
  for (std::int64_t row = 0; row < rows; ++row) std::memcpy(to + row * to_stride, from + row * from_stride, width);
}

}  // namespace

std::int64_t sample_bytes(const Signature& signature, const Sizes& sizes) {
  std::int64_t bytes = 0;
  for (const ArrayInfo& input : signature.inputs) bytes += input.shared ? 0 : row_bytes(input, signature, sizes);
  for (const ArrayInfo& output : signature.outputs) bytes += row_bytes(output, signature, sizes);
  return bytes;
}

PackedArrays::PackedArrays(const Signature& signature, const Sizes& sizes, std::int64_t samples,
                           std::span<const InputView> like)
    : sizes_(with_batch_of(samples, sizes)), value_bytes_(static_cast<std::int64_t>(signature.value_bytes())) {
  const auto place = [&](const ArrayInfo& array, bool shared) {
    const std::int64_t width = row_bytes(array, signature, sizes);
    const Slot slot{bytes_, width / value_bytes_, shared, samples_per_row(array, sizes)};
    bytes_ += round_up(checked_bytes({width, shared ? 1 : ceil_div(samples, slot.samples_per_row)}), kArrayAlignment);
    return slot;
  };
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    inputs_.push_back(place(signature.inputs[i], like.empty() ? signature.inputs[i].shared : like[i].stride == 0));
  }
  input_bytes_ = bytes_;
  for (const ArrayInfo& output : signature.outputs) outputs_.push_back(place(output, false));
}

Batch PackedArrays::on_device(CUdeviceptr base) {
  input_views_.clear();
  output_views_.clear();
  for (const Slot& slot : inputs_) {
    input_views_.emplace_back(reinterpret_cast<const void*>(base + slot.offset), slot.shared ? 0 : slot.row_values);
  }
  for (const Slot& slot : outputs_) {
    output_views_.emplace_back(reinterpret_cast<void*>(base + slot.offset), slot.row_values);
  }
  return {input_views_, output_views_, sizes_};
}

void PackedArrays::gather_inputs(std::span<const InputView> host, std::int64_t first, std::byte* block) const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::int64_t width = inputs_[i].row_values * value_bytes_;
    const std::int64_t stride = host[i].stride * value_bytes_;
    copy_rows(block + inputs_[i].offset, width, static_cast<const std::byte*>(host[i].data) + first * stride, stride,
              width, inputs_[i].shared ? 1 : sizes_.batch);
  }
}

void PackedArrays::scatter_outputs(const std::byte* block, std::span<const OutputView> host, std::int64_t first) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const std::int64_t width = outputs_[i].row_values * value_bytes_;
    const std::int64_t stride = host[i].stride * value_bytes_;
    const std::int64_t first_row = first / outputs_[i].samples_per_row;
    const std::int64_t end_row = (first + sizes_.batch) / outputs_[i].samples_per_row;
    copy_rows(static_cast<std::byte*>(host[i].data) + first_row * stride, stride, block + outputs_[i].offset, width,
              width, end_row - first_row);
  }
}

}  // namespace dynjit::cuda
