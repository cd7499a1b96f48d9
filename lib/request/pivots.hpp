// The pivots of the mass matrix, which tell where and why it cannot be inverted.
#pragma once

#include "algorithms/robot.hpp"

namespace dynjit::request {

/// By coordinate, the inertia that it meets when all that lies past it is free to give way.
std::vector<double> pivots_at(const algo::Robot<double>& robot, const std::vector<double>& q);

/// A coordinate that meets no inertia of its own in any pose, or nothing if the mass matrix has an inverse.
/// It reads the inertias from `robot.regrouped`, which must be the true ones.
std::optional<int> singular_coordinate(const algo::Robot<double>& robot);

const JointInfo& joint_of_coordinate(const model::Tree& tree, int coordinate);

}  // namespace dynjit::request
