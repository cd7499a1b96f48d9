#include "dynjit/math/elementwise.hpp"

#include <algorithm>

#include "dynjit/math/loops.hpp"
#include "math/composites.hpp"
#include "math/shapes.hpp"

namespace dynjit {
namespace {

using namespace math;

Shape common_shape(std::string_view name, std::span<const Tensor> operands) {
  Shape common;
  for (const Tensor& operand : operands) {
    const Shape& shape = operand.shape();
    Shape widened = common;
    if (shape.size() > common.size()) widened.insert(widened.begin(), shape.size() - common.size(), 1);
    auto size = widened.end() - std::ssize(shape);
    for (const std::int64_t extent : shape) {
      if (*size == 1) *size = extent;
      if ((*size != extent && extent != 1) || (*size < 0 && size != widened.begin())) {
        wrong_shape(name, "the shapes " + text_of(common) + " and " + text_of(shape) +
                              " do not broadcast; from the last axis on, each pair of sizes must be equal or hold a 1");
      }
      ++size;
    }
    common = std::move(widened);
  }
  if (common.size() > 1 && *std::min_element(common.begin() + 1, common.end()) < 0) {
    wrong_shape(name, "the result would have the shape " + text_of(common) + ", but a named size must come first");
  }
  return common;
}

/// Each operand has the result's shape, or is a number.
Tensor on_matching(std::string_view name, std::span<const Tensor> operands) {
  const Composite* composite = find_composite(name);
  if (composite == nullptr) return apply_operation(name, operands);
  const std::size_t needed = composite->unary != nullptr ? 1 : 2;
  if (operands.size() != needed) {
    throw Error(Code::invalid_argument, std::string(name) + " takes " + std::to_string(needed) + " operands, not " +
                                            std::to_string(operands.size()));
  }
  return composite->unary != nullptr ? composite->unary(operands[0]) : composite->binary(operands[0], operands[1]);
}

Tensor row_by_row(std::string_view name, std::span<const Tensor> operands, const Shape& shape) {
  const auto turn = [&](Scalar index, const Tensors&) {
    Tensors rows;
    for (const Tensor& operand : operands) {
      const bool has_rows = operand.shape().size() == shape.size();
      rows.push_back(has_rows ? operand.row(operand.has_named_size() ? index : 0) : operand);
    }
    return flat::Scanned{.rows = {elementwise(name, rows)}};
  };
  return flat::scan(shape[0], false, {}, turn).rows[0];
}

}  // namespace

Tensor elementwise(std::string_view name, std::span<const Tensor> operands) {
  const Shape shape = common_shape(name, operands);
  if (!shape.empty() && shape[0] < 0) return row_by_row(name, operands, shape);
  const auto matches = [&](const Tensor& operand) { return operand.shape().empty() || operand.shape() == shape; };
  if (std::ranges::all_of(operands, matches)) return on_matching(name, operands);
  Tensors broadcast;
  for (const Tensor& operand : operands) broadcast.push_back(matches(operand) ? operand : broadcast_to(operand, shape));
  return on_matching(name, broadcast);
}

}  // namespace dynjit
