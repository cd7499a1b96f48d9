// Uses a fuzzer's input as a saved function, and whatever loads in all the ways that a user can.
#pragma once

#include <algorithm>

#include "api/recipe.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/reference/interpreter.hpp"
#include "function/saved/format.hpp"
#include "ir/passes/replay.hpp"
#include "ir/passes/verify.hpp"
#include "ir/trace/record.hpp"

namespace dynjit::testing {

/// What follows the magic, the version, the length and the checksum.
inline std::string_view after_header(std::string_view file) {
  return file.substr(std::min(file.size(), saved::sealed("").size()));
}

inline Sizes small_sizes() {
  Sizes sizes(Extents{.batch = 3});
  sizes.named = {3, 2, 0, 1};
  return sizes;
}

/// The outputs for made-up inputs, in f64.
inline std::vector<std::vector<double>> sample_results(const Function& function, Executor executor) {
  Sizes sizes = small_sizes();
  std::fill(sizes.named.begin() + std::ssize(function.size_names()), sizes.named.end(), 0);
  std::vector<std::vector<double>> inputs, outputs;
  std::vector<InputView> input_views;
  std::vector<OutputView> output_views;
  int count = 0;
  for (const ArrayInfo& array : function.inputs()) {
    std::vector<double>& values = inputs.emplace_back(sizes.rows(array) * sizes.row_size(array));
    for (double& value : values) value = (++count * 7 % 23 - 11) / 8.0;
    input_views.emplace_back(values.data());
  }
  for (const ArrayInfo& array : function.outputs())
    output_views.emplace_back(outputs.emplace_back(sizes.rows(array) * sizes.row_size(array)).data());
  function.compile(Dtype::f64, {.executor = executor}).run(input_views, output_views, sizes);
  return outputs;
}

/// About the steps that one sample takes. A valid function can take any time that it likes, which is no finding.
inline double steps_in(const ir::Program& program) {
  const ir::Graph& graph = program.graph;
  const Sizes sizes = small_sizes();
  std::vector<double> runs(graph.regions.size(), 1);
  for (std::size_t id = 1; id < runs.size(); ++id) {
    const ir::Region& loop = graph.regions[id];
    runs[id] = runs[loop.parent] * static_cast<double>(std::max<std::int64_t>({1, loop.rows, sizes.of(loop.turns)}));
  }
  double steps = 0;
  for (const ir::Node& node : graph.nodes) steps += runs[node.region];
  for (const ir::Table& table : graph.tables)
    steps += runs[table.home] * static_cast<double>(sizes.of(table.rows)) * table.width;
  for (const ir::Array& array : program.arrays) steps += array.width;
  return steps;
}

inline void run_if_quick(const Function& function) {
  constexpr double kMostSteps = 1e5;
  const ir::Program program = ir::flatten(function.state().body, ir::kKeepStructure);
  if (steps_in(program) > kMostSteps) return;
  ir::verify(program);
  sample_results(function, Executor::reference());
  if (!cpu::why_unavailable()) sample_results(function, Executor::cpu(1));
  Source(function, Dtype::f32).recipe().generate({.shared_budget = 48 << 10});
}

/// Returns whether it loads. Throws if a function that loaded then fails, other than by meeting a limit.
inline bool use_if_it_loads(std::string_view file) {
  std::optional<Function> loaded;
  try {
    loaded = Function::from_bytes(file);
  } catch (const Error& error) {
    if (error.code() == Code::internal) throw;
    return false;
  }
  if (Function::from_bytes(loaded->to_bytes()).identity() != loaded->identity() || loaded->text().empty())
    throw std::logic_error("the function changed when it was saved again");
  try {
    run_if_quick(*loaded);
    run_if_quick(loaded->per_sample().jvp());
    run_if_quick(loaded->per_sample().vjp());
  } catch (const Error& error) {
    if (error.code() != Code::limit_exceeded) throw;
  }
  return true;
}

}  // namespace dynjit::testing
