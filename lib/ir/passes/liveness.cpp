#include "ir/passes/liveness.hpp"

#include <algorithm>

#include "ir/trace/parallel_for.hpp"

namespace dynjit::ir {

class Liveness::Search {
 public:
  explicit Search(Liveness& live)
      : live_(live), graph_(live.graph_), makers_(graph_.tables.size()), is_whole_(graph_.tables.size()) {
    loops_.reserve(graph_.regions.size());
    for (const Region& region : graph_.regions)
      loops_.push_back({std::vector<bool>(region.rows), std::vector<bool>(region.yields.size()), {}});
    for (const Action& action : graph_.actions) {
      if (action.changes_table()) makers_[action.table].push_back(&action);
      for (const TableId table : action.result_tables) {
        if (table != kNoTable) makers_[table].push_back(&action);
      }
    }
  }

  void use_output(const Array& array) {
    for (const Value value : array.values) use(value);
    if (array.table != kNoTable) use_whole(array.table);
    use_region(array.writer);
  }

  void finish() {
    while (!pending_.empty()) {
      const Node& node = graph_.nodes[pending_.back()];
      pending_.pop_back();
      for (const Value operand : node.operands()) use(operand);
      if (arity(node.op) == 0) follow_leaf(node);
    }
  }

 private:
  /// A parallel loop's operand is needed where a live row crosses a live column, whichever is found first.
  struct Found {
    std::vector<bool> rows, yields;
    std::vector<int> columns;
  };

  void use(Value value) {
    if (live_.uses[value.node()]++ == 0) pending_.push_back(value.node());
  }

  void use_region(RegionId id) {
    if (id != kTop) use(Value(graph_.regions[id].end));
  }

  void follow_leaf(const Node& node) {
    const Region& region = graph_.regions[node.region];
    if (node.op == Op::result) {
      use_result(node.number(0), node.number(1), node.number(2));
    } else if (node.op == Op::operand) {
      loops_[node.region].columns.push_back(node.number(0));
      for (const int row : live_.loop_rows[node.region]) use(region.columns[node.number(0)].rows[row]);
    } else if (node.op == Op::carry) {
      use(region.carries[node.number(0)].initial);
      use(region.carries[node.number(0)].next);
    } else if (node.op == Op::last) {
      use(Value(graph_.regions[node.number(0)].carries[node.number(1)].node));
      use_region(node.number(0));
    } else if (node.op == Op::outcome) {
      const Action& action = graph_.actions[node.number(0)];
      use(Value(action.node));
      if (action.kind == Action::Kind::read) use_column(action.table, live_.column_of(action, node.number(1)));
    } else if (node.op == Op::action) {
      use_region(node.region);
      follow_action(graph_.actions[node.number(0)]);
    }
  }

  void follow_action(const Action& action) {
    const bool is_write = action.kind == Action::Kind::write;
    for (const Value operand :
         std::span(action.operands).first(is_write ? Action::kAddressOperands : action.operands.size()))
      use(operand);
    if (action.kind == Action::Kind::product) use_whole(action.table);
    for (const TableId table : action.argument_tables) {
      if (table != kNoTable) use_whole(table);
    }
    const Region& body = graph_.regions[action.body];
    if (body.guarded) use(Value(body.carries[0].node));
  }

  void use_whole(TableId table) { use_column(table, std::nullopt); }

  /// Without a column, uses all.
  void use_column(TableId table, std::optional<int> column) {
    std::vector<bool>& columns = live_.columns_[table];
    const int width = graph_.tables[table].width;
    const bool is_first = !live_.tables[table];
    live_.tables[table] = true;
    if (is_whole_[table] || makers_[table].empty() || (column && !is_first && columns[*column])) return;
    columns.resize(width);
    for (const Action* maker : makers_[table]) {
      const int count = maker->kind == Action::Kind::write ? maker->grid.columns : 0;
      const std::optional<int> start = live_.column_of(*maker, 0);
      if (count == 0 || !start) {
        if (!is_first) continue;
        use(Value(maker->node));
        for (int i = 0; i < count; ++i) use(maker->data()[i]);
        continue;
      }
      const int end = std::min(*start + count, column ? *column + 1 : width);
      for (int at = std::max(*start, column.value_or(0)); at < end; ++at) {
        if (columns[at]) continue;
        use(Value(maker->node));
        use(maker->data()[at - *start]);
      }
    }
    is_whole_[table] = !column;
    if (column) columns[*column] = true;
    if (!column) columns.assign(width, true);
  }

  void use_result(RegionId id, int row, int yield) {
    const Region& loop = graph_.regions[id];
    if (!loops_[id].yields[yield]) {
      loops_[id].yields[yield] = true;
      live_.loop_yields[id].push_back(yield);
      use(loop.yields[yield]);
    }
    if (!loops_[id].rows[row]) {
      loops_[id].rows[row] = true;
      live_.loop_rows[id].push_back(row);
      for (const int column : loops_[id].columns) use(loop.columns[column].rows[row]);
    }
  }

  Liveness& live_;
  const Graph& graph_;
  std::vector<NodeId> pending_;
  std::vector<Found> loops_;                        ///< By region.
  std::vector<std::vector<const Action*>> makers_;  ///< By table: the actions that fill it.
  std::vector<bool> is_whole_;
};

Liveness::Liveness(const Program& program)
    : Liveness(program, indices(program.arrays.size() - program.input_count())) {}

Liveness::Liveness(const Program& program, const std::vector<int>& outputs)
    : uses(program.graph.nodes.size()),
      loop_rows(program.graph.regions.size()),
      loop_yields(loop_rows.size()),
      tables(program.graph.tables.size()),
      graph_(program.graph),
      columns_(tables.size()) {
  Search search(*this);
  for (const int output : outputs) search.use_output(program.arrays[program.input_count() + output]);
  search.finish();
  for (std::vector<int>& rows : loop_rows) std::sort(rows.begin(), rows.end());
  for (std::vector<int>& yields : loop_yields) std::sort(yields.begin(), yields.end());
}

std::optional<int> Liveness::column_of(const Action& access, int offset) const {
  if (access.table == kNoTable) return std::nullopt;
  const Address at = access.address();
  const Table& table = graph_.tables[at.table];
  if (table.width == 0 || !graph_.is_constant(at.column)) return std::nullopt;
  // An access that has to be moved inside the table keeps its columns only if it lies within one row.
  const std::int64_t column = whole_index(graph_.number(at.column));
  const bool is_in_row = column + access.grid.columns <= table.width;
  if (!is_in_row || (at.row != kZero && at.pitch != table.width)) return std::nullopt;
  return static_cast<int>(column) + offset;
}

bool Liveness::needs(const Action& write, int offset) const {
  const std::optional<int> column = column_of(write, offset);
  return !column || columns_[write.table][*column];
}

std::vector<std::vector<NodeId>> Liveness::nodes_by_region() const {
  std::vector<std::vector<NodeId>> nodes(graph_.regions.size());
  for (NodeId id = 0; id < uses.size(); ++id) {
    if (uses[id] > 0) nodes[graph_.nodes[id].region].push_back(id);
  }
  return nodes;
}

std::int64_t count_operations(const Program& program) {
  const Graph& graph = program.graph;
  const Liveness live(program);
  std::int64_t operations = 0;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (!live[id] || arity(node.op) == 0 || node.op == Op::copy) continue;
    operations += graph.is_parallel(node.region) ? std::ssize(live.loop_rows[node.region]) : 1;
  }
  for (const Action& action : graph.actions) {
    const bool multiplies = action.kind == Action::Kind::product || action.kind == Action::Kind::outer;
    if (multiplies && live[action.node]) operations += std::int64_t{action.grid.rows} * action.grid.columns;
  }
  return operations;
}

}  // namespace dynjit::ir
