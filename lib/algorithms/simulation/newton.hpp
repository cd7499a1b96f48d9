#pragma once

#include "algorithms/simulation/problem.hpp"

namespace dynjit::algo::simulation {

struct Solution {
  Values a;
  Traced residual;  ///< An estimate of the relative error that is left.
};

/// Newton's method with a line search. Differentiating this would tape every iteration; use `solve`.
Solution minimise(const Problem& problem, Values guess, const KernelOptions& options);

}  // namespace dynjit::algo::simulation
