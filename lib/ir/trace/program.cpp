#include "ir/trace/program.hpp"

#include <algorithm>

namespace dynjit::ir {

Liveness::Liveness(const Program& program)
    : uses(program.graph.nodes.size()), loop_rows(program.graph.regions.size()), loop_yields(loop_rows.size()) {
  const Graph& graph = program.graph;
  std::vector<NodeId> pending;
  const auto use = [&](Value value) {
    if (uses[value.node()]++ == 0) pending.push_back(value.node());
  };
  for (const Array& array : program.arrays) std::for_each(array.values.begin(), array.values.end(), use);

  // A loop's operand is needed where a live row crosses a live column, whichever is found first.
  struct Found {
    std::vector<bool> rows, yields;
    std::vector<int> columns;
  };
  std::vector<Found> found;
  found.reserve(graph.regions.size());
  for (const Region& region : graph.regions) {
    found.push_back({std::vector<bool>(region.rows), std::vector<bool>(region.yields.size()), {}});
  }
  const auto use_result = [&](RegionId id, int row, int yield) {
    const Region& loop = graph.regions[id];
    if (!found[id].yields[yield]) {
      found[id].yields[yield] = true;
      loop_yields[id].push_back(yield);
      use(loop.yields[yield]);
    }
    if (!found[id].rows[row]) {
      found[id].rows[row] = true;
      loop_rows[id].push_back(row);
      for (const int column : found[id].columns) use(loop.columns[column].rows[row]);
    }
  };

  while (!pending.empty()) {
    const Node& node = graph.nodes[pending.back()];
    pending.pop_back();
    for (const Value operand : node.operands()) use(operand);
    const Region& region = graph.regions[node.region];
    if (node.op == Op::result) {
      use_result(node.number(0), node.number(1), node.number(2));
    } else if (node.op == Op::operand) {
      found[node.region].columns.push_back(node.number(0));
      for (const int row : loop_rows[node.region]) use(region.columns[node.number(0)].rows[row]);
    } else if (node.op == Op::carry) {
      use(region.carries[node.number(0)].initial);
      use(region.carries[node.number(0)].next);
    } else if (node.op == Op::last) {
      use(Value(graph.regions[node.number(0)].carries[node.number(1)].node));
    }
  }
  for (std::vector<int>& rows : loop_rows) std::sort(rows.begin(), rows.end());
  for (std::vector<int>& yields : loop_yields) std::sort(yields.begin(), yields.end());
}

Segments::Segments(const Program& program, const Liveness& live) : of_node(program.graph.nodes.size()) {
  const Graph& graph = program.graph;
  for (std::size_t id = 0; id < graph.regions.size(); ++id) {
    if (graph.regions[id].kind == Region::Kind::scan) scans.push_back(id);
  }
  if (scans.empty()) return;

  std::vector<int> of_region(graph.regions.size());
  for (std::size_t id = 1; id < graph.regions.size(); ++id) {
    of_region[id] = graph.is_loop(id) ? of_region[graph.regions[id].parent] : of_scan(id);
  }
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!live[id]) continue;
    int segment = of_region[node.region];
    const auto follow = [&](Value value) { segment = std::max<int>(segment, of_node[value.node()]); };
    for (const Value operand : node.operands()) follow(operand);
    if (node.op == Op::operand) {
      for (const Value row : graph.regions[node.region].columns[node.number(0)].rows) follow(row);
    }
    if (node.op == Op::result) segment = of_region[node.number(0)];
    if (node.op == Op::last) segment = of_scan(node.number(0)) + 1;
    if (graph.is_loop(node.region)) of_region[node.region] = segment;
    of_node[id] = segment;
  }
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (graph.is_loop(graph.nodes[id].region)) of_node[id] = of_region[graph.nodes[id].region];
  }
}

int Segments::of_scan(RegionId scan) const {
  return 2 * static_cast<int>(std::find(scans.begin(), scans.end(), scan) - scans.begin()) + 1;
}

void keep_outputs(Program& program, const std::vector<int>& kept) {
  std::vector<Array> inputs, outputs, tapes;
  const std::size_t tape = program.arrays.size() - 1;
  for (Array& array : program.arrays) {
    (array.role == Array::Role::input    ? inputs
     : array.role == Array::Role::output ? outputs
                                         : tapes)
        .push_back(std::move(array));
  }
  program.arrays = std::move(inputs);
  for (const int output : kept) program.arrays.push_back(outputs[output]);
  if (tapes.empty()) return;
  for (Node& node : program.graph.nodes) {
    if (node.op == Op::input && node.number(0) == tape) node.arguments[0] = Value(program.arrays.size());
  }
  program.arrays.push_back(std::move(tapes[0]));
}

std::int64_t count_operations(const Program& program) {
  const Liveness live(program);
  std::int64_t operations = 0;
  for (NodeId id = 0; id < program.graph.nodes.size(); ++id) {
    const Node& node = program.graph.nodes[id];
    if (!live[id] || arity(node.op) == 0 || node.op == Op::copy || node.op == Op::stop_gradient) continue;
    operations +=
        program.graph.is_loop(node.region) ? static_cast<std::int64_t>(live.loop_rows[node.region].size()) : 1;
  }
  return operations;
}

}  // namespace dynjit::ir
