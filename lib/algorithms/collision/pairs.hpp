// `touches` and `distance_bound` for each family of pairs. Each is instantiated for double and Traced.
#pragma once

#include "algorithms/collision/touch.hpp"

namespace dynjit::algo::collision {

/// A plane with a sphere, capsule, ellipsoid, cylinder or box.
template <class T>
struct PlanePairs {
  static std::vector<Touch<T>> touches(const Solid<T>& plane, Shape shape, const Solid<T>& solid);
  static T bound(const Solid<T>& plane, Shape shape, const Solid<T>& solid);
};

/// A sphere with a sphere, capsule, cylinder or box.
template <class T>
struct SpherePairs {
  static std::vector<Touch<T>> touches(const Solid<T>& sphere, Shape shape, const Solid<T>& solid);
  static T bound(const Solid<T>& sphere, Shape shape, const Solid<T>& solid);
};

template <class T>
struct TwoCapsules {
  static std::vector<Touch<T>> touches(const Solid<T>& a, const Solid<T>& b);
  static T bound(const Solid<T>& a, const Solid<T>& b);
};

template <class T>
struct CapsuleAndBox {
  static std::vector<Touch<T>> touches(const Solid<T>& capsule, const Solid<T>& box);
  static T bound(const Solid<T>& capsule, const Solid<T>& box);
};

template <class T>
struct TwoBoxes {
  static std::vector<Touch<T>> touches(const Solid<T>& a, const Solid<T>& b, const T& margin);
  static T bound(const Solid<T>& a, const Solid<T>& b);
};

}  // namespace dynjit::algo::collision
