// Random numbers that are a pure function of two whole numbers, so they are the same on every executor.
#pragma once

#include "dynjit/tensor.hpp"

namespace dynjit {

/// Uniform between 0 and 1, and never either. `row` picks that row of a draw with one more axis in front, and computes
/// no other.
DYNJIT_API Tensor random_uniform(Scalar seed, Scalar counter, const Shape& shape = {}, Scalar row = 0);
/// With mean 0 and variance 1, and independent of the uniform numbers of the same seed and counter.
DYNJIT_API Tensor random_normal(Scalar seed, Scalar counter, const Shape& shape = {}, Scalar row = 0);

}  // namespace dynjit
