#pragma once

#include "algorithms/simulation/constraint.hpp"
#include "algorithms/simulation/posture.hpp"

namespace dynjit::algo::simulation {

/// All that are not contacts: limits, friction loss and equalities.
std::vector<Constraint> joint_constraints(const Plant& plant, const Posture& posture, const Values& q, const Values& v);

}  // namespace dynjit::algo::simulation
