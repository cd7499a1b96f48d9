#include "algorithms/simulation/posture.hpp"

namespace dynjit::algo::simulation {

Posture::Posture(const Robot<Traced>& robot, const Values& q)
    : skeleton(robot.skeleton),
      X_PB(joint_poses(robot, q)),
      kinematics(algo::kinematics(robot, X_PB, Axes::of_world)) {}

Pose<Traced> Posture::pose_of(const model::Frame& frame) const {
  Pose<Traced> pose = kinematics.pose_of(skeleton.frame(frame));
  pose.position = pose.position + kinematics.origin_of(frame.body, skeleton);
  return pose;
}

Motion<Traced> Posture::at_point(const Motion<Traced>& motion, int body, const Vec3<Traced>& point) const {
  return {{motion.linear + cross(motion.angular, point - kinematics.origin_of(body, skeleton)), motion.angular}};
}

std::vector<Motion<Traced>> Posture::jacobian(int body, const Vec3<Traced>& point) const {
  std::vector<Motion<Traced>> columns(skeleton.tree.nv);
  for (const int d : skeleton.support(body))
    columns[skeleton.dofs[d].coordinate] += at_point(kinematics.S[d], skeleton.dofs[d].body, point);
  return columns;
}

}  // namespace dynjit::algo::simulation
