// The values of each function on plain numbers. python/tests/test_tracing.py holds the same code to NumPy.
#include <cmath>

#include "math/checks.hpp"

namespace dynjit::testing {

TEST_CASE("operators broadcast, and give a Scalar unless an operand is a Tensor") {
  const Tensor x = vector_of({1, 2, 3});
  const Scalar two = 2;
  static_assert(std::same_as<decltype(two * 3 + sin(two)), Scalar>);
  static_assert(std::same_as<decltype(two * x), Tensor>);
  check_close(x.reshaped({3, 1}) * vector_of({1, -1}) + 1, matrix(3, 2, {2, 0, 3, -1, 4, -2}));
  check_close(where(x > 1 && !(x == 3), -x, 6 / x), vector_of({6, -2, 2}));
  check_close(clip(x, 1.5, two), vector_of({1.5, 2, 2}));
  Tensor y = x;
  (y += x) /= 4;
  check_close(y, vector_of({0.5, 1, 1.5}));
  CHECK_THROWS_WITH(x + ones({2}), ContainsSubstring("(3,) and (2,) do not broadcast"));
  CHECK_THROWS_WITH(elementwise("pow", std::array{x}), ContainsSubstring("takes 2 operands"));
}

TEST_CASE("composite functions agree with the standard library") {
  for (const double x : {-0.9, -1e-12, 0.0, 0.3, 1.0}) {
    CAPTURE(x);
    const Scalar s = x;
    const Tensor got = vector_of({tan(s), asin(s), acos(s), atan(s), sinh(s), asinh(s), expm1(s), log1p(s), cbrt(s)});
    const std::array wanted = {std::tan(x),   std::asin(x),  std::acos(x),  std::atan(x), std::sinh(x),
                               std::asinh(x), std::expm1(x), std::log1p(x), std::cbrt(x)};
    for (std::size_t i = 0; i < wanted.size(); ++i) CHECK(got.values()[i].number() == Approx(wanted[i]).epsilon(1e-12));
  }
  check_close(pow(vector_of({-2, 0, 0, 4, -1}), vector_of({3, 0, 1.5, -1.5, 2001})), vector_of({-8, 1, 0, 0.125, -1}));
  CHECK(std::isnan(pow(Scalar(-2), 1.5).number()));
  check_close(mod(vector_of({7, -7, 49}), vector_of({3, 3, 49})), vector_of({1, 2, 0}));
  check_close(rint(vector_of({0.5, 1.5, -2.5, 2.6})), vector_of({0, 2, -2, 3}));
}

TEST_CASE("values move as in NumPy") {
  const Tensor A = arange(6).reshaped({2, 3});
  check_close(transpose(A), matrix(3, 2, {0, 3, 1, 4, 2, 5}));
  check_close(slice(A, 1, -1, 1), matrix(2, 1, {1, 4}));
  check_close(stack({A.row(0), A.row(1)}, -1), transpose(A));
  check_close(concatenate({A, eye(2)}, 1), matrix(2, 5, {0, 1, 2, 1, 0, 3, 4, 5, 0, 1}));
  check_close(diag(A), vector_of({0, 4}));
  check_close(with_row(A, -1, 9), matrix(2, 3, {0, 1, 2, 9, 9, 9}));
  CHECK_THROWS_WITH(slice(A, 1, 3), ContainsSubstring("no range within axis 0"));
  CHECK_THROWS_WITH(stack({A, 1.0}), ContainsSubstring("(2, 3) and () differ"));
  CHECK_THROWS_WITH(concatenate({A, eye(2)}), ContainsSubstring("only along axis 0"));
  CHECK_THROWS_WITH(broadcast_to(A, {3}), ContainsSubstring("does not broadcast"));
  CHECK_THROWS_WITH(zeros({kSteps, 2}), ContainsSubstring("needs fixed sizes"));
  CHECK_THROWS_WITH(zeros({1 << 20, 1 << 20}), ContainsSubstring("over 2^30"));
}

TEST_CASE("reductions take one axis or all") {
  const Tensor A = arange(20).reshaped({2, 10});
  check_close(vector_of({sum(A), min(A), max(A), mean(A), prod(arange(4) + 1), sum(zeros({0}))}),
              vector_of({190, 0, 19, 9.5, 24, 0}));
  check_close(sum(A, -1), vector_of({45, 145}));
  check_close(mean(A, 0), arange(10) + 5);
  check_close(norm(matrix(2, 2, {3, 4, 0, 0}), 1), vector_of({5, 0}));
  CHECK_THROWS_WITH(sum(A, 2), ContainsSubstring("no axis 2"));
}

TEST_CASE("linear algebra exchanges rows where a pivot is zero or small") {
  const Tensor A = matrix(3, 3, {0, 2, 1, 1e-20, 0, 3, 4, 1, 0}), x = vector_of({1, -2, 3});
  check_close(solve(A, matmul(A, x)), x);
  check_close(matmul(inverse(A), A), eye(3));
  check_close(vector_of({determinant(A), determinant(outer(x, x)), dot(x, x)}), vector_of({24, 0, 14}));
  check_close(cross(x, vector_of({0, 0, 1})), vector_of({-2, -1, 0}));
  const Tensor L = matrix(2, 2, {2, 0, -1, 3});
  check_close(cholesky(matmul(L, transpose(L))), L);
  check_traces_alike({{"A", {3, 3}}, {"b", {3}}}, solve, {A, x});
  CHECK_THROWS_WITH(solve(A, ones({2})), ContainsSubstring("needs 3 rows"));
  CHECK_THROWS_WITH(cholesky(x), ContainsSubstring("must be square"));
}

TEST_CASE("a row of random numbers is that row of a longer draw") {
  for (const std::int64_t length : {3, 4}) {
    for (const auto draw : {random_uniform, random_normal}) {
      for (int row = 0; row < 3; ++row) check_close(draw(5, 6, {length}, row), draw(5, 6, {3, length}, 0).row(row));
    }
  }
  CHECK(random_normal(5, 6).item().number() != random_normal(5, 7).item().number());
  CHECK_THROWS_WITH(random_uniform(0.5, 0), ContainsSubstring("whole numbers"));
}

}  // namespace dynjit::testing
