// Limits, friction, equalities and contacts all take one form: rows of a Jacobian, their reference, and a law.
#pragma once

#include "algorithms/simulation/law.hpp"

namespace dynjit::algo::simulation {

/// MuJoCo's, which keeps a weight finite.
inline constexpr double kLeastMobility = 1e-15;

/// Such a solref is neither of its two forms, and MuJoCo takes the default in its place.
inline bool has_mixed_signs(const std::array<double, 2>& reference) { return (reference[0] > 0) != (reference[1] > 0); }

/// A `model::Softness`, worked out as far as it can be without a state.
struct Compliance {
  Compliance() = default;
  Compliance(const model::Softness& softness, const model::Scene& scene);

  struct Terms {
    Traced weight;  ///< MuJoCo's D, for a unit mobility.
    Traced stiffness;
  };
  /// For a constraint whose error has this size.
  Terms at(Traced error) const;

  Traced damping;

 private:
  Traced stiffness_;
  Traced first_give_, last_give_;  ///< One less the impedance, whose digits f32 would lose.
  Traced per_width_, midpoint_, per_midpoint_, per_rest_, power_;
};

struct Constraint {
  Constraint() = default;
  /// From rows over all nv coordinates, of which it keeps those that tracing has not folded to zero.
  explicit Constraint(const std::vector<Values>& rows);

  /// J times a vector over all coordinates.
  Values rates(const Values& v) const;
  /// J a - a_ref.
  Values deviation(const Values& a) const { return add_scaled(rates(a), -1, reference); }
  /// Subtracts J^T force.
  void relieve(Values& joint_forces, const Values& force) const;
  Variables variables() { return Variables::of(jacobian.values, reference, law, mobility, axes, frame_signs); }

  std::vector<int> coordinates;
  Matrix<Traced> jacobian;  ///< A column for each of those.
  Values reference;
  Law law;
  Traced mobility;  ///< Roughly the acceleration of a row under a unit force.

  // Of a contact:
  Mat3<Traced> axes;   ///< The world force of a unit force in each of its first rows.
  Values frame_signs;  ///< For each of the settings' frames, 1 or -1 if that force acts on its link.
};

}  // namespace dynjit::algo::simulation
