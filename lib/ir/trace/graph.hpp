// The traced computation: scalar nodes in topological order, folded as they are made.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/trace/operations.hpp"

namespace dynjit::ir {

using NodeId = std::uint32_t;

/// A node with a sign. Negation is free because it lives on the edge.
class Value {
 public:
  constexpr Value() = default;
  constexpr explicit Value(NodeId node, bool negated = false) : bits_(node << 1 | (negated ? 1U : 0U)) {}

  constexpr NodeId node() const { return bits_ >> 1; }
  constexpr bool negated() const { return (bits_ & 1) != 0; }
  constexpr std::uint32_t bits() const { return bits_; }
  constexpr Value magnitude() const { return Value(node()); }
  /// Node 0 is the constant zero, which has no sign.
  constexpr Value negated_if(bool flip) const { return Value(node(), flip != negated() && node() != 0); }
  constexpr Value operator-() const { return negated_if(true); }
  constexpr bool operator==(const Value&) const = default;
  constexpr bool operator<(const Value& other) const { return bits_ < other.bits_; }

 private:
  std::uint32_t bits_ = 0;
};

inline constexpr Value kZero{0};
inline constexpr Value kOne{1};

using RegionId = std::uint16_t;
inline constexpr RegionId kTop = 0;

/// A hint that code of different strands, such as two limbs, can run side by side. Strand 0 is common to all.
using Strand = std::uint8_t;

struct Node {
  Op op = Op::constant;
  Strand strand = 0;
  RegionId region = kTop;  ///< The innermost loop or scan that the value varies with, so invariants hoist themselves.
  std::array<Value, 3> arguments;

  std::span<const Value> operands() const { return {arguments.data(), static_cast<std::size_t>(arity(op))}; }
  /// A leaf's argument.
  std::uint32_t number(int which) const { return arguments[which].node(); }
};

/// The top level, the body of a parallel loop or the body of a scan.
struct Region {
  enum class Kind { top, scan, loop };  // In the order of their nesting.
  Kind kind = Kind::top;
  RegionId parent = kTop;
  NodeId begin = 0;  ///< The nodes made while it was open; a loop's results start at `end`.
  NodeId end = 0;

  // A loop maps rows of operands to rows of results.
  struct Column {
    NodeId node = 0;
    int record = 0;  ///< Columns that were read together, and so are best stored together.
    std::vector<Value> rows;
  };
  int rows = 0;
  std::vector<Column> columns;
  std::vector<Value> yields;  ///< The body's value for each column of results.

  // A scan carries state from step to step.
  struct Carry {
    NodeId node = 0;
    Value initial;
    Value next;
  };
  bool backward = false;
  std::vector<Carry> carries;

  NodeId result(int row, int column) const { return end + row * yields.size() + column; }
};

/// What suits the back end. Both can change the last bits of a result, so all layouts of a kernel share them.
struct TraceOptions {
  std::size_t unroll_limit = 0;  ///< A loop whose rows times body come to at most this many nodes is unrolled.
  bool strands = false;          ///< Whether to keep strands apart, so that they can run side by side.
};

class Graph {
 public:
  /// Tracing stops with an error past this many nodes.
  static constexpr std::size_t kMaxNodes = std::size_t{1} << 22;
  /// And past this many entries in its loops' tables.
  static constexpr std::size_t kMaxTableEntries = 2 * kMaxNodes;

  Graph();

  Value constant(double number);
  Value input(int array, int element, RegionId region = kTop);
  Value add(Value a, Value b);
  Value mul(Value a, Value b);
  Value div(Value a, Value b);
  Value sqrt(Value a);
  Value sin(Value a);
  Value cos(Value a);
  Value select(Value test, Value if_negative, Value otherwise);
  /// One of the above, by its Op.
  Value apply(Op op, const std::array<Value, 3>& operands);

  /// The same number, from a node that can be told to store it within `region`.
  Value storable(Value value, RegionId region = kTop);

  /// Gives new nodes this strand, if the options keep strands apart.
  void enter(Strand next);

  RegionId open(Region::Kind kind);
  void close();
  RegionId open_region() const { return open_; }
  /// What the open loop's iterations read: one value for each row.
  Value operand(std::vector<Value> rows, int record);
  /// Makes the result nodes of a closed loop.
  void yield(RegionId loop, std::vector<Value> values);
  Value carry(RegionId scan, Value initial);
  Value last(RegionId scan, int carry_index);

  bool is_constant(Value value) const { return nodes[value.node()].op == Op::constant; }
  double number(Value constant) const;
  RegionId region_of(Value value) const { return nodes[value.node()].region; }
  bool is_loop(RegionId region) const { return regions[region].kind == Region::Kind::loop; }

  std::vector<Node> nodes;
  std::vector<Region> regions;
  Strand strand = 0;                   ///< Given to new nodes.
  std::vector<NodeId> strand_changes;  ///< The first node after each `enter`, in order.
  TraceOptions options;

 private:
  struct Bucket {
    NodeId id = 0;  ///< 0 is empty.
    std::uint32_t hash = 0;
  };

  Value leaf(Op op, RegionId region, std::uint32_t first, std::uint32_t second = 0, std::uint32_t third = 0);
  Value arithmetic(Op op, Value a, Value b = kZero, Value c = kZero);
  Value intern(const Node& node);
  Value append(const Node& node);
  void grow_buckets();

  std::vector<double> pool_;
  std::unordered_map<std::uint64_t, Value> constants_;
  /// By node: the first that has it as its latest operand. Most nodes are found here, which spares a cache miss.
  std::vector<NodeId> first_users_;
  std::vector<Bucket> buckets_;  ///< The others, by open addressing.
  std::size_t interned_ = 0;
  std::size_t table_entries_ = 0;
  RegionId open_ = kTop;
};

}  // namespace dynjit::ir
