#include "ir/passes/differentiate.hpp"

#include "ir/passes/replay.hpp"
#include "ir/trace/record.hpp"

namespace dynjit::ir {
namespace {

std::vector<Port> derivative_inputs(const std::vector<Port>& inputs, const std::vector<Port>& outputs,
                                    const Derivative& derivative) {
  const bool is_forward = derivative.mode == Derivative::Mode::forward;
  std::vector<Port> ports = inputs;
  for (const int k : is_forward ? derivative.inputs : derivative.outputs)
    ports.push_back((is_forward ? inputs : outputs)[k]);
  return ports;
}

std::vector<Port> derivative_outputs(const Function& function, const Derivative& derivative) {
  const bool is_forward = derivative.mode == Derivative::Mode::forward;
  std::vector<Port> ports;
  for (const int k : derivative.outputs) {
    if (derivative.with_value) ports.push_back(function.outputs[k]);
  }
  for (const int k : is_forward ? derivative.outputs : derivative.inputs) {
    Port& port = ports.emplace_back((is_forward ? function.outputs : function.inputs)[k]);
    port.is_table = port.rows < 0;
  }
  return ports;
}

}  // namespace

Program differentiate(const Program& program, const Derivative& derivative, TraceOptions options) {
  const std::vector<Port> ports =
      derivative_inputs(program.ports(Array::Role::input), program.ports(Array::Role::output), derivative);
  return record(ports, options, [&](std::vector<Operand> arguments) {
    std::vector<Operand> seeds(arguments.begin() + program.input_count(), arguments.end());
    arguments.resize(program.input_count());
    if (derivative.mode == Derivative::Mode::reverse)
      return reverse_mode(program, derivative, std::move(arguments), seeds);
    return forward_mode(program, derivative, std::move(arguments), std::move(seeds));
  });
}

FunctionPtr derivative_of(const FunctionPtr& function, const Derivative& derivative) {
  Hasher identity;
  identity.add("derivative", function->identity, derivative.mode, derivative.inputs, derivative.outputs,
               derivative.with_value);
  const auto make = [function, derivative] {
    const TraceOptions options{.unroll_limit = kUnrollLimitOfDerivatives, .strands = true};
    return differentiate(flatten(function, options, Inlining::unless_ruled), derivative, kKeepStructure);
  };
  return std::make_shared<Function>(derivative_inputs(function->inputs, function->outputs, derivative),
                                    derivative_outputs(*function, derivative), identity.hash(), make);
}

}  // namespace dynjit::ir
