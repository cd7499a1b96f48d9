// The Coriolis matrix, which has the form of the first derivatives of inverse dynamics.
#pragma once

#include "algorithms/gradients/inverse_dynamics_gradient.hpp"

namespace dynjit::algo {

/// The C for which C v is the velocity term of tau and dM/dt - 2 C is antisymmetric (Echeandia and Wensing, 2021).
/// It is half the gradient by v, with the axis' own rate dS/dt = V x S in place of w / 2.
template <class T>
Matrix<T> coriolis_matrix(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v) {
  Sensitivity<T> s = sensitivity(robot, X_PB, v, Vector<T>(robot.nv()));
  for (int d = 0; d < robot.dof_count(); ++d) {
    Nudge<T>& nudge = s.nudges[d];
    const int B = robot.skeleton.dofs[d].body;
    if (robot.skeleton.bodies[B].joint.nv() > 1) nudge.w_v = 2 * cross(s.V[B], nudge.S);
  }
  Matrix<T> unused(robot.nv(), robot.nv()), C = unused;
  fill_gradient(robot, s, unused, C);
  C.values = scaled(0.5, C.values);
  return C;
}

}  // namespace dynjit::algo
