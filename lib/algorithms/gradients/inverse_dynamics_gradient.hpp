// The first derivatives of inverse dynamics.
#pragma once

#include "algorithms/frames/frames.hpp"
#include "algorithms/parts/sensitivity.hpp"

namespace dynjit::algo {

template <class T>
struct TorqueGradient {
  Matrix<T> dq, dv;
  Matrix<T> df;  ///< Empty without `f_ext`.
};

/// For each dof i and each dof j at or above its body, adds the entry (i, j) that a nudge of j makes in i's force,
/// and the entry (j, i) that i's response makes in j's. `by_q` and `by_v` are zero-filled matrices.
template <class T>
void fill_gradient(const Robot<T>& robot, const Sensitivity<T>& s, Matrix<T>& by_q, Matrix<T>& by_v) {
  struct Entries {
    T lower_q, lower_v, upper_q, upper_v;
  };
  const std::vector<Dof>& dofs = robot.skeleton.dofs;
  robot.leaves_to_root([&](int B, const Body& body) {
    const std::vector<int> support = robot.skeleton.support(B);
    for (int d = body.first_dof; d < body.end_dof; ++d) {
      const Response<T> response = Response<T>::of(s.nudges[d], s.subtree[B]);
      const Force<T> coriolis = s.subtree[B].B.transposed_times(s.k.S[d]);
      const auto lower = [&](const Motion<T>& u, const Motion<T>& w) {
        const T inertial = dot(w, response.by_a);
        return inertial + dot(u, coriolis);
      };
      const std::vector<Entries> entries = parallel_for<T>(support, [&](const auto& row) {
        const Nudge<T> j = row.at(s.nudges);
        return Entries{lower(j.u_q, j.w_q), lower(j.S, j.w_v), dot(j.S, response.by_q), dot(j.S, response.by_v)};
      });
      for (std::size_t n = 0; n < support.size(); ++n) {
        const int i = dofs[d].coordinate, j = dofs[support[n]].coordinate;
        by_q(i, j) += entries[n].lower_q;
        by_v(i, j) += entries[n].lower_v;
        if (dofs[support[n]].body == B) continue;
        by_q(j, i) += entries[n].upper_q;
        by_v(j, i) += entries[n].upper_v;
      }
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

template <class T>
TorqueGradient<T> inverse_dynamics_gradient(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v,
                                            const Vector<T>& a) {
  TorqueGradient<T> gradient{{robot.nv(), robot.nv()}, {robot.nv(), robot.nv()}};
  for (int i = 0; i < robot.nv(); ++i) gradient.dv(i, i) = joint_drag(robot, i, v[i]).slope;
  if (!robot.f_ext.empty()) add_wrench_terms(robot, X_PB, gradient);
  fill_gradient(robot, sensitivity(robot, X_PB, v, a), gradient.dq, gradient.dv);
  return gradient;
}

}  // namespace dynjit::algo
