// What the pairs of shapes share. A guard against dividing by zero acts on the operand, not on the result, because
// reverse mode multiplies the unselected side's partial derivatives by zero, and zero times infinity is NaN.
#pragma once

#include <array>
#include <cmath>

#include "algorithms/collision/touch.hpp"

namespace dynjit::algo::collision {

using ir::choose, ir::max, ir::min, ir::stop_gradient, ir::Traced;
using std::abs;

/// A vector shorter than this has no direction. Its inverse cube, which second derivatives hold, still fits an f32.
inline constexpr double kNoLength = 1e-10;

template <class T>
T clamped(const T& x, const T& half_range) {
  return min(max(x, -half_range), half_range);
}

/// Never zero, so `sign_of(x) * x` has a slope at 0, which `abs` has not.
template <class T>
T sign_of(const T& x) {
  return select(T(0) < x, T(1), T(-1));
}

template <class Test, class T>
Vec3<T> either(const Test& condition, const Vec3<T>& a, const Vec3<T>& b) {
  return {select(condition, a[0], b[0]), select(condition, a[1], b[1]), select(condition, a[2], b[2])};
}

/// Entry by entry.
template <class T>
Vec3<T> times(const Vec3<T>& a, const Vec3<T>& b) {
  return {a[0] * b[0], a[1] * b[1], a[2] * b[2]};
}

template <class T>
Vec3<T> absolute(const Vec3<T>& v) {
  return {abs(v[0]), abs(v[1]), abs(v[2])};
}

template <class T>
T largest_of(const Vec3<T>& v) {
  return max(max(v[0], v[1]), v[2]);
}

/// Up to `kNoLength` too long, which keeps its derivative finite.
template <class T>
T length_of(const Vec3<T>& v) {
  T squared = kNoLength * kNoLength;
  for (const T& x : v.xyz) squared += x * x;
  return sqrt(squared);
}

template <class T>
struct Arrow {
  T length;
  Vec3<T> direction;
};

/// `otherwise` is the unit vector to give if `v` has no direction.
template <class T>
Arrow<T> arrow_of(const Vec3<T>& v, const Vec3<T>& otherwise) {
  const T squared = dot(v, v);
  const auto vanishes = squared < T(kNoLength * kNoLength);
  const T length = sqrt(select(vanishes, T(1), squared));
  const Vec3<T> direction = either(vanishes, otherwise, (1 / length) * v);
  return {select(vanishes, T(0), length), direction};
}

/// Of a capsule or a cylinder; a plane's normal.
template <class T>
Vec3<T> axis_of(const Solid<T>& solid) {
  return solid.pose.rotation.column(2);
}

template <class T>
Vec3<T> in_frame_of(const Solid<T>& solid, const Vec3<T>& point) {
  return solid.pose.rotation.transposed() * (point - solid.pose.position);
}

/// The world's y, or its z if the normal is within 60 degrees of the y axis, made orthogonal to the normal.
template <class T>
Vec3<T> tangent_to(const Vec3<T>& normal) {
  const auto takes_y = abs(normal[1]) < T(0.5);
  const T along = select(takes_y, normal[1], normal[2]);
  const T scale = 1 / sqrt(1 - along * along);
  const Vec3<T> seed{0, select(takes_y, scale, T(0)), select(takes_y, T(0), scale)};
  return seed - (scale * along) * normal;
}

/// The point of a ball, as the first shape, with a surface that lies `reach` from its centre along `normal`.
template <class T>
Touch<T> ball_touch(const Vec3<T>& centre, const T& radius, const T& reach, const Vec3<T>& normal) {
  return {reach - radius, centre + (0.5 * (reach + radius)) * normal, normal, tangent_to(normal)};
}

/// The signed distance from a box to a point, and the direction in which it grows. `excess` is how far the point lies
/// beyond the nearer face of each axis. From inside, the way out is through the nearest face, the first in a tie.
template <class T>
Arrow<T> way_out(const Vec3<T>& excess) {
  const auto y_beats_x = excess[0] < excess[1];
  const T x_or_y = select(y_beats_x, excess[1], excess[0]);
  const auto z_wins = x_or_y < excess[2];
  const T largest = select(z_wins, excess[2], x_or_y);
  const Vec3<T> face = either(z_wins, {0, 0, 1}, either(y_beats_x, Vec3<T>{0, 1, 0}, {1, 0, 0}));

  const auto inside = largest < T(kNoLength);
  const Vec3<T> beyond = either(inside, face, {max(excess[0], T(0)), max(excess[1], T(0)), max(excess[2], T(0))});
  const T length = sqrt(dot(beyond, beyond));
  return {select(inside, largest, length), (1 / length) * beyond};
}

/// The length of `way_out` alone.
template <class T>
T signed_distance(const Vec3<T>& excess) {
  const T outside = length_of<T>({max(excess[0], T(0)), max(excess[1], T(0)), max(excess[2], T(0))});
  return outside + min(largest_of(excess), T(0));
}

/// The signed distance from a box to a point in its frame, and the direction in which it grows.
template <class T>
Arrow<T> from_box(const Vec3<T>& half_size, const Vec3<T>& point) {
  const Vec3<T> signs{sign_of(point[0]), sign_of(point[1]), sign_of(point[2])};
  const Arrow<T> out = way_out(times(signs, point) - half_size);
  return {out.length, times(signs, out.direction)};
}

}  // namespace dynjit::algo::collision
