#include "ir/passes/replay.hpp"

#include <algorithm>
#include <utility>

#include "ir/trace/parallel_for.hpp"
#include "ir/trace/record.hpp"

namespace dynjit::ir {
namespace {

std::vector<Operand> replay_all(const Program& program, std::vector<Operand> arguments, Inlining inlining) {
  return Replay(program, indices(program.arrays.size() - program.input_count()), std::move(arguments), inlining).run();
}

bool stays_call(const Function& function, Inlining inlining) {
  return inlining == Inlining::none || (inlining == Inlining::unless_ruled && function.rule);
}

Program replayed(const Program& program, Inlining inlining) {
  return record(program.ports(Array::Role::input), program.graph.options,
                [&](std::vector<Operand> arguments) { return replay_all(program, std::move(arguments), inlining); });
}

}  // namespace

std::vector<Operand> invoke(const FunctionPtr& function, std::vector<Operand> arguments, Inlining inlining) {
  Graph& graph = Recording::graph();
  if (stays_call(*function, inlining)) return graph.call(function, std::move(arguments));
  for (std::size_t k = 0; k < arguments.size(); ++k)
    arguments[k] = graph.suited_to(function->inputs[k], std::move(arguments[k]));
  return replay_all(function->program(), std::move(arguments), inlining);
}

Program flatten(const FunctionPtr& function, TraceOptions options, Inlining inlining) {
  return record(function->inputs, options,
                [&](std::vector<Operand> arguments) { return invoke(function, std::move(arguments), inlining); });
}

Program pruned(const Program& program) { return replayed(program, Inlining::none); }

Program without_calls(Program program, Inlining inlining) {
  const auto is_to_go = [&](const Action& action) { return action.callee && !stays_call(*action.callee, inlining); };
  if (std::ranges::none_of(program.graph.actions, is_to_go)) return program;
  return replayed(program, inlining);
}

std::vector<Value> Replay::Layer::of(std::span<const Value> source) const {
  std::vector<Value> mapped(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) mapped[i] = of(source[i]);
  return mapped;
}

Replay::Replay(const Program& source, const std::vector<int>& outputs, std::vector<Operand> arguments,
               Inlining inlining)
    : program_(source),
      source_(source.graph),
      graph_(Recording::graph()),
      outputs_(outputs),
      live_(source, outputs),
      nodes_(live_.nodes_by_region()),
      counts_(graph_, source.ports(Array::Role::input), arguments),
      regions_(source_.regions.size()),
      inlining_(inlining),
      scratch_(regions_.size()) {
  add_layer(std::move(arguments));
  for (TableId id = 0; id < std::ssize(source_.tables); ++id) {
    if (source_.tables[id].kind == Table::Kind::scratch) scratch_[source_.tables[id].home].push_back(id);
  }
}

void Replay::add_layer(std::vector<Operand> arguments) {
  Layer layer{{}, std::vector<Value>(source_.nodes.size()), std::vector(source_.tables.size(), kNoTable)};
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Array& input = program_.arrays[k];
    if (input.table != kNoTable) layer.tables[input.table] = arguments[k].table;
    if (input.table == kNoTable) arguments[k].values.resize(input.width);
  }
  layer.arguments = std::move(arguments);
  layers_.push_back(std::move(layer));
}

std::vector<Operand> Replay::run() {
  replay_region(kTop);
  graph_.enter(0);
  return operands(0, source_outputs());
}

std::vector<Operand> Replay::source_outputs() const {
  std::vector<Operand> outputs;
  for (const int index : outputs_) {
    const Array& array = program_.arrays[program_.input_count() + index];
    outputs.push_back({array.values, array.table});
  }
  return outputs;
}

void Replay::replay_region(RegionId id) {
  regions_[id] = graph_.open_region();
  for (const TableId scratch : scratch_[id]) {
    for (Layer& layer : layers_) layer.tables[scratch] = kNoTable;
  }
  RegionId latest_loop = kTop;
  auto change = source_.strand_changes.begin();
  for (const NodeId at : nodes_[id]) {
    const Node& node = source_.nodes[at];
    const auto next = std::upper_bound(change, source_.strand_changes.end(), at);
    // A strand that was left and entered again stays two runs, or it would be cut into tasks unlike its twins.
    if (arity(node.op) > 0 && std::exchange(change, next) != next) graph_.enter(0);
    if (arity(node.op) > 0) {
      graph_.enter(node.strand);
      replay_arithmetic(at);
    } else if (node.op != Op::result) {
      replay_leaf(at);
    } else if (node.number(0) != latest_loop) {
      graph_.enter(node.strand);
      replay_parallel(latest_loop = node.number(0));
    }
  }
}

/// The other leaves get their values from their loop or action.
void Replay::replay_leaf(NodeId id) {
  const Node& node = source_.nodes[id];
  if (node.op == Op::constant) layers_[0].values[id] = graph_.constant(source_.number(Value(id)));
  if (node.op == Op::action) replay_action(source_.actions[node.number(0)]);
  for (Layer& layer : layers_) {
    if (node.op == Op::input) layer.values[id] = layer.arguments[node.number(0)].values[node.number(1)];
    if (node.op == Op::last)
      layer.values[id] = layer.values[source_.regions[node.number(0)].carries[node.number(1)].node];
  }
}

std::array<Traced, 3> Replay::operands_of(const Node& node) const {
  std::array<Traced, 3> mapped;
  for (int i = 0; i < arity(node.op); ++i) mapped[i] = Traced(value(node.arguments[i]));
  return mapped;
}

void Replay::replay_arithmetic(NodeId id) {
  const auto [a, b, c] = operands_of(source_.nodes[id]);
  layers_[0].values[id] = graph_.apply(source_.nodes[id].op, {a.value, b.value, c.value});
}

void Replay::read_columns(
    RegionId loop, const std::function<std::vector<Traced>(const std::function<std::vector<Traced>(int)>&)>& read) {
  std::map<int, std::vector<const Region::Column*>> records;
  for (const Region::Column& column : source_.regions[loop].columns) {
    if (live_[column.node]) records[column.record].push_back(&column);
  }
  for (Layer& layer : layers_) {
    for (const auto& record : records) {
      const std::vector<const Region::Column*>& columns = record.second;
      const std::vector<Traced> values = read([&](int row) {
        std::vector<Traced> entries(columns.size());
        for (std::size_t c = 0; c < columns.size(); ++c) entries[c] = Traced(layer.of(columns[c]->rows[row]));
        return entries;
      });
      for (std::size_t c = 0; c < columns.size(); ++c) layer.values[columns[c]->node] = values[c].value;
    }
  }
}

void Replay::replay_parallel(RegionId id) {
  const Region& loop = source_.regions[id];
  const std::vector<int>&rows = live_.loop_rows[id], &yields = live_.loop_yields[id];
  const auto results = parallel_for<Traced>(rows, [&](const auto& row) {
    read_columns(id, [&](const auto& lookup) { return row.read(lookup); });
    replay_region(id);
    std::vector<Traced> record;
    for (const Layer& layer : layers_) {
      for (const int yield : yields) record.emplace_back(layer.of(loop.yields[yield]));
    }
    return record;
  });
  for (std::size_t r = 0; r < rows.size(); ++r) {
    auto result = results[r].begin();
    for (Layer& layer : layers_) {
      for (const int yield : yields) layer.values[loop.result(rows[r], yield)] = (result++)->value;
    }
  }
}

void Replay::replay_scan(RegionId id) {
  const Region& scan = source_.regions[id];
  graph_.open_scan(counts_[scan.turns], scan.backward, scan.guarded);
  layers_[0].values[scan.turn] = graph_.turn();
  std::vector<std::pair<Layer*, const Region::Carry*>> state;
  for (int index = 0; index < std::ssize(layers_); ++index) {
    Layer& layer = layers_[index];
    for (const Region::Carry& carry : scan.carries) {
      if (!live_[carry.node] || !has_node(index, carry.node)) continue;
      const bool is_guard = scan.guarded && &carry == scan.carries.data();
      const bool is_kept = carry.next == Value(carry.node) && !is_guard;
      layer.values[carry.node] = is_kept ? layer.of(carry.initial) : graph_.carry(layer.of(carry.initial));
      if (!is_kept) state.emplace_back(&layer, &carry);
    }
  }
  begin_turn(id);
  replay_region(id);
  for (const auto& [layer, carry] : state) graph_.set_next(layer->values[carry->node], layer->of(carry->next));
  graph_.close();
  for (const auto& [layer, carry] : state) layer->values[carry->node] = graph_.last(layer->values[carry->node]);
}

void Replay::replay_action(const Action& action) {
  switch (action.kind) {
    case Action::Kind::scan:
      return replay_scan(action.body);
    case Action::Kind::call:
      return set_results(0, action, invoke(action.callee, operands(0, action.arguments()), inlining_));
    case Action::Kind::measure:
      layers_[0].values[action.outcome(0).node()] = graph_.measure(table(0, action.table));
      return;
    case Action::Kind::read:
    case Action::Kind::write:
      for (int layer = 0; layer < std::ssize(layers_); ++layer) {
        if (has_table(layer, action.table)) replay_transfer(layer, action);
      }
      return;
    case Action::Kind::product:
      std::ranges::copy(
          graph_.product(address(action, table(0, action.table)), action.grid, layers_[0].of(action.data())),
          layers_[0].values.begin() + action.outcome(0).node());
      return;
    case Action::Kind::outer:
      const std::vector<Value> data = layers_[0].of(action.data());
      const std::span both(data);
      return graph_.add_outer_product(address(action, table(0, action.table)), action.grid,
                                      both.first(action.grid.rows), both.subspan(action.grid.rows));
  }
}

void Replay::replay_transfer(int layer, const Action& action) {
  const TableId target = table(layer, action.table);
  const bool reads = action.kind == Action::Kind::read;
  const auto is_live = [&](int i) { return reads ? live_[action.outcome(i).node()] : live_.needs(action, i); };
  for_each_run(action.grid.columns, is_live, [&](int first, int count) {
    const Address at = address(action, target, first);
    if (!reads) return graph_.write(at, layers_[layer].of(action.data().subspan(first, count)));
    std::ranges::copy(graph_.read(at, count), layers_[layer].values.begin() + action.outcome(first).node());
  });
}

TableId Replay::table(int layer, TableId source) {
  TableId& target = layers_[layer].tables[source];
  if (target != kNoTable) return target;
  const Table& like = source_.tables[source];
  if (layer > 0 || like.kind != Table::Kind::constant)
    return target = table_like(source, like.accumulates || !has_table(layer, source));
  std::vector<Value> entries(like.numbers.size());
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = graph_.constant(like.numbers[i]);
  return target = graph_.rows_of(entries, like.rows, like.width);
}

TableId Replay::table_like(TableId source, bool accumulates) {
  const Table& like = source_.tables[source];
  return graph_.add_table(
      {.rows = counts_[like.rows], .width = like.width, .home = regions_[like.home], .accumulates = accumulates});
}

Address Replay::address(const Action& action, TableId table, int offset) const {
  const Address at = action.address();
  return {table, value(at.row), at.pitch, graph_.add(value(at.column), graph_.constant(offset))};
}

Operand Replay::operand(int layer, const Operand& source) {
  return {layers_[layer].of(source.values), source.table == kNoTable ? kNoTable : table(layer, source.table)};
}

std::vector<Operand> Replay::operands(int layer, const std::vector<Operand>& source) {
  std::vector<Operand> mapped;
  mapped.reserve(source.size());
  for (const Operand& each : source) mapped.push_back(operand(layer, each));
  return mapped;
}

void Replay::set_results(int layer, const Action& call, const std::vector<Operand>& results) {
  auto outcome = layers_[layer].values.begin() + call.outcome(0).node();
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (call.result_tables[k] != kNoTable) layers_[layer].tables[call.result_tables[k]] = results[k].table;
    outcome = std::ranges::copy(results[k].values, outcome).out;
  }
}

}  // namespace dynjit::ir
