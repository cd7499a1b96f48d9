#include "algorithms/simulation/actuators.hpp"

namespace dynjit::algo::simulation {
namespace {

/// At either end the value still counts as inside, so a control on its bound has a gradient.
Traced clamped(Traced x, const model::Range& range) {
  if (std::isfinite(range.lower)) x = select(x < range.lower, range.lower, x);
  if (std::isfinite(range.upper)) x = select(Traced(range.upper) < x, range.upper, x);
  return x;
}

Traced if_inside(Traced x, const model::Range& range, Traced value) {
  if (std::isfinite(range.lower)) value = select(Traced(range.lower) < x, value, 0);
  if (std::isfinite(range.upper)) value = select(x < range.upper, value, 0);
  return value;
}

Values arms_of(const model::Actuator& actuator, const Posture& posture) {
  if (!actuator.site) return moment_arms(actuator.transmission, posture.skeleton.tree.nv);
  const Pose<Traced> site = posture.pose_of(*actuator.site);
  const Force<Traced> wrench = Pose<Traced>{site.rotation} * lift<Traced>(std::bit_cast<Force<double>>(actuator.gear));
  Values arms;
  for (const Motion<Traced>& column : posture.jacobian(actuator.site->body, site.position))
    arms.push_back(dot(column, wrench));
  return arms;
}

}  // namespace

Actuation actuate(const Plant& plant, const Posture& posture, const Values& q, const Values& v, const Values& ctrl) {
  const model::Scene& scene = plant.scene();
  Actuation result{Values(v.size())};
  for (std::size_t k = 0; k < scene.actuators.size(); ++k) {
    const model::Actuator& actuator = scene.actuators[k];
    const Values arms = arms_of(actuator, posture);
    const Traced control = clamped(ctrl[k], actuator.control);
    const Vec3<Traced> state(1, length_of(actuator.transmission, q), inner_product(arms, v));
    const Vec3<Traced> gain(plant.actuator_gain[k], actuator.gain[1], actuator.gain[2]);
    const Vec3<Traced> bias(plant.actuator_bias[3 * k], plant.actuator_bias[3 * k + 1], plant.actuator_bias[3 * k + 2]);
    const Vec3<Traced> coefficients = bias + control * gain;
    const Traced force = dot(coefficients, state);
    result.tau = add_scaled(std::move(result.tau), clamped(force, actuator.force), arms);
    result.dampers.push_back({arms, if_inside(force, actuator.force, -coefficients[2])});
  }
  for (std::size_t i = 0; i < scene.actuator_totals.size(); ++i) {
    for (std::size_t k = 0; k < scene.actuators.size(); ++k) {
      if (scene.actuators[k].on_tendon || scene.actuators[k].site) continue;
      result.dampers[k].arms[i] = if_inside(result.tau[i], scene.actuator_totals[i], result.dampers[k].arms[i]);
    }
    result.tau[i] = clamped(result.tau[i], scene.actuator_totals[i]);
  }
  return result;
}

}  // namespace dynjit::algo::simulation
