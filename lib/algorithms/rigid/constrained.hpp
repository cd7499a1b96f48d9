// Dynamics and impulses under rigid constraints, and their derivatives. Those come from differentiating the two
// equations with x and the force held still, which gives the same system with other right-hand sides.
#pragma once

#include "algorithms/rigid/saddle.hpp"

namespace dynjit::algo::rigid {

/// M a + b = tau + J^T force.
class ConstrainedDynamics {
 public:
  ConstrainedDynamics(const Equations& equations, const Vector<Traced>& active, Vector<Traced> v,
                      const Vector<Traced>& tau);

  const Saddle::Solution& solution() const { return solution_; }
  /// By q, v and tau.
  std::vector<Saddle::Columns> gradient() const;

 private:
  const Equations& equations_;
  Saddle saddle_;
  Vector<Traced> v_;
  Saddle::Solution solution_;
};

/// M (v_next - v) = J^T impulse, and J v_next = -restitution J v.
class Impact {
 public:
  Impact(const Equations& equations, const Vector<Traced>& active, Vector<Traced> v);

  Vector<Traced> v_next() const { return add_scaled(v_, 1, change_.x); }
  const Vector<Traced>& impulse() const { return change_.force; }
  /// By q and v.
  std::vector<Saddle::Columns> gradient() const;

 private:
  const Equations& equations_;
  Saddle saddle_;
  Vector<Traced> v_;
  double rebound_;  ///< One plus the restitution.
  Saddle::Solution change_;
};

}  // namespace dynjit::algo::rigid
