// The one table of partial derivatives, which both modes of differentiation use.
#pragma once

#include "ir/trace/traced.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {

/// `change` times the partial derivative of an arithmetic node by one of its operands.
inline Traced times_partial(NodeId id, int operand, Traced change) {
  if (change.value == kZero) return change;
  const Node node = Recording::graph().nodes[id];
  const Traced self{Value(id)};
  const auto argument = [&](int which) { return Traced(node.arguments[which]); };
  switch (node.op) {
    case Op::copy:
    case Op::add:
      return change;
    case Op::mul:
      return change * argument(1 - operand);
    case Op::div:
      return operand == 0 ? change * (1 / argument(1)) : -change * (self * (1 / argument(1)));
    case Op::sqrt:
      return change * (0.5 / self);
    case Op::sin:
      return change * cos(argument(0));
    case Op::cos:
      return -change * sin(argument(0));
    case Op::select:
      return select(Condition{node.arguments[0]}, operand == 1 ? change : 0, operand == 2 ? change : 0);
    default:
      fail(Code::internal, "a program is differentiated before it is optimised");
  }
}

}  // namespace dynjit::ir
