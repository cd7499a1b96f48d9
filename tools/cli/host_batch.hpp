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

/// The shape of one sample with `kSteps` replaced.
ArrayShape sample_shape(const ArrayInfo& info, Extents extents);
/// `sample_shape` behind the batch axis.
ArrayShape batched_shape(const ArrayInfo& info, Extents extents);

class HostArray {
 public:
  /// Uninitialised; one row if `shared`.
  HostArray(const ArrayInfo& info, Dtype dtype, Extents extents, bool shared);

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
  /// `shared` says which inputs have one row; none if it is empty.
  HostBatch(const AnyKernel& kernel, Extents batch_extents, const std::vector<bool>& shared = {});

  void run(const AnyKernel& kernel) { kernel.run(input_views_, output_views_, extents); }

  const Extents extents;
  std::vector<HostArray> inputs;
  std::vector<HostArray> outputs;

 private:
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

/// Whether some array of the kernel has a time axis.
bool has_steps(const AnyKernel& kernel);

/// With inputs from `Model::random`. The steps count only where the kernel has a time axis.
HostBatch random_batch(const Model& model, const AnyKernel& kernel, Extents extents, std::uint64_t seed,
                       const KernelOptions& options);

}  // namespace dynjit::cli
