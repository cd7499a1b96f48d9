// Quaternions, and the exponential and logarithm of SE(3). All are smooth at zero, so they can be differentiated.
#pragma once

#include <initializer_list>

#include "ir/trace/traced.hpp"
#include "spatial/motion.hpp"

namespace dynjit::spatial {

using ir::select;
using std::cos, std::sin, std::sqrt;

template <class T>
struct Quaternion {
  Vec3<T> vector;
  T scalar = 1;

  /// Of a rotation matrix. Row i of 4 q q^T is q times 4 q_i, and is linear in R. The row is chosen so that |q_i| is
  /// at least 1/2, which keeps every digit at any angle (Shepperd, 1978).
  static Quaternion of(const Mat3<T>& R) {
    const auto row_of_axis = [&](int i) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      Quaternion row{{}, R[k][j] - R[j][k]};
      for (const int other : {j, k}) row.vector[other] = R[i][other] + R[other][i];
      row.vector[i] = 1 + R[i][i] - R[j][j] - R[k][k];
      return row;
    };
    const auto either = [](const auto& condition, Quaternion a, const Quaternion& b) {
      for (int i = 0; i < 3; ++i) a.vector[i] = select(condition, a.vector[i], b.vector[i]);
      a.scalar = select(condition, a.scalar, b.scalar);
      return a;
    };
    const Quaternion x = row_of_axis(0), y = row_of_axis(1), z = row_of_axis(2);
    const Quaternion w{{x.scalar, y.scalar, z.scalar}, 1 + R[0][0] + R[1][1] + R[2][2]};
    const Quaternion x_or_y = either(R[1][1] < R[0][0], x, y), z_or_w = either(R[0][0] < -R[1][1], z, w);
    return either(R[2][2] < T(0), x_or_y, z_or_w).normalised();
  }

  T squared_norm() const { return dot(vector, vector) + scalar * scalar; }
  Quaternion conjugate() const { return {-vector, scalar}; }
  Quaternion normalised() const {
    const T scale = 1 / sqrt(squared_norm());
    return {scale * vector, scale * scalar};
  }

  /// The quaternion may have any length.
  Mat3<T> rotation() const {
    const Vec3<T> scaled = (2 / squared_norm()) * vector;
    const Mat3<T> even = Mat3<T>::symmetric([&](int i, int j) {
      const int k = (i + 1) % 3, l = (i + 2) % 3;
      return i == j ? 1 - scaled[k] * vector[k] - scaled[l] * vector[l] : scaled[i] * vector[j];
    });
    return even + skew(scalar * scaled);
  }

  friend Quaternion operator*(const Quaternion& a, const Quaternion& b) {
    return {a.scalar * b.vector + b.scalar * a.vector + cross(a.vector, b.vector),
            a.scalar * b.scalar - dot(a.vector, b.vector)};
  }
};

/// A rigid displacement.
template <class T>
struct Displacement {
  Vec3<T> translation;
  Quaternion<T> turn;

  Displacement inverse() const { return {-(turn.rotation().transposed() * translation), turn.conjugate()}; }
};

/// Below this squared angle the closed forms lose digits, and the series are exact to double precision.
inline constexpr double kSmallSquaredAngle = 0.25;

/// Lowest power first.
template <class T>
T power_series(const T& x, std::initializer_list<double> coefficients) {
  T total{};
  for (auto c = std::rbegin(coefficients); c != std::rend(coefficients); ++c) total = total * x + *c;
  return total;
}

template <class T>
Displacement<T> exponential(const Motion<T>& twist) {
  const Vec3<T>& w = twist.angular;
  const T squared = dot(w, w);
  const auto small = squared < T(kSmallSquaredAngle);
  const T safe_squared = select(small, T(1), squared);
  const T angle = sqrt(safe_squared);
  const T x = 0.25 * select(small, squared, T(0));  // The half angle, squared.
  const T sinc = select(small, power_series(x, {1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800}),
                        2 * sin(0.5 * angle) / angle);
  const T cosine =
      select(small, power_series(x, {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800, 1. / 479001600}),
             cos(0.5 * angle));
  // (angle - sin angle) / angle^3
  const T cubic =
      select(small, power_series(4 * x, {1. / 6, -1. / 120, 1. / 5040, -1. / 362880, 1. / 39916800, -1. / 6227020800}),
             (1 - sinc * cosine) / safe_squared);
  const Vec3<T> sideways = cross(w, twist.linear);
  return {twist.linear + (0.5 * sinc * sinc) * sideways + cubic * cross(w, sideways), {(0.5 * sinc) * w, cosine}};
}

/// The shortest twist that gives the displacement, whose quaternion has unit length.
template <class T>
Motion<T> logarithm(const Displacement<T>& displacement) {
  const T sign = select(displacement.turn.scalar < T(0), T(-1), T(1));
  const Vec3<T> axis = sign * displacement.turn.vector;
  const T cosine = sign * displacement.turn.scalar;
  const T squared_sine = dot(axis, axis);

  // Halving the angle three times brings its tangent, `scale` times the sine, within reach of arctan's series.
  T scale = 1 / (1 + cosine);
  for (int halving = 0; halving < 2; ++halving) scale = scale / (1 + sqrt(1 + squared_sine * scale * scale));
  const T arctan_ratio = power_series(squared_sine * scale * scale, {1, -1. / 3, 1. / 5, -1. / 7, 1. / 9, -1. / 11,
                                                                     1. / 13, -1. / 15, 1. / 17, -1. / 19, 1. / 21});
  const T half_angle_per_sine = 8 * scale * arctan_ratio;
  const Vec3<T> w = (2 * half_angle_per_sine) * axis;

  const T squared = dot(w, w);
  const auto small = squared < T(kSmallSquaredAngle);
  // (1 - (angle / 2) cot(angle / 2)) / angle^2
  const T quadratic = select(small,
                             power_series(squared, {1. / 12, 1. / 720, 1. / 30240, 1. / 1209600, 1. / 47900160,
                                                    691. / 1307674368000, 1. / 74724249600}),
                             (1 - cosine * half_angle_per_sine) / select(small, T(1), squared));
  const Vec3<T> sideways = cross(w, displacement.translation);
  return {{displacement.translation - 0.5 * sideways + quadratic * cross(w, sideways), w}};
}

}  // namespace dynjit::spatial
