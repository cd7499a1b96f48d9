// Uniform numbers take the even indices of a seed and counter's stream, and normal ones the odd.
#include "dynjit/math/random.hpp"

#include <cmath>
#include <numbers>

#include "dynjit/math/elementwise.hpp"
#include "dynjit/math/shaping.hpp"
#include "math/shapes.hpp"

namespace dynjit {
namespace {

using namespace math;

Tensor draw(Scalar seed, Scalar counter, const Tensor& indices) {
  for (const Scalar key : {seed, counter}) {
    if (!key.is_traced() && !(std::isfinite(key.number()) && key.number() == std::floor(key.number()))) {
      throw Error(Code::invalid_argument, "the seed and the counter of random numbers must be whole numbers, not " +
                                              std::to_string(key.number()));
    }
  }
  return detail::on_each("random", seed, counter, indices);
}

}  // namespace

Tensor random_uniform(Scalar seed, Scalar counter, const Shape& shape, Scalar row) {
  const std::int64_t count = count_of("random_uniform", shape);
  return draw(seed, counter, 2 * count * row + 2 * arange(count)).reshaped(shape);
}

Tensor random_normal(Scalar seed, Scalar counter, const Shape& shape, Scalar row) {
  const std::int64_t count = count_of("random_normal", shape), pairs = (count + 1) / 2;
  // Box and Muller: two uniform numbers give the polar coordinates of two normal ones. A row of odd length may start in
  // the middle of a pair.
  const Scalar skipped = count % 2 == 0 ? 0 : row - 2 * floor(0.5 * row);
  const Scalar start = 2 * (count * row - skipped);
  const Tensor radius = sqrt(-2 * log(draw(seed, counter, start + (4 * arange(pairs) + 1))));
  const Tensor angle = 2 * std::numbers::pi * draw(seed, counter, start + (4 * arange(pairs) + 3));
  const Tensor both = stack({radius * cos(angle), radius * sin(angle)}, 1).reshaped({2 * pairs});
  return where(skipped, slice(both, count % 2, 2 * pairs), slice(both, 0, count)).reshaped(shape);
}

}  // namespace dynjit
