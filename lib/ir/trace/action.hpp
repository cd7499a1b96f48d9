// What a program does besides arithmetic: it runs scans, calls functions, and uses tables.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/trace/value.hpp"

namespace dynjit::ir {

class Function;

using TableId = int;
inline constexpr TableId kNoTable = -1;

/// An array in memory, which can be addressed by values that are not known until the kernel runs.
/// All writes to a table come before all reads of it. So the transpose of a read is a write, and that of a write is a
/// read, which is all that differentiation has to know about memory.
struct Table {
  enum class Kind : std::uint8_t { input, constant, scratch };
  Kind kind = Kind::scratch;
  Count rows = 1;
  int width = 0;
  int array = 0;                ///< An input's number in the program.
  std::vector<double> numbers;  ///< Of a constant.
  RegionId home = kTop;         ///< Scratch is made anew each time this region starts.
  bool accumulates = false;     ///< It starts as zeros, and writes add. Otherwise no entry is written twice.
};

/// The entry `row * pitch + column` of a table. An access that would leave the table is moved inside it.
/// Where the table is too small for that, reads give zeros and writes do nothing.
struct Address {
  TableId table = kNoTable;
  Value row = kZero;
  int pitch = 0;
  Value column = kZero;
};

/// A row or column as a whole number, in every back end. A NaN or a negative number is 0.
constexpr std::int64_t whole_index(double index) {
  constexpr double kMost = 1 << 30;
  return index > 0 ? static_cast<std::int64_t>(index < kMost ? index : kMost) : 0;
}

struct Entry {
  TableId table = kNoTable;
  std::int64_t index = 0;
};

/// The entries that an access touches: (i, j) lies `i * row_step + j * column_step` after its address.
struct Grid {
  int rows = 1;
  int columns = 0;
  int row_step = 0;
  int column_step = 1;

  Grid transposed() const { return {columns, rows, column_step, row_step}; }
  /// Whether no entry is met twice, as a matrix's must not be.
  bool is_apart() const {
    const auto is_nested = [](const Grid& grid) {
      return (grid.column_step > 0 || grid.columns == 1) &&
             (grid.rows == 1 || grid.row_step > std::int64_t{grid.columns - 1} * grid.column_step);
    };
    return is_nested(*this) || is_nested(transposed());
  }
  /// From the first entry to the last.
  std::int64_t span() const { return std::int64_t{rows - 1} * row_step + std::int64_t{columns - 1} * column_step + 1; }
};

/// An input or output of a function. One with a named size is always a table.
struct Port {
  Count rows = 1;
  int width = 0;
  bool is_table = false;
};

/// What passes through a port: a table, or else values.
struct Operand {
  std::vector<Value> values;
  TableId table = kNoTable;
};

struct Action {
  // The operands of an access start with its address's row and column.
  enum class Kind : std::uint8_t {
    scan,     ///< Runs `body`.
    call,     ///< The values of the arguments, to those of the results.
    measure,  ///< To the table's number of rows.
    read,     ///< To the entries.
    write,    ///< The entries follow.
    product,  ///< x follows; to the matrix times x, summed from the first column on by FMAs.
    outer,    ///< a and b follow; adds a times b transposed to the matrix, by FMAs.
  };
  static constexpr int kAddressOperands = 2;

  Kind kind = Kind::scan;
  NodeId node = 0;  ///< Its outcomes are the next nodes.
  int outcomes = 0;
  std::vector<Value> operands;

  RegionId body = kTop;

  TableId table = kNoTable;
  int pitch = 0;
  Grid grid;

  std::shared_ptr<const Function> callee;
  std::vector<TableId> argument_tables, result_tables;  ///< By port; `kNoTable` where it takes values.

  Value outcome(int index) const { return Value(node + 1 + index); }
  bool changes_table() const { return kind == Kind::write || kind == Kind::outer; }
  /// Of an access.
  Address address() const { return {table, operands[0], pitch, operands[1]}; }
  std::span<const Value> data() const { return std::span(operands).subspan(kAddressOperands); }
  /// Of a call.
  std::vector<Operand> arguments() const;
  std::vector<Operand> results() const;
};

}  // namespace dynjit::ir
