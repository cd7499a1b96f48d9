#include "algorithms/simulation/advance.hpp"

#include "algorithms/configuration/configuration.hpp"
#include "algorithms/simulation/implicit.hpp"
#include "algorithms/simulation/solve.hpp"

namespace dynjit::algo::simulation {
namespace {

constexpr int kRungeKuttaStages = 4;

enum class Toward { parent, body };

/// Turns the linear part of each free joint into other axes.
Values turned(const Skeleton& skeleton, const Values& q, Values v, Toward axes) {
  for (const Body& body : skeleton.bodies) {
    if (body.joint.kind != JointKind::free) continue;
    const Mat3<Traced> R = read_displacement(skeleton, body.joint, q).turn.rotation();
    Motion<Traced> motion = joint_motion(skeleton, body, v);
    motion.linear = (axes == Toward::parent ? R : R.transposed()) * motion.linear;
    write_motion(skeleton, body, motion, v);
  }
  return v;
}

/// A free joint's origin moves in a straight line.
Values moved(const Skeleton& skeleton, const Values& q, const Values& dq) {
  Values next = integrate(skeleton, q, dq);
  for (const Body& body : skeleton.bodies) {
    const model::Joint& joint = body.joint;
    for (int i = 0; joint.kind == JointKind::free && i < 3; ++i)
      next[joint.q_index + i] = q[joint.q_index + i] + dq[joint.v_index + i];
  }
  return next;
}

/// How fast dq changes while `moved(q, dq)` moves at v.
Values rate_of_offset(const Skeleton& skeleton, const Values& dq, const Values& v) {
  Values rate = offset_rate(skeleton, dq, v);
  for (const Body& body : skeleton.bodies) {
    const int first = body.joint.v_index;
    if (body.joint.kind == JointKind::free) std::copy_n(v.begin() + first, 3, rate.begin() + first);
  }
  return rate;
}

/// The stages are a loop, which keeps one copy of the solver's code.
void step_by_runge_kutta(const Plant& plant, Moment& now, const Variables& others,
                         const std::function<Values(Traced, Moment&)>& stage) {
  const double h = plant.scene().timestep;
  const Moment start = now;
  Values offset(now.v.size()), mean_v = offset, mean_a = offset;
  ir::repeat(kRungeKuttaStages, Variables::of(now, offset, mean_v, mean_a, others), [&](Traced turn) {
    const Values v = rate_of_offset(plant.skeleton(), offset, now.v), a = stage(turn, now);
    const Traced share = select(abs(turn - 1.5) < 1, 1. / 3, 1. / 6), next_time = select(turn < 1.5, h / 2, h);
    mean_v = add_scaled(mean_v, share, v);
    mean_a = add_scaled(mean_a, share, a);
    offset = scaled(next_time, v);
    now.q = moved(plant.skeleton(), start.q, offset);
    now.v = add_scaled(start.v, next_time, a);
  });
  now.q = moved(plant.skeleton(), start.q, scaled(h, mean_v));
  now.v = add_scaled(start.v, h, mean_a);
}

int stages_of_step(const Plant& plant) { return plant.scene().stepper == model::Stepper::rk4 ? kRungeKuttaStages : 1; }

}  // namespace

Moment Moment::of(const Skeleton& skeleton, const Values& q, const Values& v, const Values& a) {
  const Values classical = add_scaled(a, 1, transport_acceleration(skeleton, v));
  return {q, turned(skeleton, q, v, Toward::parent), turned(skeleton, q, classical, Toward::parent)};
}

Values Moment::model_velocity(const Skeleton& skeleton) const { return turned(skeleton, q, v, Toward::body); }

Values Moment::model_acceleration(const Skeleton& skeleton, const Values& a) const {
  const Values classical = turned(skeleton, q, a, Toward::body);
  return add_scaled(classical, -1, transport_acceleration(skeleton, model_velocity(skeleton)));
}

Acceleration accelerate(const Plant& plant, const Moment& at, const Values& ctrl) {
  const Skeleton& skeleton = plant.skeleton();
  const Posture posture(plant.robot, at.q);
  const Values v = at.model_velocity(skeleton);
  Actuation actuation = actuate(plant, posture, at.q, v, ctrl);
  const auto [a, residual] = solve(plant, at.q, v, actuation.tau, turned(skeleton, at.q, at.guess, Toward::body));
  const Values over_step = with_implicit_damping(plant, posture, v, a, std::move(actuation.dampers));
  return {turned(skeleton, at.q, a, Toward::parent), turned(skeleton, at.q, over_step, Toward::parent), residual};
}

Values contact_forces(const Plant& plant, const Moment& at, const Values& a) {
  const Skeleton& skeleton = plant.skeleton();
  const Problem problem(plant, at.q, at.model_velocity(skeleton), Values(a.size()));
  return problem.contact_forces(turned(skeleton, at.q, a, Toward::body), plant.robot.settings.frames.size());
}

int stage_count(const Plant& plant) { return plant.options().substeps * stages_of_step(plant); }

Advance advance(const Plant& plant, const Moment& start,
                const std::function<Acceleration(Traced, const Moment&)>& stage) {
  Advance result{start, Values(start.v.size())};
  const Variables findings = Variables::of(result.first_a, result.residual);
  ir::repeat(plant.options().substeps, Variables::of(result.next, findings), [&](Traced substep) {
    const auto take_stage = [&](Traced number, Moment& now) {
      number += substep * stages_of_step(plant);
      const Acceleration found = stage(number, now);
      for (std::size_t i = 0; i < found.a.size(); ++i)
        result.first_a[i] = choose(number, result.first_a[i], found.a[i]);
      result.residual = max(result.residual, found.residual);
      now.guess = found.a;
      return found.over_step;
    };
    Moment& now = result.next;
    if (stages_of_step(plant) > 1) return step_by_runge_kutta(plant, now, findings, take_stage);
    const double h = plant.scene().timestep;
    now.v = add_scaled(now.v, h, take_stage(0, now));
    now.q = moved(plant.skeleton(), now.q, scaled(h, now.v));
  });
  return result;
}

Advance advance(const Plant& plant, const Moment& start, const Values& ctrl) {
  return advance(plant, start, [&](Traced, const Moment& at) { return accelerate(plant, at, ctrl); });
}

}  // namespace dynjit::algo::simulation
