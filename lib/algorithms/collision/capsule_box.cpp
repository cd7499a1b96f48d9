// A capsule meets a box with two of its balls: the nearest, and the one farthest from it that still faces the same part
// of the box. So it lies on a face or along an edge with both, and crosses an edge with one.
#include "algorithms/collision/pairs.hpp"
#include "algorithms/collision/separating_axes.hpp"

namespace dynjit::algo::collision {
namespace {

/// A capsule's segment in a box's frame. A place on it is a distance from its middle.
template <class T>
class SegmentNearBox {
 public:
  SegmentNearBox(const Solid<T>& capsule, const Solid<T>& box)
      : half_size_(box.size),
        middle_(in_frame_of(box, capsule.pose.position)),
        axis_(box.pose.rotation.transposed() * axis_of(capsule)),
        half_length_(capsule.size[1]) {}

  Vec3<T> separations() const { return face_separations(half_size_, middle_, half_length_ * absolute(axis_)); }

  /// Moves it the shortest way until it is `clearance` outside the box, and returns how far that was.
  T back_away(const T& clearance) {
    SeparatingAxis<T> widest = widest_of(separations());
    for (int i = 0; i < 3; ++i) widest.keep_wider(across_edges(half_size_, i, middle_, axis_, 0));
    const T moved = max(clearance - widest.separation, T(0));
    middle_ = middle_ + moved * widest.towards(middle_);
    return moved;
  }

  /// From the nearest point of the box.
  Vec3<T> offset_at(const T& place) const {
    const Vec3<T> point = point_at(place);
    Vec3<T> offset;
    for (int i = 0; i < 3; ++i) offset[i] = point[i] - clamped(point[i], half_size_[i]);
    return offset;
  }

  /// The squared distance is convex, and quadratic between the places where the segment passes the planes of the faces.
  /// Its slopes there tell which piece holds the least, and one Newton step finds that. Of many, it is the first.
  T nearest_place() const {
    T low = -half_length_, high = half_length_;
    for (int i = 0; i < 3; ++i) {
      for (const T& face : {-half_size_[i], half_size_[i]}) {
        const T passing = (face - middle_[i]) * (sign_of(axis_[i]) * length_per_unit(i));
        Vec3<T> offset = offset_at(passing);
        offset[i] = 0;  // Its rounding error would decide the slope's sign over a parallel face.
        const auto falls = dot(axis_, offset) < T(0);
        const T place = clamped(passing, half_length_);
        low = select(falls, max(low, place), low);
        high = select(falls, high, min(high, place));
      }
    }
    const T between = 0.5 * (low + high);
    const Vec3<T> offset = offset_at(between);
    const T slope = dot(axis_, offset);
    T curvature = 0;
    for (int i = 0; i < 3; ++i) curvature += choose(offset[i], axis_[i], T(0)) * axis_[i];
    const T least = between - slope / max(curvature, T(kParallel * kParallel));
    return select(curvature < T(kParallel * kParallel), select(slope < T(0), high, low), min(max(least, low), high));
  }

  /// The place farthest from `nearest` within the box, once that has grown by twice the offset there.
  T farthest_place(const T& nearest) const {
    constexpr double kSlop = 1e-6;  // Lets it run exactly above an edge.
    const Vec3<T> point = point_at(nearest), offset = offset_at(nearest);
    T ahead = half_length_ - nearest, behind = half_length_ + nearest;
    for (int i = 0; i < 3; ++i) {
      const T room = half_size_[i] + kSlop + 2 * abs(offset[i]), gone = sign_of(axis_[i]) * point[i];
      ahead = min(ahead, (room - gone) * length_per_unit(i));
      behind = min(behind, (room + gone) * length_per_unit(i));
    }
    return nearest + select(ahead < behind, -behind, ahead);
  }

 private:
  /// The sine below which it counts as parallel to a face.
  static constexpr double kParallel = 1e-7;

  Vec3<T> point_at(const T& place) const { return middle_ + place * axis_; }
  T length_per_unit(int i) const { return 1 / max(abs(axis_[i]), T(kParallel)); }

  Vec3<T> half_size_, middle_, axis_;
  T half_length_;
};

}  // namespace

template <class T>
std::vector<Touch<T>> CapsuleAndBox<T>::touches(const Solid<T>& capsule, const Solid<T>& box) {
  const T& radius = capsule.size[0];
  SegmentNearBox<T> segment(capsule, box);
  // A segment inside the box has no nearest place, and its balls would leave by different faces.
  const T moved = segment.back_away(0.25 * radius);
  const T nearest = segment.nearest_place();
  std::vector<Touch<T>> points;
  for (const T& place : {nearest, segment.farthest_place(nearest)}) {
    const Vec3<T> offset = segment.offset_at(place);
    const T length = length_of(offset);
    const Vec3<T> normal = box.pose.rotation * ((-1 / length) * offset);
    points.push_back(ball_touch(capsule.pose.position + place * axis_of(capsule), radius, length - moved, normal));
  }
  return points;
}

template <class T>
T CapsuleAndBox<T>::bound(const Solid<T>& capsule, const Solid<T>& box) {
  return largest_of(SegmentNearBox<T>(capsule, box).separations()) - capsule.size[0];
}

template struct CapsuleAndBox<double>;
template struct CapsuleAndBox<Traced>;

}  // namespace dynjit::algo::collision
