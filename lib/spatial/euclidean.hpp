// Vectors and matrices in three dimensions. Tracing folds their zeros, so nothing here has a sparse form.
//
// Here and in the algorithms, `const T first = a * b; return first + c * d;` must not become `a * b + c * d`. C++ lets
// a compiler evaluate either side of + first, and the product that is traced last is the one that joins the sum in an
// FMA. So the rule is: where two new products, or sums of products, meet in one + or -, name the first. Otherwise a
// kernel's bits would depend on the compiler that built dynjit.
#pragma once

#include <array>
#include <bit>
#include <type_traits>

namespace dynjit::spatial {

/// A scalar argument that takes its type from the others, so that a literal can be passed.
template <class T>
using Scalar = std::type_identity_t<T>;

template <class T>
struct Vec3 {
  std::array<T, 3> xyz{};

  Vec3() = default;
  Vec3(T x, T y, T z) : xyz{x, y, z} {}
  T& operator[](int i) { return xyz[i]; }
  const T& operator[](int i) const { return xyz[i]; }

  friend Vec3 operator+(const Vec3& a, const Vec3& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
  friend Vec3 operator-(const Vec3& a) { return {-a[0], -a[1], -a[2]}; }
  friend Vec3 operator-(const Vec3& a, const Vec3& b) { return a + -b; }
  friend Vec3 operator*(const T& k, const Vec3& a) { return {k * a[0], k * a[1], k * a[2]}; }
};

template <class T>
T dot(const Vec3<T>& a, const Vec3<T>& b) {
  T total = a[0] * b[0];
  total += a[1] * b[1];
  return total + a[2] * b[2];
}

template <class T>
Vec3<T> cross(const Vec3<T>& a, const Vec3<T>& b) {
  const auto minor = [&](int i, int j) {
    const T first = a[i] * b[j];
    return first - a[j] * b[i];
  };
  return {minor(1, 2), minor(2, 0), minor(0, 1)};
}

template <class T>
struct Mat3 {
  std::array<Vec3<T>, 3> rows{};

  static Mat3 diagonal(const T& d) { return {{{{d, 0, 0}, {0, d, 0}, {0, 0, d}}}}; }
  static Mat3 identity() { return diagonal(1); }

  /// Asks `entry(i, j)` only for the upper triangle.
  template <class Entry>
  static Mat3 symmetric(Entry entry) {
    Mat3 m;
    for (int i = 0; i < 3; ++i) {
      for (int j = i; j < 3; ++j) m[i][j] = m[j][i] = entry(i, j);
    }
    return m;
  }

  Vec3<T>& operator[](int i) { return rows[i]; }
  const Vec3<T>& operator[](int i) const { return rows[i]; }
  Vec3<T> column(int j) const { return {rows[0][j], rows[1][j], rows[2][j]}; }
  Mat3 transposed() const { return {{column(0), column(1), column(2)}}; }

  friend Mat3 operator+(const Mat3& a, const Mat3& b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
  friend Mat3 operator-(const Mat3& a, const Mat3& b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}}; }
  friend Vec3<T> operator*(const Mat3& m, const Vec3<T>& v) { return {dot(m[0], v), dot(m[1], v), dot(m[2], v)}; }
  friend Mat3 operator*(const Mat3& a, const Mat3& b) {
    const Mat3 columns = b.transposed();
    return {{columns * a[0], columns * a[1], columns * a[2]}};
  }
};

/// The matrix of `cross(v, ...)`.
template <class T>
Mat3<T> skew(const Vec3<T>& v) {
  return {{{{0, -v[2], v[1]}, {v[2], 0, -v[0]}, {-v[1], v[0], 0}}}};
}

/// R S R^T for a symmetric S.
template <class T>
Mat3<T> rotate_symmetric(const Mat3<T>& R, const Mat3<T>& S) {
  const Mat3<T> RS = R * S;
  return Mat3<T>::symmetric([&](int i, int j) { return dot(RS[i], R[j]); });
}

/// The same structure over another scalar, such as a model's constants as traced values.
template <class T, template <class> class Structure, class U, class Convert>
Structure<T> convert(const Structure<U>& from, Convert scalar) {
  constexpr std::size_t kCount = sizeof from / sizeof(U);
  const auto source = std::bit_cast<std::array<U, kCount>>(from);
  std::array<T, kCount> result;
  for (std::size_t i = 0; i < kCount; ++i) result[i] = scalar(source[i]);
  return std::bit_cast<Structure<T>>(result);
}

template <class T, template <class> class Structure>
Structure<T> lift(const Structure<double>& constants) {
  return convert<T>(constants, [](double x) { return T(x); });
}

}  // namespace dynjit::spatial
