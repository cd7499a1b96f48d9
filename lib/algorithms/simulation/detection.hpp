// Finding a sample's contacts.
//
// A few pairs are unrolled: each of their points has its own code, in which the bodies and parameters fold, and which
// runs whether it touches or not. Among many pairs few touch, so each sample lists those that do, and one loop serves
// them all. Samples that run together then take as many turns as the one with the most contacts.
#pragma once

#include "algorithms/simulation/contact.hpp"
#include "ir/trace/lists.hpp"

namespace dynjit::algo::simulation {

/// Six further coordinates: the motion of a body that many points can touch. Their rows then have six columns, and the
/// body's own Jacobian is applied once, to their sums.
struct Twist {
  static constexpr int kSize = 6;

  int first = 0;  ///< Its coordinates come after the robot's.
  Constraint jacobian;
};

struct Contacts {
  ir::List<Twist> twists;
  int coordinates = 0;  ///< With those of the twists.
  ir::List<Constraint> constraints;
  Traced all_fit = 1;  ///< 0 if the sample has more than `max_contacts`.
  /// The sets of coordinates that the listed contacts can couple.
  std::vector<std::vector<int>> couplings;
};

Contacts find_contacts(const Plant& plant, const Posture& posture, const Values& v);

}  // namespace dynjit::algo::simulation
