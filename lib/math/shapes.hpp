// What the files of this folder ask about shapes, and how they word a wrong one.
#pragma once

#include <functional>
#include <numeric>
#include <string>

#include "dynjit/tensor.hpp"

namespace dynjit::math {

/// As NumPy prints it, with T for a named size.
inline std::string text_of(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    if (!text.empty()) text += ", ";
    text += extent >= 0 ? std::to_string(extent) : extent == kSteps ? "T" : "T" + std::to_string(index_of_size(extent));
  }
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

[[noreturn]] inline void wrong_shape(std::string_view caller, const std::string& message) {
  throw Error(Code::shape_mismatch, std::string(caller) + ": " + message);
}

inline int rank_of(const Tensor& x) { return static_cast<int>(x.shape().size()); }

inline Shape row_shape(const Tensor& x) { return {x.shape().begin() + 1, x.shape().end()}; }

inline std::int64_t count_of(std::string_view caller, const Shape& shape) {
  // Far more than a kernel can hold, and far from overflow.
  constexpr std::int64_t kMost = std::int64_t{1} << 30;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0)
      wrong_shape(caller, "the shape " + text_of(shape) + " needs fixed sizes; work on one row in a scan");
    if (extent > kMost || (count *= extent) > kMost) {
      throw Error(Code::limit_exceeded,
                  std::string(caller) + ": the shape " + text_of(shape) + " has over 2^30 values; use a smaller one");
    }
  }
  return count;
}

/// From 0, for an axis that may count from the end.
inline int axis_of(std::string_view caller, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    wrong_shape(caller,
                "there is no axis " + std::to_string(axis) + " in a shape of " + std::to_string(rank) + " axes");
  }
  return axis < 0 ? axis + rank : axis;
}

}  // namespace dynjit::math
