// The arrays of one call, in host memory and in the kernel's precision.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dynjit/dynjit.hpp"

namespace dynjit::cli {

using ArrayShape = std::vector<std::int64_t>;

/// The shape of one sample with its named size replaced.
ArrayShape sample_shape(const ArrayInfo& info, const Sizes& sizes);
/// `sample_shape` behind an axis of samples or groups. An array that is one row for the whole batch has none.
ArrayShape batched_shape(const ArrayInfo& info, const Sizes& sizes);

class HostArray {
 public:
  /// Uninitialised; one row if `shared`.
  HostArray(const ArrayInfo& info, Dtype dtype, const Sizes& sizes, bool shared);

  const std::string& name() const { return name_; }
  const ArrayShape& shape() const { return shape_; }
  Dtype dtype() const { return dtype_; }
  bool shared() const { return shared_; }
  std::size_t size() const { return size_; }
  std::size_t bytes() const;
  void* data() const { return memory_.get(); }

  double operator[](std::size_t i) const {
    return dtype_ == Dtype::f32 ? static_cast<const float*>(data())[i] : static_cast<const double*>(data())[i];
  }
  /// Takes `size()` values.
  void assign(std::span<const double> values);
  void fill(double value);

 private:
  std::string name_;
  ArrayShape shape_;
  Dtype dtype_;
  bool shared_;
  std::size_t size_ = 0;
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
};

class HostBatch {
 public:
  /// `shared` says which inputs have one row, beside those that the kernel declares so.
  HostBatch(const AnyKernel& kernel, const Sizes& batch_sizes, const std::vector<bool>& shared = {});

  void run(const AnyKernel& kernel) { kernel.run(input_views_, output_views_, sizes); }

  const Sizes sizes;
  std::vector<HostArray> inputs;
  std::vector<HostArray> outputs;

 private:
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

/// Such as "[T, 7]", given the names of the sizes.
std::string shape_text(const ArrayInfo& info, const std::vector<std::string>& size_names);

/// With inputs from `Model::random`.
HostBatch random_batch(const Model& model, const AnyKernel& kernel, const Sizes& sizes, std::uint64_t seed,
                       const KernelOptions& options);

}  // namespace dynjit::cli
