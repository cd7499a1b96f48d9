// The derivatives of q (+) dq and q1 (-) q0, with every configuration in its tangent. Each is block diagonal, and a
// joint's block depends only on how far it moves.
#pragma once

#include "algorithms/configuration/configuration.hpp"
#include "spatial/lie_jacobians.hpp"

namespace dynjit::algo {

template <class T>
struct GradientPair {
  Matrix<T> by_first, by_second;
};

/// `column_of(body, e)` is the block of a ball or free joint times its unit motion e. Any other block is `plain`.
template <class T, class ColumnOf>
Matrix<T> joint_blocks(const Skeleton& skeleton, double plain, ColumnOf column_of) {
  Matrix<T> blocks(skeleton.tree.nv, skeleton.tree.nv);
  for (const Dof& dof : skeleton.dofs) {
    const Body& body = skeleton.bodies[dof.body];
    if (body.joint.nv() == 1) {
      blocks(dof.coordinate, dof.coordinate) = plain;
    } else {
      Vector<T> column(skeleton.tree.nv);
      write_motion(skeleton, body, column_of(body, unit_motion<T>(dof)), column);
      blocks.set_column(dof.coordinate, column);
    }
  }
  return blocks;
}

/// A nudge e of q reappears, seen from the end of the motion, as Ad(exp(dq))^-1 e.
template <class T>
GradientPair<T> integrate_gradient(const Skeleton& skeleton, const Vector<T>& dq) {
  const auto by_q = [&](const Body& body, const Motion<T>& e) {
    const Displacement<T> by = exponential(joint_motion(skeleton, body, dq));
    return JointPose<T>{.fixed = by.turn.rotation(), .position = by.translation}.to_child(e);
  };
  const auto by_dq = [&](const Body& body, const Motion<T>& e) {
    return exponential_rate(joint_motion(skeleton, body, dq), e);
  };
  return {joint_blocks<T>(skeleton, 1, by_q), joint_blocks<T>(skeleton, 1, by_dq)};
}

/// Since q1 (-) q0 = -(q0 (-) q1), one rate of the logarithm gives both.
template <class T>
GradientPair<T> difference_gradient(const Skeleton& skeleton, const Vector<T>& q0, const Vector<T>& q1) {
  const auto by_q0 = [&](const Body& body, const Motion<T>& e) {
    return -logarithm_rate(displacement_between(skeleton, body.joint, q0, q1).inverse(), e);
  };
  const auto by_q1 = [&](const Body& body, const Motion<T>& e) {
    return logarithm_rate(displacement_between(skeleton, body.joint, q0, q1), e);
  };
  return {joint_blocks<T>(skeleton, -1, by_q0), joint_blocks<T>(skeleton, 1, by_q1)};
}

}  // namespace dynjit::algo
