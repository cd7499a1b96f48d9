#include "host_batch.hpp"

#include <unistd.h>

#include <algorithm>

#include "messages.hpp"
#include "terminal.hpp"

namespace dynjit::cli {
namespace {

std::size_t bytes_per_value(Dtype dtype) { return dtype == Dtype::f32 ? sizeof(float) : sizeof(double); }

/// As a double, which cannot overflow.
double bytes_of_shape(const ArrayShape& shape, Dtype dtype) {
  auto bytes = static_cast<double>(bytes_per_value(dtype));
  for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
  return bytes;
}

/// Linux grants more memory than it has and kills the process later, so a failed allocation cannot be relied on.
void require_room(const AnyKernel& kernel, const Sizes& sizes, const std::vector<bool>& shared) {
  double total = 0;
  double largest = 0;
  std::string culprit;
  const auto count = [&](const ArrayInfo& info, const ArrayShape& shape) {
    const double bytes = bytes_of_shape(shape, kernel.dtype());
    total += bytes;
    if (bytes <= largest) return;
    largest = bytes;
    culprit = fmt::format("{} [{}]", info.name, joined(shape));
  };
  for (const ArrayInfo& info : kernel.outputs()) count(info, batched_shape(info, sizes));
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const ArrayInfo& info = kernel.inputs()[i];
    count(info, shared[i] ? sample_shape(info, sizes) : batched_shape(info, sizes));
  }
  const double memory = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (total > memory) {
    fail(Code::out_of_memory,
         "the arrays need {}, of which {} takes {}, but this machine has {} of memory; use a smaller batch, or choose "
         "fewer arrays with --outputs",
         in_binary_units(total), culprit, in_binary_units(largest), in_binary_units(memory));
  }
}

}  // namespace

ArrayShape sample_shape(const ArrayInfo& info, const Sizes& sizes) {
  ArrayShape shape = info.shape;
  if (info.per_step()) shape[0] = sizes.of(shape[0]);
  return shape;
}

ArrayShape batched_shape(const ArrayInfo& info, const Sizes& sizes) {
  ArrayShape shape = sample_shape(info, sizes);
  const bool is_one_row = info.shared || (info.reduction != Reduction::none && sizes.group == 0);
  if (!is_one_row) shape.insert(shape.begin(), sizes.rows(info));
  return shape;
}

HostArray::HostArray(const ArrayInfo& info, Dtype dtype, const Sizes& sizes, bool shared)
    : name_(info.name),
      shape_(shared ? sample_shape(info, sizes) : batched_shape(info, sizes)),
      dtype_(dtype),
      shared_(shape_.size() == info.shape.size()),
      size_(static_cast<std::size_t>(bytes_of_shape(shape_, dtype)) / bytes_per_value(dtype)) {
  constexpr std::size_t kCacheLine = 64;
  memory_.reset(std::aligned_alloc(kCacheLine, (bytes() / kCacheLine + 1) * kCacheLine));
  if (!memory_) {
    fail(Code::out_of_memory, "cannot allocate {} for {} [{}]; use a smaller batch",
         in_binary_units(static_cast<double>(bytes())), name_, joined(shape_));
  }
}

std::size_t HostArray::bytes() const { return size_ * bytes_per_value(dtype_); }

void HostArray::assign(std::span<const double> values) {
  if (values.size() != size_) fail(Code::internal, "{} holds {} values, not {}", name_, size_, values.size());
  if (dtype_ == Dtype::f32) {
    std::transform(values.begin(), values.end(), static_cast<float*>(data()),
                   [](double value) { return static_cast<float>(value); });
  } else {
    std::copy(values.begin(), values.end(), static_cast<double*>(data()));
  }
}

void HostArray::fill(double value) {
  if (dtype_ == Dtype::f32) {
    std::fill_n(static_cast<float*>(data()), size_, static_cast<float>(value));
  } else {
    std::fill_n(static_cast<double*>(data()), size_, value);
  }
}

HostBatch::HostBatch(const AnyKernel& kernel, const Sizes& batch_sizes, const std::vector<bool>& shared)
    : sizes(batch_sizes) {
  std::vector<bool> is_shared = shared;
  is_shared.resize(kernel.inputs().size());
  require_room(kernel, sizes, is_shared);
  for (const ArrayInfo& info : kernel.outputs()) {
    output_views_.emplace_back(outputs.emplace_back(info, kernel.dtype(), sizes, false).data());
  }
  for (const ArrayInfo& info : kernel.inputs()) {
    const bool one_row = is_shared[inputs.size()];
    input_views_.emplace_back(inputs.emplace_back(info, kernel.dtype(), sizes, one_row).data(), one_row ? 0 : kPacked);
  }
}

std::string shape_text(const ArrayInfo& info, const std::vector<std::string>& size_names) {
  std::vector<std::string> axes;
  for (const std::int64_t extent : info.shape)
    axes.push_back(extent < 0 ? size_names.at(index_of_size(extent)) : std::to_string(extent));
  return "[" + joined(axes) + "]";
}

HostBatch random_batch(const Model& model, const AnyKernel& kernel, const Sizes& sizes, std::uint64_t seed,
                       const KernelOptions& options) {
  HostBatch batch(kernel, sizes);
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
    const ArrayInfo& input = kernel.inputs()[i];
    const Extents extents{sizes.batch, input.per_step() ? sizes.of(input.shape[0]) : 0};
    batch.inputs[i].assign(model.random(input, extents, seed * kMaxArrays + i, options));
  }
  return batch;
}

}  // namespace dynjit::cli
