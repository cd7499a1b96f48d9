// The acceleration at a state is the one that minimises
//   1/2 a^T M a - a^T force + the sum over the constraints of cost(J a - a_ref),
// which is strictly convex. So it is the one root of that sum's gradient, the imbalance of the joint forces.
#pragma once

#include "algorithms/parts/factor.hpp"
#include "algorithms/simulation/detection.hpp"

namespace dynjit::algo::simulation {

/// Accelerations are classical: that of a free joint's origin is in the body's axes, but is as the world sees it.
struct Problem {
  Problem(const Plant& plant, const Values& q, const Values& v, const Values& tau);

  /// M a - force.
  Values inertial_imbalance(const Values& a) const { return add_product(scaled(-1, force), mass, a); }

  Values imbalance(const Values& a) const;
  /// What the constraints' coordinates index: x, and then the twists that it gives.
  Values with_twists(Values x) const;

  struct Step {
    Values imbalance;
    Values change;  ///< The inverse of the Hessian, times that.
  };
  /// `inertial` is the `inertial_imbalance` at a.
  Step newton_step(const Values& a, Values inertial) const { return solve(a, std::move(inertial), true); }
  /// The inverse of the Hessian at a, times b.
  Values solve_hessian(const Values& a, Values b) const { return solve(a, std::move(b), false).change; }

  /// For each of the settings' frames, the sum of the contact forces on its link.
  Values contact_forces(const Values& a, std::size_t frames) const;

  Matrix<Traced> mass;
  Values force;  ///< All but the constraints'.
  ir::List<Constraint> constraints;
  Traced all_contacts_fit;

 private:
  Step solve(const Values& a, Values b, bool subtracts_forces) const;

  ir::List<Twist> twists_;
  int coordinates_ = 0;
  Sparsity sparse_, filled_;  ///< Of the Hessian, without the listed contacts and with them.
};

/// By coordinate, what the classical acceleration has beyond the rate of change of v.
Values transport_acceleration(const Skeleton& skeleton, const Values& v);

}  // namespace dynjit::algo::simulation
