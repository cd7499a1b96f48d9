// Tracing a program again, into the graph that is being recorded. That is how a call is replaced with its body, and how
// both modes of differentiation work. Constants fold anew, dead work is left out, and short parallel loops unroll.
#pragma once

#include "ir/passes/liveness.hpp"
#include "ir/trace/function.hpp"
#include "ir/trace/traced.hpp"

namespace dynjit::ir {

/// Which calls are replaced with their bodies. Differentiation needs to see those that have a rule of their own.
enum class Inlining : std::uint8_t { none, unless_ruled, all };

/// Traces a call, or the function's body in its place.
std::vector<Operand> invoke(const FunctionPtr& function, std::vector<Operand> arguments, Inlining inlining);

/// The function's program, traced with these options.
Program flatten(const FunctionPtr& function, TraceOptions options, Inlining inlining = Inlining::all);

/// The same program without its dead work.
Program pruned(const Program& program);

/// The same program with the bodies of its calls in their place.
Program without_calls(Program program, Inlining inlining = Inlining::all);

class Replay {
 public:
  /// Traces nothing yet. Only what `outputs` need will be.
  Replay(const Program& source, const std::vector<int>& outputs, std::vector<Operand> arguments, Inlining inlining);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  virtual ~Replay() = default;

  /// Returns those outputs.
  std::vector<Operand> run();

 protected:
  /// What stands for each of the source's nodes and tables. The first layer has their values, and forward mode adds one
  /// for their tangents. Loops, reads and writes treat all layers alike.
  struct Layer {
    std::vector<Operand> arguments;
    std::vector<Value> values;
    std::vector<TableId> tables;

    Value of(Value source) const { return values[source.node()].negated_if(source.negated()); }
    std::vector<Value> of(std::span<const Value> source) const;
  };

  /// An argument may be empty, and is then zero.
  void add_layer(std::vector<Operand> arguments);
  /// Whether the layer can be other than zero there.
  virtual bool has_node(int /*layer*/, NodeId /*id*/) const { return true; }
  virtual bool has_table(int /*layer*/, TableId /*id*/) const { return true; }

  void replay_region(RegionId id);
  virtual void replay_arithmetic(NodeId id);
  virtual void replay_action(const Action& action);
  /// Called in a scan's new body, once its state is there.
  virtual void begin_turn(RegionId /*scan*/) {}
  /// In a parallel loop's new body, reads a row of the columns. `read` is given a lookup by the source's row.
  void read_columns(RegionId loop,
                    const std::function<std::vector<Traced>(const std::function<std::vector<Traced>(int)>&)>& read);

  Value value(Value source) const { return layers_[0].of(source); }
  std::array<Traced, 3> operands_of(const Node& node) const;
  TableId table(int layer, TableId source);
  /// A new table of the source's size and lifetime.
  TableId table_like(TableId source, bool accumulates);
  /// The action's address, in another table.
  Address address(const Action& action, TableId table, int offset = 0) const;
  Operand operand(int layer, const Operand& source);
  std::vector<Operand> operands(int layer, const std::vector<Operand>& source);
  void set_results(int layer, const Action& call, const std::vector<Operand>& results);
  std::vector<Operand> source_outputs() const;

  const Program& program_;
  const Graph& source_;
  Graph& graph_;
  const std::vector<int> outputs_;
  const Liveness live_;
  const std::vector<std::vector<NodeId>> nodes_;  ///< By region.
  const Counts counts_;
  std::vector<Layer> layers_;
  std::vector<RegionId> regions_;  ///< By the source's region: where it was last traced.

 private:
  void replay_leaf(NodeId id);
  void replay_parallel(RegionId id);
  void replay_scan(RegionId id);
  void replay_transfer(int layer, const Action& action);

  Inlining inlining_;
  std::vector<std::vector<TableId>> scratch_;  ///< By its home.
};

}  // namespace dynjit::ir
