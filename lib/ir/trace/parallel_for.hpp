// A loop that stays a loop in the kernel. On double it is a plain loop.
#pragma once

#include <cstring>
#include <numeric>
#include <vector>

#include "ir/trace/traced.hpp"
#include "support/function_ref.hpp"

namespace dynjit::ir {

/// The bytes of a record, which is a scalar, a struct made only of scalars, or a std::vector of either.
template <class Record>
auto bytes_of(Record& record) {
  if constexpr (std::is_trivially_copyable_v<Record>) {
    return std::as_writable_bytes(std::span(&record, 1));
  } else {
    return std::as_writable_bytes(std::span(record));
  }
}

/// Makes the record the operands of the open loop; `row` gives the bytes that each iteration is to see in it.
void read_operands(std::span<std::byte> record, FunctionRef<std::span<std::byte>(int)> row);

/// Traces a loop's body, which returns the bytes of its result. False where the loop is better unrolled.
bool trace_loop(int rows, FunctionRef<std::span<std::byte>()> body);

/// Turns the record that the body of the latest loop returned into that of one row.
void read_results(int row, std::span<std::byte> record);

/// One iteration of a `parallel_for`. The body cannot see its row, only values looked up with it.
template <class T, class Row>
class Iteration {
 public:
  static constexpr int kEveryRow = -1;

  Iteration(const std::vector<Row>& table, int row) : table_(table), row_(row) {}

  /// The record that `lookup` gives for this iteration's row. It must have one size for all rows.
  template <class Lookup>
  auto read(Lookup lookup) const {
    auto record = lookup(table_[row_ == kEveryRow ? 0 : row_]);
    if constexpr (is_traced<T>) {
      if (row_ == kEveryRow) {
        auto other = record;
        read_operands(bytes_of(record), [&](int row) { return bytes_of(other = lookup(table_[row])); });
      }
    }
    return record;
  }

  /// The entry of `records` for this iteration, where the table holds indices.
  template <class Record>
  Record at(const std::vector<Record>& records) const {
    return read([&](int index) { return records[index]; });
  }

 private:
  const std::vector<Row>& table_;
  int row_;
};

/// Returns what `body` gives for each row of the table. The iterations are independent and the body is traced once.
/// Whatever is the same in all rows folds like any constant, and is computed outside the loop.
template <class T, class Row, class Body>
auto parallel_for(const std::vector<Row>& table, Body body) {
  using Step = Iteration<T, Row>;
  using Record = decltype(body(std::declval<const Step&>()));
  const int rows = static_cast<int>(table.size());
  std::vector<Record> results;
  if constexpr (is_traced<T>) {
    Record traced{};
    if (trace_loop(rows, [&] { return bytes_of(traced = body(Step(table, Step::kEveryRow))); })) {
      results.assign(rows, traced);
      for (int row = 0; row < rows; ++row) read_results(row, bytes_of(results[row]));
      return results;
    }
  }
  results.reserve(rows);
  for (int row = 0; row < rows; ++row) results.push_back(body(Step(table, row)));
  return results;
}

/// The table 0, 1, ..., count - 1.
inline std::vector<int> indices(std::size_t count) {
  std::vector<int> table(count);
  std::iota(table.begin(), table.end(), 0);
  return table;
}

}  // namespace dynjit::ir
