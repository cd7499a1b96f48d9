#include "algorithms/simulation/plant.hpp"

#include "ir/trace/record.hpp"

namespace dynjit::algo::simulation {
namespace {

Plant converted(const Plant& plant, const std::function<Traced(Traced)>& scalar) {
  Plant result{convert<Traced>(plant.robot, scalar)};
  for (const auto part : {&Plant::geom_friction, &Plant::friction_loss, &Plant::actuator_gain, &Plant::actuator_bias})
    std::ranges::transform(plant.*part, std::back_inserter(result.*part), scalar);
  return result;
}

std::vector<ir::Operand> operands_of(const Closure::Arrays& arrays) {
  std::vector<ir::Operand> operands;
  for (const Values& array : arrays) operands.push_back({nodes_of(array)});
  return operands;
}

Closure::Arrays arrays_of(const std::vector<ir::Operand>& operands) {
  Closure::Arrays arrays;
  for (const ir::Operand& operand : operands) arrays.push_back(values_of(operand.values));
  return arrays;
}

}  // namespace

Closure::Closure(const Plant& plant) : plant_(plant), graph_(ir::Recording::graph()) {
  converted(plant, [&](Traced x) { return graph_.is_constant(x.value) ? x : captured_.emplace_back(x); });
}

ir::Program Closure::program(const Arrays& like, const std::function<Arrays(const Plant&, const Arrays&)>& body) const {
  std::vector<ir::Port> ports;
  for (const Values& array : like) ports.push_back({.width = static_cast<int>(array.size())});
  ports.push_back({.width = static_cast<int>(captured_.size())});
  return ir::record(ports, ir::kKeepStructure, [&](const std::vector<ir::Operand>& inputs) {
    const Arrays arguments = arrays_of(inputs);
    auto next = arguments.back().begin();
    const Plant inside =
        converted(plant_, [&](Traced x) { return graph_.is_constant(x.value) ? graph_.number(x.value) : *next++; });
    return operands_of(body(inside, arguments));
  });
}

Closure::Arrays Closure::call(const ir::FunctionPtr& function, Arrays arguments) const {
  arguments.push_back(captured_);
  return arrays_of(ir::Recording::graph().call(function, operands_of(arguments)));
}

}  // namespace dynjit::algo::simulation
