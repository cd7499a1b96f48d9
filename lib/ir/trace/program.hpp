// A graph with the arrays that it reads and writes: all that a back end knows of a kernel.
#pragma once

#include "dynjit/arrays.hpp"
#include "ir/trace/graph.hpp"

namespace dynjit::ir {

struct Array {
  enum class Role : std::uint8_t { input, output };
  Role role = Role::input;
  Count rows = 1;             ///< 1, or a named size.
  int width = 0;              ///< Values in a row.
  TableId table = kNoTable;   ///< Through which it is read or written, if not value by value.
  std::vector<Value> values;  ///< What an output without a table holds.
  RegionId writer = kTop;     ///< Once optimised: the scan whose turns write those values as its rows.

  bool per_step() const { return rows < 0; }
};

struct Program {
  Graph graph;
  std::vector<Array> arrays;  ///< The inputs, then the outputs.

  int input_count() const;
  std::vector<Port> ports(Array::Role role) const;
};

/// What the named sizes of a callee stand for in its caller, whose arguments' tables tell.
class Counts {
 public:
  Counts(const Graph& caller, std::span<const Port> ports, std::span<const Operand> arguments);

  Count operator[](Count count) const { return count < 0 ? named_[index_of_size(count)] : count; }

 private:
  std::array<Count, kMaxSizes> named_;
};

/// Keeps only these outputs, counted from the first, in this order.
void keep_outputs(Program& program, const std::vector<int>& kept);

}  // namespace dynjit::ir
