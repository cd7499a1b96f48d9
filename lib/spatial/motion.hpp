// Spatial motions and forces (Featherstone 2008, ch. 2), stored [linear, angular].
#pragma once

#include "spatial/euclidean.hpp"

namespace dynjit::spatial {

/// What motions and forces share. They do not mix, since `Self` differs.
template <class Self, class T>
struct SixVector {
  Vec3<T> linear;
  Vec3<T> angular;

  T& operator[](int i) { return i < 3 ? linear[i] : angular[i - 3]; }
  const T& operator[](int i) const { return i < 3 ? linear[i] : angular[i - 3]; }

  friend Self operator+(const Self& a, const Self& b) { return {{a.linear + b.linear, a.angular + b.angular}}; }
  friend Self operator-(const Self& a) { return {{-a.linear, -a.angular}}; }
  friend Self operator-(const Self& a, const Self& b) { return a + -b; }
  friend Self operator*(const T& k, const Self& a) { return {{k * a.linear, k * a.angular}}; }
  friend Self& operator+=(Self& a, const Self& b) { return a = a + b; }
};

template <class T>
struct Motion : SixVector<Motion<T>, T> {};

template <class T>
struct Force : SixVector<Force<T>, T> {};

/// Power.
template <class T>
T dot(const Motion<T>& m, const Force<T>& f) {
  T total{};
  for (int i = 0; i < 6; ++i) total += m[i] * f[i];
  return total;
}

/// How `b` changes when it is carried along by `a`.
template <class T>
Motion<T> cross(const Motion<T>& a, const Motion<T>& b) {
  const Vec3<T> turned = cross(a.angular, b.linear);
  return {{turned + cross(a.linear, b.angular), cross(a.angular, b.angular)}};
}

template <class T>
Force<T> cross(const Motion<T>& a, const Force<T>& f) {
  const Vec3<T> turned = cross(a.angular, f.angular);
  return {{cross(a.angular, f.linear), turned + cross(a.linear, f.linear)}};
}

}  // namespace dynjit::spatial
