// The derivatives of one time step, for any integrator.
//
// An integrator asks for the acceleration at one or more states, its stages. A first run records the gradient of
// forward dynamics at each. Then each column of the result is one more run, on dual numbers: it nudges one input, and
// takes a stage's change in acceleration from that gradient,
//   da = da/dq dq + da/dv dv + da/dtau dtau + da/df df.
#pragma once

#include <functional>

#include "algorithms/gradients/forward_dynamics_gradient.hpp"
#include "algorithms/stepping/step.hpp"

namespace dynjit::algo {

enum class StepInput { q, v, tau, f_ext };

template <class T>
class LinearisedStep {
 public:
  /// The acceleration at a state, with its gradient.
  using Dynamics = std::function<AccelerationGradient<T>(const State<T>&)>;

  LinearisedStep(const Robot<T>& robot, const State<T>& x, const T& dt, const Dynamics& dynamics)
      : robot_(robot), x_(x), dt_(dt), islands_(Sparsity::of_mass_matrix(robot.skeleton)) {
    next_ = advance(robot.skeleton, robot.settings.options.integrator, x, dt,
                    [&](const State<T>& at) { return stages_.emplace_back(dynamics(at)).a; });
    for (const AccelerationGradient<T>& stage : stages_) {
      for (const Matrix<T>* matrix : {&stage.dq, &stage.dv, &stage.dtau}) islands_.join_by(*matrix);
    }
  }

  const State<T>& next() const { return next_; }

  /// For each entry of the input, the derivative of the next state: of q in its tangent, then of v.
  std::vector<Vector<T>> columns(StepInput input) const {
    const std::vector<int> entries = indices(derivative(stages_[0], input).columns);
    auto result = parallel_for<T>(entries, [&](const Entry& entry) { return column(input, entry); });
    for (const int j : entries) result[j] = islands_.confine(result[j], islands_reached_by(input, j));
    return result;
  }

 private:
  /// The entry of the input that an iteration of the loop nudges.
  using Entry = ir::Iteration<T, int>;

  static const Matrix<T>& derivative(const AccelerationGradient<T>& stage, StepInput input) {
    if (input == StepInput::q) return stage.dq;
    if (input == StepInput::v) return stage.dv;
    return input == StepInput::tau ? stage.dtau : stage.df;
  }

  Islands::Set islands_reached_by(StepInput input, int j) const {
    if (input != StepInput::f_ext) return {islands_.of(j)};
    Islands::Set reached;
    for (const AccelerationGradient<T>& stage : stages_)
      reached = islands_.touched_by(stage.df.column(j), std::move(reached));
    return reached;
  }

  Vector<T> column(StepInput input, const Entry& entry) const {
    const Skeleton& skeleton = robot_.skeleton;
    const State<Dual<T>> start{moving_along(skeleton, x_.q, nudge(input == StepInput::q, entry)),
                               moving(x_.v, nudge(input == StepInput::v, entry))};
    std::size_t stage = 0;
    const auto accelerate = [&](const State<Dual<T>>& at) { return acceleration(stage++, at, input, entry); };
    const State<Dual<T>> end =
        advance(skeleton, robot_.settings.options.integrator, start, Dual<T>(dt_, {}), accelerate);
    return concatenated(tangent_of(skeleton, end.q), part_of(end.v, &Dual<T>::rate));
  }

  /// One at the entry if this is the input that is nudged, and zero elsewhere.
  Vector<T> nudge(bool is_nudged, const Entry& entry) const {
    if (!is_nudged) return Vector<T>(robot_.nv());
    return entry.read([&](int j) { return unit_vector<T>(robot_.nv(), j); });
  }

  Vector<Dual<T>> acceleration(std::size_t stage, const State<Dual<T>>& at, StepInput input, const Entry& entry) const {
    const AccelerationGradient<T>& gradient = stages_[stage];
    const auto column_of_input = [&] {
      return entry.read([&](int j) { return derivative(gradient, input).column(j); });
    };
    // The first stage is at the start itself, where only the one entry has moved. Its column is then all of da.
    if (stage == 0) return moving(gradient.a, column_of_input());

    // Torques and wrenches act on every stage directly. The start acts only through the stage's own state.
    const bool acts_directly = input == StepInput::tau || input == StepInput::f_ext;
    Vector<T> da = acts_directly ? column_of_input() : Vector<T>(robot_.nv());
    da = add_product(da, gradient.dq, tangent_of(robot_.skeleton, at.q));
    da = add_product(da, gradient.dv, part_of(at.v, &Dual<T>::rate));
    return moving(gradient.a, da);
  }

  const Robot<T>& robot_;
  State<T> x_, next_;
  T dt_;
  Islands islands_;
  std::vector<AccelerationGradient<T>> stages_;
};

template <class T>
struct StepGradient {
  State<T> next;
  Matrix<T> A, B, E;  ///< By the state, the torques and the wrenches.
};

template <class T>
StepGradient<T> step_gradient(const Robot<T>& robot, const State<T>& x, const T& dt,
                              const typename LinearisedStep<T>::Dynamics& dynamics) {
  const LinearisedStep<T> linearised(robot, x, dt, dynamics);
  const auto by_q = linearised.columns(StepInput::q);
  const auto by_v = linearised.columns(StepInput::v);
  const auto by_tau = linearised.columns(StepInput::tau);
  const auto by_f_ext = linearised.columns(StepInput::f_ext);
  const int rows = 2 * robot.nv();
  return {linearised.next(), Matrix<T>::from_columns(rows, concatenated(by_q, by_v)),
          Matrix<T>::from_columns(rows, by_tau), Matrix<T>::from_columns(rows, by_f_ext)};
}

}  // namespace dynjit::algo
