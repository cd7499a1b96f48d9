// Small functions for the tests of what runs saved ones: the C API, the command, the examples and the manual.
#pragma once

#include "dynjit/model.hpp"
#include "dynjit/trace.hpp"

namespace dynjit::testing {

inline Tensor applied(std::string_view operation, const std::vector<Tensor>& operands) {
  return apply_operation(operation, operands);
}

/// cost = weights[0] * |plan|^2 + weights[1] * |misses|^2, with T values in the plan and N misses.
/// `prefix` begins every name.
inline Function cost_function(const std::string& prefix = "") {
  Trace trace(prefix + "cost",
              {{prefix + "plan", {named_size(0)}},
               {prefix + "misses", {named_size(1)}},
               {.name = prefix + "weights", .shape = {2}, .shared = true}},
              {prefix + "T", prefix + "N"});
  Tensor cost = 0.0;
  for (const int k : {0, 1}) {
    Loop loop({.turns = named_size(k)}, {0.0});
    const Tensor value = trace.arguments()[k].row(loop.turn());
    const Tensor squares = loop.finish({applied("add", {loop.state()[0], applied("mul", {value, value})})}).state[0];
    cost = applied("add", {cost, applied("mul", {trace.arguments()[2].row(k), squares})});
  }
  return trace.finish({prefix + "cost"}, {cost});
}

/// As in examples/saved_function/design.py.
inline Function controller_function(const Model& arm) {
  Trace trace("controller", {{"q", {arm.nq()}}, {"v", {arm.nv()}}, {"target", {arm.nq()}}});
  const Tensor &q = trace.arguments()[0], &v = trace.arguments()[1], &target = trace.arguments()[2];
  const Tensor error = applied("add", {target, applied("mul", {q, -1.0})});
  const Tensor a = applied("add", {applied("mul", {error, 400.0}), applied("mul", {v, -40.0})});
  return trace.finish({"tau"}, arm.function("inverse_dynamics")({q, v, a}));
}

inline Function plant_function(const Model& arm) {
  Trace trace("plant", {{"q", {arm.nq()}}, {"v", {arm.nv()}}, {"tau", {arm.nv()}}});
  std::vector<Tensor> arguments = trace.arguments();
  arguments.emplace_back(1e-3);
  return trace.finish({"q_next", "v_next"}, arm.function("step")(arguments));
}

inline void save_sample_functions(const std::filesystem::path& folder) {
  const Model arm = Model::load(DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf");
  controller_function(arm).save(folder / "controller.dynjit");
  plant_function(arm).save(folder / "plant.dynjit");
  cost_function().save(folder / "cost.dynjit");
  cost_function("other_").save(folder / "renamed_cost.dynjit");
  cost_function().reduced(Reduction::min).save(folder / "least_cost.dynjit");
  cost_function().value_and_grad({"weights"}).save(folder / "cost_gradient.dynjit");
}

}  // namespace dynjit::testing
