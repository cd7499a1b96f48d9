#include "backends/reference/interpreter.hpp"

#include <cmath>

#include "support/fail.hpp"
#include "support/interrupt.hpp"

namespace dynjit::reference {

using ir::Action;
using ir::NodeId;
using ir::Op;
using ir::Value;

class Interpreter::Sample {
 public:
  Sample(const Interpreter& interpreter, const Arrays& inputs, const Sizes& sizes)
      : interpreter_(interpreter),
        graph_(interpreter.program_.graph),
        inputs_(inputs),
        sizes_(sizes),
        values_(graph_.nodes.size()),
        scratch_(graph_.tables.size()) {}

  Arrays run() {
    run_region(ir::kTop);
    Arrays outputs;
    for (const ir::Array& array : interpreter_.program_.arrays) {
      if (array.role != ir::Array::Role::output) continue;
      std::vector<double>& output = outputs.emplace_back();
      if (array.table != ir::kNoTable) output = entries_of(array.table);
      for (const Value value : array.values) output.push_back(of(value));
    }
    return outputs;
  }

 private:
  double of(Value value) const { return value.negated() ? -values_[value.node()] : values_[value.node()]; }

  const std::vector<double>& entries_of(ir::TableId id) const {
    const ir::Table& table = graph_.tables[id];
    if (table.kind == ir::Table::Kind::scratch) return scratch_[id];
    return table.kind == ir::Table::Kind::input ? inputs_[table.array] : table.numbers;
  }

  void run_region(ir::RegionId region) {
    for (const ir::TableId id : interpreter_.scratch_[region])
      scratch_[id].assign(sizes_.of(graph_.tables[id].rows) * graph_.tables[id].width, 0.0);
    for (const NodeId id : interpreter_.nodes_[region]) {
      const ir::Node& node = graph_.nodes[id];
      if (arity(node.op) == 0) {
        run_leaf(id);
        continue;
      }
      std::array<double, 3> operands{};
      for (int i = 0; i < arity(node.op); ++i) operands[i] = of(node.arguments[i]);
      values_[id] = evaluate(node.op, operands);
    }
  }

  /// The other leaves get their values from their scan or action.
  void run_leaf(NodeId id) {
    const ir::Node& node = graph_.nodes[id];
    if (node.op == Op::result) fail(Code::internal, "parallel loops are unrolled before a program is interpreted");
    if (node.op == Op::constant) values_[id] = graph_.number(Value(id));
    if (node.op == Op::input) values_[id] = inputs_[node.number(0)][node.number(1)];
    if (node.op == Op::last) values_[id] = values_[graph_.regions[node.number(0)].carries[node.number(1)].node];
    if (node.op == Op::action) run_action(graph_.actions[node.number(0)]);
  }

  void run_scan(ir::RegionId id) {
    const ir::Region& scan = graph_.regions[id];
    const std::int64_t turns = sizes_.of(scan.turns);
    set_state(scan, &ir::Region::Carry::initial);
    for (std::int64_t pass = 0; pass < turns && (!scan.guarded || values_[scan.carries[0].node] < 0); ++pass) {
      if (turns > 1) throw_if_interrupted();
      values_[scan.turn] = static_cast<double>(scan.backward ? turns - 1 - pass : pass);
      run_region(id);
      set_state(scan, &ir::Region::Carry::next);
    }
  }

  void set_state(const ir::Region& scan, Value ir::Region::Carry::*source) {
    std::vector<double> state;
    state.reserve(scan.carries.size());
    for (const ir::Region::Carry& carry : scan.carries) state.push_back(of(carry.*source));
    for (std::size_t i = 0; i < state.size(); ++i) values_[scan.carries[i].node] = state[i];
  }

  void run_action(const Action& action) {
    const std::span outcomes = std::span(values_).subspan(action.node + 1, action.outcomes);
    std::ranges::fill(outcomes, 0.0);
    switch (action.kind) {
      case Action::Kind::scan:
        return run_scan(action.body);
      case Action::Kind::call:
        fail(Code::internal, "calls are expanded before a program is interpreted");
      case Action::Kind::measure:
        outcomes[0] = static_cast<double>(sizes_.of(graph_.tables[action.table].rows));
        return;
      case Action::Kind::read:
        return for_each_entry(action, entries_of(action.table), [&](double entry, int, int j) { outcomes[j] = entry; });
      case Action::Kind::write:
        return for_each_entry(action, scratch_[action.table], [&](double& entry, int, int j) {
          entry = graph_.tables[action.table].accumulates ? entry + of(action.data()[j]) : of(action.data()[j]);
        });
      case Action::Kind::product:
        return for_each_entry(action, entries_of(action.table),
                              [&](double entry, int i, int j) { outcomes[i] += entry * of(action.data()[j]); });
      case Action::Kind::outer:
        return for_each_entry(action, scratch_[action.table], [&](double& entry, int i, int j) {
          entry += of(action.data()[i]) * of(action.data()[action.grid.rows + j]);
        });
    }
  }

  template <class Entries, class Visit>
  void for_each_entry(const Action& action, Entries& entries, Visit visit) const {
    const ir::Address at = action.address();
    const ir::Grid& grid = action.grid;
    const std::int64_t start = std::min(ir::whole_index(of(at.row)) * at.pitch + ir::whole_index(of(at.column)),
                                        std::ssize(entries) - grid.span());
    for (int i = 0; start >= 0 && i < grid.rows; ++i) {
      for (int j = 0; j < grid.columns; ++j)
        visit(entries[start + std::int64_t{i} * grid.row_step + std::int64_t{j} * grid.column_step], i, j);
    }
  }

  const Interpreter& interpreter_;
  const ir::Graph& graph_;
  const Arrays& inputs_;
  const Sizes& sizes_;
  std::vector<double> values_;  ///< By node.
  Arrays scratch_;              ///< By table.
};

Interpreter::Interpreter(ir::Program program) : program_(std::move(program)), scratch_(program_.graph.regions.size()) {
  const ir::Liveness live(program_);
  nodes_ = live.nodes_by_region();
  for (ir::TableId id = 0; id < std::ssize(live.tables); ++id) {
    const ir::Table& table = program_.graph.tables[id];
    if (live.tables[id] && table.kind == ir::Table::Kind::scratch) scratch_[table.home].push_back(id);
  }
}

Interpreter::Arrays Interpreter::operator()(const Arrays& inputs, const Sizes& sizes) const {
  return Sample(*this, inputs, sizes).run();
}

}  // namespace dynjit::reference
