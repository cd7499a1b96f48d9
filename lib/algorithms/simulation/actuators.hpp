#pragma once

#include "algorithms/simulation/posture.hpp"

namespace dynjit::algo::simulation {

/// A force along some moment arms that falls as their velocity grows.
struct Damper {
  Values arms;
  Traced damping;
};

struct Actuation {
  Values tau;
  std::vector<Damper> dampers;  ///< One for each actuator. It is idle while that is saturated.
};

Actuation actuate(const Plant& plant, const Posture& posture, const Values& q, const Values& v, const Values& ctrl);

}  // namespace dynjit::algo::simulation
