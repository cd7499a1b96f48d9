// A select is a comparison and then a blend. A guarded loop selects for each of its carries, all on one test.
#pragma once

#include <optional>

#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// Rewrites the selects on a test that many share, so that it is compared once. Nothing if there is no such test.
std::optional<ir::Listing> with_shared_tests(const ir::Listing& listing);

/// Whether the value is always 1 or -1, so that its sign bit tells whether it is negative.
bool is_told_by_sign(const ir::Listing& listing, ir::Value value);

}  // namespace dynjit::cpu
