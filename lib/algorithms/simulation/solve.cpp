// The solution makes imbalance(a, inputs) zero, whose derivative by a is the Hessian H. By the implicit function
// theorem
//   inputs_bar = -(d imbalance / d inputs)^T H^-1 a_bar,
// which takes one more solve, and nothing from the iterations. The rule is a program too, so derivatives compose.
#include "algorithms/simulation/solve.hpp"

#include "ir/passes/differentiate.hpp"
#include "ir/trace/record.hpp"

namespace dynjit::algo::simulation {
namespace {

/// The functions here all take these, where `kAcceleration` is the guess or the solution.
enum Argument : std::uint8_t { kQ, kV, kTau, kAcceleration, kCaptured };

Problem problem_of(const Plant& plant, const Closure::Arrays& x) { return {plant, x[kQ], x[kV], x[kTau]}; }

ir::FunctionPtr rule_of(const Closure& closure, const Closure::Arrays& like) {
  const auto imbalance =
      std::make_shared<ir::Function>(closure.program(like, [](const Plant& plant, const Closure::Arrays& x) {
        return Closure::Arrays{problem_of(plant, x).imbalance(x[kAcceleration])};
      }));
  const ir::FunctionPtr pull_back =
      ir::derivative_of(imbalance, {ir::Derivative::Mode::reverse, {kQ, kV, kTau, kCaptured}, {0}});
  const auto adjoint = std::make_shared<ir::Function>(
      closure.program(concatenated(like, {like[kV]}), [](const Plant& plant, const Closure::Arrays& x) {
        const Values &a = x[kAcceleration], &a_bar = x[kAcceleration + 1];
        return Closure::Arrays{scaled(-1, problem_of(plant, x).solve_hessian(a, a_bar))};
      }));

  // It takes the inputs, then the outputs a and residual, then their cotangents.
  const std::vector<ir::Port> outputs = {imbalance->outputs[0], {.width = 1}};
  const std::vector<ir::Port> ports = concatenated(concatenated(imbalance->inputs, outputs), outputs);
  return std::make_shared<ir::Function>(ir::record(ports, ir::kKeepStructure, [&](const std::vector<ir::Operand>& x) {
    ir::Graph& graph = ir::Recording::graph();
    const ir::Operand &a = x[kCaptured + 1], &a_bar = x[kCaptured + 1 + outputs.size()];
    const ir::Operand seed = graph.call(adjoint, {x[kQ], x[kV], x[kTau], a, a_bar, x[kCaptured]})[0];
    std::vector<ir::Operand> bars = graph.call(pull_back, {x[kQ], x[kV], x[kTau], a, x[kCaptured], seed});
    bars.insert(bars.begin() + kAcceleration, {std::vector<ir::Value>(a.values.size())});
    return bars;
  }));
}

}  // namespace

Solution solve(const Plant& plant, const Values& q, const Values& v, const Values& tau, const Values& guess) {
  const Closure closure(plant);
  const Closure::Arrays arguments = {q, v, tau, guess};
  ir::Program program = closure.program(arguments, [](const Plant& inside, const Closure::Arrays& x) {
    const Solution solution = minimise(problem_of(inside, x), x[kAcceleration], inside.options());
    return Closure::Arrays{solution.a, {solution.residual}};
  });
  const auto function = std::make_shared<ir::Function>(std::move(program), rule_of(closure, arguments));
  const Closure::Arrays results = closure.call(function, arguments);
  return {results[0], results[1][0]};
}

}  // namespace dynjit::algo::simulation
