// The model options that choose which joints move, and in what order.
#pragma once

#include "model/description.hpp"

namespace dynjit::model {

/// Puts a floating joint above the root link, unless the first moving joint is one. The new root link has no name.
void add_floating_base(Description& robot);

/// Turns the locked joints, and those that mimic them, into fixed ones. A follower's own lock comes first.
void lock_joints(Description& robot, const std::map<std::string, double>& positions, Report& report);

/// The joints that have coordinates, in the order of those.
std::vector<int> coordinate_order(const Description& robot, const std::vector<std::string>& wanted);

}  // namespace dynjit::model
