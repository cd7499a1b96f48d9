#include "algorithms/rigid/frame_motion.hpp"

namespace dynjit::algo::rigid {
namespace {

/// From its body's spatial motion about the origin of A, which itself lies at `origin`.
template <class S>
FrameMotion<S> taken_at(const Pose<S>& X_AF, const Motion<S>& V, const Motion<S>& A, const Vec3<S>& origin) {
  const Vec3<S> velocity = V.linear + cross(V.angular, X_AF.position);
  const Vec3<S> tangential = A.linear + cross(A.angular, X_AF.position);
  return {{X_AF.rotation, X_AF.position + origin},
          {{velocity, V.angular}},
          {{tangential + cross(V.angular, velocity), A.angular}}};
}

Motion<Changing> changing_motion(const Motion<Traced>& value, const Motion<Traced>& rate) {
  return {{changing(value.linear, rate.linear), changing(value.angular, rate.angular)}};
}

}  // namespace

Robot<Traced> weightless(Robot<Traced> robot) {
  robot.gravity = {};
  return robot;
}

MovingFrames::MovingFrames(const Robot<Traced>& robot, const JointPoses<Traced>& X_PB, Vector<Traced> v,
                           Vector<Traced> a)
    : skeleton_(robot.skeleton),
      v_(std::move(v)),
      a_(std::move(a)),
      sensitivity_(sensitivity(weightless(robot), robot.regrouped, kinematics(robot, X_PB, Axes::of_world), v_, a_)) {}

Motion<Traced> MovingFrames::spatial_acceleration(int body) const {
  Motion<Traced> A;
  for (const int d : skeleton_.support(body)) {
    const int i = skeleton_.dofs[d].coordinate;
    A = A + a_[i] * sensitivity_.nudges[d].S;
    A = A + v_[i] * sensitivity_.nudges[d].u_q;
  }
  return A;
}

FrameMotion<Traced> MovingFrames::of(const Frame& frame) const {
  return taken_at(sensitivity_.k.pose_of(frame), of_body(sensitivity_.V, frame.body), spatial_acceleration(frame.body),
                  sensitivity_.k.origin_of(frame.body, skeleton_));
}

/// `Nudge` has the changes as the moved bodies see them. From the world, a change of q also carries all along with S.
FrameMotion<Changing> MovingFrames::of(const Frame& frame, int dof, By by) const {
  const Pose<Traced> X_AF = sensitivity_.k.pose_of(frame);
  const Motion<Traced> V = of_body(sensitivity_.V, frame.body), A = spatial_acceleration(frame.body);
  const Nudge<Traced> nudge =
      skeleton_.is_in_subtree(frame.body, skeleton_.dofs[dof].body) ? sensitivity_.nudges[dof] : Nudge<Traced>{};
  const Motion<Traced> carry = by == By::q ? nudge.S : Motion<Traced>{};
  const Motion<Traced>&u = by == By::q ? nudge.u_q : nudge.S, &w = by == By::q ? nudge.w_q : nudge.w_v;

  Pose<Changing> pose{.position = changing(X_AF.position, carry.linear + cross(carry.angular, X_AF.position))};
  const Mat3<Traced> turning = skew(carry.angular) * X_AF.rotation;
  for (int i = 0; i < 3; ++i) pose.rotation[i] = changing(X_AF.rotation[i], turning[i]);
  const Motion<Traced> seen = w + cross(u, V);
  return taken_at(pose, changing_motion(V, u + cross(carry, V)), changing_motion(A, seen + cross(carry, A)),
                  changing(sensitivity_.k.origin_of(frame.body, skeleton_), {}));
}

FrameMotion<Traced> MovingFrames::at_rest(Pose<Traced> pose) const {
  pose.position = pose.position + sensitivity_.k.origin_of(kWorld, skeleton_);
  return {pose};
}

}  // namespace dynjit::algo::rigid
