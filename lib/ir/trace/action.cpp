// Tables and calls in a graph.
#include <algorithm>

#include "ir/trace/function.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

bool are_zeros(std::span<const Value> values) { return std::ranges::count(values, kZero) == std::ssize(values); }

bool is_too_small(const Table& table, std::int64_t span) { return table.rows >= 0 && table.rows * table.width < span; }

Action access(Action::Kind kind, const Address& at, const Grid& grid, std::span<const Value> data = {}) {
  Action action{.kind = kind, .operands = {at.row, at.column}, .table = at.table, .pitch = at.pitch, .grid = grid};
  action.operands.insert(action.operands.end(), data.begin(), data.end());
  return action;
}

template <class ValueAt>
std::vector<Operand> by_port(const std::vector<Port>& ports, const std::vector<TableId>& tables, ValueAt value_at) {
  std::vector<Operand> operands;
  int next = 0;
  for (std::size_t k = 0; k < ports.size(); ++k) {
    Operand& operand = operands.emplace_back(Operand{.table = tables[k]});
    for (int i = 0; !ports[k].is_table && i < ports[k].width; ++i) operand.values.push_back(value_at(next++));
  }
  return operands;
}

}  // namespace

std::vector<Operand> Action::arguments() const {
  return by_port(callee->inputs, argument_tables, [&](int i) { return operands[i]; });
}

std::vector<Operand> Action::results() const {
  return by_port(callee->outputs, result_tables, [&](int i) { return outcome(i); });
}

TableId Graph::add_table(Table table) {
  if (std::max<Count>(table.rows, 1) * table.width > kMaxTableValues) {
    fail(
        Code::limit_exceeded,
        "an array of {} by {} values passes the limit of {}; a gradient keeps each turn of a loop, so take fewer turns",
        std::max<Count>(table.rows, 1), table.width, kMaxTableValues);
  }
  tables.push_back(std::move(table));
  return static_cast<TableId>(tables.size()) - 1;
}

TableId Graph::scratch_table(Count rows, int width, bool accumulates) {
  return add_table({.rows = rows, .width = width, .home = open_, .accumulates = accumulates});
}

std::optional<std::int64_t> Graph::fixed_start(const Address& at) const {
  if (!is_constant(at.row) || !is_constant(at.column)) return std::nullopt;
  return whole_index(number(at.row)) * at.pitch + whole_index(number(at.column));
}

std::optional<Entry> Graph::entry_of(Value value) const {
  const Node& node = nodes[value.node()];
  if (node.op != Op::outcome || value.negated()) return std::nullopt;
  const Action& read = actions[node.number(0)];
  if (read.kind != Action::Kind::read) return std::nullopt;
  const auto start = fixed_start(read.address());
  if (!start || *start + read.outcomes > tables[read.table].rows * tables[read.table].width) return std::nullopt;
  return Entry{read.table, *start + node.number(1)};
}

TableId Graph::table_behind(std::span<const Value> values) const {
  if (values.empty()) return kNoTable;
  const std::optional<Entry> first = entry_of(values[0]);
  if (!first || tables[first->table].rows * tables[first->table].width != std::ssize(values)) return kNoTable;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const std::optional<Entry> entry = entry_of(values[i]);
    if (!entry || entry->table != first->table || entry->index != i) return kNoTable;
  }
  return first->table;
}

TableId Graph::table_of(std::span<const Value> values) {
  if (const TableId whole = table_behind(values); whole != kNoTable) return whole;
  return rows_of(values, 1, static_cast<int>(values.size()));
}

TableId Graph::rows_of(std::span<const Value> values, Count rows, int width) {
  std::pair key(rows, std::vector(values.begin(), values.end()));
  const auto known = packed_.find(key);
  if (known != packed_.end() && is_open(tables[known->second].home) && tables[known->second].width == width)
    return known->second;
  Table table{.rows = rows, .width = width};
  const bool are_constants = std::ranges::all_of(values, [&](Value value) { return is_constant(value); });
  if (are_constants) {
    table.kind = Table::Kind::constant;
    for (const Value value : values) table.numbers.push_back(number(value));
  } else {
    table.home = region_for(values);
  }
  const TableId id = packed_[std::move(key)] = add_table(std::move(table));
  if (!are_constants) write_in(tables[id].home, {id}, values);
  return id;
}

std::vector<Value> Graph::look_up(Action action) {
  const RegionId region = region_for(action.operands, tables[action.table].home);
  return action.outcomes == 0 ? std::vector<Value>() : act(std::move(action), region);
}

Value Graph::measure(TableId table) {
  if (tables[table].rows >= 0) return constant(static_cast<double>(tables[table].rows));
  return look_up({.kind = Action::Kind::measure, .outcomes = 1, .table = table})[0];
}

std::vector<Value> Graph::read(const Address& at, int count) {
  if (is_too_small(tables[at.table], count)) return std::vector<Value>(count);
  const std::vector<double>& numbers = tables[at.table].numbers;
  const std::optional<std::int64_t> start = fixed_start(at);
  if (start && *start + count <= std::ssize(numbers)) {
    std::vector<Value> values(count);
    for (int i = 0; i < count; ++i) values[i] = constant(numbers[*start + i]);
    return values;
  }
  Action action = access(Action::Kind::read, at, {.columns = count});
  action.outcomes = count;
  return look_up(std::move(action));
}

std::vector<Value> Graph::read_all(TableId table) {
  return read({table}, static_cast<int>(tables[table].rows * tables[table].width));
}

void Graph::write_in(RegionId region, const Address& at, std::span<const Value> values) {
  if (values.empty() || (tables[at.table].accumulates && are_zeros(values))) return;
  act(access(Action::Kind::write, at, {.columns = static_cast<int>(values.size())}, values), region);
}

std::vector<Value> Graph::product(const Address& at, const Grid& matrix, std::span<const Value> x) {
  if (are_zeros(x) || is_too_small(tables[at.table], matrix.span())) return std::vector<Value>(matrix.rows);
  Action action = access(Action::Kind::product, at, matrix, x);
  action.outcomes = matrix.rows;
  return look_up(std::move(action));
}

void Graph::add_outer_product(const Address& at, const Grid& matrix, std::span<const Value> a,
                              std::span<const Value> b) {
  if (are_zeros(a) || are_zeros(b)) return;
  Action action = access(Action::Kind::outer, at, matrix, a);
  action.operands.insert(action.operands.end(), b.begin(), b.end());
  act(std::move(action), open_);
}

Operand Graph::suited_to(const Port& port, Operand operand) {
  if (port.is_table == (operand.table != kNoTable)) return operand;
  if (!port.is_table) return {read_all(operand.table)};
  if (port.rows >= 0) return {.table = table_of(operand.values)};
  // The callee takes a named size from the table's rows, so they must be right.
  return {.table = rows_of(operand.values, std::ssize(operand.values) / std::max(port.width, 1), port.width)};
}

std::vector<Operand> Graph::call(std::shared_ptr<const Function> callee, std::vector<Operand> arguments) {
  Action action{.kind = Action::Kind::call};
  RegionId region = kTop;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Operand& argument = arguments[k] = suited_to(callee->inputs[k], std::move(arguments[k]));
    action.argument_tables.push_back(argument.table);
    action.operands.insert(action.operands.end(), argument.values.begin(), argument.values.end());
    region = region_for(argument.values, region);
    if (argument.table != kNoTable && regions[tables[argument.table].home].depth > regions[region].depth)
      region = tables[argument.table].home;
  }
  const Counts counts(*this, callee->inputs, arguments);
  for (const Port& port : callee->outputs) {
    action.result_tables.push_back(
        port.is_table ? add_table({.rows = counts[port.rows], .width = port.width, .home = region}) : kNoTable);
    action.outcomes += port.is_table ? 0 : port.width;
  }
  action.callee = std::move(callee);
  act(std::move(action), region);
  return actions.back().results();
}

}  // namespace dynjit::ir
