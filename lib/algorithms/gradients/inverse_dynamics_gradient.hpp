// The first derivatives of inverse dynamics.
#pragma once

#include "algorithms/frames/frames.hpp"
#include "algorithms/parts/sensitivity.hpp"
#include "algorithms/parts/springs.hpp"

namespace dynjit::algo {

template <class T>
struct TorqueGradient {
  Matrix<T> dq, dv;
  Matrix<T> df;  ///< Empty without `f_ext`.
};

/// What a dof brings to its row and its column of the gradient.
template <class T>
struct Reaction {
  Response<T> response;
  Force<T> coriolis;  ///< B^T S.

  static Reaction of(const Sensitivity<T>& s, int dof, int body) {
    return {Response<T>::of(s.nudges[dof], s.subtree[body]), s.subtree[body].B.transposed_times(s.k.S[dof])};
  }

  /// The change in the dof's force when its subtree is nudged by u and w.
  T to(const Motion<T>& u, const Motion<T>& w) const {
    const T inertial = dot(w, response.by_a);
    return inertial + dot(u, coriolis);
  }
};

/// For a dof i and a dof j at or above its body: the entry (i, j) that a nudge of j makes in i's force, and the entry
/// (j, i) that i's response makes in j's.
template <class T>
struct PairEntries {
  T lower_q, lower_v, upper_q, upper_v;

  static PairEntries of(const Reaction<T>& i, const Nudge<T>& j) {
    return {i.to(j.u_q, j.w_q), i.to(j.S, j.w_v), dot(j.S, i.response.by_q), dot(j.S, i.response.by_v)};
  }

  void add_to(const Dof& i, const Dof& j, Matrix<T>& by_q, Matrix<T>& by_v) const {
    by_q(i.coordinate, j.coordinate) += lower_q;
    by_v(i.coordinate, j.coordinate) += lower_v;
    if (j.body == i.body) return;
    by_q(j.coordinate, i.coordinate) += upper_q;
    by_v(j.coordinate, i.coordinate) += upper_v;
  }
};

/// Adds the entries of every such pair.
template <class T>
void fill_gradient(const Robot<T>& robot, const Sensitivity<T>& s, Matrix<T>& by_q, Matrix<T>& by_v) {
  const std::vector<Dof>& dofs = robot.skeleton.dofs;
  robot.leaves_to_root([&](int B, const Body& body) {
    const std::vector<int> support = robot.skeleton.support(B);
    for (int d = body.first_dof; d < body.end_dof; ++d) {
      const auto reaction = Reaction<T>::of(s, d, B);
      const auto entries =
          parallel_for<T>(support, [&](const auto& row) { return PairEntries<T>::of(reaction, row.at(s.nudges)); });
      for (std::size_t n = 0; n < support.size(); ++n) entries[n].add_to(dofs[d], dofs[support[n]], by_q, by_v);
    }
  });
}

/// tau falls by J^T f, so its derivative falls by f . dJ/dq. This is `column_rate` with f moved inside.
template <class T>
void add_wrench_terms(const Robot<T>& robot, const JointPoses<T>& X_PB, TorqueGradient<T>& gradient) {
  const ReferenceFrame reference = robot.settings.options.reference_frame;
  gradient.df = Matrix<T>(robot.nv(), 6 * static_cast<int>(robot.f_ext.size()));
  for_each_jacobian(robot, X_PB, reference, [&](int f, const auto& columns) {
    for (const auto& [i, S_i] : columns) {
      const Force<T> carried = cross(S_i, robot.f_ext[f]);
      Force<T> before, after;
      if (reference == ReferenceFrame::world) before = carried;
      if (reference == ReferenceFrame::local) after = -carried;
      if (reference == ReferenceFrame::local_world_aligned)
        before.angular = carried.angular, after.linear = -carried.linear;
      for (const auto& [j, S_j] : columns)
        gradient.dq(i.coordinate, j.coordinate) -= dot(S_j, j.body <= i.body ? before : after);
      for (int n = 0; n < 6; ++n) gradient.df(i.coordinate, 6 * f + n) -= S_i[n];
    }
  });
}

/// The part of the gradient that no body's inertia enters.
template <class T>
TorqueGradient<T> passive_and_wrench_gradient(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v) {
  TorqueGradient<T> gradient{{robot.nv(), robot.nv()}, {robot.nv(), robot.nv()}};
  for (int i = 0; i < robot.nv(); ++i) gradient.dv(i, i) = joint_drag(robot, i, v[i]).slope;
  add_spring_gradient(robot.skeleton, X_PB.q, gradient.dq, gradient.dv);
  if (!robot.f_ext.empty()) add_wrench_terms(robot, X_PB, gradient);
  return gradient;
}

template <class T>
TorqueGradient<T> inverse_dynamics_gradient(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v,
                                            const Vector<T>& a) {
  TorqueGradient<T> gradient = passive_and_wrench_gradient(robot, X_PB, v);
  fill_gradient(robot, sensitivity(robot, X_PB, v, a), gradient.dq, gradient.dv);
  return gradient;
}

}  // namespace dynjit::algo
