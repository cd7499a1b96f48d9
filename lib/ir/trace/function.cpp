#include "ir/trace/function.hpp"

namespace dynjit::ir {
namespace {

template <class Item>
std::string_view raw(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

Hash structure_of(const Program& program, const FunctionPtr& rule) {
  const Graph& graph = program.graph;
  // An operation counts by its name, so that a new row in their table changes no identity.
  std::array<std::uint32_t, 256> codes{};
  std::vector<std::array<std::uint32_t, 5>> nodes;
  nodes.reserve(graph.nodes.size());
  for (const auto& [op, strand, region, arguments] : graph.nodes) {
    std::uint32_t& code = codes[static_cast<std::size_t>(op)];
    if (code == 0) code = Hash::of(name_of(op)).low;
    nodes.push_back(
        {code, std::uint32_t{strand} << 16 | region, arguments[0].bits(), arguments[1].bits(), arguments[2].bits()});
  }
  Hasher hasher;
  hasher.add(rule ? rule->identity : Hash{}, raw(nodes), raw(graph.constants()), graph.regions.size());
  for (const Region& region : graph.regions) {
    hasher.add(region.kind, region.parent, region.rows, raw(region.yields), region.turns, region.backward,
               region.guarded, raw(region.carries), region.columns.size());
    for (const Region::Column& column : region.columns) hasher.add(column.record, raw(column.rows));
  }
  hasher.add(graph.tables.size(), graph.actions.size());
  for (const Table& table : graph.tables)
    hasher.add(table.kind, table.rows, table.width, table.array, raw(table.numbers), table.home, table.accumulates);
  for (const Action& action : graph.actions) {
    const Grid& grid = action.grid;
    hasher.add(action.kind, raw(action.operands), action.body, action.table, action.pitch, grid.rows, grid.columns,
               grid.row_step, grid.column_step, action.callee ? action.callee->identity : Hash{},
               action.argument_tables, action.result_tables);
  }
  for (const Array& array : program.arrays)
    hasher.add(array.role, array.rows, array.width, array.table, raw(array.values));
  return hasher.hash();
}

}  // namespace

Function::Function(std::vector<Port> input_ports, std::vector<Port> output_ports, Hash hash,
                   std::function<Program()> make, FunctionPtr vjp_rule)
    : inputs(std::move(input_ports)),
      outputs(std::move(output_ports)),
      identity(hash),
      rule(std::move(vjp_rule)),
      make_(std::move(make)) {}

Function::Function(Program program, FunctionPtr vjp_rule)
    : inputs(program.ports(Array::Role::input)),
      outputs(program.ports(Array::Role::output)),
      identity(structure_of(program, vjp_rule)),
      rule(std::move(vjp_rule)),
      program_(std::move(program)) {}

const Program& Function::program() const {
  const std::lock_guard lock(making_);
  if (!program_) program_ = make_();
  return *program_;
}

}  // namespace dynjit::ir
