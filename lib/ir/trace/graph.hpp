// The traced computation: scalar nodes in topological order, folded as they are made.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/trace/action.hpp"
#include "ir/trace/operations.hpp"

namespace dynjit::ir {

/// A hint that code of different strands, such as two limbs, can run side by side. Strand 0 is common to all.
using Strand = std::uint8_t;

struct Node {
  Op op = Op::constant;
  Strand strand = 0;
  RegionId region = kTop;  ///< The innermost loop that the value varies with, so invariants hoist themselves.
  std::array<Value, 3> arguments;

  std::span<const Value> operands() const { return {arguments.data(), static_cast<std::size_t>(arity(op))}; }
  /// A leaf's argument.
  std::uint32_t number(int which) const { return arguments[which].node(); }
};

/// The top level, or the body of a loop. Regions form a tree, whose parallel loops are leaves.
/// A region's nodes are computed in the order of their numbers.
struct Region {
  enum class Kind : std::uint8_t { top, scan, parallel };
  Kind kind = Kind::top;
  RegionId parent = kTop;
  int depth = 0;
  NodeId begin =
      0;           ///< The nodes made while it was open. After them come a parallel loop's results, or a scan's action.
  NodeId end = 0;  ///< 0 while it is open.

  // A parallel loop maps rows of operands to rows of results.
  struct Column {
    NodeId node = 0;
    int record = 0;  ///< Columns that were read together, and so are best stored together.
    std::vector<Value> rows;
  };
  int rows = 0;
  std::vector<Column> columns;
  std::vector<Value> yields;  ///< The body's value for each column of results.

  // A scan carries state from turn to turn.
  struct Carry {
    NodeId node = 0;
    Value initial;
    Value next;
  };
  Count turns = 0;
  bool backward = false;
  /// A sample takes a turn only while its first carry is negative. That makes `while`, and with one turn, `if`.
  bool guarded = false;
  NodeId turn = 0;
  std::vector<Carry> carries;

  NodeId result(int row, int column) const { return end + row * yields.size() + column; }
};

/// What suits the back end. Both can change the last bits of a result, so all layouts of a kernel share them.
struct TraceOptions {
  std::size_t unroll_limit = 0;  ///< A loop whose rows times body come to at most this many nodes is unrolled.
  bool strands = false;          ///< Whether to keep strands apart, so that they can run side by side.
  /// Zeros fold and rows share work only in unrolled code, which is worth more to a derivative than to its function.
  /// So an algorithm of at most this many operations is unrolled whole before it is differentiated.
  std::int64_t unrolled_for_derivatives = 0;
};

class Graph {
 public:
  /// Tracing stops with an error past this many nodes.
  static constexpr std::size_t kMaxNodes = std::size_t{1} << 22;
  /// And past this many entries in its loops' tables.
  static constexpr std::size_t kMaxTableEntries = 2 * kMaxNodes;
  /// And past this many loops inside each other.
  static constexpr int kMaxDepth = 32;
  /// The most values in a table, or in one row if their number is chosen at launch. An f32 can count that far.
  static constexpr std::int64_t kMaxTableValues = std::int64_t{1} << 24;

  Graph();
  /// One that was stored. It can be replayed once its regions, tables and actions are set, but not traced into.
  Graph(std::vector<Node> stored, std::vector<double> constants)
      : nodes(std::move(stored)), pool_(std::move(constants)) {}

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

  RegionId open_parallel(int rows);
  RegionId open_scan(Count turns, bool backward = false, bool guarded = false);
  /// Of the innermost region.
  void close();
  RegionId open_region() const { return open_; }

  /// What the open parallel loop's iterations read: one value for each row.
  Value operand(std::vector<Value> rows, int record);
  /// Makes the result nodes of a closed parallel loop.
  void yield(RegionId loop, std::vector<Value> values);

  /// Of the open scan.
  Value turn() const { return Value(regions[open_].turn); }
  /// A new part of the open scan's state. It keeps its value unless `set_next` gives it another.
  Value carry(Value initial);
  void set_next(Value carry, Value next);
  /// What a carry holds once its scan, which is closed, has ended.
  Value last(Value carry);

  TableId add_table(Table table);
  /// One that is made anew each time the open region starts.
  TableId scratch_table(Count rows, int width, bool accumulates);
  /// A table that holds these values. It copies them only if no table does so yet.
  TableId table_of(std::span<const Value> values);
  /// The same, where the number of its rows matters.
  TableId rows_of(std::span<const Value> values, Count rows, int width);
  /// The table of which these values are all the entries, in order, or `kNoTable`.
  TableId table_behind(std::span<const Value> values) const;
  /// The entry that an address names, if its row and column are constants.
  std::optional<std::int64_t> fixed_start(const Address& at) const;
  /// Where in a table the value was read, if that place is the same in every sample and turn.
  std::optional<Entry> entry_of(Value value) const;

  /// Its number of rows.
  Value measure(TableId table);
  std::vector<Value> read(const Address& at, int count);
  /// Of a table with a fixed number of rows.
  std::vector<Value> read_all(TableId table);
  void write(const Address& at, std::span<const Value> values) { write_in(open_, at, values); }
  void write_in(RegionId region, const Address& at, std::span<const Value> values);
  /// The matrix that starts at the address, times x.
  std::vector<Value> product(const Address& at, const Grid& matrix, std::span<const Value> x);
  /// Adds a times b transposed to that matrix.
  void add_outer_product(const Address& at, const Grid& matrix, std::span<const Value> a, std::span<const Value> b);
  /// Records a call, which a later pass replaces with the function's body.
  std::vector<Operand> call(std::shared_ptr<const Function> callee, std::vector<Operand> arguments);
  /// The operand as a table, or as values, whichever the port wants.
  Operand suited_to(const Port& port, Operand operand);

  bool is_constant(Value value) const { return nodes[value.node()].op == Op::constant; }
  double number(Value constant) const;
  RegionId region_of(Value value) const { return nodes[value.node()].region; }
  bool is_parallel(RegionId region) const { return regions[region].kind == Region::Kind::parallel; }
  bool is_open(RegionId region) const { return regions[region].end == 0; }
  const std::vector<double>& constants() const { return pool_; }

  std::vector<Node> nodes;
  std::vector<Region> regions;
  std::vector<Table> tables;
  std::vector<Action> actions;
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
  RegionId open(Region region);
  /// Where work on these values belongs: as far out as they allow, but never outside a guard.
  RegionId region_for(std::span<const Value> values, RegionId at_least = kTop) const;
  /// Returns its outcomes.
  std::vector<Value> act(Action action, RegionId region);
  std::vector<Value> look_up(Action action);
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
  RegionId guarded_ = kTop;  ///< The innermost open region that has a guard.
  std::map<std::pair<Count, std::vector<Value>>, TableId> packed_;
};

}  // namespace dynjit::ir
