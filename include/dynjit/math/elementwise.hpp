// Arithmetic on each element, with NumPy's broadcasting. A result is a Scalar unless an operand is a Tensor.
// Comparisons give 1 or 0, and any number other than 0 counts as true.
#pragma once

#include <concepts>
#include <type_traits>

#include "dynjit/tensor.hpp"

namespace dynjit {

/// An operation of `apply_operation`, or one that is composed of those, such as "pow", on broadcast operands.
DYNJIT_API Tensor elementwise(std::string_view name, std::span<const Tensor> operands);

template <class T>
concept Traceable = std::same_as<T, Scalar> || std::same_as<T, Tensor>;

/// Plain numbers alone are left to the standard library.
template <class... T>
concept Operands = ((Traceable<T> || std::is_arithmetic_v<T>)&&...) && (Traceable<T> || ...);

namespace detail {

template <class T>
Tensor as_tensor(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

template <class... T>
auto on_each(std::string_view name, const T&... operands) {
  Tensor result = elementwise(name, std::array{as_tensor(operands)...});
  if constexpr ((std::same_as<T, Tensor> || ...)) {
    return result;
  } else {
    return result.item();
  }
}

}  // namespace detail

#define DYNJIT_UNARY(function, name) \
  template <Traceable T>             \
  T function(const T& x) {           \
    return detail::on_each(name, x); \
  }

#define DYNJIT_BINARY(function, name) \
  template <class A, class B>         \
  requires Operands<A, B>             \
  auto function(const A& a, const B& b) { return detail::on_each(name, a, b); }

#define DYNJIT_ASSIGNING(function, name) \
  template <Traceable A, class B>        \
  requires Operands<A, B> A& function(A& a, const B& b) { return a = detail::on_each(name, a, b); }

DYNJIT_UNARY(operator-, "negate")
DYNJIT_BINARY(operator+, "add")
DYNJIT_BINARY(operator-, "subtract")
DYNJIT_BINARY(operator*, "mul")
DYNJIT_BINARY(operator/, "div")
DYNJIT_ASSIGNING(operator+=, "add")
DYNJIT_ASSIGNING(operator-=, "subtract")
DYNJIT_ASSIGNING(operator*=, "mul")
DYNJIT_ASSIGNING(operator/=, "div")

DYNJIT_BINARY(operator<, "less")
DYNJIT_BINARY(operator<=, "less_equal")
DYNJIT_BINARY(operator>, "greater")
DYNJIT_BINARY(operator>=, "greater_equal")
DYNJIT_BINARY(operator==, "equal")
DYNJIT_BINARY(operator!=, "not_equal")
DYNJIT_BINARY(operator&&, "logical_and")
DYNJIT_BINARY(operator||, "logical_or")
DYNJIT_UNARY(operator!, "logical_not")
DYNJIT_UNARY(isnan, "isnan")
DYNJIT_UNARY(isinf, "isinf")
DYNJIT_UNARY(isfinite, "isfinite")

DYNJIT_UNARY(abs, "abs")
DYNJIT_UNARY(sign, "sign")
DYNJIT_UNARY(floor, "floor")
DYNJIT_UNARY(ceil, "ceil")
DYNJIT_UNARY(trunc, "trunc")
DYNJIT_UNARY(rint, "rint")
DYNJIT_BINARY(minimum, "min")
DYNJIT_BINARY(maximum, "max")
DYNJIT_BINARY(copysign, "copysign")
DYNJIT_BINARY(floor_divide, "floor_divide")
DYNJIT_BINARY(mod, "mod")
DYNJIT_BINARY(fmod, "fmod")

DYNJIT_UNARY(square, "square")
DYNJIT_UNARY(sqrt, "sqrt")
DYNJIT_UNARY(cbrt, "cbrt")
DYNJIT_UNARY(exp, "exp")
DYNJIT_UNARY(expm1, "expm1")
DYNJIT_UNARY(log, "log")
DYNJIT_UNARY(log1p, "log1p")
DYNJIT_UNARY(log2, "log2")
DYNJIT_UNARY(log10, "log10")
DYNJIT_BINARY(pow, "pow")
DYNJIT_BINARY(hypot, "hypot")
DYNJIT_BINARY(logaddexp, "logaddexp")

DYNJIT_UNARY(sin, "sin")
DYNJIT_UNARY(cos, "cos")
DYNJIT_UNARY(tan, "tan")
DYNJIT_UNARY(asin, "asin")
DYNJIT_UNARY(acos, "acos")
DYNJIT_UNARY(atan, "atan")
DYNJIT_UNARY(sinh, "sinh")
DYNJIT_UNARY(cosh, "cosh")
DYNJIT_UNARY(tanh, "tanh")
DYNJIT_UNARY(asinh, "asinh")
DYNJIT_UNARY(acosh, "acosh")
DYNJIT_UNARY(atanh, "atanh")
DYNJIT_BINARY(atan2, "atan2")

/// The same value, with a derivative of zero.
DYNJIT_UNARY(stop_gradient, "stop_gradient")

#undef DYNJIT_UNARY
#undef DYNJIT_BINARY
#undef DYNJIT_ASSIGNING

/// Both sides are computed. `cond` skips the side that no sample takes.
template <class C, class A, class B>
requires Operands<C, A, B>
auto where(const C& condition, const A& if_true, const B& if_false) {
  return detail::on_each("choose", condition, if_true, if_false);
}

template <class X, class A, class B>
requires Operands<X, A, B>
auto clip(const X& x, const A& low, const B& high) { return minimum(detail::on_each("max", x, low), high); }

}  // namespace dynjit
