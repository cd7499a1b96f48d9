// The kinds of node, and the one table that says what each of them means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace dynjit::ir {

class Graph;
class Value;
struct Traced;

/// A new operation takes a name here, a row in operations.cpp and a case in `ListingWriter::apply`.
enum class Op : std::uint8_t {
  // Leaves, whose arguments are numbers.
  constant,  ///< (index in the pool)
  input,     ///< (array, element); of the current step where the region is a scan
  operand,   ///< (column): what the current iteration of a loop reads
  result,    ///< (loop's region, row, column): what an iteration gave
  carry,     ///< (index): a scan's state at the start of the current step
  last,      ///< (scan's region, index): that state after the final step
  turn,      ///< (): the number of a loop's current turn
  action,    ///< (index): the point at which one of the graph's actions happens
  outcome,   ///< (action, index): a value that it gave
  // Arithmetic, whose arguments are the Values a, b and c.
  copy,
  stop_gradient,  ///< A copy whose derivative is zero.
  negate,         ///< Never a node: it folds to a sign.
  subtract,       ///< Never a node: it folds to a sum.
  sqrt,
  sin,
  cos,
  add,
  mul,
  div,
  fma,     ///< a b + c; made only by `optimise`
  select,  ///< a < 0 ? b : c
  choose,  ///< a != 0 ? b : c
  min,     ///< NaN if either operand is, like `max`.
  max,
  abs,
  floor,
  exp,
  log,
  tanh,
  atan2,
  less,  ///< 1 or 0, like the next two; 0 if either operand is NaN.
  less_equal,
  equal,
  random,  ///< (seed, counter, index); see random.hpp
  // The count below names the last one.
};
inline constexpr std::size_t kOperationCount = static_cast<std::size_t>(Op::random) + 1;

/// Asks for `change` times the partial derivative of an operation by its operand number `which`.
template <class T>
struct Partial {
  T a, b, c;
  T result;
  int which;
  T change;
};

/// One generic formula, compiled for both scalars.
struct DerivativeRule {
  constexpr DerivativeRule() = default;
  template <class Formula>
  constexpr DerivativeRule(Formula formula) : on_double(formula), on_traced(formula) {}

  double (*on_double)(const Partial<double>&) = nullptr;
  Traced (*on_traced)(const Partial<Traced>&) = nullptr;
};

/// Lets more nodes be shared.
enum class Symmetry : std::uint8_t {
  none,
  odd,       ///< Negating a negates the result.
  even,      ///< The sign of a does not matter.
  commutes,  ///< a and b can change places.
};

/// A row of the table. A leaf has only a name.
struct Operation {
  Op op = Op::constant;
  std::string_view name;
  int arity = 0;
  double (*evaluate)(double a, double b, double c) = nullptr;
  DerivativeRule times_partial;
  Symmetry symmetry = Symmetry::none;
  /// Something simpler than a new node, if there is anything. Constant operands need no rule here.
  std::optional<Value> (*simplify)(Graph& graph, Value a, Value b, Value c) = nullptr;
};

const Operation& operation(Op op);

/// The table's column of arities, which every pass reads for every node.
extern const std::array<std::uint8_t, kOperationCount> kArities;
inline int arity(Op op) { return kArities[static_cast<std::size_t>(op)]; }

std::string_view name_of(Op op);
/// Finds arithmetic that can be traced: no leaf, and not `fma`.
std::optional<Op> operation_named(std::string_view name);
/// Operands past the arity are ignored.
double evaluate(Op op, const std::array<double, 3>& operands);

}  // namespace dynjit::ir
