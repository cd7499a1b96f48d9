#include "ir/trace/record.hpp"

namespace dynjit::ir {

Port port_of(const ArrayInfo& array) {
  return {array.per_step() ? array.shape[0] : 1, static_cast<int>(array.size()), array.per_step()};
}

std::vector<Port> input_ports(const std::vector<ArrayInfo>& inputs) {
  std::vector<Port> ports = output_ports(inputs);
  for (std::size_t k = 0; k < inputs.size(); ++k) ports[k].is_table |= inputs[k].shared;
  return ports;
}

std::vector<Port> output_ports(const std::vector<ArrayInfo>& outputs) {
  std::vector<Port> ports;
  ports.reserve(outputs.size());
  for (const ArrayInfo& output : outputs) ports.push_back(port_of(output));
  return ports;
}

std::vector<Operand> add_inputs(Program& program, const std::vector<Port>& ports) {
  std::vector<Operand> arguments;
  for (const Port& port : ports) {
    const int array = static_cast<int>(arguments.size());
    Operand& argument = arguments.emplace_back();
    if (port.is_table) argument.table = program.graph.add_table({Table::Kind::input, port.rows, port.width, array});
    for (int i = 0; !port.is_table && i < port.width; ++i) argument.values.push_back(program.graph.input(array, i));
    program.arrays.push_back({Array::Role::input, port.rows, port.width, argument.table});
  }
  return arguments;
}

void add_output(Program& program, Operand result) {
  Graph& graph = program.graph;
  if (result.table != kNoTable && graph.tables[result.table].rows < 0) {
    const Table& table = graph.tables[result.table];
    return program.arrays.push_back({Array::Role::output, table.rows, table.width, result.table});
  }
  std::vector<Value> values = graph.suited_to({}, std::move(result)).values;
  program.arrays.push_back({Array::Role::output, 1, static_cast<int>(values.size()), kNoTable, std::move(values)});
}

Program record(const std::vector<Port>& inputs, TraceOptions options,
               const std::function<std::vector<Operand>(std::vector<Operand>)>& body) {
  Program program;
  program.graph.options = options;
  const Recording recording(program.graph);
  for (Operand& result : body(add_inputs(program, inputs))) add_output(program, std::move(result));
  return program;
}

Program record(const std::vector<ArrayInfo>& inputs, const std::vector<ArrayInfo>& outputs, TraceOptions options,
               const TracedFunction& function) {
  return record(output_ports(inputs), options, [&](const std::vector<Operand>& arguments) {
    Graph& graph = Recording::graph();
    std::vector<Series<Traced>> series;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const std::vector<Value>& values = arguments[k].values;
      series.push_back(
          {arguments[k].table, static_cast<int>(inputs[k].size()), std::vector<Traced>(values.begin(), values.end())});
    }
    const std::vector<std::vector<Traced>> given = function(series);

    RegionId scan = graph.regions.size() - 1;
    while (scan != kTop && graph.regions[scan].turns != kSteps) --scan;
    std::vector<Operand> results(outputs.size());
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      for (const Traced value : given[k]) results[k].values.push_back(value.value);
      if (!outputs[k].per_step()) continue;
      const int width = static_cast<int>(outputs[k].size());
      const TableId path = graph.scratch_table(kSteps, width, false);
      graph.write_in(scan, {path, Value(graph.regions[scan].turn), width}, results[k].values);
      results[k] = {.table = path};
    }
    return results;
  });
}

}  // namespace dynjit::ir
