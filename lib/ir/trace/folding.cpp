// Arithmetic on a graph: what folds as a node is made.
#include <utility>

#include "ir/trace/graph.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

/// The order of operands that commute. Which strand met a constant first must not decide it.
bool comes_first(const Graph& graph, Value x, Value other) {
  return graph.is_constant(x) || (x < other && !graph.is_constant(other));
}

}  // namespace

Value Graph::add(Value a, Value b) {
  if (a == kZero) return b;
  if (b == kZero) return a;
  if (a == -b) return kZero;
  if (is_constant(a) && is_constant(b)) return constant(number(a) + number(b));
  if (comes_first(*this, b, a)) std::swap(a, b);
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

Value Graph::sqrt(Value a) { return apply(Op::sqrt, {a}); }
Value Graph::sin(Value a) { return apply(Op::sin, {a}); }
Value Graph::cos(Value a) { return apply(Op::cos, {a}); }

Value Graph::select(Value test, Value if_negative, Value otherwise) {
  return apply(Op::select, {test, if_negative, otherwise});
}

Value Graph::apply(Op op, const std::array<Value, 3>& operands) {
  const Operation& row = operation(op);
  if (row.arity == 0) fail(Code::internal, "the leaf '{}' cannot be applied to operands", row.name);
  const Value a = operands[0], b = row.arity > 1 ? operands[1] : kZero, c = row.arity > 2 ? operands[2] : kZero;
  if (row.simplify != nullptr) {
    if (const std::optional<Value> simpler = row.simplify(*this, a, b, c)) return *simpler;
  }
  if (is_constant(a) && is_constant(b) && is_constant(c)) {
    return constant(row.evaluate(number(a), number(b), number(c)));
  }
  switch (row.symmetry) {
    case Symmetry::none:
      break;
    case Symmetry::odd:
      return arithmetic(op, a.magnitude(), b, c).negated_if(a.negated());
    case Symmetry::even:
      return arithmetic(op, a.magnitude(), b, c);
    case Symmetry::commutes:
      if (comes_first(*this, b, a)) return arithmetic(op, b, a, c);
      break;
  }
  return arithmetic(op, a, b, c);
}

}  // namespace dynjit::ir
