// The table's partial derivatives, as both modes of differentiation and Dual use them.
#pragma once

#include "ir/trace/traced.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {

/// `change` times the partial derivative of `result = op(operands)` by operand number `which`.
inline Traced times_partial(Op op, const std::array<Traced, 3>& operands, Traced result, int which, Traced change) {
  if (change.value == kZero) return change;
  return operation(op).times_partial.on_traced({operands[0], operands[1], operands[2], result, which, change});
}

inline double times_partial(Op op, const std::array<double, 3>& operands, double result, int which, double change) {
  return operation(op).times_partial.on_double({operands[0], operands[1], operands[2], result, which, change});
}

}  // namespace dynjit::ir
