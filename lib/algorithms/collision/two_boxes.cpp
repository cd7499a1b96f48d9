// The normal of two boxes is the best of their 15 separating axes. Seen along it, the two faces that look most at each
// other overlap in a polygon, and the points are up to four of its corners. Crossed edges need no case of their own:
// their crossing is such a corner.
#include "algorithms/collision/pairs.hpp"
#include "algorithms/collision/separating_axes.hpp"

namespace dynjit::algo::collision {
namespace {

/// A share of a box's size that is well above the rounding of an f32, and too small to see. It settles the ties of
/// boxes that are aligned, so that rounding does not choose anew at each step.
constexpr double kSlop = 1e-5;

template <class T>
T span_of(const Solid<T>& box) {
  return box.size[0] + box.size[1] + box.size[2];
}

/// Of `a`'s faces, from `b`.
template <class T>
Vec3<T> separations_of(const Solid<T>& a, const Solid<T>& b) {
  const Mat3<T> turn = a.pose.rotation.transposed() * b.pose.rotation;
  const Mat3<T> spread{{absolute(turn[0]), absolute(turn[1]), absolute(turn[2])}};
  const Vec3<T> reach = spread * b.size;
  return face_separations(a.size, in_frame_of(a, b.pose.position), reach);
}

/// From `a` to `b`. Where boxes lie flat, many axes tie. A face of the larger box then wins, since that is the one
/// which stays the normal when either tilts, and so has the right derivative.
template <class T>
Vec3<T> normal_between(const Solid<T>& a, const Solid<T>& b) {
  const Mat3<T> turn = a.pose.rotation.transposed() * b.pose.rotation;
  const Vec3<T> centre = in_frame_of(a, b.pose.position);
  SeparatingAxis<T> widest = widest_of(separations_of(a, b));
  SeparatingAxis<T> of_b = widest_of(separations_of(b, a), turn.transposed());
  widest.separation += kSlop * span_of(a);
  of_b.separation += kSlop * span_of(b);
  widest.keep_wider(of_b);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      const T reach = dot(b.size, absolute(cross(Mat3<T>::identity()[j], turn[i])));
      widest.keep_wider(across_edges(a.size, i, centre, turn.column(j), reach));
    }
  }
  return a.pose.rotation * widest.towards(centre);
}

template <class T>
struct Face {
  Vec3<T> centre, normal;
  std::array<Vec3<T>, 2> axes;
  std::array<T, 2> half_size;
};

/// The one whose outward normal is nearest to `direction`. Their cosine is at least 0.57.
template <class T>
Face<T> face_towards(const Solid<T>& box, const Vec3<T>& direction) {
  const Mat3<T> axes = box.pose.rotation.transposed();
  const Vec3<T> cosines = absolute(axes * direction);
  const auto y_beats_x = cosines[0] < cosines[1];
  const auto z_wins = max(cosines[0], cosines[1]) < cosines[2];
  // Entry `after` places after the winner's.
  const auto pick = [&](const Vec3<T>& v, int after) {
    return select(z_wins, v[(2 + after) % 3], select(y_beats_x, v[(1 + after) % 3], v[after]));
  };
  const auto axis = [&](int after) {
    const Mat3<T>& R = box.pose.rotation;
    return Vec3<T>{pick(R[0], after), pick(R[1], after), pick(R[2], after)};
  };
  const Vec3<T> normal = sign_of(dot(axis(0), direction)) * axis(0);
  return {box.pose.position + pick(box.size, 0) * normal,
          normal,
          {axis(1), axis(2)},
          {pick(box.size, 1), pick(box.size, 2)}};
}

/// Two faces seen along a normal. A spot's x and y lie on the first face, and its z is the gap to the second.
template <class T>
class Overlap {
 public:
  struct Corner {
    Vec3<T> spot;
    T handicap;  ///< 0 if it exists and is within the margin, and otherwise `kFarAway`.
  };

  Overlap(const Face<T>& first, const Face<T>& second, const Vec3<T>& normal, const T& margin)
      : first_(first), normal_(normal), margin_(margin) {
    centre_ = seen(second.centre - first.centre);
    for (const int k : {0, 1}) {
      half_edges_[k] = seen(second.half_size[k] * second.axes[k]);
      half_size_[k] = (1 + kSlop) * first.half_size[k];
    }
    const T scale = 1 / cross(half_edges_[0], half_edges_[1])[2];
    shares_ = {scale * Vec3<T>{half_edges_[1][1], -half_edges_[1][0], 0},
               scale * Vec3<T>{-half_edges_[0][1], half_edges_[0][0], 0}};

    for (const int k : {0, 1}) {
      add_ends_of_edge(centre_ - half_edges_[1 - k], half_edges_[k]);
      add_ends_of_edge(centre_ + half_edges_[1 - k], half_edges_[k]);
    }
    for (const T& x : {-half_size_[0], half_size_[0]}) {
      for (const T& y : {-half_size_[1], half_size_[1]}) add_corner_of_first({x, y, 0});
    }
  }

  /// Of the corners within the margin, the farthest along a direction in the xy plane.
  Corner farthest(const Vec3<T>& direction) const {
    const auto score_of = [&](const Corner& corner) {
      const T first = direction[0] * corner.spot[0] - corner.handicap;
      return first + direction[1] * corner.spot[1];
    };
    Vec3<T> spot = corners_[0].spot;
    T best = score_of(corners_[0]);
    for (std::size_t k = 1; k < corners_.size(); ++k) {
      const T score = score_of(corners_[k]);
      spot = either(best < score, corners_[k].spot, spot);
      best = max(best, score);
    }
    return {{spot[0], spot[1], gap_at(spot)}, select(best < T(-kFarAway / 2), T(kFarAway), T(0))};
  }

  Vec3<T> midway(const Vec3<T>& spot) const {
    const Vec3<T> along_x = first_.centre + spot[0] * first_.axes[0];
    const Vec3<T> on_first = along_x + spot[1] * first_.axes[1];
    return on_first + (0.5 * spot[2]) * normal_;
  }

 private:
  Vec3<T> seen(const Vec3<T>& v) const {
    const T gap = dot(first_.normal, v) * (1 / dot(first_.normal, normal_));
    const Vec3<T> flat = v - gap * normal_;
    return {dot(first_.axes[0], flat), dot(first_.axes[1], flat), gap};
  }

  /// How many of the second face's half edges `k` lead from its centre to a spot.
  T share_of_edge(int k, const Vec3<T>& spot) const { return dot(shares_[k], spot - centre_); }

  T gap_at(const Vec3<T>& spot) const {
    const Vec3<T> first = half_edges_[0][2] * shares_[0];
    return centre_[2] + dot(first + half_edges_[1][2] * shares_[1], spot - centre_);
  }

  /// It exists if `outside` is negative.
  void add(const Vec3<T>& spot, const T& outside) {
    corners_.push_back({spot, select(max(outside, spot[2] - margin_) < T(0), T(0), T(kFarAway))});
  }

  /// Of the part of one of the second face's edges that lies over the first face.
  void add_ends_of_edge(const Vec3<T>& middle, const Vec3<T>& half_edge) {
    T enters = -1, leaves = 1;
    for (const int i : {0, 1}) {
      const T per_unit = 1 / max(abs(half_edge[i]), T(kNoLength)), gone = sign_of(half_edge[i]) * middle[i];
      enters = max(enters, (-half_size_[i] - gone) * per_unit);
      leaves = min(leaves, (half_size_[i] - gone) * per_unit);
    }
    // An edge that misses keeps its ends in range, so that no later product overflows.
    for (const T& end : {min(enters, T(2)), max(leaves, T(-2))}) add(middle + end * half_edge, enters - leaves);
  }

  void add_corner_of_first(const Vec3<T>& spot) {
    const T first = abs(share_of_edge(0, spot));
    const T outside = max(first, abs(share_of_edge(1, spot))) - (1 + kSlop);
    add({spot[0], spot[1], gap_at(spot)}, outside);
  }

  Face<T> first_;
  Vec3<T> normal_;
  T margin_;
  std::array<T, 2> half_size_;                  ///< Of the first face.
  Vec3<T> centre_;                              ///< Of the second, like the rest.
  std::array<Vec3<T>, 2> half_edges_, shares_;  ///< `shares_` is the inverse of `half_edges_` in x and y.
  std::vector<Corner> corners_;
};

}  // namespace

/// The two ends of a diagonal, and the corner farthest from it on each side. Depth plays no part in the choice, since
/// in a box at rest it differs only by rounding. The directions are askew, so that no common pose makes two corners
/// tie.
template <class T>
std::vector<Touch<T>> TwoBoxes<T>::touches(const Solid<T>& a, const Solid<T>& b, const T& margin) {
  const Vec3<T> normal = normal_between(a, b), tangent = tangent_to(normal);
  const Face<T> first = face_towards(a, normal), second = face_towards(b, -normal);
  const Overlap<T> overlap(first, second, normal, margin);

  const Vec3<T> askew{1, 0.7313, 0};
  const auto start = overlap.farthest(askew), end = overlap.farthest(-askew);
  const Vec3<T> diagonal{end.spot[0] - start.spot[0], end.spot[1] - start.spot[1], 0};
  const Vec3<T> aside{-diagonal[1], diagonal[0], 0}, leaning = aside + T(1e-3) * diagonal;
  const auto left = overlap.farthest(leaning), right = overlap.farthest(-leaning);

  // With fewer than four corners, some are found twice. Each counts only if it is `apart` from those before it.
  const T near = kSlop * span_of(a), length = length_of(diagonal);
  std::vector<Touch<T>> points;
  const auto add = [&](const Vec3<T>& spot, const T& apart) {
    const T distance = select(near + start.handicap < apart, spot[2], T(kFarAway));
    points.push_back({distance, overlap.midway(spot), normal, tangent});
  };
  add(start.spot, 2 * near);
  add(end.spot, length);
  add(left.spot, dot(aside, left.spot - start.spot) * (1 / length));
  add(right.spot, dot(aside, start.spot - right.spot) * (1 / length));
  return points;
}

/// The slop can choose an axis that is a little worse than the best, and makes a face a little larger.
template <class T>
T TwoBoxes<T>::bound(const Solid<T>& a, const Solid<T>& b) {
  const T of_a = largest_of(separations_of(a, b));
  return max(of_a, largest_of(separations_of(b, a))) - (2 * kSlop) * (span_of(a) + span_of(b));
}

template struct TwoBoxes<double>;
template struct TwoBoxes<Traced>;

}  // namespace dynjit::algo::collision
