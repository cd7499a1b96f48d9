// Forward mode: a replay with a second layer, which holds the tangent of each value and table.
#include "ir/passes/activity.hpp"
#include "ir/passes/differentiate.hpp"
#include "ir/passes/replay.hpp"
#include "ir/trace/derivative_rules.hpp"

namespace dynjit::ir {
namespace {

class ForwardReplay : public Replay {
 public:
  ForwardReplay(const Program& program, const Derivative& derivative, std::vector<Operand> arguments,
                std::vector<Operand> seeds)
      : Replay(program, derivative.outputs, std::move(arguments), Inlining::none),
        active_(program, live_, derivative.inputs) {
    std::vector<Operand> tangents(program.input_count());
    for (std::size_t k = 0; k < seeds.size(); ++k) tangents[derivative.inputs[k]] = std::move(seeds[k]);
    add_layer(std::move(tangents));
  }

  /// After `run`.
  std::vector<Operand> output_tangents() { return operands(kTangents, source_outputs()); }

 private:
  static constexpr int kTangents = 1;

  bool has_node(int layer, NodeId id) const override { return layer == 0 || active_[id]; }
  bool has_table(int layer, TableId id) const override { return layer == 0 || active_.table(id); }

  void replay_arithmetic(NodeId id) override {
    Replay::replay_arithmetic(id);
    if (!active_[id]) return;
    const Node& node = source_.nodes[id];
    Layer& tangents = layers_[kTangents];
    const std::array<Traced, 3> at = operands_of(node);
    Traced total;
    for (int i = 0; i < arity(node.op); ++i)
      total += times_partial(node.op, at, Traced(value(Value(id))), i, Traced(tangents.of(node.arguments[i])));
    tangents.values[id] = total.value;
  }

  void replay_action(const Action& action) override {
    Replay::replay_action(action);
    if (!active_[action.node]) return;
    if (action.kind == Action::Kind::product) differentiate_product(action);
    if (action.kind == Action::Kind::outer) differentiate_outer_product(action);
    if (action.kind == Action::Kind::call) transpose_rule(action);
  }

  /// d(M x) = M dx + dM x
  void differentiate_product(const Action& action) {
    const auto product = [&](int of_matrix, int of_vector) {
      return graph_.product(address(action, table(of_matrix, action.table)), action.grid,
                            layers_[of_vector].of(action.data()));
    };
    const std::vector<Value> by_vector = product(0, kTangents);
    const std::vector<Value> by_matrix =
        active_.table(action.table) ? product(kTangents, 0) : std::vector<Value>(by_vector.size());
    for (int i = 0; i < action.outcomes; ++i)
      layers_[kTangents].values[action.outcome(i).node()] = graph_.add(by_vector[i], by_matrix[i]);
  }

  /// d(a b^T) = da b^T + a db^T
  void differentiate_outer_product(const Action& action) {
    const Address at = address(action, table(kTangents, action.table));
    const std::span a = action.data().first(action.grid.rows), b = action.data().subspan(action.grid.rows);
    graph_.add_outer_product(at, action.grid, layers_[kTangents].of(a), layers_[0].of(b));
    graph_.add_outer_product(at, action.grid, layers_[0].of(a), layers_[kTangents].of(b));
  }

  /// A rule gives J^T y_bar, which is linear in y_bar. So its own reverse derivative by y_bar gives J x_dot.
  void transpose_rule(const Action& call) {
    const std::vector<Operand> inputs = call.arguments(), outputs = call.results();
    std::vector<Operand> arguments = operands(0, inputs);
    for (const Operand& output : outputs) arguments.push_back(operand(0, output));
    Derivative transpose{Derivative::Mode::reverse};
    for (const Operand& output : outputs) {
      transpose.inputs.push_back(static_cast<int>(arguments.size()));
      arguments.push_back({std::vector<Value>(output.values.size()),
                           output.table == kNoTable ? kNoTable : table_like(output.table, true)});
    }
    for (int k = 0; k < std::ssize(inputs); ++k) {
      if (!active_.any(inputs[k].values) && !active_.table(inputs[k].table)) continue;
      transpose.outputs.push_back(k);
      arguments.push_back(operand(kTangents, inputs[k]));
    }
    set_results(kTangents, call, graph_.call(derivative_of(call.callee->rule, transpose), std::move(arguments)));
  }

  const Activity active_;
};

}  // namespace

std::vector<Operand> forward_mode(const Program& program, const Derivative& derivative, std::vector<Operand> arguments,
                                  std::vector<Operand> seeds) {
  ForwardReplay replay(program, derivative, std::move(arguments), std::move(seeds));
  std::vector<Operand> results = replay.run();
  if (!derivative.with_value) results.clear();
  std::ranges::move(replay.output_tangents(), std::back_inserter(results));
  return results;
}

}  // namespace dynjit::ir
