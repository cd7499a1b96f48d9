// The articulated body algorithm (Featherstone 2008, ch. 7), in body frames.
// A joint with several dofs is eliminated one dof at a time, so no matrix is inverted.
#pragma once

#include "algorithms/dynamics/inverse_dynamics.hpp"
#include "algorithms/dynamics/mass_matrix.hpp"

namespace dynjit::algo {

/// By dof, Featherstone's U / D and 1 / D.
template <class T>
struct Articulation {
  std::vector<Force<T>> gain;
  Vector<T> inverse_pivot;
};

template <class T>
Articulation<T> articulate(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  Articulation<T> result{std::vector<Force<T>>(robot.dof_count()), Vector<T>(robot.dof_count())};
  std::vector<ArticulatedInertia<T>> in_parent(robot.body_count());
  robot.leaves_to_root([&](int B, const Body& body) {
    auto I = ArticulatedInertia<T>::rigid(robot.regrouped[B]);
    for (const int child : body.children) I = I + in_parent[child];
    for (int d = body.end_dof; d-- > body.first_dof;) {
      const Dof& dof = robot.skeleton.dofs[d];
      const int k = dof.component;
      // Without a rotor the joint gives way entirely along k. Saying so lets that row and column fold.
      const auto is_free = [&](int i) { return i == k && !robot.has_armature[dof.coordinate]; };
      Force<T>& gain = result.gain[d];
      result.inverse_pivot[d] = 1 / (I.at(k, k) + robot.armature[dof.coordinate]);
      for (int i = 0; i < 6; ++i) gain[i] = is_free(i) ? T(1) : I.at(i, k) * result.inverse_pivot[d];
      I = ArticulatedInertia<T>::symmetric(
          [&](int i, int j) { return is_free(i) || is_free(j) ? T{} : I.at(i, j) - I.at(i, k) * gain[j]; });
    }
    in_parent[B] = X_PB[B].to_parent(I);
  });
  return result;
}

/// The velocity products enter as forces on the bodies, which spares each of them a product with its inertia.
template <class T>
Vector<T> articulated_accelerations(const Robot<T>& robot, const JointPoses<T>& X_PB,
                                    const Articulation<T>& articulation, const Vector<T>& v, const Vector<T>& tau) {
  const std::vector<Dof>& dofs = robot.skeleton.dofs;
  Vector<T> a(robot.nv()), unbalanced(robot.nv());
  std::vector<Force<T>> F = body_forces(robot, X_PB, v, a, {});
  robot.leaves_to_root([&](int B, const Body& body) {
    for (const int child : body.children) F[B] += F[child];
    for (int d = body.end_dof; d-- > body.first_dof;) {
      const int i = dofs[d].coordinate;
      const T applied = tau[i] - passive_resistance(robot, i, X_PB.q, v);
      unbalanced[i] = applied - F[B][dofs[d].component];
      F[B] += unbalanced[i] * articulation.gain[d];
      if (!robot.has_armature[i]) F[B][dofs[d].component] = applied;
    }
    F[B] = X_PB[B].to_parent(F[B]);
  });

  std::vector<Motion<T>> A(robot.body_count());
  robot.root_to_leaves([&](int B, const Body& body) {
    A[B] = X_PB[B].to_child(of_parent(A, body, {{-robot.gravity, {}}}));
    for (int d = body.first_dof; d < body.end_dof; ++d) {
      const int i = dofs[d].coordinate;
      const T alone = unbalanced[i] * articulation.inverse_pivot[d];
      a[i] = alone - dot(A[B], articulation.gain[d]);
      A[B][dofs[d].component] += a[i];
    }
  });
  return a;
}

template <class T>
Vector<T> forward_dynamics(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v, const Vector<T>& tau) {
  // A mimic joint ties bodies together across the tree, which the recursion cannot express.
  if (robot.skeleton.has_mimic) return mass_factor(robot, X_PB).solve(add_scaled(tau, -1, bias_torque(robot, X_PB, v)));
  return articulated_accelerations(robot, X_PB, articulate(robot, X_PB), v, tau);
}

/// M's factor, whose rows are the gains. It keeps a digit more than factorising M does, and costs little beside
/// `forward_dynamics`.
template <class T>
Factor<T> articulated_factor(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  const Skeleton& skeleton = robot.skeleton;
  if (skeleton.has_mimic) return mass_factor(robot, X_PB);
  const Articulation<T> articulation = articulate(robot, X_PB);
  const Kinematics<T> k = kinematics(robot, X_PB, Axes::of_anchor);
  Sparsity sparsity = Sparsity::of_mass_matrix(skeleton);
  const bool is_deep = Sweeps<T>::suit(sparsity);
  Matrix<T> L(robot.nv(), is_deep ? 0 : robot.nv());
  Vector<T> inverse_pivot(robot.nv());
  std::vector<Motion<T>> S(robot.nv());
  std::vector<Force<T>> gain(robot.nv());
  robot.root_to_leaves([&](int B, const Body& body) {
    for (int d = body.first_dof; d < body.end_dof; ++d) {
      const int i = skeleton.dofs[d].coordinate;
      S[i] = k.S[d];
      gain[i] = k.X_AB[B] * articulation.gain[d];
      inverse_pivot[i] = articulation.inverse_pivot[d];
      if (is_deep) continue;
      for (const int j : sparsity.above[i]) L(i, j) = dot(S[j], gain[i]);
    }
  });
  if (is_deep)
    return {std::move(sparsity), Sweeps<T>(skeleton, std::move(S), std::move(gain)), std::move(inverse_pivot)};
  return {std::move(sparsity), std::move(L), std::move(inverse_pivot)};
}

}  // namespace dynjit::algo
