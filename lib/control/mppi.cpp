// MPPI (Williams and others, 2017): the mean of noisy plans, each weighted by exp(-cost / temperature).
#include <algorithm>
#include <cmath>
#include <limits>

#include "control/problem.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace control {
namespace {

/// A sample's number must be exact in f32.
constexpr std::int64_t kMostSamples = std::int64_t{1} << 24;
constexpr std::int64_t kMostKnots = 1024;

void check_options(const MppiOptions& options) {
  if (options.samples < 1 || options.samples > kMostSamples)
    fail(Code::invalid_argument, "mppi: samples is {}; give a count from 1 to {}", options.samples, kMostSamples);
  if (!(options.temperature > 0))
    fail(Code::invalid_argument, "mppi: temperature is {}; give a cost above 0", options.temperature);
  if (options.knots && (*options.knots < 1 || *options.knots > kMostKnots))
    fail(Code::invalid_argument, "mppi: knots is {}; give a count from 1 to {}, or none", *options.knots, kMostKnots);
  const auto is_deviation = [](double value) { return value >= 0 && std::isfinite(value); };
  if (options.noise.empty() || !std::ranges::all_of(options.noise, is_deviation)) {
    fail(Code::invalid_argument, "mppi: noise is [{}]; give finite standard deviations from 0 up",
         joined(options.noise));
  }
}

/// The plan of `control(t)` within the bounds, and its cost.
Tensors plan_and_cost(const Problem& problem, const Tensor& q, const Tensor& v,
                      const std::function<Tensor(Scalar)>& control) {
  const auto [last, rows] = flat::scan(kSteps, false, {concatenate({q, v}), 0.0}, [&](Scalar t, const Tensors& state) {
    const Tensor &x = state[0], u = problem.bounded(control(t));
    return flat::Scanned{{problem.next(x, u, t), state[1] + problem.running_cost(x, u, t)}, {u}};
  });
  return {rows[0], last[1] + problem.final_cost(last[0])};
}

/// A sample's standard noise at each step.
std::function<Tensor(Scalar)> noise_of(Scalar seed, Scalar sample, Scalar steps, std::int64_t nu,
                                       std::optional<std::int64_t> knots) {
  if (!knots) return [=](Scalar t) { return random_normal(seed, sample, {nu}, t); };
  const auto draw = [&](Scalar knot, const Tensors&) {
    return flat::Scanned{.rows = {random_normal(seed, sample, {nu}, knot)}};
  };
  const Tensor drawn = flat::scan(*knots, false, {}, draw).rows[0];
  const Scalar knots_in_a_step = (*knots - 1) / maximum(steps - 1, 1);
  return [=](Scalar t) {
    const Scalar place = t * knots_in_a_step, before = floor(place);
    const Tensor first = drawn[before];
    return *knots == 1 ? first : first + (place - before) * (drawn[before + 1] - first);
  };
}

}  // namespace
}  // namespace control

Mppi mppi(const Model& model, const ControlProblem& problem, const MppiOptions& options) {
  using control::Problem;
  control::check_options(options);
  const Problem checked("mppi", model, problem);
  const std::vector<double> deviations = checked.for_each_control("noise", options.noise, 0);
  const Tensor noise = std::vector<Scalar>(deviations.begin(), deviations.end());
  const ArrayInfo q{"q", {checked.nq}}, v{"v", {checked.nv}}, guess{"u_guess", {kSteps, checked.nu}};

  // Sample 0 is the guess itself, so a good plan is never lost for want of a sample near it.
  const auto draw = [&](const Problem& posed, const Tensors& in) {
    const Scalar seed = in[3].item(), sample = in[4].item();
    const auto noise_at = control::noise_of(seed, sample, in[2].length(), posed.nu, options.knots);
    const Tensor scale = (sample != 0) * noise;
    return control::plan_and_cost(posed, in[0], in[1], [&](Scalar t) { return in[2][t] + scale * noise_at(t); });
  };
  const auto least = [](const Tensor& cost) {
    return where(isfinite(cost), cost, std::numeric_limits<double>::infinity());
  };
  const auto weigh = [&](const Tensor& u, const Tensor& cost, const Tensor& lowest) {
    // The best has the weight 1 even if the temperature is too small for the precision.
    const Tensor weight =
        where(isfinite(cost), where(cost == lowest, 1, exp((lowest - cost) / options.temperature)), 0);
    return std::pair{weight * u, weight};
  };
  // If no sample has a finite cost, the guess stays.
  const auto finish = [&](const Problem& posed, const Tensors& in) {
    return control::plan_and_cost(posed, in[0], in[1],
                                  [&](Scalar t) { return where(in[4] > 0, in[3][t] / in[4], in[2][t]); });
  };
  return {checked.trace({q, v, guess, {"seed"}, {"sample_number"}}, {"u", "cost"}, draw),
          trace_function("mppi", {{"cost"}}, least, {"least"}).reduced(Reduction::min),
          trace_function("mppi", {{"u", guess.shape}, {"cost"}, {"least"}}, weigh, {"sum_of_plans", "sum_of_weights"})
              .reduced(Reduction::sum),
          checked.trace({q, v, guess, {"sum_of_plans", guess.shape}, {"sum_of_weights"}}, {"u", "cost"}, finish),
          options.samples};
}

}  // namespace dynjit
