#pragma once

#include <memory>

#include "dynjit/kernel.hpp"
#include "strided.hpp"

namespace dynjit::python {

/// One call of a kernel on arrays of any layout. Where a method says false, the call cannot go on, and nothing has
/// been written. It does not touch Python.
class StridedCall {
 public:
  static constexpr std::size_t kMostArrays = 32;

  /// Only arrays in host memory can be copied into the layout that the kernel needs.
  StridedCall(const AnyKernel& kernel, bool on_host) : kernel_(kernel), on_host_(on_host) {}

  /// The array to describe next: the inputs in order, then the outputs.
  Strided& next() { return arrays_[count_]; }
  bool add_input();
  bool add_output(bool is_new);
  /// Memory for an input that has none of its own, until the call ends.
  std::byte* allocate(std::int64_t bytes);

  // Known once all inputs are added.
  std::span<const std::int64_t> batch_axes() const { return std::span(batch_).last(batch_rank_); }
  /// Those that the array has in this call: none if it is shared, and all but the last if it is reduced.
  std::span<const std::int64_t> batch_axes_of(const ArrayInfo& info) const;
  const Sizes& sizes() const { return sizes_; }

  /// Decides which arrays the kernel uses where they lie.
  bool arrange();
  void run();
  void launch(Stream stream);

 private:
  bool has_shape_of(const ArrayInfo& info, Strided& array);
  Strided packed_like(const Strided& array);

  const AnyKernel& kernel_;
  bool on_host_;
  std::size_t count_ = 0;
  std::size_t input_count_ = 0;
  std::size_t batch_rank_ = 0;
  std::array<std::int64_t, kMostAxes> batch_;  ///< Filled from the end.
  Sizes sizes_ = Extents();                    ///< A named size is 0 until an array has told it.
  std::array<Strided, kMostArrays> arrays_;
  std::array<bool, kMostArrays> is_copied_{};
  std::array<InputView, kMostArrays> inputs_;
  std::array<OutputView, kMostArrays> outputs_;
  std::array<double, 64> small_memory_;  ///< Spares numbers and short lists an allocation.
  std::size_t small_memory_used_ = 0;
  std::vector<std::unique_ptr<double[]>> large_memory_;
};

}  // namespace dynjit::python
