// What the derivatives of inverse dynamics are made of (Singh, Russell and Wensing, 2022), all in the frame A.
//
// Seen from a frame that moves with it, nudging a dof changes the velocity of every body below by one motion u, and
// its acceleration by w + u x v. The force on a subtree then changes by I w + B u, with I and B summed over it.
#pragma once

#include "algorithms/parts/kinematics.hpp"

namespace dynjit::algo {

/// A dof's u and w. For its velocity, u is `S` itself.
template <class T>
struct Nudge {
  Motion<T> S, u_q, w_q, w_v;
};

/// Of a body or a subtree.
template <class T>
struct Load {
  Inertia<T> I;
  Coriolis<T> B;
  Force<T> force;

  friend Load operator+(const Load& a, const Load& b) { return {a.I + b.I, a.B + b.B, a.force + b.force}; }
};

/// How the force through a joint changes with one of its dofs' position, velocity and acceleration.
template <class T>
struct Response {
  Force<T> by_q, by_v, by_a;

  static Response of(const Nudge<T>& nudge, const Load<T>& subtree) {
    const auto change = [&](const Motion<T>& u, const Motion<T>& w) {
      const Force<T> inertial = subtree.I * w;
      return inertial + subtree.B * u;
    };
    const Force<T> carried = cross(nudge.S, subtree.force);
    return {carried + change(nudge.u_q, nudge.w_q), change(nudge.S, nudge.w_v), subtree.I * nudge.S};
  }
};

template <class T>
struct Sensitivity {
  Kinematics<T> k;
  std::vector<Motion<T>> V;      ///< By body.
  std::vector<Nudge<T>> nudges;  ///< By dof.
  std::vector<Load<T>> own, subtree;
};

template <class T>
Sensitivity<T> sensitivity(const Robot<T>& robot, const std::vector<Inertia<T>>& inertias, Kinematics<T> k,
                           const Vector<T>& v, const Vector<T>& a) {
  std::vector<Motion<T>> V = body_velocities(robot, k, v), A(robot.body_count());
  std::vector<Nudge<T>> nudges(robot.dof_count());
  robot.root_to_leaves([&](int B, const Body& body) {
    const Motion<T> V_P = of_parent(V, body);
    const Motion<T> A_P =
        body.parent != kWorld ? A[body.parent] : Motion<T>{{-(k.X_WA[B].rotation.transposed() * robot.gravity), {}}};
    A[B] = A_P;
    for (int d = body.first_dof; d < body.end_dof; ++d) {
      const Motion<T>& S = k.S[d];
      const Motion<T> u = cross(V_P, S), tilt = cross(A_P, S);
      nudges[d] = {S, u, tilt + cross(V_P, u), body.joint.nv() == 1 ? 2 * u : u + cross(V[B], S)};
      const int coordinate = robot.skeleton.dofs[d].coordinate;
      A[B] = A[B] + a[coordinate] * S + v[coordinate] * u;
    }
  });

  std::vector<Load<T>> own(robot.body_count());
  std::vector<Load<T>> subtree = robot.template subtree_sums<Load<T>>([&](int B) {
    const Inertia<T> I = k.X_AB[B] * inertias[B];
    const Coriolis<T> coriolis = Coriolis<T>::of(I, V[B]);
    const Force<T> inertial = I * A[B];
    return own[B] = {I, coriolis, inertial + cross(V[B], coriolis.momentum)};
  });
  return {std::move(k), std::move(V), std::move(nudges), std::move(own), std::move(subtree)};
}

template <class T>
Sensitivity<T> sensitivity(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v, const Vector<T>& a) {
  return sensitivity(robot, robot.regrouped, kinematics(robot, X_PB, Axes::of_anchor), v, a);
}

}  // namespace dynjit::algo
