// Random changes to a program's fields. Few changed bytes leave a valid program, but many of these do, so a series of
// them leads to programs that pass the verifier and that no trace would give.
#pragma once

#include <random>

#include "fuzz/function_input.hpp"

namespace dynjit::testing {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  /// With one change in it or in something that it calls. Nothing if the verifier refuses that.
  std::optional<Function> changed(const Function& function) {
    FunctionParts parts = function.state();
    try {
      parts.body = changed(*parts.body);
      saved::check_signature(parts);
    } catch (const Error&) {
      return std::nullopt;
    }
    return make_function(std::move(parts));
  }

 private:
  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  ir::Count any_count() { return below(8) - 2; }

  template <class Item, class Change>
  void change_one(std::vector<Item>& items, Change change) {
    if (!items.empty()) change(items[below(items.size())]);
  }

  ir::FunctionPtr changed(const ir::Function& function) {
    ir::Program program = function.program();
    ir::Graph& graph = program.graph;
    const auto rewire = [&](ir::Value& value) {
      value = ir::Value(below(graph.nodes.size())).negated_if(below(2) == 0);
    };
    const auto rewire_one = [&](std::vector<ir::Value>& values) { change_one(values, rewire); };
    const auto region = [&](auto change) { change_one(graph.regions, change); };
    const auto table = [&](auto change) { change_one(graph.tables, change); };
    const auto action = [&](auto change) { change_one(graph.actions, change); };
    const auto arithmetic = [&](auto change) {
      change_one(graph.nodes, [&](ir::Node& node) { arity(node.op) > 0 ? void(change(node)) : void(); });
    };
    const auto any_table = [&](ir::TableId& id) { id = below(graph.tables.size() + 1) - 1; };
    const std::vector<std::function<void()>> changes = {
        [&] { arithmetic([&](auto& it) { rewire(it.arguments[below(arity(it.op))]); }); },
        [&] { arithmetic([&](auto& it) { it.op = static_cast<ir::Op>(below(ir::kOperationCount)); }); },
        [&] { arithmetic([&](auto& it) { it.region = below(graph.regions.size()); }); },
        [&] { arithmetic([&](auto& it) { it.strand = below(256); }); },
        [&] { region([&](auto& it) { it.turns = any_count(); }); },
        [&] { region([&](auto& it) { (below(2) == 0 ? it.guarded : it.backward) ^= true; }); },
        [&] { region([&](auto& it) { change_one(it.carries, [&](auto& carry) { rewire(carry.initial); }); }); },
        [&] { region([&](auto& it) { change_one(it.carries, [&](auto& carry) { rewire(carry.next); }); }); },
        [&] { region([&](auto& it) { change_one(it.columns, [&](auto& column) { rewire_one(column.rows); }); }); },
        [&] { region([&](auto& it) { rewire_one(it.yields); }); },
        [&] { table([&](auto& it) { it.rows = any_count(); }); },
        [&] { table([&](auto& it) { it.width = below(10); }); },
        [&] { table([&](auto& it) { it.home = below(graph.regions.size()); }); },
        [&] { table([&](auto& it) { it.accumulates ^= true; }); },
        [&] { action([&](auto& it) { rewire_one(it.operands); }); },
        [&] { action([&](auto& it) { it.operands.empty() ? void() : rewire(it.operands[0]); }); },
        [&] { action([&](auto& it) { any_table(it.table); }); },
        [&] { action([&](auto& it) { change_one(it.argument_tables, any_table); }); },
        [&] { action([&](auto& it) { it.pitch = below(2) == 0 ? below(10) : ir::Graph::kMaxTableValues; }); },
        [&] { action([&](auto& it) { (below(2) == 0 ? it.grid.row_step : it.grid.column_step) = below(12); }); },
        [&] { action([&](auto& it) { it.callee = it.callee ? changed(*it.callee) : nullptr; }); },
        [&] {
          change_one(program.arrays, [&](auto& it) { it.per_step() ? any_table(it.table) : rewire_one(it.values); });
        },
    };
    changes[below(changes.size())]();
    auto result = std::make_shared<ir::Function>(std::move(program), function.rule);
    ir::verify(*result);
    return result;
  }

  std::mt19937 random_;
};

}  // namespace dynjit::testing
