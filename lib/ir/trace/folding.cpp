// Arithmetic on a graph: what folds as a node is made.
#include <cmath>
#include <utility>

#include "ir/trace/graph.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {

Value Graph::add(Value a, Value b) {
  if (a == kZero) return b;
  if (b == kZero) return a;
  if (a == -b) return kZero;
  if (is_constant(a) && is_constant(b)) return constant(number(a) + number(b));
  // Which strand met a constant first must not decide the order.
  if (is_constant(b) || (b < a && !is_constant(a))) std::swap(a, b);
  return arithmetic(Op::add, a.magnitude(), b.negated_if(a.negated())).negated_if(a.negated());
}

Value Graph::mul(Value a, Value b) {
  if (b < a) std::swap(a, b);
  if (a == kZero) return kZero;
  if (a.magnitude() == kOne) return b.negated_if(a.negated());
  const Value product = is_constant(a) && is_constant(b) ? constant(number(a.magnitude()) * number(b.magnitude()))
                                                         : arithmetic(Op::mul, a.magnitude(), b.magnitude());
  return product.negated_if(a.negated() != b.negated());
}

Value Graph::div(Value a, Value b) {
  if (a == kZero) return kZero;
  if (is_constant(b)) return is_constant(a) ? constant(number(a) / number(b)) : mul(a, constant(1 / number(b)));
  return arithmetic(Op::div, a.magnitude(), b.magnitude()).negated_if(a.negated() != b.negated());
}

Value Graph::sqrt(Value a) { return is_constant(a) ? constant(std::sqrt(number(a))) : arithmetic(Op::sqrt, a); }

Value Graph::sin(Value a) {
  return is_constant(a) ? constant(std::sin(number(a))) : arithmetic(Op::sin, a.magnitude()).negated_if(a.negated());
}

Value Graph::cos(Value a) {
  return is_constant(a) ? constant(std::cos(number(a))) : arithmetic(Op::cos, a.magnitude());
}

Value Graph::select(Value test, Value if_negative, Value otherwise) {
  if (if_negative == otherwise) return otherwise;
  if (is_constant(test)) return number(test) < 0 ? if_negative : otherwise;
  return arithmetic(Op::select, test, if_negative, otherwise);
}

Value Graph::apply(Op op, const std::array<Value, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (op) {
    case Op::copy:
      return a;
    case Op::sqrt:
      return sqrt(a);
    case Op::sin:
      return sin(a);
    case Op::cos:
      return cos(a);
    case Op::add:
      return add(a, b);
    case Op::mul:
      return mul(a, b);
    case Op::div:
      return div(a, b);
    case Op::select:
      return select(a, b, c);
    default:
      fail(Code::internal, "only traced arithmetic can be applied");
  }
}

}  // namespace dynjit::ir
