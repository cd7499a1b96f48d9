// From a point where two shapes touch to its constraint.
#pragma once

#include "algorithms/collision/touch.hpp"
#include "algorithms/simulation/constraint.hpp"
#include "algorithms/simulation/posture.hpp"

namespace dynjit::algo::simulation {

/// What a contact takes from its pair. Pairs of different dimensions can share code: a row that one lacks has no
/// friction, and so no effect.
struct PairTerms {
  PairTerms() = default;
  PairTerms(const Plant& plant, const model::Pair& pair, const ir::Precision& precision);

  Variables variables() {
    return Variables::of(margin, compliance, slip_damping, mobility, weight, cone, friction, edge_shares, body_signs,
                         frame_signs);
  }

  Traced margin;
  Compliance compliance;
  Traced slip_damping;
  Traced mobility;
  Traced weight;  ///< Times the compliance's.
  Traced cone;    ///< `Law::limit` of an ellipse.
  std::array<Traced, 5> friction, edge_shares;
  Values body_signs;  ///< How each body's joint moves the second shape against the first: 1, -1 or 0.
  Values frame_signs;
};

/// The coordinates that move one shape of the pair against the other.
std::vector<int> coordinates_between(const Skeleton& skeleton, const model::Pair& pair);

/// How a unit rate of a coordinate moves the second shape against the first, at a contact: `sign` times `motion`.
struct Lever {
  int coordinate = 0;
  Traced sign;
  Motion<Traced> motion;
};

std::vector<Lever> joint_levers(const Posture& posture, const PairTerms& terms, const Vec3<Traced>& point);

Constraint contact_constraint(const Plant& plant, const std::vector<Lever>& levers, const Values& v,
                              const Touch<Traced>& touch, const PairTerms& terms, int dimension);

}  // namespace dynjit::algo::simulation
