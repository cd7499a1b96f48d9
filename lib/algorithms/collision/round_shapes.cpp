// Spheres and capsules. Each point comes from the signed distance between a ball's centre and the other shape.
#include "algorithms/collision/pairs.hpp"
#include "algorithms/collision/parts.hpp"

namespace dynjit::algo::collision {
namespace {

/// `gap` leads from the first centre to the second, and `otherwise` is the normal if they coincide.
template <class T>
Touch<T> two_balls(const Vec3<T>& centre, const Vec3<T>& gap, const T& first_radius, const T& second_radius,
                   const Vec3<T>& otherwise = {1, 0, 0}) {
  const Arrow<T> apart = arrow_of(gap, otherwise);
  return ball_touch(centre, first_radius, apart.length - second_radius, apart.direction);
}

/// From a point to the centre of a sphere, or to the nearest point of a capsule's segment.
template <class T>
Vec3<T> gap_to_core(const Vec3<T>& point, Shape shape, const Solid<T>& solid) {
  const Vec3<T> gap = solid.pose.position - point, axis = axis_of(solid);
  return shape == Shape::sphere ? gap : gap - clamped(dot(axis, gap), solid.size[1]) * axis;
}

/// In the half plane through its axis and the point, a cylinder is a rectangle.
template <class T>
Arrow<T> from_cylinder(const Solid<T>& cylinder, const Vec3<T>& point) {
  const Vec3<T> local = in_frame_of(cylinder, point);
  const Arrow<T> radial = arrow_of<T>({local[0], local[1], 0}, {-1, 0, 0});
  const T side = sign_of(local[2]);
  const Arrow<T> out = way_out<T>({radial.length - cylinder.size[0], side * local[2] - cylinder.size[1], -kFarAway});
  return {out.length, out.direction[0] * radial.direction + Vec3<T>{0, 0, side * out.direction[1]}};
}

/// The segments of two capsules. A place on one is its distance from the middle, along the axis.
template <class T>
struct Segments {
  Segments(const Solid<T>& a, const Solid<T>& b)
      : axis_a(axis_of(a)),
        axis_b(axis_of(b)),
        offset(b.pose.position - a.pose.position),
        half_a(a.size[1]),
        half_b(b.size[1]),
        cosine(dot(axis_a, axis_b)),
        middle_of_b(dot(axis_a, offset)),
        middle_of_a(-dot(axis_b, offset)) {}

  /// Where a place of one segment projects on the other's line.
  T along_a(const T& on_b) const { return middle_of_b + cosine * on_b; }
  T along_b(const T& on_a) const { return middle_of_a + cosine * on_a; }

  Vec3<T> gap(const T& on_a, const T& on_b) const {
    const Vec3<T> to_b = offset + on_b * axis_b;
    return to_b - on_a * axis_a;
  }

  Vec3<T> axis_a, axis_b, offset;
  T half_a, half_b, cosine, middle_of_b, middle_of_a;
};

}  // namespace

template <class T>
std::vector<Touch<T>> SpherePairs<T>::touches(const Solid<T>& sphere, Shape shape, const Solid<T>& solid) {
  const Vec3<T>& centre = sphere.pose.position;
  if (shape == Shape::sphere || shape == Shape::capsule)
    return {two_balls(centre, gap_to_core(centre, shape, solid), sphere.size[0], solid.size[0])};
  const Arrow<T> out =
      shape == Shape::box ? from_box(solid.size, in_frame_of(solid, centre)) : from_cylinder(solid, centre);
  return {ball_touch(centre, sphere.size[0], out.length, -(solid.pose.rotation * out.direction))};
}

template <class T>
T SpherePairs<T>::bound(const Solid<T>& sphere, Shape shape, const Solid<T>& solid) {
  const Vec3<T>& centre = sphere.pose.position;
  if (shape == Shape::sphere || shape == Shape::capsule)
    return length_of(gap_to_core(centre, shape, solid)) - (sphere.size[0] + solid.size[0]);
  const Vec3<T> local = in_frame_of(solid, centre);
  if (shape == Shape::box) return signed_distance(absolute(local) - solid.size) - sphere.size[0];
  const T radial = length_of<T>({local[0], local[1], 0});
  return signed_distance<T>({radial - solid.size[0], abs(local[2]) - solid.size[1], -kFarAway}) - sphere.size[0];
}

/// One point, at the nearest places. Capsules within 1e-4 rad of parallel have two, at the ends of their overlap.
template <class T>
std::vector<Touch<T>> TwoCapsules<T>::touches(const Solid<T>& a, const Solid<T>& b) {
  const Segments<T> s(a, b);
  // Unlike 1 - cosine^2, this keeps its digits at small angles, so the test for parallel axes holds in f32.
  const Vec3<T> across = cross(s.axis_a, s.axis_b);
  const T sine_squared = dot(across, across);
  const auto parallel = sine_squared < T(1e-8);
  const T inverse_sine = 1 / sqrt(select(parallel, T(1), sine_squared));
  const Vec3<T> common_normal = either(parallel, {1, 0, 0}, inverse_sine * across);
  const T crossing = dot(cross(s.offset, s.axis_b), common_normal) * inverse_sine;

  // From a place on a to the nearest on b, and if that is an end of b, back to the nearest on a.
  const auto touch_from = [&](const T& start, const Vec3<T>& otherwise) {
    const T opposite = s.along_b(start), end = sign_of(opposite) * s.half_b;
    const auto overhangs = s.half_b < abs(opposite);
    const T on_a = select(overhangs, clamped(s.along_a(end), s.half_a), start);
    const Vec3<T> gap = s.gap(on_a, select(overhangs, end, opposite));
    return two_balls(a.pose.position + on_a * s.axis_a, gap, a.size[0], b.size[0], otherwise);
  };
  std::vector<Touch<T>> points = {touch_from(select(parallel, -s.half_a, clamped(crossing, s.half_a)), common_normal),
                                  touch_from(s.half_a, {1, 0, 0})};
  points[1].distance = select(parallel, points[1].distance, T(kFarAway));
  return points;
}

/// At small angles the crossing loses its digits, but there the distance hardly depends on it.
template <class T>
T TwoCapsules<T>::bound(const Solid<T>& a, const Solid<T>& b) {
  const Segments<T> s(a, b);
  const T crossing = s.along_a(s.middle_of_a) / max(1 - s.cosine * s.cosine, T(1e-12));
  const T on_b = clamped(s.along_b(clamped(crossing, s.half_a)), s.half_b);
  return length_of(s.gap(clamped(s.along_a(on_b), s.half_a), on_b)) - (a.size[0] + b.size[0]);
}

template struct SpherePairs<double>;
template struct SpherePairs<Traced>;
template struct TwoCapsules<double>;
template struct TwoCapsules<Traced>;

}  // namespace dynjit::algo::collision
