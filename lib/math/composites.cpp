// `where` computes both sides, and a zero cotangent times an infinite partial is NaN. So a function with a singular
// point also moves its operand away from that point, on the side that is not taken.
#include "math/composites.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "dynjit/math/elementwise.hpp"

namespace dynjit::math {
namespace {

using In = const Tensor&;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor is_odd(In whole) { return 2 * floor(0.5 * whole) < whole; }

/// ±1, which unlike `sign` leaves x * side_of(x) a derivative at 0.
Tensor side_of(In x) { return where(x < 0, -1, 1); }

Tensor nearest_even(In x) {
  const Tensor below = floor(x), rest = x - below;
  return below + where(rest == 0.5, is_odd(below), rest > 0.5);
}

/// A rounded quotient can land on the wrong side of a whole number, as 49 * (1 / 49) does. The remainder shows it.
Tensor floored_quotient(In a, In b) {
  const Tensor guess = floor(a / b), rest = (a - guess * b) * side_of(b);
  return guess + (rest >= abs(b)) - (rest < 0);
}

/// Its derivative at 0 is 0, as that of `abs` is.
Tensor length_from_square(In square) {
  const Tensor is_zero = square == 0;
  return where(is_zero, 0, sqrt(where(is_zero, 1, square)));
}

/// log(1 + x), less the first-order effect of rounding the sum.
Tensor log_one_plus(In x) {
  const Tensor sum = 1 + x, fixed = stop_gradient(sum);
  const Tensor rounding = (fixed - 1 - stop_gradient(x)) / fixed;
  return log(sum) - where(fixed > 0 && fixed < kInfinity, rounding, 0);
}

Tensor log_of_summed_exps(In a, In b) {
  const Tensor high = where(a < b, b, a), low = where(a < b, a, b);
  return high + log1p(exp(where(low == high && isinf(high), 0, low - high)));
}

Tensor area_sine(In x) {
  const Tensor size = x * side_of(x);
  // Beyond this, 1 + x² rounds to x², which may overflow.
  const Tensor is_large = size > 1e9, small = where(is_large, 0, size);
  const Tensor near = log1p(small + square(small) / (1 + sqrt(1 + square(small))));
  return side_of(x) * where(is_large, log(where(is_large, size, 1)) + std::numbers::ln2, near);
}

Tensor whole_power(In x, std::int64_t exponent) {
  if (exponent < 0) return 1 / whole_power(x, -exponent);
  if (exponent == 0) return {x.shape(), std::vector<Scalar>(x.values().size(), 1.0)};
  if (exponent == 1) return x;
  const Tensor even = square(whole_power(x, exponent / 2));
  return exponent % 2 == 0 ? even : even * x;
}

/// exp(y log x), with the cases of C's pow: a base of 0, and a negative base with a whole exponent.
Tensor general_power(In x, In y) {
  const Tensor is_whole = floor(y) == y, is_zero = x == 0;
  const Tensor is_one = where(isfinite(y), y == 0 && !isfinite(x), abs(x) == 1);
  const Tensor base = where(is_zero || is_one, 1, where(is_whole, abs(x), x));
  const Tensor size = exp(where(is_one, 0, y) * log(base));
  const Tensor at_zero = where(y == 1, x, where(y == 0, 1, where(y > 0, 0, kInfinity)));
  return where(is_zero, at_zero, where(is_whole && is_odd(y) && x < 0, -size, size));
}

Tensor power_of_one_exponent(In x, Scalar y) {
  if (y.is_traced()) return general_power(x, y);
  const double exponent = y.number();
  if (exponent == std::floor(exponent) && std::abs(exponent) <= 1024) {
    return whole_power(x, static_cast<std::int64_t>(exponent));
  }
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return 1 / sqrt(x);
  return general_power(x, y);
}

Tensor power(In x, In y) {
  if (y.shape().empty()) return power_of_one_exponent(x, y.item());
  std::vector<Scalar> values = y.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = power_of_one_exponent(x.values()[x.shape().empty() ? 0 : i], values[i]).item();
  }
  return {y.shape(), std::move(values)};
}

constexpr Composite kComposites[] = {
    {.name = "greater", .binary = [](In a, In b) { return b < a; }},
    {.name = "greater_equal", .binary = [](In a, In b) { return b <= a; }},
    {.name = "not_equal", .binary = [](In a, In b) { return where(a == b, 0, 1); }},
    {.name = "logical_not", .unary = [](In x) { return where(x, 0, 1); }},
    {.name = "logical_and", .binary = [](In a, In b) { return where(a, where(b, 1, 0), 0); }},
    {.name = "logical_or", .binary = [](In a, In b) { return where(a, 1, where(b, 1, 0)); }},
    {.name = "logical_xor", .binary = [](In a, In b) { return where(a, !b, where(b, 1, 0)); }},
    {.name = "isnan", .unary = [](In x) { return !(abs(x) <= kInfinity); }},
    {.name = "isinf", .unary = [](In x) { return abs(x) == kInfinity; }},
    {.name = "isfinite", .unary = [](In x) { return abs(x) < kInfinity; }},

    {.name = "sign", .unary = [](In x) { return where(x > 0, 1, where(x < 0, -1, stop_gradient(x))); }},
    {.name = "copysign", .binary = [](In a, In b) { return abs(a) * side_of(b); }},
    {.name = "ceil", .unary = [](In x) { return -floor(-x); }},
    {.name = "trunc", .unary = [](In x) { return side_of(x) * floor(abs(x)); }},
    {.name = "rint", .unary = nearest_even},
    {.name = "floor_divide", .binary = floored_quotient},
    {.name = "mod", .binary = [](In a, In b) { return a - floored_quotient(a, b) * b; }},
    {.name = "fmod", .binary = [](In a, In b) { return side_of(a) * mod(a * side_of(a), abs(b)); }},

    {.name = "square", .unary = [](In x) { return x * x; }},
    {.name = "length_from_square", .unary = length_from_square},
    {.name = "hypot", .binary = [](In a, In b) { return length_from_square(a * a + b * b); }},
    {.name = "cbrt", .unary = [](In x) { return side_of(x) * pow(abs(x), 1.0 / 3); }},
    {.name = "pow", .binary = power},
    // tanh(x / 2) = (eˣ - 1) / (eˣ + 1), and keeps its digits near 0.
    {.name = "expm1", .unary = [](In x) { return tanh(0.5 * x) * (exp(x) + 1); }},
    {.name = "log1p", .unary = log_one_plus},
    {.name = "log2", .unary = [](In x) { return log(x) * std::numbers::log2e; }},
    {.name = "log10", .unary = [](In x) { return log(x) * std::numbers::log10e; }},
    {.name = "logaddexp", .binary = log_of_summed_exps},

    {.name = "tan", .unary = [](In x) { return sin(x) / cos(x); }},
    {.name = "asin", .unary = [](In x) { return atan2(x, sqrt((1 - x) * (1 + x))); }},
    {.name = "acos", .unary = [](In x) { return atan2(sqrt((1 - x) * (1 + x)), x); }},
    {.name = "atan", .unary = [](In x) { return atan2(x, 1); }},
    {.name = "sinh", .unary = [](In x) { return tanh(x) * cosh(x); }},
    {.name = "cosh", .unary = [](In x) { return 0.5 * (exp(x) + exp(-x)); }},
    {.name = "asinh", .unary = area_sine},
    {.name = "acosh", .unary = [](In x) { return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)); }},
    {.name = "atanh", .unary = [](In x) { return 0.5 * (log1p(x) - log1p(-x)); }},
};

}  // namespace

const Composite* find_composite(std::string_view name) {
  const auto* found = std::ranges::find(kComposites, name, &Composite::name);
  return found == std::end(kComposites) ? nullptr : found;
}

}  // namespace dynjit::math
