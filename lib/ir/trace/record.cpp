#include "ir/trace/record.hpp"

namespace dynjit::ir {

Program record(const std::vector<ArrayInfo>& inputs, const std::vector<ArrayInfo>& outputs, TraceOptions options,
               const TracedFunction& function) {
  Program program;
  Graph& graph = program.graph;
  graph.options = options;
  const Recording recording(graph);

  std::vector<Series<Traced>> arguments;
  for (const ArrayInfo& input : inputs) {
    Series<Traced> series{static_cast<int>(arguments.size()), static_cast<int>(input.size())};
    for (int i = 0; i < series.width && !input.per_step(); ++i)
      series.values.emplace_back(graph.input(series.array, i));
    program.arrays.push_back({Array::Role::input, series.width, input.per_step()});
    arguments.push_back(std::move(series));
  }
  const std::vector<std::vector<Traced>> results = function(arguments);

  RegionId scan = graph.regions.size() - 1;
  while (scan != kTop && graph.is_loop(scan)) --scan;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    Array array{Array::Role::output, static_cast<int>(outputs[k].size()), outputs[k].per_step(),
                outputs[k].per_step() ? scan : kTop};
    for (const Traced result : results[k]) array.values.push_back(result.value);
    program.arrays.push_back(std::move(array));
  }
  return program;
}

}  // namespace dynjit::ir
