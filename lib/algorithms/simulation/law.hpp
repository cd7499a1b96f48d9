// The force of a soft constraint, as a function of x = J a - a_ref: how far its rows accelerate past their reference.
// Each law is the negated gradient of a convex cost (Todorov, 2014).
#pragma once

#include "algorithms/simulation/plant.hpp"

namespace dynjit::algo::simulation {

struct Response {
  Values force;
  Matrix<Traced> weight;  ///< The cost's Hessian, -d force / dx.
};

struct Law {
  /// A cone's first row is its normal. The others are multiplied by their friction, so all are alike.
  enum class Kind { equality, one_sided, bounded, pyramid, ellipse };

  Kind kind = Kind::equality;
  /// MuJoCo's D, which is zero while a constraint is off: one for each row, for each pair of a pyramid's edges, or for
  /// an ellipse's normal.
  Values weights;
  Traced limit;  ///< The most force of `bounded`; an ellipse's friction over the root of the impedance ratio.

  Response at(const Values& x) const;
  Variables variables() { return Variables::of(weights, limit); }
};

}  // namespace dynjit::algo::simulation
