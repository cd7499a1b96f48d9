#pragma once

#include "algorithms/simulation/constraint.hpp"
#include "algorithms/simulation/posture.hpp"
#include "ir/trace/lists.hpp"

namespace dynjit::algo::simulation {

/// Adds all that are not contacts: limits, friction loss and equalities.
void add_joint_constraints(const Plant& plant, const Posture& posture, const Values& q, const Values& v,
                           ir::List<Constraint>& constraints);

}  // namespace dynjit::algo::simulation
