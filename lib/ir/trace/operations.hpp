// The kinds of node.
#pragma once

#include <cstdint>

namespace dynjit::ir {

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
  // Arithmetic, whose arguments are Values.
  copy,
  sqrt,
  sin,
  cos,
  add,
  mul,
  div,
  fma,     ///< a b + c; made only by `optimise`
  select,  ///< a < 0 ? b : c
};

constexpr int arity(Op op) { return op < Op::copy ? 0 : op < Op::add ? 1 : op < Op::fma ? 2 : 3; }

}  // namespace dynjit::ir
