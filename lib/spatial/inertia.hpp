// Maps from motions to forces: rigid, articulated, and the velocity products of a rigid body.
#pragma once

#include "spatial/motion.hpp"

namespace dynjit::spatial {

template <class T>
struct Inertia {
  T mass{};
  Vec3<T> moment;      ///< Mass times the centre of mass.
  Mat3<T> rotational;  ///< About the frame's origin.

  /// From m, m c, then xx, xy, yy, xz, yz, zz.
  static Inertia from_parameters(const T* p) {
    return {p[0], {p[1], p[2], p[3]}, {{{{p[4], p[5], p[7]}, {p[5], p[6], p[8]}, {p[7], p[8], p[9]}}}}};
  }

  friend Inertia operator+(const Inertia& a, const Inertia& b) {
    return {a.mass + b.mass, a.moment + b.moment, a.rotational + b.rotational};
  }

  friend Force<T> operator*(const Inertia& I, const Motion<T>& m) {
    const Vec3<T> linear = I.mass * m.linear;
    const Vec3<T> angular = I.rotational * m.angular;
    return {{linear + cross(m.angular, I.moment), angular + cross(I.moment, m.linear)}};
  }
};

/// The same body, seen from a frame in which the old origin is at `p`.
template <class T>
Inertia<T> shifted(const Inertia<T>& I, const Vec3<T>& p) {
  const Vec3<T> moment = I.moment + I.mass * p;
  const Vec3<T> both = I.moment + moment;
  return {I.mass, moment, Mat3<T>::symmetric([&](int i, int j) {
            const int k = (i + 1) % 3, l = (i + 2) % 3;
            if (i == j) return I.rotational[i][i] + p[k] * both[k] + p[l] * both[l];
            return I.rotational[i][j] - p[i] * moment[j] - I.moment[i] * p[j];
          })};
}

/// The symmetric 6 by 6 matrix [linear, coupling; coupling^T, angular].
template <class T>
struct ArticulatedInertia {
  Mat3<T> linear, coupling, angular;

  static ArticulatedInertia rigid(const Inertia<T>& I) {
    return {Mat3<T>::diagonal(I.mass), skew(-I.moment), I.rotational};
  }

  T at(int i, int j) const {
    if (i > j) std::swap(i, j);
    return j < 3 ? linear[i][j] : i < 3 ? coupling[i][j - 3] : angular[i - 3][j - 3];
  }

  /// Asks `entry(i, j)` only for the upper triangle.
  template <class Entry>
  static ArticulatedInertia symmetric(Entry entry) {
    ArticulatedInertia I{Mat3<T>::symmetric(entry)};
    for (int i = 0; i < 3; ++i) I.coupling[i] = {entry(i, 3), entry(i, 4), entry(i, 5)};
    I.angular = Mat3<T>::symmetric([&](int i, int j) { return entry(i + 3, j + 3); });
    return I;
  }

  friend ArticulatedInertia operator+(const ArticulatedInertia& a, const ArticulatedInertia& b) {
    return {a.linear + b.linear, a.coupling + b.coupling, a.angular + b.angular};
  }
};

template <class T>
ArticulatedInertia<T> shifted(const ArticulatedInertia<T>& I, const Vec3<T>& p) {
  const Mat3<T> P = skew(p);
  const Mat3<T> coupling = I.coupling - I.linear * P;
  return {I.linear, coupling, Mat3<T>::symmetric([&](int i, int j) {
            const T half = I.angular[i][j] + dot(P[i], coupling.column(j));
            return half + dot(I.coupling.column(i), P[j]);
          })};
}

/// The map B u = I (u x v) + u x* I v + v x* I u of a body with velocity v, or the sum of several bodies' maps.
/// Only the angular part of u matters, so twelve numbers hold it.
template <class T>
struct Coriolis {
  Force<T> momentum;
  Mat3<T> inertia_rate;  ///< Of the rotational inertia about the fixed origin.

  static Coriolis of(const Inertia<T>& I, const Motion<T>& v) {
    const Mat3<T> W = skew(v.angular);
    const Vec3<T>&h = I.moment, &u = v.linear;
    return {I * v, Mat3<T>::symmetric([&](int i, int j) {
              const int k = (i + 1) % 3, l = (i + 2) % 3;
              const T turning = dot(W[i], I.rotational[j]);
              if (i == j) return 2 * (turning + h[k] * u[k] + h[l] * u[l]);
              const T both = turning + dot(W[j], I.rotational[i]);
              return both - h[i] * u[j] - u[i] * h[j];
            })};
  }

  friend Coriolis operator+(const Coriolis& a, const Coriolis& b) {
    return {a.momentum + b.momentum, a.inertia_rate + b.inertia_rate};
  }

  friend Force<T> operator*(const Coriolis& B, const Motion<T>& u) {
    return {{cross(u.angular, 2 * B.momentum.linear), B.angular_block() * u.angular}};
  }

  /// B^T m.
  Force<T> transposed_times(const Motion<T>& m) const {
    const Vec3<T> turning = angular_block().transposed() * m.angular;
    return {{{}, turning + cross(2 * momentum.linear, m.linear)}};
  }

  Mat3<T> angular_block() const { return inertia_rate - skew(momentum.angular); }
};

}  // namespace dynjit::spatial
