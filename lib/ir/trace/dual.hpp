// A value with its rate of change, for an algorithm that differentiates a step of its own.
// Inside a `parallel_for` the values are the same in every row, so only the rates stay in the loop.
#pragma once

#include "ir/trace/traced.hpp"

namespace dynjit::ir {

template <class T>
struct Dual {
  T value{};
  T rate{};

  Dual() = default;
  Dual(double constant) : value(constant) {}
  Dual(T at, T moving) : value(at), rate(moving) {}

  Dual operator-() const { return {-value, -rate}; }
  Dual& operator+=(Dual other) { return *this = *this + other; }
  Dual& operator-=(Dual other) { return *this = *this - other; }

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.rate + b.rate}; }
  friend Dual operator-(Dual a, Dual b) { return a + -b; }
  friend Dual operator*(Dual a, Dual b) {
    const T first = a.rate * b.value;
    return {a.value * b.value, first + a.value * b.rate};
  }
  friend Dual operator/(Dual a, Dual b) {
    const T quotient = a.value / b.value;
    const T inverse = 1 / b.value;
    return {quotient, (a.rate - quotient * b.rate) * inverse};
  }
  friend auto operator<(Dual a, Dual b) { return a.value < b.value; }

  friend Dual sqrt(Dual x) {
    using std::sqrt;
    const T root = sqrt(x.value);
    return {root, x.rate * (0.5 / root)};
  }
  friend Dual sin(Dual x) {
    using std::cos, std::sin;
    return {sin(x.value), x.rate * cos(x.value)};
  }
  friend Dual cos(Dual x) {
    using std::cos, std::sin;
    return {cos(x.value), -x.rate * sin(x.value)};
  }
};

template <class Test, class T>
Dual<T> select(Test condition, Dual<T> if_true, Dual<T> if_false) {
  return {select(condition, if_true.value, if_false.value), select(condition, if_true.rate, if_false.rate)};
}

}  // namespace dynjit::ir
