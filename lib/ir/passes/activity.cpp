#include "ir/passes/activity.hpp"

#include <algorithm>
#include <utility>

namespace dynjit::ir {

Activity::Activity(const Program& program, const Liveness& live, const std::vector<int>& inputs)
    : graph_(program.graph),
      inputs_(program.arrays.size()),
      nodes_(graph_.nodes.size()),
      tables_(graph_.tables.size()) {
  const auto mark_table = [&](TableId id) {
    if (id != kNoTable) tables_[id] = true;
  };
  for (const int input : inputs) {
    inputs_[input] = true;
    mark_table(program.arrays[input].table);
  }
  // A scan's state depends on nodes that come after it, so one sweep may not be enough.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (!live[id] || nodes_[id] || !depends(node)) continue;
      nodes_[id] = has_changed = true;
      if (node.op != Op::action) continue;
      const Action& action = graph_.actions[node.number(0)];
      if (action.changes_table()) mark_table(action.table);
      std::ranges::for_each(action.result_tables, mark_table);
    }
  }
}

bool Activity::any(std::span<const Value> values) const {
  return std::ranges::any_of(values, [&](Value value) { return nodes_[value.node()]; });
}

bool Activity::depends(const Node& node) const {
  const Region& region = graph_.regions[node.region];
  if (node.op == Op::input) return inputs_[node.number(0)];
  if (node.op == Op::operand) return any(region.columns[node.number(0)].rows);
  if (node.op == Op::result) return nodes_[graph_.regions[node.number(0)].yields[node.number(2)].node()];
  if (node.op == Op::last) return nodes_[graph_.regions[node.number(0)].carries[node.number(1)].node];
  if (node.op == Op::action) return depends(graph_.actions[node.number(0)]);
  if (node.op == Op::outcome) return nodes_[graph_.actions[node.number(0)].node];
  if (node.op != Op::carry) return any(node.operands());
  const Region::Carry& carry = region.carries[node.number(0)];
  return !(region.guarded && node.number(0) == 0) && any({{carry.initial, carry.next}});
}

bool Activity::depends(const Action& action) const {
  switch (action.kind) {
    case Action::Kind::scan:
    case Action::Kind::measure:
      return false;
    case Action::Kind::call:
      return any(action.operands) || std::ranges::any_of(action.argument_tables, [&](TableId id) { return table(id); });
    case Action::Kind::read:
    case Action::Kind::product:
      return table(action.table) || any(action.data());
    case Action::Kind::write:
    case Action::Kind::outer:
      return any(action.data());
  }
  return false;
}

}  // namespace dynjit::ir
