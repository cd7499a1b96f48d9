// A robot posed at some coordinates. Trees whose postures agree everywhere have the same dynamics, however they are cut
// into bodies, so this compares them without the algorithms.
#pragma once

#include <map>

#include "model/geometry.hpp"

namespace dynjit::testing {

struct Posture {
  std::map<std::string, model::Placement> links;  ///< In the world.
  model::InertialParameters inertia = {};         ///< Of all moving bodies together, in the world.
};

inline model::Placement joint_motion(const model::Tree& tree, const model::Joint& joint, const std::vector<double>& q) {
  const double* const x = &q.at(joint.q_index);
  const auto unit = [&](const double* at) {
    const double length = std::hypot(std::hypot(at[0], at[1]), std::hypot(at[2], at[3]));
    const auto entry = [&](int i) { return at[tree.scalar_first ? (i + 1) % 4 : i] / length; };
    return model::Quaternion{entry(0), entry(1), entry(2), entry(3)};
  };
  if (joint.kind == model::JointKind::free) return model::placement_from(unit(x + 3), {x[0], x[1], x[2]});
  if (joint.kind == model::JointKind::ball) return model::placement_from(unit(x), {});
  const auto motion = joint.kind == model::JointKind::hinge ? model::turn_about : model::shift_along;
  return motion(joint.axis, joint.scale * x[0] + joint.offset);
}

inline Posture posture_of(const model::Tree& tree, const std::vector<double>& q) {
  Posture posture;
  std::vector<model::Placement> poses;
  const auto pose_of = [&](int body) { return body == model::kWorld ? model::Placement{} : poses[body]; };
  for (const model::Body& body : tree.bodies) {
    poses.push_back(compose(compose(pose_of(body.parent), body.joint.placement), joint_motion(tree, body.joint, q)));
    const model::InertialParameters added = expressed_in(poses.back(), body.inertia);
    for (std::size_t i = 0; i < added.size(); ++i) posture.inertia[i] += added[i];
  }
  for (const model::Frame& frame : tree.frames)
    posture.links[frame.name] = compose(pose_of(frame.body), frame.placement);
  return posture;
}

/// Coordinates with nothing special about them.
inline std::vector<double> generic_coordinates(int count, double seed = 0) {
  std::vector<double> q(count);
  for (int i = 0; i < count; ++i) q[i] = std::sin(seed + 1.7 * (i + 1) * (i + 1));
  return q;
}

}  // namespace dynjit::testing
