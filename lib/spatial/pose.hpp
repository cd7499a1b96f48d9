// Poses, and changing the frame in which things are expressed. `X_PB` is the pose of B in P.
#pragma once

#include "spatial/inertia.hpp"

namespace dynjit::spatial {

template <class T>
struct Pose {
  Mat3<T> rotation = Mat3<T>::identity();
  Vec3<T> position;

  Pose inverse() const { return {rotation.transposed(), -(rotation.transposed() * position)}; }

  friend Pose operator*(const Pose& X_PA, const Pose& X_AB) {
    return {X_PA.rotation * X_AB.rotation, X_PA.position + X_PA.rotation * X_AB.position};
  }

  // Each takes what is expressed in B to P.
  friend Motion<T> operator*(const Pose& X, const Motion<T>& m) {
    const Vec3<T> angular = X.rotation * m.angular, linear = X.rotation * m.linear;
    return {{linear + cross(X.position, angular), angular}};
  }
  friend Force<T> operator*(const Pose& X, const Force<T>& f) {
    const Vec3<T> linear = X.rotation * f.linear, angular = X.rotation * f.angular;
    return {{linear, angular + cross(X.position, linear)}};
  }
  friend Inertia<T> operator*(const Pose& X, const Inertia<T>& I) {
    return shifted(Inertia<T>{I.mass, X.rotation * I.moment, rotate_symmetric(X.rotation, I.rotational)}, X.position);
  }
};

/// A body's pose in its parent, with the rotation kept as two factors, each far sparser than their product.
template <class T>
struct JointPose {
  Mat3<T> fixed;
  Mat3<T> moving = Mat3<T>::identity();
  Vec3<T> position;
  Vec3<T> travel;        ///< The part of `position` that comes from the joint's coordinates.
  bool about_z = false;  ///< Of `moving`.

  Vec3<T> to_parent(const Vec3<T>& v) const { return fixed * (moving * v); }
  Vec3<T> to_child(const Vec3<T>& v) const { return moving.transposed() * (fixed.transposed() * v); }

  Motion<T> to_child(const Motion<T>& m) const {
    return {{to_child(m.linear + cross(m.angular, position)), to_child(m.angular)}};
  }
  Force<T> to_parent(const Force<T>& f) const {
    const Vec3<T> linear = to_parent(f.linear), angular = to_parent(f.angular);
    return {{linear, angular + cross(position, linear)}};
  }
  Inertia<T> to_parent(const Inertia<T>& I) const {
    return shifted(Inertia<T>{I.mass, to_parent(I.moment), symmetric_to_parent(I.rotational)}, position);
  }
  ArticulatedInertia<T> to_parent(const ArticulatedInertia<T>& I) const {
    const Mat3<T> coupling = about_z ? turn(I.coupling) : moving * I.coupling * moving.transposed();
    return shifted(ArticulatedInertia<T>{symmetric_to_parent(I.linear), fixed * coupling * fixed.transposed(),
                                         symmetric_to_parent(I.angular)},
                   position);
  }

  friend Pose<T> operator*(const Pose<T>& X_WP, const JointPose& X_PB) {
    return {X_WP.rotation * X_PB.fixed * X_PB.moving, X_WP.position + X_WP.rotation * X_PB.position};
  }

 private:
  Mat3<T> symmetric_to_parent(const Mat3<T>& S) const {
    return rotate_symmetric(fixed, about_z ? turn(S, true) : rotate_symmetric(moving, S));
  }

  /// R M R^T for a turn about z, which keeps the trace and the antisymmetric part of the xy block.
  Mat3<T> turn(const Mat3<T>& M, bool symmetric = false) const {
    const T c = moving[0][0], s = moving[1][0];
    const T ss = s * s, cs = c * s;
    const T spread = M[0][0] - M[1][1];
    const T shear = symmetric ? M[0][1] : M[0][1] + M[1][0];
    const T times = symmetric ? 2 : 1;
    const T moved = ss * spread + (times * cs) * shear;
    const T sheared = cs * spread - (times * ss) * shear;
    const Vec3<T> column = moving * M.column(2), row = moving * M[2];
    return {{{{M[0][0] - moved, M[0][1] + sheared, column[0]}, {M[1][0] + sheared, M[1][1] + moved, column[1]}, row}}};
  }
};

}  // namespace dynjit::spatial
