// Where everything is at one configuration. Axes are the world's, and points are measured from the heaviest base, so
// that f32 keeps its digits far from the world's origin.
#pragma once

#include "algorithms/parts/kinematics.hpp"
#include "algorithms/simulation/plant.hpp"

namespace dynjit::algo::simulation {

struct Posture {
  Posture(const Robot<Traced>& robot, const Values& q);

  Pose<Traced> pose_of(const model::Frame& frame) const;
  /// A motion of the body, given as `Kinematics` has them, taken at the point.
  Motion<Traced> at_point(const Motion<Traced>& motion, int body, const Vec3<Traced>& point) const;
  /// By coordinate, how a unit rate moves the point of the body.
  std::vector<Motion<Traced>> jacobian(int body, const Vec3<Traced>& point) const;

  const Skeleton& skeleton;
  JointPoses<Traced> X_PB;
  Kinematics<Traced> kinematics;
};

inline Traced length_of(const model::Tendon& tendon, const Values& q) {
  Traced length;
  for (const model::Term& term : tendon) {
    if (term.q_index != model::Term::kNoPosition) length += term.coefficient * q[term.q_index];
  }
  return length;
}

/// The derivative of its length by each of the nv coordinates.
inline Values moment_arms(const model::Tendon& tendon, int nv) {
  Values arms(nv);
  for (const model::Term& term : tendon) arms[term.v_index] += term.coefficient;
  return arms;
}

}  // namespace dynjit::algo::simulation
