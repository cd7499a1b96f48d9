#pragma once

#include "algorithms/simulation/newton.hpp"

namespace dynjit::algo::simulation {

/// The solution of the problem at this state, as a call with its own rule of differentiation.
Solution solve(const Plant& plant, const Values& q, const Values& v, const Values& tau, const Values& guess);

}  // namespace dynjit::algo::simulation
