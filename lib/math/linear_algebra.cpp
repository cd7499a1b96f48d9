#include "dynjit/math/linear_algebra.hpp"

#include <algorithm>

#include "dynjit/math/elementwise.hpp"
#include "dynjit/math/reductions.hpp"
#include "dynjit/math/shaping.hpp"
#include "math/shapes.hpp"

namespace dynjit {
namespace {

using namespace math;

std::int64_t side_of_square(std::string_view caller, const Tensor& A) {
  if (rank_of(A) != 2 || A.shape()[0] != A.shape()[1]) {
    wrong_shape(caller, "the matrix has the shape " + text_of(A.shape()) + ", but must be square");
  }
  return A.shape()[0];
}

bool is_constant_zero(Scalar x) { return !x.is_traced() && x.number() == 0; }

/// Gaussian elimination of the rows [A | B], which leaves A upper triangular.
struct Elimination {
  explicit Elimination(const Tensor& augmented) : size(augmented.shape()[0]) {
    for (std::int64_t i = 0; i < size; ++i) rows.push_back(augmented.row(static_cast<double>(i)));
    for (std::int64_t k = 0; k < size; ++k) {
      raise_pivot(k);
      clear_below(k);
    }
  }

  Scalar at(std::int64_t i, std::int64_t j) const { return rows[i].values()[j]; }

  /// Each sample has its own pivot row, so rows are exchanged by choices: each candidate against the best so far.
  void raise_pivot(std::int64_t k) {
    // A row with nothing beside its pivot changes no other column, so it is a stable pivot whatever its size.
    const auto first = rows[k].values().begin();
    if (std::all_of(first + k + 1, first + size, is_constant_zero)) return;
    for (std::int64_t i = k + 1; i < size; ++i) {
      if (is_constant_zero(at(i, k))) continue;
      const Scalar exchange = abs(at(i, k)) > abs(at(k, k));
      const Tensor raised = where(exchange, rows[i], rows[k]);
      rows[i] = where(exchange, rows[k], rows[i]);
      rows[k] = raised;
      parity = where(exchange, -parity, parity);
    }
  }

  void clear_below(std::int64_t k) {
    // A zero pivot makes A singular. The determinant is then 0, and must not become NaN.
    const Scalar reciprocal = 1 / where(at(k, k) == 0, 1, at(k, k));
    for (std::int64_t i = k + 1; i < size; ++i) rows[i] -= at(i, k) * reciprocal * rows[k];
  }

  std::int64_t size;
  Tensors rows;
  Scalar parity = 1;
};

}  // namespace

Scalar dot(const Tensor& a, const Tensor& b) {
  if (rank_of(a) != 1 || a.shape() != b.shape()) {
    wrong_shape("dot", "the shapes are " + text_of(a.shape()) + " and " + text_of(b.shape()) +
                           "; pass two vectors of one length, or use matmul");
  }
  return sum(a * b);
}

Tensor cross(const Tensor& a, const Tensor& b) {
  if (a.shape() != Shape{3} || b.shape() != Shape{3}) {
    wrong_shape("cross", "the shapes are " + text_of(a.shape()) + " and " + text_of(b.shape()) + "; both must be (3,)");
  }
  const auto rolled = [](const Tensor& x, int by) { return concatenate({slice(x, by, 3), slice(x, 0, by)}); };
  const Tensor forward = rolled(a, 1) * rolled(b, 2);
  return forward - rolled(a, 2) * rolled(b, 1);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  return Tensor({std::ssize(a.values()), 1}, a.values()) * Tensor(b.values());
}

Tensor solve(const Tensor& A, const Tensor& b) {
  const std::int64_t size = side_of_square("solve", A);
  if (rank_of(b) < 1 || rank_of(b) > 2 || b.shape()[0] != size) {
    wrong_shape("solve", "the matrix has the shape " + text_of(A.shape()) + ", so the right side needs " +
                             std::to_string(size) + " rows, but its shape is " + text_of(b.shape()));
  }
  if (size == 0) return b;
  const std::int64_t columns = rank_of(b) == 2 ? b.shape()[1] : 1;
  const Elimination upper(concatenate({A, b.reshaped({size, columns})}, 1));
  Tensors x(size);
  for (std::int64_t i = size - 1; i >= 0; --i) {
    Tensor rest = slice(upper.rows[i], size, size + columns);
    for (std::int64_t j = size - 1; j > i; --j) rest -= upper.at(i, j) * x[j];
    x[i] = rest * (1 / upper.at(i, i));
  }
  return stack(x).reshaped(b.shape());
}

Tensor inverse(const Tensor& A) { return solve(A, eye(side_of_square("inverse", A))); }

Scalar determinant(const Tensor& A) {
  const std::int64_t size = side_of_square("determinant", A);
  const Elimination upper(A);
  Scalar product = upper.parity;
  for (std::int64_t i = 0; i < size; ++i) product *= upper.at(i, i);
  return product;
}

Tensor cholesky(const Tensor& A) {
  const std::int64_t size = side_of_square("cholesky", A);
  std::vector<Scalar> L(size * size);
  for (std::int64_t j = 0; j < size; ++j) {
    Scalar reciprocal;
    for (std::int64_t i = j; i < size; ++i) {
      // L[i][j] L[j][j] = A[i][j] - Σₖ L[i][k] L[j][k], over k < j.
      Scalar rest = A.values()[i * size + j];
      for (std::int64_t k = 0; k < j; ++k) rest -= L[i * size + k] * L[j * size + k];
      L[i * size + j] = i == j ? sqrt(rest) : rest * reciprocal;
      if (i == j) reciprocal = 1 / L[j * size + j];
    }
  }
  return {A.shape(), std::move(L)};
}

}  // namespace dynjit
