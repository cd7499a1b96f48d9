// Making a program by running code that traces.
#pragma once

#include <functional>

#include "ir/trace/program.hpp"
#include "ir/trace/scan.hpp"

namespace dynjit::ir {

/// Functions keep every parallel loop and every strand, since they do not yet know their back end.
inline constexpr TraceOptions kKeepStructure{.unroll_limit = 0, .strands = true};

Port port_of(const ArrayInfo& array);
std::vector<Port> input_ports(const std::vector<ArrayInfo>& inputs);
/// An output is a table only if it has a named size.
std::vector<Port> output_ports(const std::vector<ArrayInfo>& outputs);

/// Gives an empty program these inputs, and returns them.
std::vector<Operand> add_inputs(Program& program, const std::vector<Port>& ports);
void add_output(Program& program, Operand result);

/// The program of a body, which traces into `Recording::graph()`.
Program record(const std::vector<Port>& inputs, TraceOptions options,
               const std::function<std::vector<Operand>(std::vector<Operand>)>& body);

using TracedFunction = std::function<std::vector<std::vector<Traced>>(const std::vector<Series<Traced>>& inputs)>;

/// The program of code that is generic over its scalar. Outputs with a time axis belong to its last scan over it.
Program record(const std::vector<ArrayInfo>& inputs, const std::vector<ArrayInfo>& outputs, TraceOptions options,
               const TracedFunction& function);

}  // namespace dynjit::ir
