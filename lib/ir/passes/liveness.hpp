#pragma once

#include "ir/trace/program.hpp"

namespace dynjit::ir {

/// What a program's outputs depend on.
class Liveness {
 public:
  explicit Liveness(const Program& program);
  /// For only these outputs, counted from the first.
  Liveness(const Program& program, const std::vector<int>& outputs);

  bool operator[](NodeId node) const { return uses[node] > 0; }
  /// Whether anything reads what a write stores at this offset from its address.
  bool needs(const Action& write, int offset) const;
  /// By region, its live nodes in order.
  std::vector<std::vector<NodeId>> nodes_by_region() const;

  std::vector<std::uint32_t> uses;          ///< By node; 0 is dead.
  std::vector<std::vector<int>> loop_rows;  ///< By parallel region, in order.
  std::vector<std::vector<int>> loop_yields;
  std::vector<bool> tables;

 private:
  class Search;
  /// The column of its table that an access touches at this offset, unless that depends on the launch.
  std::optional<int> column_of(const Action& access, int offset) const;

  const Graph& graph_;
  /// By table, then by column. Keeping a scan's whole state for a gradient would keep work alive that nothing needs.
  std::vector<std::vector<bool>> columns_;
};

/// Calls `visit(first, count)` for each stretch of [0, size) where `holds` is true.
template <class Test, class Visit>
void for_each_run(int size, Test holds, Visit visit) {
  for (int first = 0, end = 0; first < size; first = ++end) {
    while (end < size && holds(end)) ++end;
    if (end > first) visit(first, end - first);
  }
}

/// Arithmetic for one sample and one turn of each scan, with parallel loops and products multiplied out. An FMA, a sine
/// or a cosine counts as one.
std::int64_t count_operations(const Program& program);

}  // namespace dynjit::ir
