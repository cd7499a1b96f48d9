#include "dynjit/math/reductions.hpp"

#include <limits>

#include "dynjit/math/loops.hpp"
#include "math/shapes.hpp"

namespace dynjit {
namespace {

using namespace math;

/// What combining no values gives.
double neutral_of(std::string_view operation) {
  if (operation == "add") return 0;
  if (operation == "mul") return 1;
  if (operation == "min") return std::numeric_limits<double>::infinity();
  if (operation == "max") return -std::numeric_limits<double>::infinity();
  throw Error(Code::invalid_argument, "combine: the operation must be add, mul, min or max");
}

/// In a short chain each product fuses with its sum. A long one is halved, to keep rounding and latency down.
Tensor combine_rows(std::string_view operation, const Tensor& x, std::int64_t first, std::int64_t end) {
  constexpr std::int64_t kLongestChain = 8;
  if (end - first > kLongestChain) {
    const std::int64_t middle = (first + end) / 2;
    const std::array halves{combine_rows(operation, x, first, middle), combine_rows(operation, x, middle, end)};
    return apply_operation(operation, halves);
  }
  Tensor total = x.row(static_cast<double>(first));
  for (std::int64_t i = first + 1; i < end; ++i)
    total = detail::on_each(operation, total, x.row(static_cast<double>(i)));
  return total;
}

/// One loop over a named size. `term` sees a row at a time, so that no whole array of terms is stored.
Tensor combine_in_loop(std::string_view operation, const Tensor& x, std::optional<int> axis,
                       Tensor (*term)(const Tensor&)) {
  const auto turn = [&](Scalar index, const Tensors& total) {
    const Tensor row = term(x.row(index));
    if (!axis) return flat::Scanned{.state = {detail::on_each(operation, total[0], combine(operation, row))}};
    if (*axis == 0) return flat::Scanned{.state = {detail::on_each(operation, total[0], row)}};
    return flat::Scanned{.rows = {combine(operation, row, *axis - 1)}};
  };
  if (axis.value_or(0) != 0) return flat::scan(x.shape()[0], false, {}, turn).rows[0];
  const Tensor neutral = broadcast_to(neutral_of(operation), axis ? row_shape(x) : Shape{});
  return flat::scan(x.shape()[0], false, {neutral}, turn).state[0];
}

Tensor combine_terms(std::string_view operation, const Tensor& x, std::optional<int> axis,
                     Tensor (*term)(const Tensor&)) {
  const double neutral = neutral_of(operation);
  if (axis) axis = axis_of(operation, *axis, rank_of(x));
  if (x.has_named_size()) return combine_in_loop(operation, x, axis, term);
  const Tensor rows = term(axis ? moveaxis(x, *axis, 0) : Tensor(x.values()));
  if (rows.shape()[0] == 0) return broadcast_to(neutral, row_shape(rows));
  return combine_rows(operation, rows, 0, rows.shape()[0]);
}

Tensor length_along(const Tensor& x, std::optional<int> axis) {
  return detail::on_each("length_from_square", combine_terms("add", x, axis, square<Tensor>));
}

}  // namespace

Tensor combine(std::string_view operation, const Tensor& x, std::optional<int> axis) {
  return combine_terms(operation, x, axis, [](const Tensor& row) { return row; });
}

Scalar mean(const Tensor& x) { return sum(x) / (rank_of(x) == 0 ? 1 : x.length() * count_of("mean", row_shape(x))); }

Tensor mean(const Tensor& x, int axis) {
  axis = axis_of("mean", axis, rank_of(x));
  return sum(x, axis) / (axis == 0 ? x.length() : static_cast<double>(x.shape()[axis]));
}

Scalar norm(const Tensor& x) { return length_along(x, {}).item(); }

Tensor norm(const Tensor& x, int axis) { return length_along(x, axis); }

}  // namespace dynjit
