// What a saved function must satisfy besides `ir::verify`, which sees one program at a time.
#include "function/saved/format.hpp"
#include "ir/passes/verify.hpp"
#include "ir/trace/record.hpp"
#include "support/names.hpp"

namespace dynjit::saved {
namespace {

/// About the work of replaying the program once, in nodes, without that of its callees.
std::uint64_t replay_size(const ir::Program& program) {
  // Setting up a replay, a loop or an action allocates, and so costs as much as several nodes.
  constexpr std::uint64_t kNodesForSetUp = 16;
  const ir::Graph& graph = program.graph;
  std::uint64_t size = kNodesForSetUp * (program.arrays.size() + graph.regions.size() + graph.actions.size());
  for (const ir::Node& node : graph.nodes) size += std::max(graph.regions[node.region].rows, 1);
  for (const ir::Region& region : graph.regions) size += region.rows;
  for (const ir::Action& action : graph.actions) size += action.operands.size();
  for (const ir::Table& table : graph.tables)
    size += 1 + (table.kind == ir::Table::Kind::scratch ? table.width : table.numbers.size());
  for (const ir::Array& array : program.arrays) size += array.table == ir::kNoTable ? array.width : 0;
  return size;
}

void check_ports(const std::vector<ArrayInfo>& arrays, const std::vector<ir::Port>& ports) {
  const auto fits = [](const ArrayInfo& array, const ir::Port& port) {
    return ir::port_of(array).rows == port.rows && ir::port_of(array).width == port.width;
  };
  if (!std::ranges::equal(arrays, ports, fits)) fail(Code::invalid_argument, "its shapes are not those of its program");
}

}  // namespace

void CheckedFunctions::add(ir::FunctionPtr function) {
  kFunctions.check(functions_.size() + 1);
  ir::verify(*function);
  Extent extent{.size = replay_size(function->program())};
  kExpandedSize.check(total_size_ += extent.size);
  const auto include = [&](const ir::FunctionPtr& callee) {
    if (!callee) return;
    const Extent& inner = extents_[position(*callee).value()];
    extent = {std::max(extent.depth, inner.depth + 1), extent.size + inner.size};
  };
  include(function->rule);
  for (const ir::Action& action : function->program().graph.actions) include(action.callee);
  kCallDepth.check(extent.depth);
  kExpandedSize.check(extent.size);
  positions_.try_emplace({function->identity.high, function->identity.low}, functions_.size());
  functions_.push_back(std::move(function));
  extents_.push_back(extent);
}

std::optional<std::size_t> CheckedFunctions::position(const ir::Function& function) const {
  const auto found = positions_.find({function.identity.high, function.identity.low});
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

void check_signature(const FunctionParts& function) {
  const std::string name = in_quotes(function.name);
  check_arrays(name, "argument", function.inputs, function.size_names.size());
  check_arrays(name, "result", function.outputs, function.size_names.size());
  check_ports(function.inputs, function.body->inputs);
  check_ports(function.outputs, function.body->outputs);
  for (int k = 0; k < std::ssize(function.size_names); ++k) {
    if (std::ranges::count(function.body->inputs, named_size(k), &ir::Port::rows) == 0)
      fail(Code::invalid_argument, "no argument has the size {}", in_quotes(function.size_names[k]));
  }
  for (const ArrayInfo& input : function.inputs) {
    if (input.reduction != Reduction::none)
      fail(Code::invalid_argument, "the argument {} has a reduction", in_quotes(input.name));
  }
  for (const ArrayInfo& output : function.outputs) {
    if (output.shared && output.reduction == Reduction::none)
      fail(Code::invalid_argument, "the result {} is shared, but has no reduction", in_quotes(output.name));
  }
}

}  // namespace dynjit::saved
