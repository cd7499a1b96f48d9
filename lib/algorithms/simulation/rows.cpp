#include "algorithms/families.hpp"
#include "algorithms/simulation/linearise.hpp"

namespace dynjit::algo {
namespace simulation {
namespace {

Plant plant_of(const Call<Traced>& call) {
  const model::Scene& scene = *call.robot.skeleton.tree.scene;
  const auto input_or = [&](const char* name, const std::vector<double>& constants) {
    return call.find(name) != nullptr ? call[name] : Values(constants.begin(), constants.end());
  };
  return {call.robot, input_or("geom_friction", {}),
          input_or("friction_loss", joint_friction_losses(scene, call.robot.nv())),
          input_or("actuator_gain", actuator_gains(scene)), input_or("actuator_bias", actuator_biases(scene))};
}

Moment start_of(const Call<Traced>& call) {
  return Moment::of(call.robot.skeleton, call["q"], call["v"],
                    call.find("a_guess") != nullptr ? call["a_guess"] : call.at_rest());
}

void simulate_step(Call<Traced>& call) {
  const Plant plant = plant_of(call);
  const Moment start = start_of(call);
  const auto [next, a, residual] = advance(plant, start, call["ctrl"]);
  call.give(next.q, next.model_velocity(plant.skeleton()), start.model_acceleration(plant.skeleton(), a),
            Values{residual});
  if (!plant.robot.settings.frames.empty()) call.give(contact_forces(plant, start, a));
}

void simulate(Call<Traced>& call) {
  Plant plant = plant_of(call);
  Moment now = start_of(call);
  ir::repeat(kSteps, Variables::of(now), [&](Traced turn) {
    const ir::TimeStep<Traced> step(turn);
    if (const auto* wrenches = call.find("f_ext_path")) plant.robot.set_wrenches(step.read(*wrenches));
    now = advance(plant, now, step.read(call.inputs.at("ctrl"))).next;
    call.give(now.q, now.model_velocity(plant.skeleton()));
  });
}

void simulate_step_gradient(Call<Traced>& call) {
  const Plant plant = plant_of(call);
  const auto [next, A, B] = linearise(plant, start_of(call), call["ctrl"]);
  call.give(next.q, next.model_velocity(plant.skeleton()), A, B);
}

}  // namespace
}  // namespace simulation

std::vector<Algorithm> simulation_rows() {
  const auto [q, v, a, tau] = JointArguments();
  const Argument ctrl{"ctrl", {kNu}}, q_next{"q_next", {kNq}}, v_next{"v_next", {kNv}};
  constexpr unsigned kTraits = kSimulates | kTakesWrenches | kInvertsMass;
  return {
      {.name = "simulate_step",
       .summary = "One step with contact, limits and actuators, as MuJoCo takes it",
       .inputs = {q, v, ctrl},
       .outputs =
           {q_next, v_next, a, {"residual"}, {.name = "contact_force", .axes = {kFrames, 3}, .needs_frames = true}},
       .traits = kTraits | kTakesFrames,
       .body = simulation::simulate_step},
      {.name = "simulate_step_gradient",
       .summary = "One such step and its derivatives by the state and the controls",
       .inputs = {q, v, ctrl},
       .outputs = {q_next, v_next, {"A", {2 * kNv, 2 * kNv}}, {"B", {2 * kNv, kNu}}},
       .traits = kTraits,
       .body = simulation::simulate_step_gradient},
      {.name = "simulate",
       .summary = "The state after each of T such steps",
       .inputs = {q, v, {"ctrl", {kTime, kNu}}},
       .outputs = {{"q_path", {kTime, kNq}}, {"v_path", {kTime, kNv}}},
       .traits = kTraits | kTakesWrenchPath,
       .body = simulation::simulate},
  };
}

}  // namespace dynjit::algo
