#pragma once

#include "algorithms/simulation/actuators.hpp"

namespace dynjit::algo::simulation {

/// The acceleration over a step in which forces that depend on the velocity act at its end: the solution of
/// (M + h D) a' = M a. The scene's stepper decides which forces D holds.
Values with_implicit_damping(const Plant& plant, const Posture& posture, const Values& v, const Values& a,
                             std::vector<Damper> actuators);

}  // namespace dynjit::algo::simulation
