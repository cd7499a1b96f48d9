// The layout of an array in memory, in any framework.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace dynjit::python {

inline constexpr std::size_t kMostAxes = 8;

/// An array that is not empty. It has no initialisers, so that a call can keep many on its stack for nothing.
struct Strided {
  std::byte* data;
  std::int64_t value_bytes;
  std::size_t rank;
  std::size_t batch_rank;  ///< The axes before those of one sample.
  std::array<std::int64_t, kMostAxes> shape;
  std::array<std::int64_t, kMostAxes> strides;  ///< In bytes.

  std::span<const std::int64_t> batch_axes() const { return {shape.data(), batch_rank}; }
  std::span<const std::int64_t> sample_axes() const { return {shape.data() + batch_rank, rank - batch_rank}; }

  /// Sets the strides of row-major order, and returns the bytes that it takes.
  std::int64_t pack();
  /// Gives it these batch axes, with which its own must broadcast.
  void broadcast_to(std::span<const std::int64_t> batch);
  /// The bytes from one sample to the next, if each is packed and they follow at an even distance, which may be 0.
  std::optional<std::int64_t> row_stride() const;
};

std::int64_t product(std::span<const std::int64_t> extents);

// Both are quick, and so say false of some intricate layouts that do not overlap.
bool surely_has_no_overlap(const Strided& array);
bool surely_apart(const Strided& a, const Strided& b);

/// Both have one shape, and are in host memory.
void copy_values(const Strided& from, const Strided& to);

}  // namespace dynjit::python
