// Times the sides of a group in turn, so that the GPU's clock and temperature fall on all alike.
#pragma once

#include "side.hpp"

namespace dynjit::probe {

/// `settings` has `rounds`, `most_calls` in one timing, and `warm_seconds`. For each side it answers with the median
/// microseconds a call: `wait_us` for a launch and a wait, and `graph_us` among its like in a graph, whose median
/// deviation over that is the `spread`.
std::vector<Json> time_in_turn(const Gpu& gpu, const std::vector<Side>& sides, const Json& settings);

}  // namespace dynjit::probe
