// The limbs of a fixed base do not feel each other, unless a mimic joint ties them together.
#pragma once

#include "request/request.hpp"

namespace dynjit::request {

/// The entries of a dynamics output whose coordinates and frames lie on limbs that are not coupled. They are zero, but
/// a loop that solves for several limbs at once cannot fold them, and a NaN would spread to them.
std::vector<std::size_t> uncoupled_entries(const Request& request, const ArgumentInfo& argument,
                                           const ArrayInfo& output);

}  // namespace dynjit::request
