// The axes along which a box may be apart from another box or a segment, in the first box's frame.
#pragma once

#include "algorithms/collision/parts.hpp"

namespace dynjit::algo::collision {

template <class T>
struct SeparatingAxis {
  T separation = -kFarAway;  ///< Negative if the shapes' shadows on it overlap.
  Vec3<T> direction;         ///< A unit vector, of either sign.

  /// In a tie this one stays.
  void keep_wider(const SeparatingAxis& other) {
    const auto is_wider = separation < other.separation;
    direction = either(is_wider, other.direction, direction);
    separation = select(is_wider, other.separation, separation);
  }

  Vec3<T> towards(const Vec3<T>& point) const { return sign_of(dot(direction, point)) * direction; }
};

/// Along the normal of each of the box's faces. The other shape lies at `centre`, and `reach` to either side of it.
template <class T>
Vec3<T> face_separations(const Vec3<T>& half_size, const Vec3<T>& centre, const Vec3<T>& reach) {
  return absolute(centre) - half_size - reach;
}

template <class T>
SeparatingAxis<T> widest_of(const Vec3<T>& separations, const Mat3<T>& directions = Mat3<T>::identity()) {
  SeparatingAxis<T> widest{separations[0], directions[0]};
  for (const int i : {1, 2}) widest.keep_wider({separations[i], directions[i]});
  return widest;
}

/// Across the box's axis `i` and the other shape's `edge`, a unit vector. `reach` is how far that shape extends from
/// `centre` along their cross product, times the product's length. Edges that are nearly parallel give no axis: it
/// would be mostly rounding error, and the faces' normals serve.
template <class T>
SeparatingAxis<T> across_edges(const Vec3<T>& half_size, int i, const Vec3<T>& centre, const Vec3<T>& edge,
                               const Scalar<T>& reach) {
  constexpr double kLeastSine = 0.01;
  const Vec3<T> across = cross(Mat3<T>::identity()[i], edge);
  const T sine_squared = dot(across, across);
  const T scale = 1 / sqrt(max(sine_squared, T(kLeastSine * kLeastSine)));
  const T apart = abs(dot(across, centre)) - reach;
  const T separation = scale * (apart - dot(half_size, absolute(across)));
  return {select(sine_squared < T(kLeastSine * kLeastSine), T(-kFarAway), separation), scale * across};
}

}  // namespace dynjit::algo::collision
