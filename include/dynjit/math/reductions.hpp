// Combining the elements of a tensor, in a fixed order. Along a named size that is a loop.
#pragma once

#include <optional>

#include "dynjit/tensor.hpp"

namespace dynjit {

/// Combines with "add", "mul", "min" or "max", along one axis or all of them.
DYNJIT_API Tensor combine(std::string_view operation, const Tensor& x, std::optional<int> axis = {});

inline Scalar sum(const Tensor& x) { return combine("add", x).item(); }
inline Scalar prod(const Tensor& x) { return combine("mul", x).item(); }
inline Scalar min(const Tensor& x) { return combine("min", x).item(); }
inline Scalar max(const Tensor& x) { return combine("max", x).item(); }
DYNJIT_API Scalar mean(const Tensor& x);
/// The Euclidean length. Its derivative at zero is zero.
DYNJIT_API Scalar norm(const Tensor& x);

inline Tensor sum(const Tensor& x, int axis) { return combine("add", x, axis); }
inline Tensor prod(const Tensor& x, int axis) { return combine("mul", x, axis); }
inline Tensor min(const Tensor& x, int axis) { return combine("min", x, axis); }
inline Tensor max(const Tensor& x, int axis) { return combine("max", x, axis); }
DYNJIT_API Tensor mean(const Tensor& x, int axis);
DYNJIT_API Tensor norm(const Tensor& x, int axis);

}  // namespace dynjit
