// A graph with the arrays that it reads and writes: all that a back end knows of a kernel.
#pragma once

#include "ir/trace/graph.hpp"

namespace dynjit::ir {

struct Array {
  /// A tape is written by one scan and read by a later one.
  enum class Role { input, output, tape };
  Role role = Role::input;
  int width = 0;  ///< Values in a sample, or in one step of it.
  bool per_step = false;
  RegionId writer = kTop;     ///< The scan that writes a per-step array.
  std::vector<Value> values;  ///< What is written.
};

struct Program {
  Graph graph;
  std::vector<Array> arrays;  ///< The inputs, then the outputs, then the tape if there is one.
};

/// What the outputs depend on.
struct Liveness {
  explicit Liveness(const Program& program);

  std::vector<std::uint32_t> uses;          ///< By node; 0 is dead.
  std::vector<std::vector<int>> loop_rows;  ///< By region, in order.
  std::vector<std::vector<int>> loop_yields;

  bool operator[](NodeId node) const { return uses[node] > 0; }
};

/// A program runs as segments: the even ones once, the odd ones, which are its scans, once a step.
struct Segments {
  Segments(const Program& program, const Liveness& live);

  std::vector<RegionId> scans;        ///< Segment 2k + 1 is scans[k].
  std::vector<std::uint8_t> of_node;  ///< Every node of a loop is in the segment of the loop's results.

  int count() const { return 2 * static_cast<int>(scans.size()) + 1; }
  int of_scan(RegionId scan) const;
};

/// Keeps only these outputs, counted from the first, in this order.
void keep_outputs(Program& program, const std::vector<int>& kept);

/// Fuses products into explicit FMAs and gives every stored value a writer. Nothing may be traced afterwards.
void optimise(Program& program);

/// Arithmetic for one sample and step, with loops multiplied out. An FMA, a sine or a cosine counts as one.
std::int64_t count_operations(const Program& program);

}  // namespace dynjit::ir
