// Every body and joint axis in one frame A, whose origin is on the robot, so that its place in the world costs no
// digits.
#pragma once

#include "algorithms/parts/joints.hpp"

namespace dynjit::algo {

/// How A is turned. The anchor body's axes give the most zeros.
enum class Axes { of_anchor, of_world };

template <class T>
struct Kinematics {
  Pose<T> X_WA;
  std::vector<Pose<T>> X_AB;
  std::vector<Motion<T>> S;  ///< By dof.

  Pose<T> pose_of(const Frame& frame) const {
    return (frame.body == kWorld ? X_WA.inverse() : X_AB[frame.body]) * lift<T>(frame.X_BF);
  }
  /// Does not pass through A, which would blur a frame that is fixed in the world.
  Pose<T> world_pose_of(const Frame& frame) const {
    return frame.body == kWorld ? lift<T>(frame.X_BF) : X_WA * pose_of(frame);
  }
};

template <class T>
Kinematics<T> kinematics(const Robot<T>& robot, const JointPoses<T>& X_PB, Axes axes) {
  const Skeleton& skeleton = robot.skeleton;
  Kinematics<T> k{{}, std::vector<Pose<T>>(robot.body_count()), std::vector<Motion<T>>(robot.dof_count())};
  for (int B = 0; B <= skeleton.anchor; ++B) k.X_AB[B].rotation = (k.X_WA = k.X_WA * X_PB[B]).rotation;
  if (axes == Axes::of_world) k.X_WA.rotation = Mat3<T>::identity();

  robot.root_to_leaves([&](int B, const Body& body) {
    if (B > skeleton.anchor) {
      k.X_AB[B] = of_parent(k.X_AB, body) * X_PB[B];
    } else if (axes == Axes::of_anchor) {  // A slide above the anchor has no mass, so its position does not matter.
      k.X_AB[B].rotation =
          B == skeleton.anchor ? Mat3<T>::identity() : k.X_WA.rotation.transposed() * k.X_AB[B].rotation;
    }
    for (int d = body.first_dof; d < body.end_dof; ++d) k.S[d] = k.X_AB[B] * unit_motion<T>(skeleton.dofs[d]);
  });
  return k;
}

/// Each body's velocity in A, when the coordinates move at `v`.
template <class T>
std::vector<Motion<T>> body_velocities(const Robot<T>& robot, const Kinematics<T>& k, const Vector<T>& v) {
  std::vector<Motion<T>> V(robot.body_count());
  robot.root_to_leaves([&](int B, const Body& body) {
    V[B] = of_parent(V, body);
    for (int d = body.first_dof; d < body.end_dof; ++d) V[B] += v[robot.skeleton.dofs[d].coordinate] * k.S[d];
  });
  return V;
}

}  // namespace dynjit::algo
