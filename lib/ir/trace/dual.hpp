// A value with its rate of change, for an algorithm that differentiates a step of its own.
// Inside a `parallel_for` the values are the same in every row, so only the rates stay in the loop.
#pragma once

#include "ir/trace/derivative_rules.hpp"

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

  /// Any arithmetic of the table, by the chain rule.
  friend Dual operate(Op op, Dual a, Dual b = {}, Dual c = {}) {
    const std::array values = {a.value, b.value, c.value}, rates = {a.rate, b.rate, c.rate};
    Dual result(operate(op, a.value, b.value, c.value), T{});
    for (int k = 0; k < arity(op); ++k) result.rate += times_partial(op, values, result.value, k, rates[k]);
    return result;
  }

  friend Dual operator+(Dual a, Dual b) { return operate(Op::add, a, b); }
  friend Dual operator-(Dual a, Dual b) { return a + -b; }
  friend Dual operator*(Dual a, Dual b) { return operate(Op::mul, a, b); }
  /// Since a = q b, a change of b moves q as the opposite change of q b would in a. That saves a product.
  friend Dual operator/(Dual a, Dual b) {
    const T quotient = a.value / b.value;
    const T change = a.rate - times_partial(Op::mul, {quotient, b.value}, a.value, 1, b.rate);
    return {quotient, times_partial(Op::div, {a.value, b.value}, quotient, 0, change)};
  }
  friend auto operator<(Dual a, Dual b) { return a.value < b.value; }

  friend Dual sqrt(Dual x) { return operate(Op::sqrt, x); }
  friend Dual sin(Dual x) { return operate(Op::sin, x); }
  friend Dual cos(Dual x) { return operate(Op::cos, x); }
  friend Dual abs(Dual x) { return operate(Op::abs, x); }
  friend Dual floor(Dual x) { return operate(Op::floor, x); }
  friend Dual exp(Dual x) { return operate(Op::exp, x); }
  friend Dual log(Dual x) { return operate(Op::log, x); }
  friend Dual tanh(Dual x) { return operate(Op::tanh, x); }
  friend Dual stop_gradient(Dual x) { return operate(Op::stop_gradient, x); }
  friend Dual atan2(Dual a, Dual b) { return operate(Op::atan2, a, b); }
  friend Dual min(Dual a, Dual b) { return operate(Op::min, a, b); }
  friend Dual max(Dual a, Dual b) { return operate(Op::max, a, b); }
  friend Dual less(Dual a, Dual b) { return operate(Op::less, a, b); }
  friend Dual less_equal(Dual a, Dual b) { return operate(Op::less_equal, a, b); }
  friend Dual equal(Dual a, Dual b) { return operate(Op::equal, a, b); }
  friend Dual random(Dual seed, Dual counter, Dual index) { return operate(Op::random, seed, counter, index); }

  /// A choice is linear in its two sides, so one choice gives the rate where the chain rule would add two.
  friend Dual choose(Dual truth, Dual a, Dual b) {
    return {choose(truth.value, a.value, b.value), choose(truth.value, a.rate, b.rate)};
  }
};

template <class Test, class T>
Dual<T> select(Test condition, Dual<T> if_true, Dual<T> if_false) {
  return {select(condition, if_true.value, if_false.value), select(condition, if_true.rate, if_false.rate)};
}

}  // namespace dynjit::ir
