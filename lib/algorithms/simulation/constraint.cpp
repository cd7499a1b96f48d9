#include "algorithms/simulation/constraint.hpp"

namespace dynjit::algo::simulation {
namespace {

Traced raised(Traced base, Traced power) {
  if (power.value == Traced(1).value) return base;
  if (power.value == Traced(2).value) return base * base;
  return exp(power * log(max(base, 1e-15)));
}

}  // namespace

Compliance::Compliance(const model::Softness& softness, const model::Scene& scene) {
  const auto inside_unit = [](double x) { return std::clamp(x, 1e-4, 1 - 1e-4); };
  const auto& [given_first, given_last, width, given_midpoint, power] = softness.impedance;
  const double first = inside_unit(given_first), last = inside_unit(given_last), midpoint = inside_unit(given_midpoint);
  const bool is_flat = width <= 1e-15;
  first_give_ = 1 - (is_flat ? (first + last) / 2 : first);
  last_give_ = is_flat ? first_give_ : 1 - last;
  per_width_ = is_flat ? 0 : 1 / width;
  midpoint_ = midpoint;
  per_midpoint_ = 1 / midpoint;
  per_rest_ = 1 / (1 - midpoint);
  power_ = std::max(power, 1.0);

  auto [time, ratio] = has_mixed_signs(softness.reference) ? model::Softness().reference : softness.reference;
  if (time > 0 && scene.clamps_time_constants) time = std::max(time, 2 * scene.timestep);
  stiffness_ = time > 0 ? 1 / std::max(std::pow(last * time * ratio, 2), 1e-15) : -time / (last * last);
  damping = ratio > 0 ? 2 / std::max(last * time, 1e-15) : -ratio / last;
}

Compliance::Terms Compliance::at(Traced error) const {
  const Traced progress = min(error * per_width_, 1);
  const ir::Condition is_early = progress < midpoint_;
  const Traced early = progress * per_midpoint_;
  const Traced curve = raised(select(is_early, early, (1 - progress) * per_rest_), power_);
  const Traced rising = midpoint_ * curve;
  const Traced share = select(is_early, rising, 1 - (1 - midpoint_) * curve);
  const Traced give = first_give_ + share * (last_give_ - first_give_), impedance = 1 - give;
  return {impedance / give, stiffness_ * impedance};
}

Constraint::Constraint(const std::vector<Values>& rows) {
  for (int i = 0; i < std::ssize(rows[0]); ++i) {
    if (std::ranges::any_of(rows, [&](const Values& row) { return !ir::is_folded_zero(row[i]); }))
      coordinates.push_back(i);
  }
  jacobian = Matrix<Traced>(static_cast<int>(rows.size()), static_cast<int>(coordinates.size()));
  for (int r = 0; r < jacobian.rows; ++r) {
    for (int c = 0; c < jacobian.columns; ++c) jacobian(r, c) = rows[r][coordinates[c]];
  }
}

Values Constraint::rates(const Values& v) const {
  Values result(jacobian.rows);
  for (int c = 0; c < jacobian.columns; ++c) {
    for (int r = 0; r < jacobian.rows; ++r) result[r] += jacobian(r, c) * v[coordinates[c]];
  }
  return result;
}

void Constraint::relieve(Values& joint_forces, const Values& force) const {
  for (int c = 0; c < jacobian.columns; ++c) {
    for (int r = 0; r < jacobian.rows; ++r) joint_forces[coordinates[c]] -= jacobian(r, c) * force[r];
  }
}

}  // namespace dynjit::algo::simulation
