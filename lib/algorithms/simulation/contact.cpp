#include "algorithms/simulation/contact.hpp"

namespace dynjit::algo::simulation {
namespace {

int sign_of_body(const Skeleton& skeleton, const model::Pair& pair, int body) {
  const auto moves = [&](int geom) { return skeleton.is_in_subtree(skeleton.tree.scene->geoms[geom].body, body); };
  return static_cast<int>(moves(pair.second)) - static_cast<int>(moves(pair.first));
}

Traced friction_of(const Plant& plant, const model::Pair& pair, int row) {
  using enum model::Pair::FrictionOf;
  if (plant.geom_friction.empty() || pair.friction_of == own) return pair.friction[row];
  constexpr std::array kEntryOfRow = {0, 0, 1, 2, 2};
  const Traced of_first = plant.geom_friction[3 * pair.first + kEntryOfRow[row]];
  const Traced of_second = plant.geom_friction[3 * pair.second + kEntryOfRow[row]];
  const Traced mixed = pair.friction_of == larger  ? max(of_first, of_second)
                       : pair.friction_of == first ? of_first
                                                   : of_second;
  return max(mixed, model::kLeastFriction);
}

/// That of a point on its surface, by turning alone.
double turning_mobility(const model::Geom& geom) {
  return geom.mobility.angular * std::pow(std::ranges::max(geom.size), 2);
}

/// MuJoCo's contacts become rigid as a pyramid's friction or a link's mobility goes to zero. A weight that is too many
/// times a mass would leave no digits of that mass in the Hessian.
constexpr double kLeastGiveInF32 = 2e-4, kLeastGiveInF64 = 1e-9;

Traced solvable_give(Traced give, const ir::Precision& precision) {
  const ir::Graph& graph = ir::Recording::graph();
  if (graph.is_constant(give.value) && graph.number(give.value) >= kLeastGiveInF32) return give;
  return max(give, precision.choose(kLeastGiveInF32, kLeastGiveInF64));
}

}  // namespace

PairTerms::PairTerms(const Plant& plant, const model::Pair& pair, const ir::Precision& precision)
    : margin(pair.margin), compliance(pair.softness, plant.scene()), slip_damping(compliance.damping) {
  const model::Scene& scene = plant.scene();
  const model::Geom &first = scene.geoms[pair.first], &second = scene.geoms[pair.second];
  if (scene.elliptic_cones && pair.friction_reference != std::array<double, 2>{} &&
      !has_mixed_signs(pair.friction_reference))
    slip_damping = Compliance({pair.friction_reference, pair.softness.impedance}, scene).damping;
  for (int row = 0; row + 1 < pair.dimension; ++row) {
    friction[row] = friction_of(plant, pair, row);
    edge_shares[row] = 1;
  }
  const double linear = first.mobility.linear + second.mobility.linear;
  const double turning = turning_mobility(first) + turning_mobility(second);
  // A wheel on a fixed axle has no linear mobility, so the other sets the scale.
  mobility = std::max(linear < kLeastGiveInF32 * turning ? turning : linear, kLeastMobility);
  Traced give = linear / mobility;
  if (pair.dimension == 1) {
    cone = 1;
    edge_shares[0] = 0.5;  // Both edges are then the normal.
  } else if (scene.elliptic_cones) {
    cone = friction[0] / std::sqrt(scene.impedance_ratio);
  } else {
    const Traced square = friction[0] * friction[0];
    give = (2 / scene.impedance_ratio * give) * (square * (1 + square));
  }
  weight = 1 / (mobility * solvable_give(give, precision));
  for (int B = 0; B < plant.robot.body_count(); ++B) body_signs.emplace_back(sign_of_body(plant.skeleton(), pair, B));
  for (const Frame& frame : plant.robot.settings.frames)
    frame_signs.emplace_back(static_cast<int>(frame.link == second.link) - static_cast<int>(frame.link == first.link));
}

std::vector<int> coordinates_between(const Skeleton& skeleton, const model::Pair& pair) {
  std::vector<int> coordinates;
  for (const Dof& dof : skeleton.dofs) {
    if (sign_of_body(skeleton, pair, dof.body) != 0) coordinates.push_back(dof.coordinate);
  }
  return coordinates;
}

std::vector<Lever> joint_levers(const Posture& posture, const PairTerms& terms, const Vec3<Traced>& point) {
  std::vector<Lever> levers;
  for (std::size_t d = 0; d < posture.skeleton.dofs.size(); ++d) {
    const Dof& dof = posture.skeleton.dofs[d];
    const Traced sign = terms.body_signs[dof.body];
    if (!ir::is_folded_zero(sign))
      levers.push_back({dof.coordinate, sign, posture.at_point(posture.kinematics.S[d], dof.body, point)});
  }
  return levers;
}

Constraint contact_constraint(const Plant& plant, const std::vector<Lever>& levers, const Values& v,
                              const Touch<Traced>& touch, const PairTerms& terms, int dimension) {
  const std::array axes = {touch.normal, touch.tangent, cross(touch.normal, touch.tangent)};
  std::vector<Vec3<Traced>> directions = {touch.normal};  // Three of sliding, then three of turning.
  for (int row = 1; row < dimension; ++row) directions.push_back(terms.friction[row - 1] * axes[row % 3]);

  std::vector<Values> rows(dimension, Values(v.size()));
  for (const auto& [coordinate, sign, motion] : levers) {
    for (int row = 0; row < dimension; ++row)
      rows[row][coordinate] += sign * dot(directions[row], row < 3 ? motion.linear : motion.angular);
  }

  Constraint constraint(rows);
  const Traced clearance = touch.distance - terms.margin, depth = max(-clearance, 0);
  const auto [unit_weight, stiffness] = terms.compliance.at(depth);
  const Values rates = constraint.rates(v);
  constraint.reference = scaled(-terms.slip_damping, rates);
  const Traced spring = stiffness * depth;
  constraint.reference[0] = spring - terms.compliance.damping * rates[0];

  const Traced weight = select(clearance < 0, terms.weight * unit_weight, 0);
  if (dimension == 1) {
    constraint.law = {Law::Kind::one_sided, {weight}};
  } else if (plant.scene().elliptic_cones) {
    constraint.law = {Law::Kind::ellipse, {weight}, terms.cone};
  } else {
    const Values shares(terms.edge_shares.begin(), terms.edge_shares.begin() + dimension - 1);
    constraint.law = {Law::Kind::pyramid, scaled(weight, shares)};
  }
  constraint.mobility = terms.mobility;
  for (int row = 0; row < std::min(dimension, 3); ++row) constraint.axes[row] = directions[row];
  constraint.frame_signs = terms.frame_signs;
  return constraint;
}

}  // namespace dynjit::algo::simulation
