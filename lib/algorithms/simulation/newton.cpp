// The costs are piecewise quadratic, or nearly so. A full Newton step is exact unless some row changes its piece on the
// way, and the force by which rows then miss their linear model is the next imbalance. So an iteration can tell that it
// was the last, with no further one to confirm it.
#include "algorithms/simulation/newton.hpp"

namespace dynjit::algo::simulation {
namespace {

constexpr double kToleranceInF32 = 2e-5;
constexpr double kToleranceInF64 = 1e-11;
/// Errors are relative to the acceleration, but to no less than about gravity.
constexpr double kLeastAcceleration = 10;
/// A line search ends when it has brought the slope down to this share of the first.
constexpr double kFlatEnough = 0.1;
constexpr int kMostLineSteps = 20;

/// A constraint along the direction of search.
struct Ray {
  Law law;
  Values start, direction;

  Variables variables() { return Variables::of(law, start, direction); }
};

/// The cost's derivatives along that direction, at some length of step.
struct Probe {
  Traced length, slope, curvature;

  /// Adds the ray's part of them.
  Response add(const Ray& ray) {
    Response response = ray.law.at(add_scaled(ray.start, length, ray.direction));
    slope -= inner_product(response.force, ray.direction);
    curvature += inner_product(ray.direction, add_product(Values(ray.start.size()), response.weight, ray.direction));
    return response;
  }
};

/// What M and the applied forces give to a probe.
struct Parabola {
  Traced slope, curvature;

  Probe at(Traced length) const { return {length, slope + length * curvature, curvature}; }
};

Probe either(ir::Condition condition, const Probe& a, const Probe& b) {
  return {select(condition, a.length, b.length), select(condition, a.slope, b.slope),
          select(condition, a.curvature, b.curvature)};
}

/// The next length to try between two probes whose slopes differ in sign. Friction makes the slope jump, and Newton's
/// steps could then go from end to end for ever. So a step that crosses most of the bracket gives way to the one from
/// the other end, and that to the secant's, kept clear of both ends.
Traced next_length(const Probe& latest, const Probe& other) {
  constexpr double kLongestJump = 0.8;
  const Traced width = other.length - latest.length;
  const Traced share = min(max(latest.slope / (latest.slope - other.slope), 1 - kLongestJump), kLongestJump);
  Traced length = latest.length + share * width;
  for (const Probe& end : {other, latest}) {
    const Traced jump = end.slope / end.curvature;
    length = select(abs(jump) < kLongestJump * abs(width), end.length - jump, length);
  }
  return length;
}

/// A length at which the slope is nearly zero. `full` is the probe at 1.
Traced search_line(const ir::List<Ray>& rays, const Parabola& smooth, Traced first_slope, const Probe& full,
                   ir::Condition is_needed) {
  constexpr double kFar = 1e9;
  const Traced flat = -kFlatEnough * first_slope;
  Probe latest = full, other = either(full.slope < 0, {kFar, kFar, 1}, {0, first_slope, -first_slope});
  const ir::Condition go = select(is_needed, flat - abs(full.slope), 0) < 0;
  ir::repeat_while(go, kMostLineSteps, Variables::of(latest, other), [&](Traced) {
    Probe probe = smooth.at(next_length(latest, other));
    rays.for_each(Variables::of(probe.slope, probe.curvature), [&](const Ray& ray) { probe.add(ray); });
    other = either(probe.slope * latest.slope < 0, latest, other);
    latest = probe;
    return flat < abs(probe.slope);
  });
  return latest.length;
}

}  // namespace

Solution minimise(const Problem& problem, Values guess, const KernelOptions& options) {
  Solution solution{std::move(guess)};
  auto& [a, residual] = solution;
  const Traced tolerance =
      options.tolerance > 0 ? options.tolerance : ir::Precision().choose(kToleranceInF32, kToleranceInF64);
  Values inertial = problem.inertial_imbalance(a);

  ir::repeat_while(Traced(0) < 1, options.max_iterations, Variables::of(a, inertial, residual), [&](Traced) {
    const Problem::Step here = problem.newton_step(solution.a, inertial);
    const Values step = scaled(-1, here.change);
    const Values pushed = add_product(Values(step.size()), problem.mass, step);
    const Parabola smooth{inner_product(inertial, step), inner_product(pushed, step)};

    const Values from = problem.with_twists(solution.a), along = problem.with_twists(step);
    Probe full = smooth.at(1);
    Traced squared_error;
    const ir::List<Ray> rays =
        problem.constraints.map(Variables::of(full.slope, full.curvature, squared_error), [&](const Constraint& c) {
          Ray ray{c.law, c.deviation(from), c.rates(along)};
          const Response start = ray.law.at(ray.start);
          const Values change = add_scaled(full.add(ray).force, -1, start.force);
          const Values missed = scaled(c.mobility, add_product(change, start.weight, ray.direction));
          squared_error += inner_product(missed, missed);
          return ray;
        });
    const Values reached = add_scaled(solution.a, 1, step);
    solution.residual =
        sqrt(squared_error / (inner_product(reached, reached) + kLeastAcceleration * kLeastAcceleration));

    const ir::Condition goes_on = tolerance < solution.residual;
    const Traced length = search_line(rays, smooth, inner_product(here.imbalance, step), full, goes_on);
    solution.a = add_scaled(solution.a, length, step);
    inertial = add_scaled(inertial, length, pushed);
    return goes_on;
  });

  // Zero over zero: a sample that has lost contacts must not pass for a right one.
  const Traced one_or_nan = problem.all_contacts_fit / problem.all_contacts_fit;
  return {scaled(one_or_nan, a), one_or_nan * residual};
}

}  // namespace dynjit::algo::simulation
