#include "algorithms/simulation/posture.hpp"

namespace dynjit::algo::simulation {

Posture::Posture(const Robot<Traced>& robot, const Values& q)
    : skeleton(robot.skeleton),
      X_PB(joint_poses(robot, q)),
      kinematics(algo::kinematics(robot, X_PB, Axes::of_world)) {}

Vec3<Traced> Posture::origin_of(int body) const {
  return of_body(kinematics.X_WA, body).position - of_body(kinematics.X_WA, skeleton.heaviest_base).position;
}

Pose<Traced> Posture::pose_of(const model::Frame& frame) const {
  Pose<Traced> pose = kinematics.pose_of(skeleton.frame(frame));
  pose.position = pose.position + origin_of(frame.body);
  return pose;
}

Motion<Traced> Posture::at_point(const Motion<Traced>& motion, int body, const Vec3<Traced>& point) const {
  return {{motion.linear + cross(motion.angular, point - origin_of(body)), motion.angular}};
}

std::vector<Motion<Traced>> Posture::jacobian(int body, const Vec3<Traced>& point) const {
  std::vector<Motion<Traced>> columns(skeleton.tree.nv);
  for (const int d : skeleton.support(body))
    columns[skeleton.dofs[d].coordinate] += at_point(kinematics.S[d], skeleton.dofs[d].body, point);
  return columns;
}

}  // namespace dynjit::algo::simulation
