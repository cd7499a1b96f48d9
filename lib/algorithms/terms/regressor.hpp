// Inverse dynamics as a linear map of the bodies' inertial parameters: tau = Y parameters.
#pragma once

#include "algorithms/dynamics/inverse_dynamics.hpp"

namespace dynjit::algo {

template <class T>
Matrix<T> inverse_dynamics_regressor(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v,
                                     const Vector<T>& a) {
  constexpr int kParameters = std::tuple_size_v<model::InertialParameters>;
  const Skeleton& skeleton = robot.skeleton;
  Matrix<T> Y(robot.nv(), kParameters * static_cast<int>(skeleton.linked_bodies().size()));
  int column = 0;
  // Bringing each axis down to the body is cheaper than taking ten forces up to each joint.
  std::vector<std::vector<Motion<T>>> axes(robot.body_count());
  for_each_body_motion(robot, X_PB, v, a, robot.gravity, [&](int B, const BodyMotion<T>& motion) {
    const Body& body = skeleton.bodies[B];
    for (const Motion<T>& S : of_parent(axes, body)) axes[B].push_back(X_PB[B].to_child(S));
    for (int d = body.first_dof; d < body.end_dof; ++d) axes[B].push_back(unit_motion<T>(skeleton.dofs[d]));
    if (!body.has_link) return;
    const std::vector<int> support = skeleton.support(B);
    for (int p = 0; p < kParameters; ++p, ++column) {
      const auto unit = Inertia<double>::from_parameters(unit_vector<double>(kParameters, p).data());
      const Force<T> F = motion.force_on(lift<T>(body.X_BL * unit));
      for (std::size_t n = 0; n < support.size(); ++n)
        Y(skeleton.dofs[support[n]].coordinate, column) += dot(axes[B][n], F);
    }
  });
  return Y;
}

}  // namespace dynjit::algo
