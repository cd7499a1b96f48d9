// Whether a real body could have an inertia.
#pragma once

#include "model/geometry.hpp"

namespace dynjit::model {

/// Rounding a rod's or a plate's entries to three digits moves its moments by a few thousandths of the largest.
inline constexpr double kBeyondRounding = 1e-2;

/// Whether the smallest of these principal moments is negative by more than rounding explains.
bool is_clearly_negative(const Point& moments);

}  // namespace dynjit::model
