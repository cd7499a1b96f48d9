#include <algorithm>

#include "ir/passes/liveness.hpp"
#include "ir/passes/optimise.hpp"

namespace dynjit::ir {
namespace {

/// An output at least this long is taken from its table as it lies, with no code for each value.
constexpr std::size_t kShortestTableOutput = 64;

/// The column at which an access touches the row of its scan's turn, if that scan can stream the table.
std::optional<int> streamed_column(const Graph& graph, const Action& action) {
  if (action.kind != Action::Kind::read && action.kind != Action::Kind::write) return std::nullopt;
  const Address at = action.address();
  const Table& table = graph.tables[at.table];
  const Region& scan = graph.regions[graph.nodes[action.node].region];
  if (scan.depth != 1 || scan.guarded || scan.turns != table.rows || table.rows >= 0) return std::nullopt;
  if (at.row != Value(scan.turn) || at.pitch != table.width || !graph.is_constant(at.column)) return std::nullopt;
  const std::int64_t column = whole_index(graph.number(at.column));
  return column + action.grid.columns <= table.width ? std::optional<int>(column) : std::nullopt;
}

/// False if the table is still needed, or is not written by one scan that can stream it.
bool stream_writes(Graph& graph, const Liveness& live, Array& output) {
  std::vector<std::pair<const Action*, int>> writes;
  for (const Action& action : graph.actions) {
    if (action.table != output.table || !live[action.node] || action.kind == Action::Kind::measure) continue;
    const std::optional<int> column = action.changes_table() ? streamed_column(graph, action) : std::nullopt;
    if (!column) return false;
    writes.emplace_back(&action, *column);
    if (graph.nodes[action.node].region != graph.nodes[writes[0].first->node].region) return false;
  }
  if (writes.empty()) return false;
  output.writer = graph.nodes[writes[0].first->node].region;
  output.values.resize(output.width);
  for (const auto& [write, column] : writes) {
    for (int i = 0; i < write->grid.columns; ++i) {
      // A new node comes after the scan, unless it belongs to it.
      Value& total = output.values[column + i];
      total = total == kZero ? write->data()[i] : graph.add(graph.storable(total, output.writer), write->data()[i]);
    }
  }
  return true;
}

void copy_rows(Graph& graph, Array& output) {
  output.writer = graph.open_scan(output.rows);
  output.values = graph.read({output.table, graph.turn(), output.width}, output.width);
  graph.close();
}

}  // namespace

void stream_arrays(Program& program) {
  Graph& graph = program.graph;
  const Liveness live(program);
  const std::span outputs = std::span(program.arrays).subspan(program.input_count());
  std::vector<Array*> copied;
  for (Array& output : outputs) {
    if (output.per_step() && !stream_writes(graph, live, output)) copied.push_back(&output);
  }
  for (Array* output : copied) copy_rows(graph, *output);
  for (Array& output : outputs) {
    const TableId whole = output.values.size() < kShortestTableOutput ? kNoTable : graph.table_behind(output.values);
    const bool is_kept = !output.per_step() && whole != kNoTable && graph.tables[whole].kind == Table::Kind::scratch;
    output.table = is_kept ? whole : kNoTable;
    if (is_kept) output.values.clear();
  }

  for (const Action& action : graph.actions) {
    if (action.kind != Action::Kind::read || graph.tables[action.table].kind != Table::Kind::input) continue;
    const std::optional<int> column = streamed_column(graph, action);
    for (int i = 0; column && i < action.outcomes; ++i) {
      Node& node = graph.nodes[action.outcome(i).node()];
      node.op = Op::input;
      node.arguments = {Value(graph.tables[action.table].array), Value(*column + i)};
    }
  }
}

}  // namespace dynjit::ir
