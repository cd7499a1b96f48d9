// Each point is a ball of the solid, often of no radius, over the plane.
#include <numbers>

#include "algorithms/collision/pairs.hpp"
#include "algorithms/collision/parts.hpp"

namespace dynjit::algo::collision {
namespace {

template <class T>
T height_over(const Solid<T>& plane, const Vec3<T>& point) {
  return dot(axis_of(plane), point - plane.pose.position);
}

template <class T>
Touch<T> over_plane(const Solid<T>& plane, const Vec3<T>& centre, const Scalar<T>& radius = 0) {
  const Vec3<T> normal = axis_of(plane);
  const T height = height_over(plane, centre);
  return {height - radius, centre - (0.5 * (height + radius)) * normal, normal, tangent_to(normal)};
}

/// The plane's normal in the solid's frame.
template <class T>
Vec3<T> up_in(const Solid<T>& solid, const Solid<T>& plane) {
  return solid.pose.rotation.transposed() * axis_of(plane);
}

/// The direction of a unit vector's part in the xy plane, or x if it has none. Close to z, that direction spins at a
/// rate which is mostly rounding error in f32, so there it is differentiated as if it stood still.
template <class T>
Vec3<T> heading_of(const Vec3<T>& unit) {
  constexpr double kUpright = 1e-4;
  const Vec3<T> level{unit[0], unit[1], 0}, heading = arrow_of(level, {1, 0, 0}).direction;
  const Vec3<T> still{stop_gradient(heading[0]), stop_gradient(heading[1]), 0};
  return either(dot(level, level) < T(kUpright * kUpright), still, heading);
}

/// Its two end spheres. The first tangent follows its axis.
template <class T>
std::vector<Touch<T>> capsule_on_plane(const Solid<T>& plane, const Solid<T>& capsule) {
  const Vec3<T> axis = axis_of(capsule), to_end = capsule.size[1] * axis;
  const Vec3<T> tangent = plane.pose.rotation * heading_of(plane.pose.rotation.transposed() * axis);
  std::vector<Touch<T>> points;
  for (const Vec3<T>& end : {capsule.pose.position + to_end, capsule.pose.position - to_end}) {
    points.push_back(over_plane(plane, end, capsule.size[0]));
    points.back().tangent = tangent;
  }
  return points;
}

template <class T>
Touch<T> ellipsoid_on_plane(const Solid<T>& plane, const Solid<T>& ellipsoid) {
  const Vec3<T> stretched = times(ellipsoid.size, up_in(ellipsoid, plane));
  const Vec3<T> highest = times(ellipsoid.size, (1 / sqrt(dot(stretched, stretched))) * stretched);
  return over_plane(plane, ellipsoid.pose.position - ellipsoid.pose.rotation * highest);
}

/// The lowest point of each rim, and two more on the lower rim, a third of a turn to either side.
template <class T>
std::vector<Touch<T>> cylinder_on_plane(const Solid<T>& plane, const Solid<T>& cylinder) {
  const Vec3<T> up = up_in(cylinder, plane), downhill = cylinder.size[0] * heading_of(-up);
  const Vec3<T> to_rim = cylinder.pose.rotation * downhill;
  const Vec3<T> across = cylinder.pose.rotation * Vec3<T>{-downhill[1], downhill[0], 0};
  const Vec3<T> to_top = (sign_of(up[2]) * cylinder.size[1]) * axis_of(cylinder);
  const Vec3<T> bottom = cylinder.pose.position - to_top, top = cylinder.pose.position + to_top;
  const Vec3<T> behind = bottom - T(0.5) * to_rim, aside = T(std::numbers::sqrt3 / 2) * across;
  return {over_plane(plane, bottom + to_rim), over_plane(plane, top + to_rim), over_plane(plane, behind + aside),
          over_plane(plane, behind - aside)};
}

/// The lower end of each long diagonal. Those are the corners that lie no higher than the centre.
template <class T>
std::vector<Touch<T>> box_on_plane(const Solid<T>& plane, const Solid<T>& box) {
  const auto half_edge = [&](int i) { return box.size[i] * box.pose.rotation.column(i); };
  const Vec3<T> x = half_edge(0), y = half_edge(1), z = half_edge(2);
  std::vector<Touch<T>> points;
  for (const Vec3<T>& to_edge : {z - y, z + y}) {
    for (const Vec3<T>& to_corner : {to_edge - x, to_edge + x})
      points.push_back(over_plane(plane, box.pose.position - sign_of(dot(axis_of(plane), to_corner)) * to_corner));
  }
  return points;
}

/// How far the solid reaches below its centre.
template <class T>
T depth_of(Shape shape, const Vec3<T>& size, const Vec3<T>& up) {
  if (shape == Shape::sphere) return size[0];
  if (shape == Shape::capsule) return size[0] + size[1] * abs(up[2]);
  if (shape == Shape::ellipsoid) return length_of(times(size, up));
  if (shape == Shape::cylinder) return dot(size, {length_of<T>({up[0], up[1], 0}), abs(up[2]), 0});
  return dot(size, absolute(up));
}

}  // namespace

template <class T>
std::vector<Touch<T>> PlanePairs<T>::touches(const Solid<T>& plane, Shape shape, const Solid<T>& solid) {
  if (shape == Shape::sphere) return {over_plane(plane, solid.pose.position, solid.size[0])};
  if (shape == Shape::capsule) return capsule_on_plane(plane, solid);
  if (shape == Shape::ellipsoid) return {ellipsoid_on_plane(plane, solid)};
  if (shape == Shape::cylinder) return cylinder_on_plane(plane, solid);
  return box_on_plane(plane, solid);
}

template <class T>
T PlanePairs<T>::bound(const Solid<T>& plane, Shape shape, const Solid<T>& solid) {
  const T height = height_over(plane, solid.pose.position);
  return height - depth_of(shape, solid.size, up_in(solid, plane));
}

template struct PlanePairs<double>;
template struct PlanePairs<Traced>;

}  // namespace dynjit::algo::collision
