#include "algorithms/registry.hpp"

#include "algorithms/centroidal.hpp"
#include "algorithms/configuration_gradient.hpp"
#include "algorithms/forward_dynamics_hessian.hpp"
#include "algorithms/frame_error.hpp"
#include "algorithms/operational_space_inertia.hpp"
#include "algorithms/regressor.hpp"
#include "algorithms/step.hpp"

namespace dynjit::algo {
namespace {

using Arguments = std::vector<Argument>;

Arguments with_shape(const std::vector<Axis>& shape, const std::vector<std::string>& names) {
  Arguments arguments;
  arguments.reserve(names.size());
  for (const std::string& name : names) arguments.push_back({name, shape});
  return arguments;
}

Argument only_with_f_ext(Argument output) {
  output.needs_f_ext = true;
  return output;
}

template <class T>
Vector<T> at_rest(const Call<T>& call) {
  return Vector<T>(call.robot.nv());
}

template <class T>
State<T> state_of(const Call<T>& call) {
  return {call["q"], call["v"]};
}

/// For a row that has no contact of its own, so that only `f_ext` can touch its robot.
template <class T>
Surroundings touched_only_by_f_ext(const Robot<T>& robot) {
  return robot.f_ext.empty() ? Surroundings::free_space : Surroundings::any;
}

template <class T>
void give_hessian(Call<T>& call, const Hessian<T>& H) {
  call.give(H.dqdq, H.dvdv, H.dvdq, H.dM_dq);
}

std::vector<Algorithm> make_registry() {
  const Argument q{"q", {kNq}, Domain::configuration}, v{"v", {kNv}}, a{"a", {kNv}}, tau{"tau", {kNv}},
      weights{"weights", {kNv}}, dt{"dt", {}, Domain::time_step};
  const Argument q_next{"q_next", {kNq}}, v_next{"v_next", {kNv}};
  const Argument dq{"dq", {kNv}}, q0{"q0", {kNq}, Domain::configuration}, q1{"q1", {kNq}, Domain::configuration};
  const Argument position{"position", {kFrames, 3}}, rotation{"rotation", {kFrames, 3, 3}, Domain::rotations},
      J{"J", {kFrames, 6, kNv}};
  const std::vector<Axis> square = {kNv, kNv}, cube = {kNv, kNv, kNv};
  const std::vector<std::string> inverse_hessian = {"d2tau_dqdq", "d2tau_dvdv", "d2tau_dvdq", "dM_dq"};
  const std::vector<std::string> forward_hessian = {"d2a_dqdq", "d2a_dvdv", "d2a_dvdq", "dMinv_dq"};
  constexpr unsigned kDynamics = kTakesWrenches | kInvertsMass;
  return {
      {.name = "inverse_dynamics",
       .alias = "rnea",
       .summary = "Joint forces that produce a given acceleration",
       .inputs = {q, v, a},
       .outputs = {tau},
       .traits = kTakesWrenches,
       .body = [](auto& c) { c.give(inverse_dynamics(c.robot, c.poses(), c["v"], c["a"])); }},
      {.name = "forward_dynamics",
       .alias = "aba",
       .summary = "Acceleration that given joint forces produce",
       .inputs = {q, v, tau},
       .outputs = {a},
       .traits = kDynamics,
       .body = [](auto& c) { c.give(forward_dynamics(c.robot, c.poses(), c["v"], c["tau"])); }},
      {.name = "mass_matrix",
       .alias = "crba",
       .summary = "Joint-space inertia",
       .inputs = {q},
       .outputs = {{"M", square}},
       .body = [](auto& c) { c.give(mass_matrix(c.robot, c.poses())); }},
      {.name = "mass_matrix_inverse",
       .alias = "minv",
       .summary = "Inverse of the joint-space inertia",
       .inputs = {q},
       .outputs = {{"Minv", square}},
       .traits = kInvertsMass,
       .body = [](auto& c) { c.give(articulated_factor(c.robot, c.poses()).inverse()); }},
      {.name = "inverse_dynamics_gradient",
       .summary = "First derivatives of inverse dynamics",
       .inputs = {q, v, a},
       .outputs = {{"dtau_dq", square}, {"dtau_dv", square}, only_with_f_ext({"dtau_df", {kNv, kFrames, 6}})},
       .traits = kTakesWrenches,
       .body =
           [](auto& c) {
             const auto gradient = inverse_dynamics_gradient(c.robot, c.poses(), c["v"], c["a"]);
             c.give(gradient.dq, gradient.dv, gradient.df);
           }},
      {.name = "forward_dynamics_gradient",
       .summary = "Forward dynamics and its first derivatives",
       .inputs = {q, v, tau},
       .outputs = {a,
                   {"da_dq", square},
                   {"da_dv", square},
                   {"da_dtau", square},
                   only_with_f_ext({"da_df", {kNv, kFrames, 6}})},
       .traits = kDynamics | kHasPreciseForm,
       .body =
           [](auto& c) {
             const auto gradient =
                 forward_dynamics_gradient(c.robot, c["q"], c["v"], c["tau"], touched_only_by_f_ext(c.robot));
             c.give(gradient.a, gradient.dq, gradient.dv, gradient.dtau, gradient.df);
           }},
      {.name = "inverse_dynamics_hessian",
       .alias = "idsva_so",
       .summary = "Second derivatives of inverse dynamics",
       .inputs = {q, v, a},
       .outputs = with_shape(cube, inverse_hessian),
       .traits = kRefusesWrenches,
       .body =
           [](auto& c) {
             give_hessian(c,
                          inverse_dynamics_hessian(c.robot, sensitivity(c.robot, c.poses(), c["v"], c["a"]), c["v"]));
           }},
      {.name = "forward_dynamics_hessian",
       .alias = "fdsva_so",
       .summary = "Second derivatives of forward dynamics",
       .inputs = {q, v, tau},
       .outputs = with_shape(cube, forward_hessian),
       .traits = kInvertsMass | kRefusesWrenches,
       .body =
           [](auto& c) {
             give_hessian(c,
                          forward_dynamics_hessian(c.robot, c["q"], c["v"], c["tau"], touched_only_by_f_ext(c.robot)));
           }},
      {.name = "inverse_dynamics_hessian_contracted",
       .summary = "Second derivatives of a weighted sum of the joint forces",
       .inputs = {q, v, a, weights},
       .outputs = with_shape(square, inverse_hessian),
       .traits = kRefusesWrenches,
       .body =
           [](auto& c) {
             const auto s = sensitivity(c.robot, c.poses(), c["v"], c["a"]);
             give_hessian(c, inverse_dynamics_hessian_contracted(c.robot, s, c["v"], c["weights"]));
           }},
      {.name = "forward_dynamics_hessian_contracted",
       .summary = "Second derivatives of a weighted sum of the accelerations",
       .inputs = {q, v, tau, weights},
       .outputs = with_shape(square, forward_hessian),
       .traits = kInvertsMass | kRefusesWrenches,
       .body =
           [](auto& c) {
             give_hessian(c, forward_dynamics_hessian_contracted(c.robot, c.poses(), c["v"], c["tau"], c["weights"]));
           }},
      {.name = "gravity_torque",
       .summary = "Joint forces that hold the robot still",
       .inputs = {q},
       .outputs = {{"g", {kNv}}},
       .traits = kTakesWrenches,
       .body = [](auto& c) { c.give(bias_torque(c.robot, c.poses(), at_rest(c))); }},
      {.name = "bias_torque",
       .summary = "Joint forces at zero acceleration",
       .inputs = {q, v},
       .outputs = {{"b", {kNv}}},
       .traits = kTakesWrenches,
       .body = [](auto& c) { c.give(bias_torque(c.robot, c.poses(), c["v"])); }},
      {.name = "coriolis_matrix",
       .summary = "The matrix of the velocity terms, for which dM/dt - 2 C is antisymmetric",
       .inputs = {q, v},
       .outputs = {{"C", square}},
       .body = [](auto& c) { c.give(coriolis_matrix(c.robot, c.poses(), c["v"])); }},
      {.name = "energy",
       .summary = "Kinetic and potential energy",
       .inputs = {q, v},
       .outputs = {{"kinetic", {}}, {"potential", {}}},
       .body =
           [](auto& c) {
             const MassDistribution mass(c.robot, c.poses(), c["v"]);
             c.give(mass.kinetic_energy(c["v"]), mass.potential_energy());
           }},
      {.name = "inverse_dynamics_regressor",
       .summary = "Inverse dynamics as a linear map of the inertial parameters",
       .inputs = {q, v, a},
       .outputs = {{"Y", {kNv, 10 * kBodies}}},
       .body = [](auto& c) { c.give(inverse_dynamics_regressor(c.robot, c.poses(), c["v"], c["a"])); }},
      {.name = "center_of_mass",
       .summary = "Centre of mass and its Jacobian",
       .inputs = {q},
       .outputs = {{"com", {3}}, {"Jcom", {3, kNv}}},
       .traits = kDividesByMass,
       .body =
           [](auto& c) {
             const MassDistribution mass(c.robot, c.poses(), at_rest(c));
             c.give(mass.center(), mass.center_jacobian());
           }},
      {.name = "centroidal_momentum",
       .summary = "Momentum about the centre of mass, its map from v, and that map's rate",
       .inputs = {q, v},
       .outputs = {{"h", {6}}, {"Ag", {6, kNv}}, {"Ag_dot", {6, kNv}}},
       .traits = kDividesByMass,
       .body =
           [](auto& c) {
             const MassDistribution mass(c.robot, c.poses(), c["v"]);
             c.give(mass.momentum(), mass.momentum_map(), mass.momentum_map_rate());
           }},
      {.name = "centroidal_momentum_gradient",
       .summary = "Derivative of the centroidal momentum map",
       .inputs = {q},
       .outputs = {{"dAg_dq", {6, kNv, kNv}}},
       .traits = kDividesByMass,
       .body = [](auto& c) { c.give(MassDistribution(c.robot, c.poses(), at_rest(c)).momentum_map_gradient()); }},
      {.name = "frame_pose",
       .summary = "Position and rotation of frames in the world",
       .inputs = {q},
       .outputs = {position, rotation},
       .traits = kNeedsFrames,
       .body =
           [](auto& c) {
             const auto poses = frame_pose(c.robot, c.poses());
             c.give(poses.position, poses.rotation);
           }},
      {.name = "frame_jacobian",
       .summary = "Map from v to the velocity of frames",
       .inputs = {q},
       .outputs = {J},
       .traits = kNeedsFrames,
       .body = [](auto& c) { c.give(frame_jacobian(c.robot, c.poses())); }},
      {.name = "frame_jacobian_dot",
       .summary = "Time derivative of the frame Jacobians",
       .inputs = {q, v},
       .outputs = {{"Jdot", {kFrames, 6, kNv}}},
       .traits = kNeedsFrames,
       .body = [](auto& c) { c.give(frame_jacobian_dot(c.robot, c.poses(), c["v"])); }},
      {.name = "frame_hessian",
       .summary = "Derivative of the frame Jacobians",
       .inputs = {q},
       .outputs = {{"dJ_dq", {kFrames, 6, kNv, kNv}}},
       .traits = kNeedsFrames,
       .body = [](auto& c) { c.give(frame_hessian(c.robot, c.poses())); }},
      {.name = "frame_velocity",
       .summary = "Velocity of frames, J v",
       .inputs = {q, v},
       .outputs = {{"velocity", {kFrames, 6}}},
       .traits = kNeedsFrames,
       .body = [](auto& c) { c.give(frame_velocity(c.robot, c.poses(), c["v"])); }},
      {.name = "frame_acceleration",
       .summary = "Acceleration of frames, J a + Jdot v",
       .inputs = {q, v, a},
       .outputs = {{"acceleration", {kFrames, 6}}},
       .traits = kNeedsFrames,
       .body = [](auto& c) { c.give(frame_acceleration(c.robot, c.poses(), c["v"], c["a"])); }},
      {.name = "frame_error",
       .summary = "How far frames are from target poses, and the Jacobian of that",
       .inputs = {q, position, rotation},
       .outputs = {{"error", {kFrames, 6}}, J},
       .traits = kNeedsFrames,
       .body =
           [](auto& c) {
             const auto residual = frame_error(c.robot, c.poses(), {c["position"], c["rotation"]});
             c.give(residual.error, residual.J);
           }},
      {.name = "operational_space_inertia",
       .summary = "Inertia that a wrench on each frame meets",
       .inputs = {q},
       .outputs = {{"Lambda", {kFrames, 6, 6}}},
       .traits = kNeedsFrames | kInvertsMass | kNeedsSixDofs,
       .body = [](auto& c) { c.give(operational_space_inertia(c.robot, c.poses())); }},
      {.name = "integrate",
       .summary = "The configuration reached by moving from q along dq",
       .inputs = {q, dq},
       .outputs = {q_next},
       .body = [](auto& c) { c.give(integrate(c.robot.skeleton, c["q"], c["dq"])); }},
      {.name = "difference",
       .summary = "The shortest motion from q0 to q1",
       .inputs = {q0, q1},
       .outputs = {dq},
       .body = [](auto& c) { c.give(difference(c.robot.skeleton, c["q0"], c["q1"])); }},
      {.name = "integrate_gradient",
       .summary = "Derivatives of integrate by q and by dq",
       .inputs = {q, dq},
       .outputs = with_shape(square, {"dq_next_dq", "dq_next_ddq"}),
       .body =
           [](auto& c) {
             const auto gradient = integrate_gradient(c.robot.skeleton, c["dq"]);
             c.give(gradient.by_first, gradient.by_second);
           }},
      {.name = "difference_gradient",
       .summary = "Derivatives of difference by q0 and by q1",
       .inputs = {q0, q1},
       .outputs = with_shape(square, {"ddq_dq0", "ddq_dq1"}),
       .body =
           [](auto& c) {
             const auto gradient = difference_gradient(c.robot.skeleton, c["q0"], c["q1"]);
             c.give(gradient.by_first, gradient.by_second);
           }},
      {.name = "step",
       .summary = "The state after one time step",
       .inputs = {q, v, tau, dt},
       .outputs = {q_next, v_next},
       .traits = kDynamics | kIntegrates,
       .body =
           [](auto& c) {
             const auto next = step(c.robot, state_of(c), c["tau"], c["dt"][0]);
             c.give(next.q, next.v);
           }},
      {.name = "step_gradient",
       .summary = "One time step and its derivatives by the state and the torques",
       .inputs = {q, v, tau, dt},
       .outputs = {q_next,
                   v_next,
                   {"A", {2 * kNv, 2 * kNv}},
                   {"B", {2 * kNv, kNv}},
                   only_with_f_ext({"E", {2 * kNv, kFrames, 6}})},
       .traits = kDynamics | kIntegrates | kHasPreciseForm,
       .body =
           [](auto& c) {
             const auto gradient =
                 step_gradient(c.robot, state_of(c), c["tau"], c["dt"][0], touched_only_by_f_ext(c.robot));
             c.give(gradient.next.q, gradient.next.v, gradient.A, gradient.B, gradient.E);
           }},
      {.name = "rollout",
       .summary = "The state after each of T time steps",
       .inputs = {q, v, {"tau", {kTime, kNv}}, dt},
       .outputs = {{"q_path", {kTime, kNq}}, {"v_path", {kTime, kNv}}},
       .traits = kDynamics | kIntegrates | kTakesWrenchPath,
       .body =
           [](auto& c) {
             const auto path =
                 rollout(c.robot, state_of(c), c.inputs.at("tau"), c.find("f_ext_path"), c["dt"][0], c.steps);
             c.give(path.q, path.v);
           }},
  };
}

}  // namespace

const std::vector<Algorithm>& registry() {
  static const auto* const rows = new std::vector(make_registry());  // Never freed: threads may outlive main.
  return *rows;
}

}  // namespace dynjit::algo
