#include "strided_call.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace dynjit::python {

/// Also sets where the array's batch axes end. Empty and unaligned arrays are left to the general way.
bool StridedCall::has_shape_of(const ArrayInfo& info, Strided& array) {
  if (array.rank < info.shape.size()) return false;
  array.batch_rank = array.rank - info.shape.size();
  auto offsets = std::bit_cast<std::intptr_t>(array.data);
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    if (array.shape[axis] == 0) return false;
    offsets |= array.strides[axis];
  }
  if (array.data == nullptr || (offsets & (array.value_bytes - 1)) != 0) return false;
  if (info.shared && array.batch_rank > 0) return false;
  if (info.per_step() && sizes_.of(info.shape[0]) == 0)
    sizes_.named[index_of_size(info.shape[0])] = array.sample_axes()[0];
  return std::ranges::equal(array.sample_axes(), info.shape, {}, {},
                            [&](std::int64_t wanted) { return sizes_.of(wanted); });
}

std::span<const std::int64_t> StridedCall::batch_axes_of(const ArrayInfo& info) const {
  if (info.shared || batch_rank_ == 0) return {};
  return batch_axes().first(batch_rank_ - (info.reduction == Reduction::none ? 0 : 1));
}

bool StridedCall::add_input() {
  Strided& input = arrays_[count_++];
  if (!has_shape_of(kernel_.inputs()[input_count_++], input)) return false;
  for (; batch_rank_ < input.batch_rank; ++batch_rank_) batch_[kMostAxes - 1 - batch_rank_] = 1;
  for (std::size_t axis = 0; axis < input.batch_rank; ++axis) {
    std::int64_t& extent = batch_[kMostAxes - input.batch_rank + axis];
    if (extent == 1) extent = input.shape[axis];
    if (input.shape[axis] != 1 && input.shape[axis] != extent) return false;
  }
  sizes_.batch = product(batch_axes());
  return true;
}

bool StridedCall::add_output(bool is_new) {
  const std::size_t own = count_++;
  Strided& output = arrays_[own];
  const ArrayInfo& info = kernel_.outputs()[own - input_count_];
  if (!has_shape_of(info, output) || !std::ranges::equal(output.batch_axes(), batch_axes_of(info))) return false;
  if (info.reduction != Reduction::none && !info.shared && batch_rank_ > 0) sizes_.group = batch_axes().back();
  if (is_new) return true;
  for (std::size_t other = 0; other < own; ++other) {
    if (surely_apart(output, arrays_[other])) continue;
    if (other >= input_count_) return false;
    is_copied_[own] = true;
  }
  return surely_has_no_overlap(output);
}

std::byte* StridedCall::allocate(std::int64_t bytes) {
  const std::size_t count = (bytes + sizeof(double) - 1) / sizeof(double);
  double* const memory = small_memory_used_ + count <= small_memory_.size()
                             ? small_memory_.data() + std::exchange(small_memory_used_, small_memory_used_ + count)
                             : large_memory_.emplace_back(new double[count]).get();
  return reinterpret_cast<std::byte*>(memory);
}

bool StridedCall::arrange() {
  for (std::size_t k = 0; k < count_; ++k) {
    Strided& array = arrays_[k];
    if (k < input_count_ && product(array.batch_axes()) != 1 && !std::ranges::equal(array.batch_axes(), batch_axes())) {
      if (batch_rank_ + array.sample_axes().size() > kMostAxes) return false;
      array.broadcast_to(batch_axes());
    }
    const std::optional<std::int64_t> stride = array.row_stride();
    if (is_copied_[k] || !stride) {
      if (!on_host_) return false;
      is_copied_[k] = true;
    } else if (k < input_count_) {
      inputs_[k] = {array.data, *stride / array.value_bytes};
    } else {
      outputs_[k - input_count_] = {array.data, *stride == 0 ? kPacked : *stride / array.value_bytes};
    }
  }
  return true;
}

Strided StridedCall::packed_like(const Strided& array) {
  Strided packed = array;
  packed.data = allocate(packed.pack());
  return packed;
}

void StridedCall::run() {
  std::array<Strided, kMostArrays> copies;
  for (std::size_t k = 0; k < count_; ++k) {
    if (!is_copied_[k]) continue;
    copies[k] = packed_like(arrays_[k]);
    if (k < input_count_) {
      copy_values(arrays_[k], copies[k]);
      inputs_[k] = {copies[k].data, product(copies[k].batch_axes()) == 1 ? 0 : kPacked};
    } else {
      outputs_[k - input_count_] = copies[k].data;
    }
  }
  kernel_.run({inputs_.data(), input_count_}, {outputs_.data(), count_ - input_count_}, sizes_);
  for (std::size_t k = input_count_; k < count_; ++k) {
    if (is_copied_[k]) copy_values(copies[k], arrays_[k]);
  }
}

void StridedCall::launch(Stream stream) {
  kernel_.launch({inputs_.data(), input_count_}, {outputs_.data(), count_ - input_count_}, sizes_, ScratchView{},
                 stream);
}

}  // namespace dynjit::python
