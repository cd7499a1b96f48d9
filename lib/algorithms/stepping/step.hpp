// Time stepping: one step, its derivatives, and a rollout. The torques and wrenches are held over a step.
#pragma once

#include "algorithms/gradients/forward_dynamics_gradient.hpp"
#include "ir/trace/scan.hpp"

namespace dynjit::algo {

template <class T>
struct State {
  Vector<T> q, v;
};

/// Runge-Kutta in the coordinates dq of q (+) dq (Munthe-Kaas, 1998), which keeps its order on a floating base.
template <class T, class Accelerate>
State<T> runge_kutta_4(const Skeleton& skeleton, const State<T>& x, const T& dt, Accelerate accelerate) {
  constexpr std::array kTimes = {0.0, 0.5, 0.5, 1.0};
  constexpr std::array kWeights = {1. / 6, 1. / 3, 1. / 3, 1. / 6};
  Vector<T> dq_rate(x.v.size()), a = dq_rate, dq_total = dq_rate, v_next = x.v;
  for (std::size_t stage = 0; stage < kTimes.size(); ++stage) {
    const Vector<T> dq = scaled(kTimes[stage] * dt, dq_rate);
    const Vector<T> v = add_scaled(x.v, kTimes[stage] * dt, a);
    a = accelerate(State<T>{stage == 0 ? x.q : integrate(skeleton, x.q, dq), v});
    dq_rate = offset_rate(skeleton, dq, v);
    dq_total = add_scaled(dq_total, kWeights[stage] * dt, dq_rate);
    v_next = add_scaled(v_next, kWeights[stage] * dt, a);
  }
  return {integrate(skeleton, x.q, dq_total), v_next};
}

/// One step, where `accelerate(state)` gives the dynamics. Its first call is at `x` itself.
template <class T, class Accelerate>
State<T> advance(const Skeleton& skeleton, Integrator integrator, const State<T>& x, const T& dt,
                 Accelerate accelerate) {
  const auto move = [&](const T& time, const Vector<T>& v) { return integrate(skeleton, x.q, scaled(time, v)); };
  if (integrator == Integrator::rk4) return runge_kutta_4(skeleton, x, dt, accelerate);
  if (integrator == Integrator::midpoint) {
    const State<T> middle{move(0.5 * dt, x.v), add_scaled(x.v, 0.5 * dt, accelerate(x))};
    return {move(dt, middle.v), add_scaled(x.v, dt, accelerate(middle))};
  }
  const Vector<T> v_next = add_scaled(x.v, dt, accelerate(x));
  return {move(dt, integrator == Integrator::euler ? x.v : v_next), v_next};
}

template <class T>
State<T> step(const Robot<T>& robot, const State<T>& x, const Vector<T>& tau, const T& dt) {
  return advance(robot.skeleton, robot.settings.integrator, x, dt,
                 [&](const State<T>& at) { return forward_dynamics(robot, joint_poses(robot, at.q), at.v, tau); });
}

template <class T>
struct StepGradient {
  State<T> next;
  Matrix<T> A, B, E;  ///< By the state, the torques and the wrenches.
};

/// The integrator runs once to linearise each stage, and then once for each column on those linear dynamics.
template <class T>
StepGradient<T> step_gradient(const Robot<T>& robot, const State<T>& x, const Vector<T>& tau, const T& dt,
                              Surroundings surroundings) {
  using Gradient = AccelerationGradient<T>;
  const Skeleton& skeleton = robot.skeleton;
  const int nv = robot.nv();
  std::vector<Gradient> stages;
  const State<T> next = advance(skeleton, robot.settings.integrator, x, dt, [&](const State<T>& at) {
    return stages.emplace_back(forward_dynamics_gradient(robot, at.q, at.v, tau, surroundings)).a;
  });

  const Sparsity sparsity = Sparsity::of_mass_matrix(skeleton);
  const auto columns_by = [&](Matrix<T> Gradient::*input) {
    const bool is_state = input == &Gradient::dq || input == &Gradient::dv;
    const auto island = [&](int j) {
      return input == &Gradient::df ? island_of(sparsity, stages[0].df.column(j)) : sparsity.island[j];
    };
    return parallel_for_by_island<T>(indices((stages[0].*input).columns), island, [&](const auto& row) {
      const auto seed = [&](Matrix<T> Gradient::*of) {
        return row.read([&](int j) { return input == of ? unit_vector<T>(nv, j) : Vector<T>(nv); });
      };
      const State<Dual<T>> start{moving_along(skeleton, x.q, seed(&Gradient::dq)), moving(x.v, seed(&Gradient::dv))};
      auto stage = stages.begin();
      const auto end =
          advance(skeleton, robot.settings.integrator, start, Dual<T>(dt, {}), [&](const State<Dual<T>>& at) {
            const bool is_first = stage == stages.begin();
            const Gradient& linear = *stage++;
            Vector<T> da =
                row.read([&](int j) { return is_first || !is_state ? (linear.*input).column(j) : Vector<T>(nv); });
            if (!is_first)
              da = add_product(add_product(da, linear.dq, tangent_of(skeleton, at.q)), linear.dv,
                               part_of(at.v, &Dual<T>::rate));
            return moving(linear.a, da);
          });
      return concatenated(tangent_of(skeleton, end.q), part_of(end.v, &Dual<T>::rate));
    });
  };
  const auto by_q = columns_by(&Gradient::dq);
  return {next, Matrix<T>::from_columns(2 * nv, concatenated(by_q, columns_by(&Gradient::dv))),
          Matrix<T>::from_columns(2 * nv, columns_by(&Gradient::dtau)),
          Matrix<T>::from_columns(2 * nv, columns_by(&Gradient::df))};
}

/// The state after each step. Without `f_ext_path`, the robot's own wrenches are held throughout.
template <class T>
State<T> rollout(Robot<T> robot, const State<T>& start, const ir::Series<T>& tau, const ir::Series<T>* f_ext_path,
                 const T& dt, std::int64_t steps) {
  ir::Series<T> q_path, v_path;
  ir::scan<T>(steps, concatenated(start.q, start.v), [&](const ir::TimeStep<T>& now, const Vector<T>& state) {
    if (f_ext_path != nullptr) robot.set_wrenches(now.read(*f_ext_path));
    const auto split = state.begin() + start.q.size();
    const State<T> next = step<T>(robot, {{state.begin(), split}, {split, state.end()}}, now.read(tau), dt);
    now.write(q_path, next.q);
    now.write(v_path, next.v);
    return concatenated(next.q, next.v);
  });
  return {q_path.values, v_path.values};
}

}  // namespace dynjit::algo
