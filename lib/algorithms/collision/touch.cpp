#include "algorithms/collision/touch.hpp"

#include "algorithms/collision/pairs.hpp"
#include "support/fail.hpp"

namespace dynjit::algo {
namespace {

enum class PairFamily { plane, sphere, two_capsules, capsule_and_box, two_boxes };

PairFamily family_of(Shape first, Shape second) {
  if (first <= second && second != Shape::plane && second != Shape::other) {
    if (first == Shape::plane) return PairFamily::plane;
    if (first == Shape::sphere && second != Shape::ellipsoid) return PairFamily::sphere;
    if (first == Shape::capsule && second == Shape::capsule) return PairFamily::two_capsules;
    if (first == Shape::capsule && second == Shape::box) return PairFamily::capsule_and_box;
    if (first == Shape::box) return PairFamily::two_boxes;
  }
  fail(Code::internal, "shapes {} and {} have no contact points", static_cast<int>(first), static_cast<int>(second));
}

}  // namespace

template <class T>
std::vector<Touch<T>> touches(Shape first, Shape second, const Solid<T>& a, const Solid<T>& b, const T& margin) {
  const PairFamily family = family_of(first, second);
  if (family == PairFamily::plane) return collision::PlanePairs<T>::touches(a, second, b);
  if (family == PairFamily::sphere) return collision::SpherePairs<T>::touches(a, second, b);
  if (family == PairFamily::two_capsules) return collision::TwoCapsules<T>::touches(a, b);
  if (family == PairFamily::capsule_and_box) return collision::CapsuleAndBox<T>::touches(a, b);
  return collision::TwoBoxes<T>::touches(a, b, margin);
}

template <class T>
T distance_bound(Shape first, Shape second, const Solid<T>& a, const Solid<T>& b) {
  const PairFamily family = family_of(first, second);
  if (family == PairFamily::plane) return collision::PlanePairs<T>::bound(a, second, b) - kBoundSlack;
  if (family == PairFamily::sphere) return collision::SpherePairs<T>::bound(a, second, b) - kBoundSlack;
  if (family == PairFamily::two_capsules) return collision::TwoCapsules<T>::bound(a, b) - kBoundSlack;
  if (family == PairFamily::capsule_and_box) return collision::CapsuleAndBox<T>::bound(a, b) - kBoundSlack;
  return collision::TwoBoxes<T>::bound(a, b) - kBoundSlack;
}

using ir::Traced;
template std::vector<Touch<double>> touches(Shape, Shape, const Solid<double>&, const Solid<double>&, const double&);
template std::vector<Touch<Traced>> touches(Shape, Shape, const Solid<Traced>&, const Solid<Traced>&, const Traced&);
template double distance_bound(Shape, Shape, const Solid<double>&, const Solid<double>&);
template Traced distance_bound(Shape, Shape, const Solid<Traced>&, const Solid<Traced>&);

}  // namespace dynjit::algo
