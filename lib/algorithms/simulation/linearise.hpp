#pragma once

#include "algorithms/simulation/advance.hpp"

namespace dynjit::algo::simulation {

struct LinearAdvance {
  Moment next;
  Matrix<Traced> A, B;  ///< By the state, with q in its tangent, and by the control; in the model's convention.
};

LinearAdvance linearise(const Plant& plant, const Moment& start, const Values& ctrl);

}  // namespace dynjit::algo::simulation
