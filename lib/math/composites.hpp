// The elementwise functions that are written in terms of the compiler's operations.
#pragma once

#include "dynjit/tensor.hpp"

namespace dynjit::math {

struct Composite {
  std::string_view name;
  Tensor (*unary)(const Tensor&) = nullptr;
  Tensor (*binary)(const Tensor&, const Tensor&) = nullptr;
};

/// Null for one of the compiler's own operations.
const Composite* find_composite(std::string_view name);

}  // namespace dynjit::math
