// The first derivatives of forward dynamics. Differentiating tau(q, v, a) = const gives da = -M^-1 dtau.
#pragma once

#include "algorithms/configuration/configuration.hpp"
#include "algorithms/dynamics/forward_dynamics.hpp"
#include "algorithms/gradients/deep_gradient.hpp"

namespace dynjit::algo {

/// What a caller knows of the forces on the robot. It has no default, since only the caller knows what went into tau.
enum class Surroundings {
  any,         ///< Always right.
  free_space,  ///< Nothing outside acts on the robot but gravity, which saves solves for a free base.
};

/// For a caller that has no contact of its own, so that only `f_ext` can touch its robot.
template <class T>
Surroundings touched_only_by_f_ext(const Robot<T>& robot) {
  return robot.f_ext.empty() ? Surroundings::free_space : Surroundings::any;
}

template <class T>
struct AccelerationGradient {
  Vector<T> a;
  Matrix<T> dq, dv, dtau;
  Matrix<T> df;  ///< Empty without `f_ext`.
};

/// Replaces each matrix X with -M^-1 X, in one loop for each group of columns.
template <class T>
void solve_negated(Factor<T> factor, const std::vector<Matrix<T>*>& matrices,
                   const std::vector<std::vector<int>>& groups) {
  factor.inverse_pivot = scaled(-1, factor.inverse_pivot);
  for (const std::vector<int>& group : groups) {
    std::vector<Vector<T>> columns;
    for (const Matrix<T>* matrix : matrices) {
      for (const int j : group) columns.push_back(matrix->column(j));
    }
    ir::enter_strand<T>(static_cast<int>(&group - groups.data()));
    factor.solve_in_place(columns);
    auto solved = columns.begin();
    for (Matrix<T>* matrix : matrices) {
      for (const int j : group) matrix->set_column(j, *solved++);
    }
  }
  ir::enter_strand<T>(0);
}

/// M^-1 amplifies the rounding in dtau. Carrying each direction through the recursion itself avoids that.
template <class T>
void differentiate_recursion(const Robot<T>& robot, const Vector<T>& q, const Vector<T>& v, const Vector<T>& tau,
                             const Sparsity& sparsity, AccelerationGradient<T>& gradient) {
  const Robot<Dual<T>> dual = convert<Dual<T>>(robot, [](const T& x) { return Dual<T>(x, {}); });
  const Vector<T> still(robot.nv());
  gradient.dq = gradient.dv = Matrix<T>(robot.nv(), robot.nv());
  for (const std::vector<int>& limb : sparsity.by_limb()) {
    for (const bool by_q : {true, false}) {
      const auto columns = parallel_for<T>(limb, [&](const auto& row) {
        const Vector<T> unit = row.read([&](int j) { return unit_vector<T>(robot.nv(), j); });
        const auto X_PB = joint_poses(dual, moving_along(robot.skeleton, q, by_q ? unit : still));
        return part_of(forward_dynamics(dual, X_PB, moving(v, by_q ? still : unit), moving(tau, still)),
                       &Dual<T>::rate);
      });
      for (std::size_t n = 0; n < limb.size(); ++n) (by_q ? gradient.dq : gradient.dv).set_column(limb[n], columns[n]);
    }
  }
}

/// A free root that nothing holds is the same in every inertial frame. Its tilt and its linear velocity then enter
/// only its own linear acceleration, as R^T g - w x v. Setting these columns leaves their solves dead.
template <class T>
void use_free_fall(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v,
                   AccelerationGradient<T>& gradient) {
  for (const int root : robot.skeleton.roots) {
    const Body& body = robot.skeleton.bodies[root];
    if (body.joint.nv() != 6) continue;
    const int linear = body.joint.v_index, angular = linear + 3;
    const auto is_lossless = [&](int k) {
      return !robot.has_armature[linear + k] && ir::is_folded_zero(joint_drag(robot, linear + k, v[linear + k]).slope);
    };
    if (!is_lossless(0) || !is_lossless(1) || !is_lossless(2)) continue;
    if (std::ranges::any_of(indices(6), [&](int k) { return has_spring(robot.skeleton, linear + k); })) continue;
    const Mat3<T> by_tilt = skew(X_PB[root].to_child(robot.gravity));
    const Mat3<T> by_velocity = skew(-joint_motion(robot.skeleton, body, v).angular);
    for (int j = 0; j < 3; ++j) {
      gradient.dq.set_column(angular + j, Vector<T>(robot.nv()));
      gradient.dv.set_column(linear + j, Vector<T>(robot.nv()));
      for (int i = 0; i < 3; ++i) {
        gradient.dq(linear + i, angular + j) = by_tilt[i][j];
        gradient.dv(linear + i, linear + j) = by_velocity[i][j];
      }
    }
  }
}

template <class T>
AccelerationGradient<T> forward_dynamics_gradient(const Robot<T>& robot, const Vector<T>& q, const Vector<T>& v,
                                                  const Vector<T>& tau, Surroundings surroundings) {
  const JointPoses<T> X_PB = joint_poses(robot, q);
  const Vector<T> a = forward_dynamics(robot, X_PB, v, tau);
  const Factor<T> factor = articulated_factor(robot, X_PB);
  const Matrix<T> inverse = factor.inverse();
  const TorqueGradient<T> dtau =
      factor.sweeps ? passive_and_wrench_gradient(robot, X_PB, v) : inverse_dynamics_gradient(robot, X_PB, v, a);

  AccelerationGradient<T> gradient{a, dtau.dq, dtau.dv, inverse, dtau.df};
  solve_negated(factor, {&gradient.df}, {indices(gradient.df.columns)});
  if (robot.settings.options.precise) {
    differentiate_recursion(robot, q, v, tau, factor.sparsity, gradient);
  } else if (factor.sweeps) {
    solve_deep_gradient(robot, sensitivity(robot, X_PB, v, a), *factor.sweeps, factor.inverse_pivot, gradient.dq,
                        gradient.dv);
  } else {
    solve_negated(factor, {&gradient.dq, &gradient.dv}, factor.sparsity.by_limb());
  }
  if (surroundings == Surroundings::free_space) use_free_fall(robot, X_PB, v, gradient);
  return gradient;
}

}  // namespace dynjit::algo
