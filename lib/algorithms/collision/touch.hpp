// Where two shapes touch. There are no branches: a pair always gives the same number of points, and one that does not
// exist is far away. Every value and derivative stays finite, even where centres or axes meet.
#pragma once

#include <vector>

#include "model/scene.hpp"
#include "spatial/lie.hpp"
#include "spatial/pose.hpp"

namespace dynjit::algo {

using namespace spatial;
using model::Shape;

/// A shape somewhere. See `model::Geom` for its size.
template <class T>
struct Solid {
  Pose<T> pose;
  Vec3<T> size;
};

/// The distance of a point that does not exist. No margin is this large.
inline constexpr double kFarAway = 1e9;

template <class T>
struct Touch {
  T distance;        ///< Negative where the shapes overlap.
  Vec3<T> position;  ///< Midway between the surfaces.
  Vec3<T> normal;    ///< From the first shape to the second.
  Vec3<T> tangent;   ///< The first, on which a pyramidal cone depends. The second is normal x tangent.
};

/// The points of a pair, whose first shape comes no later than its second in `Shape`. `margin` is the distance up to
/// which they are wanted; points beyond it may be given too.
template <class T>
std::vector<Touch<T>> touches(Shape first, Shape second, const Solid<T>& a, const Solid<T>& b, const T& margin);

/// A bound is lowered by this much, so that it holds although it rounds differently from the points, in f32 too.
inline constexpr double kBoundSlack = 1e-5;

/// No more than the least distance of those points, in far fewer operations where they are costly.
template <class T>
T distance_bound(Shape first, Shape second, const Solid<T>& a, const Solid<T>& b);

}  // namespace dynjit::algo
