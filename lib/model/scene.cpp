#include "model/scene.hpp"

#include <algorithm>

namespace dynjit::model {
namespace {

class SceneHasher {
 public:
  template <class... Fields>
  void add(const Fields&... fields) {
    (append(fields), ...);
  }
  Hash hash() const { return hasher_.hash(); }

 private:
  template <class Plain>
  void append(const Plain& field) {
    hasher_.add(field);
  }
  template <class Item>
  void append(const std::vector<Item>& items) {
    add(items.size());
    for (const Item& item : items) add(item);
  }
  void append(const Range& x) { add(x.lower, x.upper); }
  void append(const Softness& x) { add(x.reference, x.impedance); }
  void append(const Mobility& x) { add(x.linear, x.angular); }
  void append(const Placement& x) { add(x.rotation, x.position); }
  void append(const Frame& x) { add(x.body, x.placement); }
  void append(const Term& x) { add(x.q_index, x.v_index, x.coefficient); }
  void append(const Geom& x) { add(x.shape, x.size, x.link, x.body, x.placement, x.friction, x.mobility); }
  void append(const Pair& x) {
    add(x.first, x.second, x.dimension, x.margin, x.softness, x.friction_reference, x.friction_of, x.friction);
  }
  void append(const Limit& x) { add(x.length, x.range, x.margin, x.softness, x.mobility); }
  void append(const BallLimit& x) { add(x.body, x.angle, x.margin, x.softness, x.mobility); }
  void append(const FrictionLoss& x) { add(x.length, x.loss, x.softness, x.mobility); }
  void append(const Coupling& x) {
    add(x.follower, x.leader, x.follower_rest, x.leader_rest, x.polynomial, x.softness, x.mobility);
  }
  void append(const Attachment& x) { add(x.first, x.second, x.welds, x.torque_scale, x.softness, x.mobility); }
  void append(const Actuator& x) {
    add(x.transmission, x.site.has_value(), x.site.value_or(Frame{}), x.gear, x.gain, x.bias, x.control, x.force);
    add(x.on_tendon);
  }

  Hasher hasher_;
};

}  // namespace

std::vector<double> geom_frictions(const Scene& scene) {
  std::vector<double> values;
  for (const Geom& geom : scene.geoms) values.insert(values.end(), geom.friction.begin(), geom.friction.end());
  return values;
}

std::vector<double> joint_friction_losses(const Scene& scene, int nv) {
  std::vector<double> values(scene.friction_losses.size());
  std::ranges::transform(scene.friction_losses, values.begin(), &FrictionLoss::loss);
  values.resize(nv);
  return values;
}

std::vector<double> actuator_gains(const Scene& scene) {
  std::vector<double> values(scene.actuators.size());
  std::ranges::transform(scene.actuators, values.begin(), [](const Actuator& actuator) { return actuator.gain[0]; });
  return values;
}

std::vector<double> actuator_biases(const Scene& scene) {
  std::vector<double> values;
  for (const Actuator& actuator : scene.actuators)
    values.insert(values.end(), actuator.bias.begin(), actuator.bias.end());
  return values;
}

Hash fingerprint(const Scene& scene) {
  SceneHasher hasher;
  hasher.add(scene.geoms, scene.pairs, scene.limits, scene.ball_limits, scene.friction_losses, scene.couplings,
             scene.attachments, scene.actuators, scene.actuator_totals);
  hasher.add(scene.timestep, scene.stepper, scene.damps_implicitly, scene.elliptic_cones, scene.impedance_ratio,
             scene.clamps_time_constants);
  return hasher.hash();
}

}  // namespace dynjit::model
