// Small dense linear algebra. It is unrolled, so a matrix's constant zeros cost nothing. `matmul` is in tensor.hpp.
#pragma once

#include "dynjit/tensor.hpp"

namespace dynjit {

DYNJIT_API Scalar dot(const Tensor& a, const Tensor& b);
DYNJIT_API Tensor cross(const Tensor& a, const Tensor& b);
DYNJIT_API Tensor outer(const Tensor& a, const Tensor& b);

/// The x of A x = b, for a vector or a matrix b, by elimination with partial pivoting. An A whose zeros show that it is
/// triangular costs one substitution. A singular A gives infinities or NaN.
DYNJIT_API Tensor solve(const Tensor& A, const Tensor& b);
DYNJIT_API Tensor inverse(const Tensor& A);
DYNJIT_API Scalar determinant(const Tensor& A);
/// The lower triangular L of A = L Lᵀ. It reads A's lower triangle, and gives NaN if A is not positive definite.
DYNJIT_API Tensor cholesky(const Tensor& A);

}  // namespace dynjit
