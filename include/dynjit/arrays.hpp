// The arrays that kernels read and write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace dynjit {

/// Stands in a shape for the number of time steps, which is chosen at launch.
inline constexpr std::int64_t kSteps = -1;

/// One input or output of a kernel.
struct ArrayInfo {
  std::string name;
  std::vector<std::int64_t> shape;  ///< Of one sample. Only the first axis can be `kSteps`.
  bool is_list = false;             ///< The first axis counts steps, frames or bodies.

  bool per_step() const { return !shape.empty() && shape[0] == kSteps; }

  /// Values in one sample.
  std::int64_t size(std::int64_t steps = 1) const {
    std::int64_t values = 1;
    for (const std::int64_t extent : shape) values *= extent == kSteps ? steps : extent;
    return values;
  }
};

/// Stands in a view for rows that follow each other without gaps.
inline constexpr std::int64_t kPacked = -1;

/// Rows in host or device memory: sample i starts `i * stride` values after `data`. Stride 0 shares one row.
template <class T>
struct View {
  T* data = nullptr;
  std::int64_t stride = kPacked;

  View() = default;
  View(T* first_row, std::int64_t row_stride = kPacked) : data(first_row), stride(row_stride) {}
};

using InputView = View<const void>;
using OutputView = View<void>;

/// Memory that the caller lends to one launch, at any alignment. Its contents do not matter.
struct ScratchView {
  void* data = nullptr;
  std::size_t bytes = 0;
};

struct Extents {
  std::int64_t batch = 1;
  std::int64_t steps = 0;  ///< For kernels with a time axis.
};

/// A CUstream or cudaStream_t. CPU executors ignore it.
using Stream = void*;

}  // namespace dynjit
