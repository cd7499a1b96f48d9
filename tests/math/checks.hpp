#pragma once

#include "dynjit/math.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {

inline Tensor matrix(std::int64_t rows, std::int64_t columns, std::vector<Scalar> values) {
  return {{rows, columns}, std::move(values)};
}

inline Tensor vector_of(std::vector<Scalar> values) { return values; }

inline void check_close(const Tensor& got, const Tensor& wanted) {
  REQUIRE(got.shape() == wanted.shape());
  for (std::size_t i = 0; i < got.values().size(); ++i) {
    CAPTURE(i);
    CHECK(got.values()[i].number() == Approx(wanted.values()[i].number()).epsilon(1e-11).margin(1e-13));
  }
}

/// The traced function must give what its body gives on plain numbers.
template <std::size_t N, class Body>
void check_traces_alike(const ArrayInfo (&inputs)[N], const Body& body, const std::array<Tensor, N>& arguments) {
  const Tensors got = trace_function("body", inputs, body)({arguments.begin(), arguments.end()});
  const Tensors wanted = detail::leaves_of(std::apply(body, arguments));
  REQUIRE(got.size() == wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) check_close(got[i], wanted[i]);
}

}  // namespace dynjit::testing
